"""Finds the parts and splits of a source: a file, a folder, a Hub data set, or a table in memory."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from io import IOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..errors import UserError, option
from .parts import STANDARD_INPUT, Part, copy_of_pipe, file_part
from .readers import READERS, Row, file_format
from .readers.arrow import BATCH_ROWS, rows_of
from .splits import NO_SPLIT, canonical_split, group_by_split, in_usual_order

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict, IterableDataset
    from pandas import DataFrame

logger = logging.getLogger(__name__)
Source: TypeAlias = "str | Path | Dataset | DatasetDict | IterableDataset | DataFrame | Iterable[Any]"
_OUTPUT_FILES = (  # that mark a folder as one of our outputs
    {"config.json", "model.safetensors"},
    {"model.onnx"},
    {"assignments.csv", "clusters.json"},
    {"index.json", "documents.sqlite"},
)
_HUB_ID = re.compile(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*(:[\w.-]+)?", re.ASCII)


def source_name(source: Source) -> str:
    if isinstance(source, str) and source == STANDARD_INPUT:
        return "standard input"
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"The {type(source).__name__}"


def list_splits(source: Source) -> list[str]:
    """`train`, `validation` and `test` first, then any others. Empty for one file or a folder with no splits."""
    return [name for name in _splits(source, stream=True) if name != NO_SPLIT]


def find_parts(source: Source, split: str | None, *, stream: bool) -> list[Part]:
    """The parts of the splits asked for, such as `train+validation`, or of all. None is opened yet."""
    name, splits = source_name(source), _splits(source, stream=stream)
    if not splits:
        raise UserError(f"{name} holds no data files. The formats are: CSV, TSV, JSON, Parquet, Excel and Posts.xml.")
    if list(splits) == [NO_SPLIT]:
        if split:
            raise UserError(f"{name} has no splits. Leave out {option('split')}.")
        return splits[NO_SPLIT]
    if loose := splits.pop(NO_SPLIT, None):
        logger.warning(f"Left out files whose names give no split: {_some([part.name for part in loose])}.")
    chosen = list(dict.fromkeys(map(canonical_split, split.split("+")))) if split else list(splits)
    for asked in chosen:
        if asked not in splits:
            raise UserError(f'{name} has no split "{asked}". Give {option("split")} one of: {", ".join(splits)}.')
    if not split and len(chosen) > 1:
        logger.info(f"Reading every split ({', '.join(chosen)}). {option('split')} picks one.")
    return [part for asked in chosen for part in splits[asked]]


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _splits(source: Source, *, stream: bool) -> dict[str, list[Part]]:
    if isinstance(source, Mapping) and all(map(_is_table, source.values())):
        return in_usual_order({canonical_split(str(split)): [_memory_part(table)] for split, table in source.items()})
    if not isinstance(source, str | os.PathLike):
        return {NO_SPLIT: [_memory_part(source)]}
    if not os.fspath(source):
        raise UserError("The data's path is empty. Give a file, a folder or a Hub data set id.")
    path = Path(source).expanduser()
    if isinstance(source, str) and source == STANDARD_INPUT or path.is_fifo() or path.is_char_device():
        open_copy, ending = copy_of_pipe(os.fspath(source))
        return {NO_SPLIT: [file_part(source_name(source), open_copy, ending=ending)]}
    if path.is_dir():
        return _folder_splits(path)
    if path.exists():
        return {NO_SPLIT: [_local_part(path)]}
    if isinstance(source, str) and _may_be_hub_id(source):
        from .hub import hub_splits

        return hub_splits(source, stream=stream)
    neighbours = [found.name for found in path.parent.glob("*")]
    close = get_close_matches(path.name, neighbours, n=1)
    raise UserError(
        f"{source} does not exist. " + (f"Did you mean {path.with_name(close[0])}?" if close else "Check the path.")
    )


def _may_be_hub_id(source: str) -> bool:
    """`data/tickets` is a mistyped path if `data` is a folder here, and `data/tickets.csv` always is."""
    is_path = file_format(source) in READERS or (Path(source).parent.is_dir() and ":" not in source)
    return bool(_HUB_ID.fullmatch(source)) and not is_path


def _local_part(path: Path, inner_path: str = "") -> Part:
    return file_part(str(path), lambda: path.open("rb"), inner_path=inner_path)


def _folder_splits(folder: Path) -> dict[str, list[Part]]:
    found, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True):
        if Path(parent) != folder and any(marks <= set(names) for marks in _OUTPUT_FILES):
            children.clear()  # `cluster model . --out topics` must read neither the model nor its own output
            continue
        visited.add(Path(parent).resolve())  # a link may lead back up
        children[:] = [name for name in children if name[0] != "." and Path(parent, name).resolve() not in visited]
        found += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    splits = group_by_split(found)
    stems: dict[str, str] = {}
    for path in (path for paths in splits.values() for path in paths):
        if (twin := stems.setdefault(_stem(path), path)) != path:
            raise UserError(
                f"{folder} holds both {twin} and {path}, which may be the same data. Move one away, or name one."
            )
    # Every Stack Exchange site numbers its posts from 1.
    dumps = {path for path in stems.values() if file_format(path) == ".xml"}

    def part(path: str) -> Part:
        return replace(
            _local_part(folder / path, path), id_prefix=f"{_stem(path)}:" if path in dumps and len(dumps) > 1 else ""
        )

    return {split: [part(path) for path in paths] for split, paths in splits.items()}


def _stem(path: str) -> str:
    return path[: path.lower().rindex(file_format(path))]


def _is_table(value: Any) -> bool:
    return hasattr(value, "column_names") or hasattr(value, "columns")


def _memory_part(table: Any) -> Part:
    from datasets import Dataset, IterableDataset
    from pandas import DataFrame

    def dataset_rows(wanted: frozenset[str], encoding: str | None) -> Iterator[Row]:
        if table.features is None:  # an IterableDataset may not know its columns
            return iter(table.with_format(None))
        return rows_of(table.with_format("arrow").iter(BATCH_ROWS), table.features.arrow_schema, wanted)

    def frame_rows(wanted: frozenset[str], encoding: str | None) -> Iterator[Row]:
        frame = table.reset_index() if table.index.name and table.index.name not in table.columns else table
        names = [str(name) for name in frame.columns]
        return (dict(zip(names, cells, strict=True)) for cells in frame.itertuples(index=False, name=None))

    def listed_rows(wanted: frozenset[str], encoding: str | None) -> Iterator[Row]:
        return (dict(item) if isinstance(item, Mapping) else {"text": item} for item in table)

    name = source_name(table)
    if isinstance(table, Dataset | IterableDataset | DataFrame):
        return Part(name, frame_rows if isinstance(table, DataFrame) else dataset_rows)
    if isinstance(table, Mapping):
        return Part(name, lambda wanted, encoding: _column_rows(table))
    if isinstance(table, Iterable) and not (_is_table(table) or isinstance(table, bytes | IOBase)):
        return Part(name, listed_rows, ragged=isinstance(table, Sequence))
    raise UserError(
        "Data must be a path, a Hub id, a Dataset, a DatasetDict, a pandas DataFrame, a dict of columns or a list, "
        f"not {type(table).__name__}."
    )


def _column_rows(columns: Mapping[str, Any]) -> Iterator[Row]:
    if odd := [name for name, cells in columns.items() if isinstance(cells, str) or not isinstance(cells, Iterable)]:
        raise UserError(f'The column "{odd[0]}" is one value. Give a list, with a cell for each document.')
    lists = {str(name): list(cells) for name, cells in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        sizes = ", ".join(f"{len(cells)} for {name}" for name, cells in lists.items())
        raise UserError(f"The columns have different numbers of cells: {sizes}. Give as many of each.")
    return (dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True))
