"""Finding a tree in the vectors. They come in a shuffled order, so the first of them are a sample."""

import numpy as np

from ..neighbours import nearest
from .kmeans import cheapest_merge, kmeans, refine, sums_by, unit
from .tree import Tree

ROWS_TO_CHOOSE_ON = 12_000
ROWS_TO_FIT_ON = 50_000
NEIGHBOURS = 15
MOST_GROUPS = 20
MOST_SUBGROUPS = 200
SUBGROUPS_PER_ROOT = 1.0  # times the square root of the number of documents
USUAL_SUBGROUP = 15  # the least mean size
CLEAR_SILHOUETTE = 0.6
GROUP_COST = 0.002  # in modularity, so that a near tie goes to fewer groups


def grow_tree(vectors: np.ndarray, count: int | None, seed: int) -> Tree:
    """`count` groups, or as many as the data shows, and their sub-groups."""
    sample = vectors[: max(ROWS_TO_CHOOSE_ON, 5 * (count or 0))]
    groups = find_groups(sample, count, seed)
    fitted = vectors[: max(ROWS_TO_FIT_ON, len(sample))]
    centres = unit(sums_by(sample, groups, groups.max() + 1))
    groups = np.concatenate([groups, nearest(fitted[len(sample) :], centres, 1)[1][:, 0]])
    return subdivide(fitted, groups, seed)


def find_groups(vectors: np.ndarray, count: int | None, seed: int) -> np.ndarray:
    """Start with too many clusters, and merge two at a time. Keep the cut that parts the fewest near neighbours."""
    size = int(np.clip(len(vectors) // (2 * (count or MOST_GROUPS)), 1, NEIGHBOURS))
    most = count or int(min(MOST_GROUPS, len(vectors) / 2, 1.5 * len(vectors) ** 0.5))
    if most <= 1:
        return np.zeros(len(vectors), dtype=np.int64)
    neighbours = nearest(vectors, vectors, max(size, min(NEIGHBOURS, int(len(vectors) ** 0.5 / 2))) + 1)[1]
    # The mean of a document's neighbours has less noise than the document.
    smoothed = unit(sum(vectors[column] for column in neighbours[:, :size].T))

    labels = kmeans(smoothed, most + min(most, MOST_GROUPS), seed)
    cuts = []
    while (found := labels.max() + 1) > (count or 1):
        cuts += [labels] if found <= most else []
        sums = sums_by(smoothed, labels, found)
        kept, dropped = cheapest_merge(sums)
        sums[kept] += sums[dropped]
        labels = refine(smoothed, unit(np.delete(sums, dropped, axis=0)), 1 if found > most + 1 else 5)
    if count or not cuts:
        return labels
    # Modularity likes groups of equal size, and would cut a large, plain one in two.
    clear = (cut for cut in cuts if least_silhouette(vectors, cut) >= CLEAR_SILHOUETTE)
    return next(clear, max(cuts, key=lambda cut: modularity(cut, neighbours[:, 1:]) - GROUP_COST * cut.max()))


def least_silhouette(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The mean cosine silhouette of the group that has the lowest."""
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if sizes.min() < 2:
        return 0.0
    totals = vectors @ sums_by(vectors, labels, len(sizes)).T
    inside, distances = 1 - (totals[own] - 1) / (sizes[labels] - 1), 1 - totals / sizes
    distances[own] = np.inf
    outside = distances.min(axis=1)
    return float(
        (np.bincount(labels, (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-4)) / sizes).min()
    )


def modularity(labels: np.ndarray, neighbours: np.ndarray) -> float:
    """The share of links to neighbours that stay inside a group, less what chance would give (Newman and Girvan)."""
    chance = np.sum((np.bincount(labels) / len(labels)) ** 2)
    return float(np.mean(labels[neighbours] == labels[:, None]) - chance)


def subdivide(vectors: np.ndarray, groups: np.ndarray, seed: int) -> Tree:
    """Cut each group into its share of the sub-groups."""
    wanted = min(SUBGROUPS_PER_ROOT * len(vectors) ** 0.5, len(vectors) / USUAL_SUBGROUP, MOST_SUBGROUPS)
    subgroups, parents = np.empty(len(vectors), dtype=np.int64), []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        labels = kmeans(vectors[members], max(1, round(wanted * len(members) / len(vectors))), seed)
        subgroups[members] = len(parents) + labels
        parents += [group] * (labels.max() + 1)
    return Tree.of(vectors, subgroups, np.array(parents))
