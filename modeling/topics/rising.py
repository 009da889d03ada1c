"""What is growing now, more than chance explains: groups, sub-groups, words, and pockets that cut across them.

This is a scan statistic (Kulldorff, 1997). Every candidate set of documents is chosen without a look at its dates, and
its count of recent documents is then held against the corpus's. Chernoff's bound turns the log-likelihood ratio into a
p-value, which is corrected for the number of candidates.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .growth import LEAST_RECENT, Calendar, evidence
from .periods import recent_windows
from .pockets import find_pockets
from .terms import TermTable

FALSE_ALARM_RATE = 0.05  # an upper bound; the bounds are loose, so the true rate is far lower
LEAST_PROMINENCE = 0.2  # a word that is seldom in a title is part of a log or a form
TRIED_IN_EACH_KIND = 150
MOST_ENTRIES = 10
NEARLY = 0.75  # of the documents, or of the evidence


@dataclass(frozen=True)
class Rise:
    kind: str  # group, subgroup or pocket
    number: int  # of the group, the sub-group or the term; -1 for a pocket of near neighbours
    core: np.ndarray  # the rows that the evidence is about, of any date
    members: np.ndarray  # those, and the fringe of a pocket
    since: np.datetime64
    needed: float  # the evidence that chance could reach among so many candidates
    has_ended: bool = False


@dataclass(frozen=True)
class Scan:
    """Dated documents, with all that the candidates are drawn from."""

    days: np.ndarray
    authors: np.ndarray  # "" where unknown
    terms: TermTable
    levels: dict[str, np.ndarray]  # each row's `group` and `subgroup`
    spaces: list[np.ndarray]  # as `find_spaces` gives them

    def rises(self, recent_days: int | None) -> list[Rise]:
        """Each on another subject. The strongest come first, and one author's batches last.

        Unless `recent_days` says what is recent, each is dated from its onset, and one that has ended is left out.
        """
        candidates = list(self._candidates(recent_windows(self.days, recent_days)))
        if not recent_days:
            calendar = Calendar(self.days)
            onsets = (calendar.onset(rise.core, rise.since, rise.needed) for rise in candidates)
            candidates = [
                replace(rise, since=day) if day else replace(rise, has_ended=True)
                for rise, day in zip(candidates, onsets, strict=True)
            ]
        rises = self._one_for_each_subject(self._distinct(candidates))
        return sorted(rises, key=lambda rise: self.one_author(rise) > 0)[:MOST_ENTRIES]

    def recent(self, rise: Rise) -> np.ndarray:
        return rise.members[self.days[rise.members] >= rise.since]

    def evidence(self, rise: Rise, counted: np.ndarray | None = None) -> float:
        """Of its core. `counted` marks the rows to count, if not all."""
        core = rise.core if counted is None else rise.core[counted[rise.core]]
        is_recent = self.days >= rise.since
        return float(evidence(is_recent[core].sum(), len(core), is_recent.mean()))

    def one_author(self, rise: Rise) -> int:
        """How many of the recent documents one author filed, if that is all there is to the rise. Otherwise 0."""
        recent = self.recent(rise)
        ((author, count),) = Counter(self.authors[recent]).most_common(1)
        files_most_of_all = np.mean(self.authors[self.days < rise.since] == author) > 0.5  # as a mail gateway does
        if not author or count <= len(recent) / 2 or files_most_of_all:
            return 0
        return count if self.evidence(rise, self.authors != author) < rise.needed / 2 else 0

    def _candidates(self, windows: list[np.datetime64]) -> Iterator[Rise]:
        in_titles = self.terms.matrix.multiply(self.terms.prominence >= LEAST_PROMINENCE).tocsc()
        sets = {kind: _indicators(labels) for kind, labels in self.levels.items()} | {"pocket": in_titles}
        for since in windows:
            recent, rate = self.days >= since, FALSE_ALARM_RATE / len(windows) / (len(sets) + len(self.spaces))
            for kind, matrix in sets.items():
                for column, members, needed in _growing_columns(matrix, recent, rate):
                    yield Rise(kind, column, members, members, since, needed)
            for space in self.spaces:
                for pocket in find_pockets(space, recent, rate):
                    yield Rise("pocket", -1, pocket.core, pocket.members, since, pocket.needed)

    def _distinct(self, candidates: list[Rise]) -> Iterator[Rise]:
        """The strongest candidates that are still significant without the recent documents of stronger ones.

        One that has ended is not given, but its documents are explained too.
        """
        plain = [rise for rise in candidates if rise.number >= 0 and not rise.has_ended]
        unexplained = np.ones(len(self.days), dtype=bool)
        for rise in sorted(candidates, key=self._strength, reverse=True):
            if unexplained[self.recent(rise)].mean() <= 0.5 or self.evidence(rise, unexplained) <= rise.needed:
                continue
            own = replace(rise, members=np.union1d(rise.core, rise.members[unexplained[rise.members]]))
            unexplained[self.recent(own)] = False
            if not own.has_ended:
                plainest = self._plainest(own, plain)
                unexplained[self.recent(plainest)] = False
                yield plainest

    def _strength(self, rise: Rise) -> float:
        """A long rise gathers evidence for old news, so it is discounted."""
        days: float = (self.days.max() - rise.since) / np.timedelta64(1, "D") + 1
        return self.evidence(rise) / max(1.0, days / 30) ** 0.5

    def _plainest(self, rise: Rise, plain: list[Rise]) -> Rise:
        """A group, or else a word, that has nearly all its recent documents and evidence is easier to grasp."""
        own, least = self.recent(rise), NEARLY * self._strength(rise)
        alike = [other for other in plain if np.isin(own, self.recent(other)).mean() >= NEARLY]
        strong = sorted((other for other in alike if self._strength(other) >= least), key=self._strength, reverse=True)
        return min(strong, key=lambda other: other.kind == "pocket", default=rise)

    def _one_for_each_subject(self, rises: Iterator[Rise]) -> list[Rise]:
        """A weaker one on the same subject joins a pocket, and is left out beside a group."""
        kept: list[Rise] = []
        for rise in rises:
            place = next((place for place, other in enumerate(kept) if self._share_a_subject(rise, other)), None)
            if place is None:
                kept.append(rise)
            elif kept[place].kind == "pocket":
                kept[place] = replace(kept[place], members=np.union1d(kept[place].members, rise.members))
        return kept

    def _share_a_subject(self, first: Rise, second: Rise) -> bool:
        """Whether they have many members in common, or a word that most of each has, and few other recent ones."""
        if len(np.intersect1d(first.members, second.members)) > 0.4 * max(len(first.members), len(second.members)):
            return True
        has, both = self.terms.matrix, [self.recent(first), self.recent(second)]
        lately = has[self.days >= min(first.since, second.since)].sum(axis=0)
        is_theirs = has[np.union1d(*both)].sum(axis=0) > lately / 2
        is_usual = np.minimum(*(has[rows].mean(axis=0) for rows in both)) > 0.5
        return bool(np.any(is_theirs & is_usual & (self.terms.prominence >= LEAST_PROMINENCE)))


def _indicators(labels: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((np.ones(len(labels), dtype=np.float32), (np.arange(len(labels)), labels)))


def _growing_columns(
    matrix: sparse.csc_array, recent: np.ndarray, false_alarm_rate: float
) -> Iterator[tuple[int, np.ndarray, float]]:
    """Each column marks a set of documents. Gives its number, its rows, and the evidence that it had to pass."""
    sizes = matrix.sum(axis=0).astype(float)
    scores = evidence(recent.astype(float) @ matrix, sizes, recent.mean())
    needed = np.log(max(int(np.sum(sizes >= LEAST_RECENT)), 1) / false_alarm_rate)
    for column in np.argsort(-scores, kind="stable")[:TRIED_IN_EACH_KIND]:
        if scores[column] > needed:
            yield int(column), matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]], needed
