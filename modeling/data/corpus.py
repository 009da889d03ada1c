"""Documents in memory, a column for each field, and the source that they are loaded from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from ..errors import UserError, option
from .columns import Columns, Need
from .document import Document, is_made_up, made_up_id
from .loader import BATCH_ROWS, Cells, Loader
from .other_columns import as_table
from .sources import Source

logger = logging.getLogger(__name__)

Documents: TypeAlias = "Source | DataSource | Corpus"


@dataclass(frozen=True)
class Corpus:
    """Documents in input order. Iterating gives each `Document`, and `+` joins two corpora.

    Args:
        ids: each document's id.
        texts: each document's text, whose first line is its title.
        tags: each document's tags.
        dates: `datetime64[s]` in UTC, with NaT where a row has none. None if no date was read.
        other: the source's other columns as they came, those of the dates and authors among them.
        has_ids: False if the ids are only row numbers.
        authors: who filed each, or "". None if no author was read.
        closed: when each was closed, like `dates`.
        topics: each document's topic, or "". None unless they were read, which is only for scoring.
        has_tags: False if the source has no column of tags.
        has_zones: False if any date came with no zone, so that it may be up to 14 hours from the true time.
    """

    ids: list[str]
    texts: list[str]
    tags: list[list[str]]
    dates: np.ndarray | None = field(default=None, compare=False)
    other: pa.Table = field(default_factory=lambda: pa.table({}), compare=False)
    has_ids: bool = True
    authors: list[str] | None = None
    closed: np.ndarray | None = field(default=None, compare=False)
    topics: list[str] | None = None
    has_tags: bool = field(default=True, compare=False)
    has_zones: bool = field(default=True, compare=False)

    @classmethod
    def of(
        cls, documents: Documents, columns: Columns | None = None, split: str | None = None, *, model: object = None
    ) -> "Corpus":
        """Read any source that `load_documents` takes. A `model` adds the columns that it remembers."""
        if isinstance(documents, Corpus):
            return documents
        if isinstance(documents, DataSource):
            return documents.load()
        return DataSource(documents, (columns or Columns()).remembering(model), split).load()

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> "Corpus":
        """The reverse of iterating. Each is taken as whole: one with no tags has none, and one not `closed` is open."""
        dates = _from_text([document.date for document in documents])
        return cls(
            ids=[document.id for document in documents],
            texts=[document.text for document in documents],
            tags=[document.keywords for document in documents],
            dates=None if np.isnat(dates).all() else dates,
            other=as_table([document.columns for document in documents]),
            authors=[document.author or "" for document in documents],
            closed=_from_text([document.closed for document in documents]),
        )

    @property
    def made_up(self) -> list[bool]:
        """For each document, whether its source gave it no id. Only its text tells such a one from another."""
        return list(map(is_made_up, self.ids)) if self.has_ids else [True] * len(self)

    @property
    def given(self) -> frozenset[str]:
        """Those of `keywords`, `date`, `author` and `closed` that the source has a column for."""
        columns = {"date": self.dates, "author": self.authors, "closed": self.closed}
        return frozenset([name for name, cells in columns.items() if cells is not None] + ["keywords"] * self.has_tags)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Document]:
        columns = self.other.to_pylist() if self.other.num_columns else [{} for _ in self.ids]
        authors = [author or None for author in self.authors or [""] * len(self)]
        dates, closed = (_as_text(_filled(moments, len(self))) for moments in (self.dates, self.closed))
        return map(Document, self.ids, self.texts, self.tags, dates, columns, authors, closed)

    def __add__(self, other: "Corpus") -> "Corpus":
        def texts(own: list[str] | None, theirs: list[str] | None) -> list[str] | None:
            return (own or [""] * len(self)) + (theirs or [""] * len(other)) if own or theirs else None

        def dates(own: np.ndarray | None, theirs: np.ndarray | None) -> np.ndarray | None:
            if own is None and theirs is None:
                return None
            return np.append(_filled(own, len(self)), _filled(theirs, len(other)))

        def ids(part: Corpus, start: int) -> list[str]:
            if part.has_ids:
                return part.ids
            if self.has_ids or other.has_ids:
                return [made_up_id(row, text) for row, text in enumerate(part.texts, start)]
            return [str(row) for row in range(start, start + len(part))] if set(self.ids) & set(other.ids) else part.ids

        return Corpus(
            ids(self, 0) + ids(other, len(self)),
            self.texts + other.texts,
            self.tags + other.tags,
            dates(self.dates, other.dates),
            as_table([row for part in (self, other) for row in part.other.to_pylist() or [{}] * len(part)]),
            self.has_ids or other.has_ids,
            texts(self.authors, other.authors),
            dates(self.closed, other.closed),
            texts(self.topics, other.topics),
            self.has_tags or other.has_tags,
            self.has_zones and other.has_zones,
        )

    def select(self, rows: Iterable[int]) -> "Corpus":
        """The documents in these rows, in this order."""
        chosen = np.fromiter(rows, np.int64)
        numbers = chosen.tolist()

        def take(column: list | np.ndarray | None) -> Any:
            if isinstance(column, list):
                return [column[row] for row in numbers]
            return None if column is None else column[chosen]

        return Corpus(
            take(self.ids),
            take(self.texts),
            take(self.tags),
            take(self.dates),
            self.other.take(chosen) if self.other.num_columns else self.other,
            self.has_ids,
            take(self.authors),
            take(self.closed),
            take(self.topics),
            self.has_tags,
            self.has_zones,
        )

    def rows_with_text(self) -> np.ndarray:
        """A blank text has a vector too, but it means nothing."""
        rows = np.flatnonzero([bool(text.strip()) for text in self.texts])
        if not len(rows):
            raise UserError(f"No document has any text. Name the text's column with {option('text')}.")
        if blank := len(self.texts) - len(rows):
            logger.warning(f"Left out {blank:,} of {len(self.texts):,} documents, which have no text.")
        return rows


@dataclass(frozen=True)
class DataSource:
    """Where documents are, and how to read them. A job takes this only if it must read them more than once.

    Args:
        source: any that `load_documents` takes.
        columns: which columns to read.
        split: the split to read, or several, as in "train+test". None reads all.
        keywords, topic: whether that column is "required", "optional" or "ignored".
        other_columns: whether to carry the columns that no role reads. "all" carries the source's whole rows.
    """

    source: Source
    columns: Columns = Columns()
    split: str | None = None
    keywords: Need = "optional"
    topic: Need = "ignored"
    other_columns: bool | Literal["all"] = True

    def load(self) -> Corpus:
        loader = self._loader(stream=False)
        rows = loader.read_all()
        filed, closed = [row.date for row in rows], [row.closed for row in rows]
        dates = loader.parse_dates("date", filed, beside=closed)
        return _corpus(loader, rows, dates, loader.parse_dates("closed", closed, beside=filed))

    def batches(self, size: int = BATCH_ROWS) -> Iterator[Corpus]:
        """In flat memory, and so without dates: only a whole column shows how to read those."""
        loader = self._loader(stream=True)
        return (_corpus(loader, rows) for rows in loader.batches(size))

    def _loader(self, *, stream: bool) -> Loader:
        needs = (self.keywords, self.topic)
        return Loader(self.source, self.columns, self.split, *needs, self.other_columns, stream=stream)


def _corpus(
    loader: Loader, rows: list[Cells], dates: np.ndarray | None = None, closed: np.ndarray | None = None
) -> Corpus:
    return Corpus(
        ids=[row.id for row in rows],
        texts=[row.text for row in rows],
        tags=[row.keywords for row in rows],
        dates=dates,
        other=as_table([row.other for row in rows]),
        has_ids=loader.has_ids,
        authors=[row.author for row in rows] if loader.column("author") else None,
        closed=closed,
        topics=[row.topic for row in rows] if loader.column("topic") else None,
        has_tags=bool(loader.column("keywords")),
        has_zones=loader.has_zones,
    )


def _filled(dates: np.ndarray | None, count: int) -> np.ndarray:
    return np.full(count, "NaT", "datetime64[s]") if dates is None else dates.astype("datetime64[s]")


def _as_text(dates: np.ndarray) -> list[str | None]:
    return [None if text == "NaT" else text for text in np.datetime_as_string(dates, timezone="UTC").tolist()]


def _from_text(dates: list[str | None]) -> np.ndarray:
    return np.array([text and text.removesuffix("Z") for text in dates], "datetime64[s]")
