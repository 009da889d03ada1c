"""Tagged texts, as the sparse signals learn from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from datasets import Dataset
from scipy import sparse

from ..data.selection import text_key
from ..models.tag_mixer import NAMED
from ..models.tag_tables import NameMatcher
from ..models.tag_terms import HashedTexts
from .word_model import term_matrix

BATCH_SIZE = 1024


@dataclass
class Examples:
    """`dates` is `datetime64[s]`, with NaT where a text has none."""

    texts: list[str]
    keywords: list[list[str]]
    dates: np.ndarray = field(default_factory=lambda: np.empty(0, "datetime64[s]"))

    def __post_init__(self) -> None:
        if not len(self.dates):
            self.dates = np.full(len(self.texts), "NaT", "datetime64[s]")

    @classmethod
    def of(cls, documents: Dataset) -> "Examples":
        rows = documents.select_columns(["text", "keywords"])[:]
        return cls(rows["text"], rows["keywords"], dates_of(documents))

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(self.texts + other.texts, self.keywords + other.keywords, np.append(self.dates, other.dates))

    def select(self, rows: Iterable[int]) -> "Examples":
        rows = list(rows)
        return Examples([self.texts[row] for row in rows], [self.keywords[row] for row in rows], self.dates[rows])

    @cached_property
    def terms(self) -> tuple[np.ndarray, sparse.csr_array]:
        return term_matrix(self.texts)

    def tagged(self, tags: list[str]) -> sparse.csr_array:
        """(texts, tags), with a one where a text has one of `tags`, in any case."""
        numbers = {tag.casefold(): number for number, tag in enumerate(tags)}
        rows = [sorted({numbers[tag] for tag in map(str.casefold, own) if tag in numbers}) for own in self.keywords]
        starts = np.cumsum([0, *map(len, rows)])
        columns = np.array([number for row in rows for number in row], np.int64)
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), len(tags)))

    def named(self, tags: list[str]) -> sparse.csr_array:
        """(texts, tags), with a one where a text's first line holds most of a tag's name."""
        matcher, parts = NameMatcher(tags), []
        names = sparse.csr_array((matcher.weights, matcher.tags, matcher.starts), (len(matcher.keys), len(tags)))
        for start in range(0, len(self), BATCH_SIZE):
            titles = [text.strip().partition("\n")[0] for text in self.texts[start : start + BATCH_SIZE]]
            rows, terms, ones = (part.numpy() for part in matcher.find(HashedTexts(titles).pieces()))
            parts.append(sparse.csr_array((ones, (rows, terms)), (len(titles), names.shape[0])) @ names > NAMED)
        return sparse.vstack(parts, "csr", np.float32)

    def ages(self) -> np.ndarray:
        """How many texts are newer than each. One with no date counts as the oldest."""
        seconds = self.dates.astype(np.int64)  # NaT is the lowest integer
        return len(seconds) - np.sort(seconds).searchsorted(seconds, side="right")

    def folds(self, count: int) -> np.ndarray:
        """Each text's fold. Equal texts share one, and the folds hold equally many distinct texts."""
        keys = np.fromiter(map(text_key, self.texts), np.uint64, len(self))
        return np.unique(keys, return_inverse=True)[1] % count


def dates_of(documents: Dataset) -> np.ndarray:
    if "date" not in documents.column_names:
        return np.full(len(documents), "NaT", "datetime64[s]")
    return documents.with_format("arrow")["date"].to_numpy().astype("datetime64[s]")
