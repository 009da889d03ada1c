"""The user's own columns, which travel with the documents untouched."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .cells import Repeated, as_python, cell_text
from .readers import Row


class _RepeatedScalar(pa.ExtensionScalar):
    def as_py(self, **options: Any) -> Repeated | None:
        return None if self.value is None else Repeated(self.value.as_py())


class RepeatedType(pa.ExtensionType):
    """Lists of text that come out of a table as `Repeated` again."""

    def __init__(self) -> None:
        super().__init__(pa.list_(pa.string()), "keygen2vec.repeated")

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type: pa.DataType, serialized: bytes) -> "RepeatedType":
        return cls()

    def __arrow_ext_scalar_class__(self) -> type:
        return _RepeatedScalar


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


def _as_array(cells: list[Any]) -> pa.Array:
    if Repeated in map(type, cells):  # another file of the folder may have needed only one such column
        lists = [cell if isinstance(cell, Repeated) else [cell_text(cell)] for cell in cells]
        return pa.ExtensionArray.from_storage(RepeatedType(), pa.array(lists, pa.list_(pa.string())))
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError, TypeError):
        return pa.array(map(_as_text, map(as_python, cells)), pa.string())


def _as_text(cell: Any) -> str | None:
    is_nested = isinstance(cell, list | dict)
    return cell_text(json.dumps(cell, ensure_ascii=False, default=str) if is_nested else cell) or None
