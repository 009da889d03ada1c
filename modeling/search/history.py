"""The tracker as it stood when a document was filed: what was open, who had filed what, and which links were known."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ..data.document import Document
from .filters import DAY
from .links import ids_in, is_open_by_status
from .store import Store, seconds
from .timeline import NEVER, Filing, Timeline

SITTING = 15 * 60  # seconds
LONG_AGO = 1000  # days
MANY_DUPLICATES, MANY_TICKETS = 10, 1000
LATEST_LINKS, USUAL_SHARE = 100, 0.06
NOBODY, NEWCOMER = -1, -2  # an author who is not given, and one whom the index has not met


class History:
    """All that the tracker has recorded. Arrays are indexed by row, but for the three that list the links.

    A link has no date of its own. It counts from when its duplicate was closed or, in a tracker that had closed
    nothing, from when that was filed. A person's counts from when it was made.
    """

    def __init__(self, store: Store, timeline: Timeline) -> None:
        self.dates, self.places, size = timeline.dates, timeline.places, len(timeline.dates)
        self.closed, self.authors, self.author_numbers = np.full(size, NEVER), np.full(size, NOBODY), dict[str, int]()
        for row, closed in store.execute("SELECT row, closed FROM states WHERE closed IS NOT NULL"):
            self.closed[row] = closed
        for row, author in store.execute("SELECT row, author FROM states WHERE author IS NOT NULL"):
            self.authors[row] = self.author_numbers.setdefault(author, len(self.author_numbers))
        moments = np.concatenate([self.dates, self.closed])
        self.first_closing, self.latest = int(self.closed.min()), int(moments[moments < NEVER].max(initial=0))

        self.decisions = store.decided_rows()
        refused = {frozenset((row, other)) for row, other, confirmed, _ in self.decisions if not confirmed}
        recorded = [
            (row, target, int(self.closed[row]), False)
            for row, text in store.execute("SELECT row, target FROM links").fetchall()
            for target in store.rows_of(ids_in(text, store.rows_of([text, *text.split()]))).values()
            if frozenset((row, target)) not in refused
        ]
        confirmed = [(row, other, made, True) for row, other, confirmed, made in self.decisions if confirmed]
        links = _as_trees(sorted(recorded + confirmed, key=lambda link: (link[2], link[0])))
        self.duplicates, self.targets, self.known_since, by_hand = np.array(links, np.int64).reshape(-1, 4).T
        self.by_hand = by_hand.astype(bool)

    def as_it_stood(self, filing: Filing, offered: np.ndarray) -> "TrackerState":
        """`offered` is a mask of the rows that came before the query. One with no date is taken to be filed now."""
        date = seconds(filing.document.date)
        moment = max(date or 0, self.latest + 1) if date is None or filing.is_latest else date
        knows_closings = self.first_closing < moment
        known = (self.known_since < moment) | (date is None) | filing.is_latest
        if not knows_closings:
            known |= self.known_since == NEVER
        known &= offered[self.duplicates] & offered[self.targets]
        author = self.author_numbers.get(filing.document.author, NEWCOMER) if filing.document.author else NOBODY
        return TrackerState(self, offered, date, moment, knows_closings, author, known)

    def originals(self, known: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each row, the one that its chain of `known` links ends at."""
        duplicates, ends = self.duplicates[known], np.arange(len(self.dates))
        ends[duplicates] = self.targets[known]
        while (ends[ends[duplicates]] != ends[duplicates]).any():
            ends[duplicates] = ends[ends[duplicates]]
        return ends

    def decided_with(self, row: int | None, confirmed: bool) -> list[int]:
        """The rows that a person has said this one duplicates, or does not."""
        return [a + b - row for a, b, verdict, _ in self.decisions if row in (a, b) and verdict == confirmed]


