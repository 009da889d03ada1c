"""A source as documents: one for each input row, in order."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast, get_args
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from ..errors import UserError, option
from .cells import cell_text, id_text
from .columns import EVERY_COLUMN, Columns, Need, stand_ins, wanted_keys
from .dates import parse_dates
from .matching import MatchedPart
from .other_columns import as_lists, as_table, free_name
from .parts import no_rows
from .readers import Row
from .sources import Source, find_parts, source_name
from .storage import TEXT, TEXTS, to_dataset

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)
Batch = dict[str, list[Any]]
DEFAULT_COLUMNS = Columns()
SCHEMA = {"id": TEXT, "text": TEXT, "keywords": TEXTS, "topic": TEXT}
BATCH_ROWS = 2048
BATCH_CHARACTERS = 32_000_000


class Document(NamedTuple):
    id: str
    text: str
    keywords: list[str]
    topic: str
    date: str  # as written: only the whole column shows how to read it
    other: Row


class DocumentReader:
    """The one loader. Yields documents, and keeps the columns `found` on the way, and those `used` for each role."""

    def __init__(
        self,
        source: Source,
        columns: Columns,
        split: str | None,
        keywords: Need,
        topic: Need,
        *,
        stream: bool,
        other_columns: bool | Literal["all"] = False,
    ):
        if not {keywords, topic} <= set(get_args(Need)):
            raise UserError(f"keywords and topic must each be one of: {', '.join(get_args(Need))}.")
        self.name, self.columns, self.keywords, self.topic = source_name(source), columns, keywords, topic
        self.parts, self.other_columns = find_parts(source, split, stream=stream), other_columns
        self.wanted = wanted_keys(columns, keywords, topic) | ({EVERY_COLUMN} if other_columns else set())
        self.found: dict[str, None] = {}
        self.used: list[Columns] = []
        self._topics: dict[str, str] = {}

    def column(self, role: str) -> Any:
        """The column that a role was last read from, or None."""
        return next(filter(None, (getattr(used, role) for used in reversed(self.used))), None)

    def indicator_hint(self) -> str:
        """After reading: how to take tags from columns of 0 and 1, if there are such."""
        return self._last.indicator_hint()

    def parse_dates(self, cells: Sequence[str]) -> np.ndarray | None:
        """The documents' dates, or None if they have none. Only a column that was named has to be readable."""
        try:
            return parse_dates(cells, self.column("date"), self.columns.date_order) if any(cells) else None
        except UserError as error:
            if self.columns.date or self.columns.date_order:
                raise
            logger.warning(f"Going on without dates. {error}")
            return None

    def __iter__(self) -> Iterator[Document]:
        count, empty = 0, []
        for part in self.parts:
            matched = MatchedPart(part, self.columns, self.wanted, self.keywords, self.topic)
            used, number = None, 0
            for number, row in enumerate(matched, 1):
                if matched.used is not used:
                    used = matched.used
                    self._note(matched)
                try:
                    key = id_text(row.get(used.id)) if used.id else ""
                    yield Document(
                        part.id_prefix + key if key else str(count),
                        "\n".join(filter(None, map(cell_text, map(row.get, used.text or ())))),
                        matched.tags.read(row),
                        self._topic(cell_text(row.get(used.topic))) if used.topic else "",
                        cell_text(row.get(used.date)) if used.date else "",
                        row if self.other_columns == "all" else matched.other_cells(row) if self.other_columns else {},
                    )
                except UserError as error:
                    raise UserError(f"{part.name}, row {number}: {error}") from error
                count += 1
            self.found |= matched.found
            self._last = matched
            if not number:
                empty.append(part.name)
        if not count:
            raise no_rows(empty[0] if len(empty) == 1 else self.name)
        for name in empty:
            logger.warning(f"{name} is empty.")

    def _topic(self, spelling: str) -> str:
        """Topics that differ only by case are one, in their first spelling."""
        return self._topics.setdefault(normalize("NFKC", spelling).casefold(), spelling)

    def _note(self, matched: MatchedPart) -> None:
        if (used := matched.used) not in self.used:
            notes = stand_ins(self.columns, used)
            if notes and all(notes != stand_ins(self.columns, earlier) for earlier in self.used):
                logger.info(f"Taking {' and '.join(notes)}. {option('text')} and {option('keywords')} name others.")
            if not self.used and (body := matched.unread_body()):
                logger.warning(f'"{body}" is not read. To read it too, add {option("text", f"title,{body}")}.')
            self.used.append(used)


def _batches(documents: Iterable[Document], size: int) -> Iterator[Batch]:
    remaining = iter(documents)
    while True:
        batch, characters = [], 0
        for document in islice(remaining, size):
            batch.append(document)
            characters += len(document.text)
            if characters > BATCH_CHARACTERS:
                break
        if not batch:
            return
        yield dict(zip(Document._fields, map(list, zip(*batch, strict=True)), strict=True))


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
    reader = DocumentReader(source, columns, split, keywords, topic, stream=True, other_columns=other_columns)

    def flattened(batch: Batch) -> Batch:
        flat = {name: batch[name] for name in SCHEMA if name != "topic" or reader.column("topic")}
        if other_columns == "all":
            return flat | {"columns": cast(Any, as_lists(batch["other"]))}
        for name, cells in as_lists(batch["other"]).items():
            flat[free_name(name, flat)] = cells
        return flat

    return map(flattened, _batches(reader, batch_size))


def counting_empty_texts(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass the batches on, and after the last, warn of the rows that had no text."""
    rows = empty = 0
    for batch in batches:
        rows, empty = rows + len(batch["text"]), empty + batch["text"].count("")
        yield batch
    if empty:
        logger.warning(f"Rows with no text: {empty:,} of {rows:,}. If that is wrong, name it with {option('text')}.")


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
    reader = DocumentReader(source, columns, split, keywords, topic, stream=False, other_columns=other_columns)
    date_cells: list[str] = []
    other_rows: list[Row] = []

    def stored(batch: Batch) -> Batch:
        date_cells.extend(batch.pop("date"))
        other_rows.extend(batch.pop("other") if other_columns else [])
        return batch

    documents = to_dataset(map(stored, _batches(reader, BATCH_ROWS)), SCHEMA)
    if not reader.column("topic"):
        documents = documents.remove_columns("topic")
    other = as_table(other_rows)
    if (dates := reader.parse_dates(date_cells)) is not None:
        documents = documents.add_column("date", pa.array(dates))
        other = other.drop_columns("date") if reader.column("date") == "date" and other_columns else other
    for name, cells in zip(other.column_names, other.columns, strict=True):
        documents = documents.add_column(free_name(name, documents.column_names), cells)
    return documents
