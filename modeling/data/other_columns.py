"""The user's own columns, which travel with the documents untouched."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from .cells import cell_text, plain
from .readers import Row


def as_lists(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """A list for each column that any row has. An object is left out where its fields are columns too."""
    names = dict.fromkeys(name for row in rows for name in row)
    parents = {name.rpartition(".")[0] for name in names}
    columns = {name: [row.get(name) for row in rows] for name in names}
    return {
        name: cells
        for name, cells in columns.items()
        if not (name in parents and any(isinstance(cell, dict) for cell in cells))
    }


def as_table(rows: Sequence[Row]) -> pa.Table:
    """Each column keeps its type. One that mixes types becomes text."""
    return pa.table({name: _as_array(cells) for name, cells in as_lists(rows).items()})


def free_name(name: str, taken: Collection[str]) -> str:
    return free_name(f"{name} (input)", taken) if name in taken else name


def _as_array(cells: list[Any]) -> pa.Array:
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError, TypeError):
        return pa.array(map(_as_text, map(plain, cells)), pa.string())


def _as_text(cell: Any) -> str | None:
    is_nested = isinstance(cell, list | dict)
    return cell_text(json.dumps(cell, ensure_ascii=False, default=str) if is_nested else cell) or None