@dataclass(frozen=True)
class TrackerState:
    """A `History` as one query saw it.

    Args:
        history: All of it.
        offered: A mask of the rows that came before the query.
        date: The query's, if it has one.
        moment: What happened then or later is unknown.
        knows_closings: Whether any document had been closed.
        author: The number of the query's author.
        known: A mask of the links that had been made.
    """

    history: History
    offered: np.ndarray
    date: int | None
    moment: int
    knows_closings: bool
    author: int
    known: np.ndarray

    def seconds_apart(self, rows: np.ndarray) -> np.ndarray:
        """NaN without both dates. Two that are only days are taken to be hours apart at least."""
        dates = self.history.dates[rows]
        if self.date is None:
            return np.full(len(rows), np.nan)
        only_days = (dates % DAY == 0) | (self.date % DAY == 0)
        return np.where(dates < NEVER, np.maximum(abs(self.date - dates), only_days * DAY / 4), np.nan)

    def by_same_author(self, rows: np.ndarray) -> np.ndarray:
        return (self.history.authors[rows] == self.author) & (self.author != NOBODY)

    def by_other_author(self, rows: np.ndarray) -> np.ndarray:
        authors = self.history.authors[rows]
        return (authors != self.author) & (authors != NOBODY) & (self.author != NOBODY)

    def was_closed(self, rows: np.ndarray) -> np.ndarray:
        return self.history.closed[rows] < self.moment

    def was_open(self, row: int, document: Document) -> bool | None:
        """For people to read. Without a date of closing, only the status that it has today can say."""
        if document.closed:
            return not self.was_closed(np.array([row]))[0]
        by_status = is_open_by_status(document)
        return True if by_status is None and self.history.first_closing < NEVER else by_status

    def signals(self, rows: np.ndarray, originals: np.ndarray) -> dict[str, np.ndarray]:
        """For each of `rows`, from 0 to about 1. `originals` is from `History.originals`."""
        history, own = self.history, originals[rows]
        closed, same_author = self.was_closed(own), self.by_same_author(rows)
        days_closed = np.where(closed, self.moment - history.closed[own], 0) / DAY
        sitting = np.nan_to_num(1 / (1 + self.seconds_apart(rows) / SITTING))
        duplicates, last_drawn = history.duplicates[self.known], np.zeros(len(originals), np.int64)
        drawn = np.bincount(originals[duplicates], minlength=len(originals))[own]
        np.maximum.at(last_drawn, originals[duplicates], history.dates[duplicates])
        days_quiet = (last_drawn.max() - last_drawn[own]) / DAY  # up to the latest link, as links may lag
        return {
            "open": ~closed & self.knows_closings,
            "lately closed": closed * (1 - np.log1p(days_closed) / np.log1p(LONG_AGO)).clip(0),
            "same author": same_author,
            "minutes apart": sitting,
            "same author, minutes apart": same_author * sitting,
            "duplicates drawn": np.log1p(drawn) / np.log1p(MANY_DUPLICATES),
            "drew one lately": (drawn > 0) * (1 - np.log1p(days_quiet) / np.log1p(LONG_AGO)).clip(0),
        }

    def facts(self) -> dict[str, float]:
        """What is known of the query itself."""
        theirs = (self.history.authors == self.author) & self.offered & (self.author != NOBODY)
        filed, duplicates = np.count_nonzero(theirs), np.count_nonzero(theirs[self.history.duplicates[self.known]])
        return {
            "knows closings": self.knows_closings,
            "knows author": self.author != NOBODY,
            "author's tickets": np.log1p(filed) / np.log1p(MANY_TICKETS),
            "author's duplicates": duplicates / (filed + MANY_DUPLICATES),
            "share of duplicates": np.log(self._share_of_duplicates() / USUAL_SHARE),
        }

    def _share_of_duplicates(self) -> float:
        """Among the documents over which the tracker's latest links are spread."""
        places = np.sort(self.history.places[self.history.duplicates[self.known & ~self.history.by_hand]])
        places = places[places >= 0][-LATEST_LINKS:]
        span = places[-1] - places[0] + 1 if len(places) else 0
        return (len(places) + MANY_DUPLICATES) / (span + MANY_DUPLICATES / USUAL_SHARE)


def _as_trees(links: list[tuple[int, int, int, bool]]) -> list[tuple[int, int, int, bool]]:
    """Each row leads to one other, and never in a circle. A row's second link joins the two originals instead."""
    groups, target_of, kept = DisjointSet(row for link in links for row in link[:2]), dict[int, int](), []
    for row, target, since, by_hand in links:
        if groups.merge(row, target):
            while row in target_of:
                row = target_of[row]
            target_of[row] = target
            kept.append((row, target, since, by_hand))
    return kept
