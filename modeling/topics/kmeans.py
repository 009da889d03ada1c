"""Spherical k-means. Unlike scikit-learn's, it adds in a fixed order, so more threads do not change the result."""

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from ..utils.linalg import nearest, unit


def sums_by(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The sum of the vectors of each label from 0 to `count` - 1."""
    members = (np.ones(len(labels), dtype=np.float32), (labels, np.arange(len(labels))))
    return sparse.csr_array(members, shape=(count, len(labels))) @ vectors


def kmeans(vectors: np.ndarray, count: int, seed: int, steps: int = 10) -> np.ndarray:
    """A label for each vector. There are fewer than `count` only if too many of the vectors are equal."""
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
