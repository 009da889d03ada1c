"""Which of an index's documents came before a query."""

from typing import NamedTuple

import numpy as np

from ..data.document import Document
from .filters import DAY
from .store import Store, seconds

UNKNOWN_GAP = 2000  # documents between the query and one with no date
ZONE_SPREAD = 14 * 3600  # no local time is further from UTC
NEVER = 2**62


class Filing(NamedTuple):
    """A document that is matched against the index.

    Args:
        document: The document.
        made_up: Whether its source gave it no id.
        has_zone: Whether its date was given with a time zone.
        is_latest: Whether it is being filed now, and so after all others, whatever their dates say.
    """

    document: Document
    made_up: bool = True
    has_zone: bool = True
    is_latest: bool = False


class Timeline:
    """The documents in order of date, and of arrival where dates are equal. Arrays are indexed by row."""

    def __init__(self, store: Store, size: int) -> None:
        self.dates, self.arrivals, self.has_zone = np.full(size, NEVER), np.zeros(size, int), np.ones(size, bool)
        rows, dates = _columns(store, "row, date FROM documents WHERE date IS NOT NULL", 2)
        self.dates[rows] = dates
        held, arrivals, has_zone = _columns(store, "row, arrival, has_zone FROM states", 3) if len(rows) else [rows] * 3
        self.arrivals[held], self.has_zone[held] = arrivals, has_zone
        self.order = rows[np.lexsort((self.arrivals[rows], dates))]
        self.places = np.full(size, -1)
        self.places[self.order] = np.arange(len(rows))

    def newer(self, filing: Filing, own_row: int | None) -> np.ndarray | None:
        """A mask of the rows that are surely newer, or None if the query or the index has no dates.

        Two dates cannot be told apart if they are equal, if the query's is only a day, or if they are hours apart
        and only one has a zone. Then the document that came in first is the older.
        """
        if (date := seconds(filing.document.date)) is None or not len(self.order):
            return None
        if filing.is_latest:
            return np.zeros(len(self.dates), bool)
        doubt = (self.has_zone != filing.has_zone) * ZONE_SPREAD + (DAY - 1) * (date % DAY == 0)
        came_later = False if own_row is None else self.arrivals >= self.arrivals[own_row]
        return (self.places >= 0) & ((self.dates > date + doubt) | ((self.dates >= date) & came_later))

    def place(self, filing: Filing, newer: np.ndarray) -> int:
        """How many dated documents come before the query."""
        until = len(self.order) if filing.is_latest else np.count_nonzero(self.dates <= seconds(filing.document.date))
        return int(np.count_nonzero(~newer[self.order[:until]]))

    def gaps(self, place: int, rows: np.ndarray) -> np.ndarray:
        """How many documents lie between each of `rows` and a query at `place`."""
        return np.where(self.places[rows] < 0, UNKNOWN_GAP, (place - 1 - self.places[rows]).clip(0))


def _columns(store: Store, what: str, count: int) -> np.ndarray:
    return np.array(store.execute(f"SELECT {what}").fetchall(), np.int64).reshape(-1, count).T
