"""A source as a Dataset, or as batches of plain columns, for programs that work with those."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, cast

import pyarrow as pa

from ..errors import UserError
from .columns import Columns, Need
from .loader import BATCH_ROWS, Batch, Loader
from .other_columns import as_lists, as_table, free_name
from .readers import Row
from .sources import Source
from .storage import TEXT, TEXTS, to_dataset

if TYPE_CHECKING:
    from datasets import Dataset

DEFAULT_COLUMNS = Columns()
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
) -> Iterator[Batch]:
    """Stream what `load_documents` returns, as dicts of lists. Nothing is stored, so dates are not parsed.

    Args:
        source, columns, split, keywords, topic: as for `load_documents`.
        other_columns: the same. "all" gives each batch the source's whole rows instead, as a dict under `columns`.
        batch_size: the most rows in a batch.
    """
    if batch_size < 1:
        raise UserError(f"batch_size must be 1 or more, not {batch_size}.")
    reader = Loader(source, columns, split, keywords, topic, stream=True, other_columns=other_columns)

    def flattened(batch: Batch) -> Batch:
        flat = {name: batch[name] for name in SCHEMA if name != "topic" or reader.column("topic")}
        if other_columns == "all":
            return flat | {"columns": cast(Any, as_lists(batch["other"]))}
        for name, cells in as_lists(batch["other"]).items():
            flat[free_name(name, flat)] = cells
        return flat

    return map(flattened, reader.batches(batch_size))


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
    reader = Loader(source, columns, split, keywords, topic, stream=False, other_columns=other_columns)
    date_cells: list[str] = []
    other_rows: list[Row] = []

    def stored(batch: Batch) -> Batch:
        date_cells.extend(batch["date"])
        other_rows.extend(batch["other"] if other_columns else [])
        return {name: batch[name] for name in SCHEMA}

    documents = to_dataset(map(stored, reader.batches(BATCH_ROWS)), SCHEMA)
    if not reader.column("topic"):
        documents = documents.remove_columns("topic")
    other = as_table(other_rows)
    if (dates := reader.parse_dates("date", date_cells)) is not None:
        documents = documents.add_column("date", pa.array(dates))
        other = other.drop_columns("date") if reader.column("date") == "date" and other_columns else other
    for name, cells in zip(other.column_names, other.columns, strict=True):
        documents = documents.add_column(free_name(name, documents.column_names), cells)
    return documents
