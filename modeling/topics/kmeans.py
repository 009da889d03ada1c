"""Finding a tree in the vectors by spherical k-means, and choosing the number of groups.

The vectors come in a shuffled order, so the first of them are a sample.
"""

from functools import reduce

import numpy as np
from sklearn.cluster import kmeans_plusplus

from ..utils.linalg import nearest, unit
from .tree import Tree, sums_by

ROWS_TO_FIT_ON = 20_000
NEIGHBOURS = 15
MOST_GROUPS = 20
CLEAR_SILHOUETTE = 0.6
GROUP_PRICE = 0.012  # of the documents' spread, which one more group must explain
LARGE_GAIN = 0.03  # a group that explains this much is always made
PARTING_COST = 1.5  # of the share of near neighbours that a cut puts into different groups
# There are as many sub-groups as these three limits allow.
MOST_SUBGROUPS = 135
SUBGROUPS_PER_GROUP = 15
DOCUMENTS_PER_SUBGROUP = 20


def grow_tree(vectors: np.ndarray, count: int | None, seed: int) -> Tree:
    """`count` groups, or as many as the data shows, and their sub-groups."""
    sample = vectors[: max(ROWS_TO_FIT_ON, 5 * (count or 0))]
    smoothed, neighbours = smooth(sample, count or MOST_GROUPS)
    most = count or int(min(MOST_GROUPS, len(sample) / 2, 1.5 * len(sample) ** 0.5))
    cuts = find_cuts(smoothed, count or 2, max(most, 1), seed)
    return subdivide(sample, smoothed, cuts[-1] if count else choose_cut(sample, smoothed, cuts, neighbours), seed)


def smooth(vectors: np.ndarray, groups: int = MOST_GROUPS) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each document and its nearest neighbours, which has less noise; and the rows of those neighbours."""
    averaged = int(np.clip(len(vectors) // (2 * groups), 1, NEIGHBOURS))
    linked = int(np.clip(len(vectors) ** 0.5 / 2, averaged, NEIGHBOURS))
    rows = nearest(vectors, vectors, linked + 1)[1]
    return unit(reduce(np.add, (vectors[column] for column in rows[:, :averaged].T))), rows[:, 1:]


def find_cuts(vectors: np.ndarray, fewest: int, most: int, seed: int) -> list[np.ndarray]:
    """Labels for each count from `most` down. Starting with too many and merging avoids k-means's poor optima."""
    labels, cuts = kmeans(vectors, most + min(most, MOST_GROUPS), seed), []
    while (found := labels.max() + 1) > min(fewest, most):
        if found <= most:
            cuts.append(labels)
        sums = sums_by(vectors, labels, found)
        kept, dropped = cheapest_merge(sums)
        sums[kept] += sums[dropped]
        labels = refine(vectors, unit(np.delete(sums, dropped, axis=0)), 1 if found > most + 1 else 5)
    return [*cuts, labels]


def choose_cut(vectors: np.ndarray, smoothed: np.ndarray, cuts: list[np.ndarray], neighbours: np.ndarray) -> np.ndarray:
    """The one that explains the most spread for its count of groups, and for the near neighbours that it parts.

    Sub-topics explain some spread too, but run into each other, as topics do not. `cuts` go from the most groups down.
    """
    if len(cuts) == 1:
        return cuts[0]
    # The score would cut a large group in two even where all of them stand well apart.
    if clear := [cut for cut in cuts if least_silhouette(vectors, cut) >= CLEAR_SILHOUETTE]:
        return clear[0]
    spread = max(1 - mean_fit(smoothed, np.zeros(len(vectors), dtype=np.int64)), 1e-6)
    explained = np.array([mean_fit(smoothed, cut) for cut in cuts]) / spread
    parted = np.array([np.mean(cut[neighbours] != cut[:, None]) for cut in cuts])
    counts = np.array([cut.max() + 1 for cut in cuts])
    coarsest = np.argmax(explained - LARGE_GAIN * counts)  # among noisy vectors, any cut parts many neighbours
    return cuts[np.argmax((explained - PARTING_COST * parted - GROUP_PRICE * counts)[: coarsest + 1])]


def mean_fit(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The mean cosine of a vector to its group's centre."""
    return float(np.linalg.norm(sums_by(vectors, labels, labels.max() + 1), axis=1).sum() / len(vectors))


def least_silhouette(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The mean cosine silhouette of the group that has the lowest."""
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if sizes.min() < 2 or len(sizes) < 2:
        return 0.0
    totals = vectors @ sums_by(vectors, labels, len(sizes)).T
    inside, distances = 1 - (totals[own] - 1) / (sizes[labels] - 1), 1 - totals / sizes
    distances[own] = np.inf
    outside = distances.min(axis=1)
    silhouettes = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-4)
    return float((np.bincount(labels, silhouettes) / sizes).min())


def subdivide(vectors: np.ndarray, smoothed: np.ndarray, groups: np.ndarray, seed: int) -> Tree:
    """Cut each group into its share of the sub-groups."""
    numbers = np.unique(groups)
    size = subgroup_size(len(vectors), len(numbers))
    subgroups = np.empty(len(vectors), dtype=np.int64)
    parents: list[int] = []
    for group in numbers:
        members = np.flatnonzero(groups == group)
        labels = kmeans(smoothed[members], max(1, round(len(members) / size)), seed)
        subgroups[members] = len(parents) + labels
        parents += [group] * (labels.max() + 1)
    return Tree.of(vectors, subgroups, np.array(parents))


def subgroup_size(documents: int, groups: int) -> float:
    """How many documents a sub-group should have."""
    return max(DOCUMENTS_PER_SUBGROUP, documents / min(MOST_SUBGROUPS, SUBGROUPS_PER_GROUP * groups))


def kmeans(vectors: np.ndarray, count: int, seed: int, steps: int = 10) -> np.ndarray:
    """A label for each vector. There are fewer than `count` only if too many of the vectors are equal.

    Unlike scikit-learn's, it adds in a fixed order, so more threads do not change the result.
    """
    starts, _ = kmeans_plusplus(vectors, min(count, len(vectors)), random_state=seed, n_local_trials=3)
    return refine(vectors, starts, steps)


def refine(vectors: np.ndarray, centres: np.ndarray, steps: int) -> np.ndarray:
    """Lloyd's steps from these centres. The labels are numbered without gaps."""
    labels = np.empty(0, dtype=np.int64)
    for _ in range(steps):
        before, labels = labels, np.unique(nearest(vectors, centres, 1)[1][:, 0], return_inverse=True)[1]
        if np.array_equal(before, labels):
            break
        centres = unit(sums_by(vectors, labels, labels.max() + 1))
    return labels


def cheapest_merge(sums: np.ndarray) -> tuple[int, int]:
    """The two clusters whose union loses the least total cosine to the centres: Ward's rule, on a sphere."""
    lengths = np.linalg.norm(sums, axis=1).astype(float)
    joined = np.sqrt(np.maximum(lengths[:, None] ** 2 + lengths**2 + 2 * sums @ sums.T, 0))
    loss = lengths[:, None] + lengths - joined
    loss[np.tril_indices(len(sums))] = np.inf
    first, second = np.unravel_index(loss.argmin(), loss.shape)
    return int(first), int(second)
