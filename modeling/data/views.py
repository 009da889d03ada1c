"""A source as a Dataset, or as batches of plain columns, for programs that work with those."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from ..errors import UserError
from .cells import as_python, cell_text
from .columns import DEFAULT_COLUMNS, Columns, Need, free_name
from .loader import BATCH_ROWS, Cells, Loader
from .other_columns import RepeatedType, as_lists, as_table
from .parts import add_column_names, no_rows
from .readers import Row
from .sources import Source, find_parts, source_name
from .storage import TEXT, TEXTS, to_dataset

if TYPE_CHECKING:
    from datasets import Dataset

SCHEMA = {"id": TEXT, "text": TEXT, "keywords": TEXTS, "topic": TEXT}


def iter_documents(
    source: Source,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
    batch_size: int = BATCH_ROWS,
    other_columns: bool | Literal["all"] = False,
) -> Iterator[dict[str, Any]]:
    """Stream what `load_documents` returns, as dicts of lists. Nothing is stored, so dates are not parsed.

    Args:
        source, columns, split, keywords, topic: as for `load_documents`.
        other_columns: the same. "all" gives each batch the source's whole rows instead, as a dict under `columns`.
        batch_size: the most rows in a batch.
    """
    if batch_size < 1:
        raise UserError(f"batch_size must be 1 or more, not {batch_size}.")
    loader = Loader(source, columns, split, keywords, topic, other_columns, stream=True)

    def as_dict(rows: list[Cells]) -> dict[str, Any]:
        batch, other = _own_columns(rows), as_lists([row.other for row in rows])
        if not loader.column("topic"):
            del batch["topic"]
        if other_columns == "all":
            return batch | {"columns": other}
        for name, cells in other.items():
            batch[free_name(name, batch)] = cells
        return batch

    return map(as_dict, loader.batches(batch_size))


def load_documents(
    source: Source,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
    other_columns: bool = False,
) -> "Dataset":
    """One row for each input row, in order: `id`, `text`, `keywords` and, where they were read, `topic` and `date`.

    Args:
        source: a file, a folder, "-" for standard input, a Hub data set id, a Dataset or DatasetDict, a DataFrame,
            a dict of columns, or a list of texts or of records.
        columns: which columns to read, if not the usual ones.
        split: the split to read, or several, as in "train+validation". None reads all.
        keywords, topic: whether that column is "required", "optional" or "ignored".
        other_columns: carry the source's other columns too, untouched. One whose name is taken gains " (input)".
    """
    loader = Loader(source, columns, split, keywords, topic, other_columns, stream=False)
    filed: list[str] = []
    closed: list[str] = []
    other_rows: list[Row] = []

    def stored(rows: list[Cells]) -> dict[str, list[Any]]:
        filed.extend(row.date for row in rows)
        closed.extend(row.closed for row in rows if row.closed)
        other_rows.extend(row.other for row in rows if other_columns)
        return _own_columns(rows)

    documents = to_dataset(map(stored, loader.batches()), SCHEMA)
    if not loader.column("topic"):
        documents = documents.remove_columns("topic")
    other = as_table(other_rows)
    if (dates := loader.parse_dates("date", filed, beside=closed)) is not None:
        documents = documents.add_column("date", pa.array(dates))
        other = other.drop_columns("date") if loader.column("date") == "date" and other_columns else other
    for name, cells in zip(other.column_names, other.columns, strict=True):
        cells = cells.cast(TEXTS) if isinstance(cells.type, RepeatedType) else cells
        documents = documents.add_column(free_name(name, documents.column_names), cells)
    return documents


def _own_columns(rows: list[Cells]) -> dict[str, list[Any]]:
    return {name: [getattr(row, name) for row in rows] for name in SCHEMA}


def read_table(source: Source, *, split: str | None = None) -> "Dataset":
    """Every column of a source. One that holds any list becomes lists of text, and every other becomes text."""
    names: dict[str, None] = {}
    rows: list[Row] = []
    for part in find_parts(source, split, stream=False):
        own = list(part.rows(frozenset(), None))
        add_column_names(names, own, part)
        rows += own
    if not rows:
        raise no_rows(source_name(source))
    columns = {name: [as_python(row.get(name)) for row in rows] for name in names}
    types = {name: TEXTS if any(isinstance(cell, list) for cell in cells) else TEXT for name, cells in columns.items()}
    texts = {name: list(map(cell_text if types[name] == TEXT else _texts, cells)) for name, cells in columns.items()}
    return to_dataset([texts], types)


def _texts(cell: Any) -> list[str]:
    return list(map(cell_text, cell) if isinstance(cell, list) else filter(None, [cell_text(cell)]))
