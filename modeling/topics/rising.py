"""What has grown more than chance explains: groups, sub-groups, and pockets that cut across them.

This is a scan statistic (Kulldorff, 1997). Every candidate set of documents is chosen without a look at its dates, and
its count of recent documents is then held against the corpus's. Chernoff's bound turns the log-likelihood ratio into a
p-value, which is corrected for the number of candidates.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.preprocessing import scale

from ..utils.linalg import nearest, principal_components, sample_rows, unit
from .naming import TermTable

FALSE_ALARM_RATE = 0.05  # an upper bound; the bounds are loose, so the true rate is far lower
LEAST_RECENT = 5
LEAST_GROWTH = 1.5
POCKET_SIZES = (6, 10, 16, 25, 40, 64, 100)
LARGEST_POCKET = 400
MOST_SEEDS = 1500
LEAST_PROMINENCE = 0.2  # a word that is seldom in a title is part of a log or a form
STRANGENESS_WEIGHT = 0.07
TRIED_IN_EACH_KIND = 150
MOST_ENTRIES = 10
SAME_DOCUMENTS = 0.75  # the Jaccard index of two candidates' recent documents


@dataclass(frozen=True)
class Rise:
    kind: str  # group, subgroup or pocket
    number: int  # of the group, the sub-group or the term; -1 for a pocket of near neighbours
    core: np.ndarray  # the rows that the evidence is about, of any date
    members: np.ndarray  # those, and the fringe of a pocket
    since: np.datetime64
    evidence: float  # the log-likelihood ratio
    needed: float  # what chance could reach among so many candidates


def find_rises(
    days: np.ndarray,
    windows: list[np.datetime64],
    vectors: np.ndarray,
    fit: np.ndarray,
    terms: TermTable,
    levels: dict[str, np.ndarray],
) -> list[Rise]:
    """The strongest first, each about other documents.

    `fit` is each row's cosine to its sub-group's centre, and `levels` gives its group and its sub-group.
    """
    dated = np.flatnonzero(~np.isnat(days))
    in_titles = terms.matrix.multiply(terms.prominence >= LEAST_PROMINENCE).tocsc()
    sets = {kind: _indicators(labels) for kind, labels in levels.items()} | {"pocket": in_titles}
    spaces = _spaces(vectors[dated], terms.mean_idf[dated], fit[dated])
    candidates: list[Rise] = []
    for since in windows:
        allowed = FALSE_ALARM_RATE / len(windows) / (len(sets) + len(spaces))
        for kind, matrix in sets.items():
            candidates += _scan_sets(kind, matrix, days, since, allowed)
        for space, leaning in spaces:
            for core, members, score, needed in _scan_neighbourhoods(space, leaning, days[dated] >= since, allowed):
                candidates.append(Rise("pocket", -1, dated[core], dated[members], since, score, needed))
    return _distinct(candidates, days)


def _spaces(vectors: np.ndarray, mean_idf: np.ndarray, fit: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The vectors to seek neighbours in, each with what to add to the cosine of every document.

    A model scatters a subject that it never learnt. Its documents still have rare words, fit their sub-groups badly,
    and agree along the directions in which the corpus varies least, which half a whitening brings out.
    """
    centred = principal_components(vectors, vectors.shape[1])
    variances = centred.var(axis=0)
    evened = unit(centred / (variances + 0.1 * variances.mean() + 1e-12) ** 0.25)
    strangeness = STRANGENESS_WEIGHT * (scale(mean_idf) - scale(fit.astype(float)))
    return [(evened, np.zeros(len(vectors))), (evened, strangeness), (unit(centred), strangeness)]


def _distinct(candidates: list[Rise], days: np.ndarray) -> list[Rise]:
    """The strongest candidates that are still significant without the recent documents of stronger ones."""
    rises: list[Rise] = []
    unexplained = ~np.isnat(days)
    known = days[unexplained]
    for rise in sorted(candidates, key=lambda rise: -_strength(rise, known.max())):
        recent, left = days[rise.core] >= rise.since, unexplained[rise.core]
        score = evidence(recent[left].sum(), left.sum(), np.mean(known >= rise.since))
        if left[recent].mean() > 0.5 and score > rise.needed and not any(_alike(rise, other) for other in rises):
            rises.append(_plainest(rise, candidates, days))
            unexplained[rise.members[days[rise.members] >= rise.since]] = False
        if len(rises) == MOST_ENTRIES:
            break
    return rises


