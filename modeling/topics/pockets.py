"""Pockets of near neighbours that are mostly recent, whatever groups they lie in."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import scale

from ..utils.linalg import nearest, principal_components, sample_rows, unit
from .growth import evidence

SIZES = (6, 10, 16, 25, 40, 64, 100)
LARGEST = 400
MOST_SEEDS = 1500
SEEDS_TO_GROW, MOVES = 150, 2
WHITENING = 0.4  # 0.5 would make all directions vary alike
MISFIT_WEIGHT = 0.3


@dataclass(frozen=True)
class Pocket:
    core: np.ndarray  # the rows that the evidence is about, of any date
    members: np.ndarray  # those, and a fringe
    needed: float  # the evidence that chance could reach among so many pockets


def find_spaces(topic: np.ndarray, search: np.ndarray, fits: np.ndarray) -> list[np.ndarray]:
    """Vectors to seek neighbours in: for a subject that the model knows, and for one that it never learnt.

    The topic vector scatters the second kind. Its documents still agree in their search vectors and along the
    directions in which the corpus varies least, which whitening brings out. They also fit their sub-groups badly, so
    such documents get longer vectors, which count as nearer.
    """
    detail, components = unit(search - search.mean(axis=0)), principal_components(topic, topic.shape[1])
    variances = components.var(axis=0)
    whitened = unit(components / (variances + 0.1 * variances.mean() + 1e-12) ** WHITENING)
    lengths = np.exp(-MISFIT_WEIGHT * scale(fits.astype(float)).clip(-2.5, 2), dtype=np.float32)
    return [detail, unit(np.hstack([detail, whitened])) * lengths[:, None]]


def find_pockets(vectors: np.ndarray, recent: np.ndarray, false_alarm_rate: float) -> Iterator[Pocket]:
    """Those around a recent document whose share of recent ones is more than chance explains."""
    seeds = np.flatnonzero(recent)[sample_rows(recent.sum(), MOST_SEEDS)]
    neighbours = nearest(vectors[seeds], vectors, SIZES[-1])[1]
    sizes = np.array([size for size in SIZES if size <= neighbours.shape[1]], dtype=int)
    if not len(sizes):
        return
    # The seed is recent by choice, so it is not counted.
    counts = np.cumsum(recent[neighbours] & (neighbours != seeds[:, None]), axis=1)[:, sizes - 1]
    scores = evidence(counts, sizes, recent.mean())
    needed = np.log(scores.size / false_alarm_rate)
    seen = np.zeros(len(recent), dtype=bool)
    for seed in np.argsort(-scores.max(axis=1), kind="stable")[:SEEDS_TO_GROW]:
        if scores[seed].max() > needed and not seen[seeds[seed]]:
            core, members = _grow(vectors, recent, neighbours[seed, : sizes[scores[seed].argmax()]])
            seen[members] = True
            yield Pocket(core, members, needed)


def _grow(vectors: np.ndarray, recent: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A pocket that has passed the test moves to the middle of its recent documents, and takes its best size.

    That core is joined by the documents around it, as far out as about half of the recent ones are more than chance.
    """
    share, members = recent.mean(), core
    for _ in range(MOVES):
        around = np.argsort(-(vectors @ vectors[members[recent[members]]].sum(axis=0)), kind="stable")[:LARGEST]
        scores = evidence(np.cumsum(recent[around]), np.arange(1, len(around) + 1), share)
        if scores.max() > evidence(recent[core].sum(), len(core), share):
            core = around[: scores.argmax() + 1]
        reach = np.cumsum(recent[around] - max(1.8 * share, 0.15)).argmax() + 1
        members = np.union1d(core, around[:reach])
    return core, members
