"""Finds the files and splits of a source."""

from pathlib import Path

from ..errors import UserError

SPLITS = {"train": "train", "validation": "validation", "dev": "validation", "test": "test"}


def _splits(source: str | Path) -> dict[str, Path]:
    found = {SPLITS.get(path.name.split(".")[0]): path for path in Path(source).glob("*.jsonl*")}
    return {name: found[name] for name in ("train", "validation", "test") if name in found}


def list_splits(source: str | Path) -> list[str]:
    return list(_splits(source))


def find_files(source: str | Path, split: str | None) -> list[Path]:
    if not Path(source).exists():
        raise UserError(f"{source} does not exist. Check the path.")
    if Path(source).is_file():
        return [Path(source)]
    splits = _splits(source)
    if split is None:
        return list(splits.values()) or sorted(Path(source).glob("*.jsonl*"))
    try:
        return [splits[SPLITS[name]] for name in split.split("+")]
    except KeyError as error:
        raise UserError(f"{source} has no split {split}. It has: {', '.join(splits)}.") from error
