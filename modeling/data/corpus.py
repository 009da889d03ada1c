"""Documents held in memory, as search, tagging and topics take them."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from ..errors import UserError, option
from .columns import Columns
from .documents import DocumentReader
from .other_columns import as_table
from .sources import Source

logger = logging.getLogger(__name__)

Documents: TypeAlias = "Source | Corpus"


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> np.ndarray: ...

    def fingerprint(self) -> str: ...


def made_by(model: Encoder, fingerprint: str) -> bool:
    """Whether a stored fingerprint is this model's. Ours also know the kind that format 1 stored."""
    return (
        model.has_fingerprint(fingerprint) if hasattr(model, "has_fingerprint") else fingerprint == model.fingerprint()
    )


@dataclass(frozen=True)
class Corpus:
    """Documents in input order.

    Args:
        ids: each document's id.
        texts: each document's text, whose first line is its title.
        tags: each document's tags.
        dates: `datetime64[s]` in UTC, with NaT where a row has none. None if no date was read.
        other: the source's other columns as they came, the dates' own among them.
        has_ids: False if the ids are only row numbers.
    """

    ids: list[str]
    texts: list[str]
    tags: list[list[str]]
    dates: np.ndarray | None = field(default=None, compare=False)
    other: pa.Table = field(default_factory=lambda: pa.table({}), compare=False)
    has_ids: bool = True

    @classmethod
    def of(
        cls, documents: Documents, columns: Columns | None = None, split: str | None = None, *, model: object = None
    ) -> "Corpus":
        """Read any source that `load_documents` takes. A `model` adds the columns that it remembers."""
        if isinstance(documents, Corpus):
            return documents
        columns = (columns or Columns()).remembering(model)
        reader = DocumentReader(documents, columns, split, "optional", "ignored", stream=False, other_columns=True)
        ids, texts, tags, _, dates, other = map(list, zip(*reader, strict=True))
        return cls(ids, texts, tags, reader.parse_dates(dates), as_table(other), bool(reader.column("id")))

    def rows_with_text(self) -> np.ndarray:
        """A blank text has a vector too, but it means nothing."""
        rows = np.flatnonzero([bool(text.strip()) for text in self.texts])
        if not len(rows):
            raise UserError(f"No document has any text. Name the text's column with {option('text')}.")
        if blank := len(self.texts) - len(rows):
            logger.warning(f"Left out {blank:,} of {len(self.texts):,} documents, which have no text.")
        return rows

    def select(self, rows: Iterable[int]) -> "Corpus":
        """The documents in these rows, in this order."""
        chosen = np.fromiter(rows, np.int64)
        numbers = chosen.tolist()
        return Corpus(
            [self.ids[row] for row in numbers],
            [self.texts[row] for row in numbers],
            [self.tags[row] for row in numbers],
            None if self.dates is None else self.dates[chosen],
            self.other.take(chosen) if self.other.num_columns else self.other,
            self.has_ids,
        )