def _plainest(rise: Rise, candidates: list[Rise], days: np.ndarray) -> Rise:
    """A group, or else a word, with nearly the same recent documents is easier to grasp than a pocket."""
    own = rise.members[days[rise.members] >= rise.since]
    for other in candidates:  # groups come first
        if other.since == rise.since and other.number >= 0:
            theirs = other.members[days[other.members] >= other.since]
            if len(np.intersect1d(own, theirs)) >= SAME_DOCUMENTS * len(np.union1d(own, theirs)):
                return other
    return rise


def _alike(first: Rise, second: Rise) -> bool:
    shared = len(np.intersect1d(first.members, second.members))
    return shared > 0.4 * max(len(first.members), len(second.members))


def evidence(recent: np.ndarray | int, size: np.ndarray | int, share: float) -> np.ndarray:
    """The log-likelihood ratio of `recent` among `size` documents, where chance gives `share`; 0 if slight."""
    expected = np.multiply(size, share)
    ratio = rel_entr(recent, expected) + rel_entr(np.subtract(size, recent), size - expected)
    return np.where((recent >= LEAST_GROWTH * expected) & np.greater_equal(recent, LEAST_RECENT), ratio, 0.0)


def _strength(rise: Rise, today: np.datetime64) -> float:
    """A long window gathers evidence for old news, so it is discounted."""
    days: float = (today - rise.since) / np.timedelta64(1, "D") + 1
    return rise.evidence / max(1.0, days / 30) ** 0.5


def _indicators(labels: np.ndarray) -> sparse.csc_array:
    return sparse.csc_array((np.ones(len(labels), dtype=np.float32), (np.arange(len(labels)), labels)))


def _scan_sets(
    kind: str, matrix: sparse.csc_array, days: np.ndarray, since: np.datetime64, allowed: float
) -> Iterator[Rise]:
    """Each column of `matrix` marks a set of documents."""
    dated, recent = ~np.isnat(days), days >= since
    sizes = dated.astype(float) @ matrix
    scores = evidence(recent.astype(float) @ matrix, sizes, recent.sum() / dated.sum())
    needed = np.log(max(int(np.sum(sizes >= LEAST_RECENT)), 1) / allowed)
    for column in np.argsort(-scores, kind="stable")[:TRIED_IN_EACH_KIND]:
        if scores[column] > needed:
            members = matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]]
            members = members[dated[members]]
            yield Rise(kind, int(column), members, members, since, float(scores[column]), needed)


def _scan_neighbourhoods(
    vectors: np.ndarray, leaning: np.ndarray, recent: np.ndarray, allowed: float
) -> Iterator[tuple[np.ndarray, np.ndarray, float, float]]:
    """The core, members, evidence and threshold of each pocket around a recent document."""
    seeds = np.flatnonzero(recent)[sample_rows(recent.sum(), MOST_SEEDS)]
    queries = np.column_stack([vectors[seeds], np.ones(len(seeds))]).astype(np.float32)
    neighbours = nearest(queries, np.column_stack([vectors, leaning]).astype(np.float32), POCKET_SIZES[-1])[1]
    sizes = np.array([size for size in POCKET_SIZES if size <= neighbours.shape[1]], dtype=int)
    if not len(sizes):
        return
    # The seed is recent by choice, so it is not counted.
    counts = np.cumsum(recent[neighbours] & (neighbours != seeds[:, None]), axis=1)[:, sizes - 1]
    scores = evidence(counts, sizes, recent.mean())
    needed = np.log(scores.size / allowed)
    seen = np.zeros(len(vectors), dtype=bool)
    for seed in np.argsort(-scores.max(axis=1), kind="stable")[:TRIED_IN_EACH_KIND]:
        if scores[seed].max() > needed and not seen[seeds[seed]]:
            core, members, score = _grow(vectors, leaning, recent, neighbours[seed, : sizes[scores[seed].argmax()]])
            seen[members] = True
            yield core, members, score, needed


def _grow(
    vectors: np.ndarray, leaning: np.ndarray, recent: np.ndarray, core: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """A pocket that has passed the test moves to the middle of its recent documents, and takes its best size.

    That core is joined by the documents around it, as far out as most of the recent ones are more than chance.
    """
    share = recent.mean()
    best = float(evidence(recent[core].sum(), len(core), share))
    for _ in range(3):
        middle = unit(vectors[core[recent[core]]].sum(axis=0))
        around = np.argsort(-(vectors @ middle + leaning), kind="stable")[:LARGEST_POCKET]
        scores = evidence(np.cumsum(recent[around]), np.arange(1, len(around) + 1), share)
        if scores.max() <= best:
            break
        core, best = around[: scores.argmax() + 1], float(scores.max())
    reach = np.cumsum(recent[around] - max(2.2 * share, 0.15)).argmax() + 1
    return core, np.union1d(core, around[:reach]), best
