"""Keeping a search to some tags, dates or values of the user's columns."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from ..errors import UserError
from .cleaning import plain
from .records import When, cell_texts, seconds
from .store import ANY_OF, Store, digest

DAY = 86_400


@dataclass(frozen=True)
class Filter:
    """What a document must be to be found. Case and spacing do not count.

    Args:
        tags: It has all of these tags.
        since: It is dated then or later: a date, a datetime or ISO text, in UTC unless it has a zone.
        until: It is dated then or earlier. A day with no time includes the whole day.
        columns: Each of these columns holds its value, or one of a list of values.
    """

    tags: Sequence[str] = ()
    since: When | None = None
    until: When | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)

    def row_sets(self, store: Store, known_columns: Sequence[str]) -> Iterator[np.ndarray]:
        """The rows that meet each condition."""
        labels = [[digest(tag)] for tag in ([self.tags] if isinstance(self.tags, str) else self.tags)]
        for name, wanted in self.columns.items():
            check_column(name, known_columns)
            values = list(wanted) if isinstance(wanted, tuple | set) else wanted
            labels.append([digest(name, text) for text in cell_texts(values)])
        for choices in labels:
            yield store.rows(f"SELECT row FROM labels WHERE digest {ANY_OF}", str(choices))
        if self.since is not None or self.until is not None:
            if not len(store.rows("SELECT row FROM documents WHERE date IS NOT NULL LIMIT 1")):
                raise UserError("This index has no dates to filter by. Build it from documents with a date column.")
            yield store.rows("SELECT row FROM documents WHERE date BETWEEN ? AND ?", *self._span())

    def _span(self) -> tuple[int, int]:
        first, last = seconds(self.since), seconds(self.until)
        if last is not None and not isinstance(self.until, datetime) and len(str(self.until).strip()) <= 10:
            last += DAY - 1
        if first is not None and last is not None and first > last:
            raise UserError(f"No date is both since {self.since} and until {self.until}. Swap them.")
        return -(2**62) if first is None else first, 2**62 if last is None else last


def check_column(name: str, known: Sequence[str]) -> str:
    """The one of `known` that `name` means."""
    for column in sorted(known, key=lambda column: column != name):
        if plain(column) == plain(name):
            return column
    likeliest = difflib.get_close_matches(name, known, n=12, cutoff=0)
    raise UserError(
        f'There is no column "{name}". Beside id, text and tags, there are: {", ".join(likeliest) or "none"}.'
    )
