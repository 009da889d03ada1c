"""Sorts the files of a folder or a Hub repository into splits, by their names."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from .readers import READERS, file_format

T = TypeVar("T")
NO_SPLIT = ""
USUAL_SPLITS = ("train", "validation", "test")
_ALIASES = {"training": "train", "dev": "validation", "val": "validation", "valid": "validation", "testing": "test"}
_BOOKKEEPING = {"dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json"}
_HUB_SHARD = re.compile(r"(.+)-\d{5}-of-\d{5}\b.*")


def canonical_split(name: str) -> str:
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def in_usual_order(splits: Mapping[str, T]) -> dict[str, T]:
    return {name: splits[name] for name in (*USUAL_SPLITS, *splits) if name in splits}


def is_bookkeeping(path: str) -> bool:
    """A hidden file, an Office lock, or a record that `datasets` keeps."""
    parts = PurePosixPath(path.lower()).parts
    return any(part.startswith((".", "__", "~$")) for part in parts) or parts[-1] in _BOOKKEEPING


def is_data_file(path: str) -> bool:
    """Not bookkeeping, a note, a cache, or one of a dump's other XML files."""
    name, extension = PurePosixPath(path.lower()).name, file_format(path)
    if is_bookkeeping(path):
        return False
    if extension == ".xml":
        return "posts" in name
    if extension == ".txt":
        return False
    return extension in READERS and not (extension == ".arrow" and name.startswith("cache-"))


def group_by_split(paths: Iterable[str]) -> dict[str, list[str]]:
    """Group relative paths. Files whose names give no split are under NO_SPLIT."""
    paths = sorted(
        paths, key=lambda path: [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]
    )
    saved_to_disk = "dataset_dict.json" in paths
    splits: dict[str, list[str]] = {}
    for path in filter(is_data_file, paths):
        parts = PurePosixPath(path).parts
        split = canonical_split(parts[0]) if saved_to_disk and len(parts) > 1 else _split_of(parts)
        splits.setdefault(split, []).append(path)
    return in_usual_order(splits)


def partition_columns(path: str) -> dict[str, str | None]:
    """The columns that Hive, Spark and pandas keep in the names of folders, as in `year=2024/part-0.parquet`."""
    pairs = (part.split("=", 1) for part in PurePosixPath(path).parts[:-1] if "=" in part[1:])
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def _split_of(parts: tuple[str, ...]) -> str:
    columns = {key.lower(): value for key, value in partition_columns("/".join(parts)).items()}
    if split := columns.get("split"):
        return canonical_split(split)
    parts = (*(part for part in parts[:-1] if "=" not in part[1:]), parts[-1])
    shard = _HUB_SHARD.fullmatch(parts[-1])
    if shard and parts[:-1] == ("data",):
        return canonical_split(shard[1])
    for part in parts:
        named = {canonical_split(word) for word in re.findall(r"[^\W\d_]+", part)}.intersection(USUAL_SPLITS)
        if len(named) == 1:
            return named.pop()
    return NO_SPLIT
