"""k-means on unit vectors, and the choice of k."""

import logging
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from ..neighbours import nearest, sample_rows

logger = logging.getLogger(__name__)

CANDIDATES = (2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 50)
CLEAR_SILHOUETTE = 0.5
READABLE_COUNT = 12
PREFERENCE_WIDTH = 1.7  # of a bell over the logarithm of the count
ROWS_TO_CHOOSE_ON = 4000
ROWS_TO_FIT_ON = 50_000


def find_centres(vectors: np.ndarray, count: int | None, seed: int) -> np.ndarray:
    """Unit centres, the largest group's first. None is left without a document."""
    wanted = count or choose_count(vectors, seed)
    sample = vectors[sample_rows(len(vectors), max(ROWS_TO_FIT_ON, wanted), seed)]
    centres = kmeans(sample, wanted, seed, restarts=10 if wanted <= 50 else 2)
    sizes = np.bincount(nearest(vectors, centres, 1)[1][:, 0])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if count and len(order) < count:
        logger.warning(f"Too many documents are alike to fill {count} groups. Made {len(order)}.")
    return centres[order]


def choose_count(vectors: np.ndarray, seed: int) -> int:
    """The peak of the cosine silhouette over the candidates, leaning towards a number that a person can take in."""
    sample = vectors[sample_rows(len(vectors), ROWS_TO_CHOOSE_ON, seed)]
    distinct = len(np.unique(sample.round(4), axis=0))
    counts = np.array([k for k in CANDIDATES if k <= min(distinct, len(sample) / 2, 1.5 * len(sample) ** 0.5)])
    if not len(counts):
        return 1
    distances = cosine_distances(sample)
    silhouettes = np.array([_silhouette(sample, distances, count, seed) for count in counts])
    if silhouettes.max() >= CLEAR_SILHOUETTE:
        return int(counts[silhouettes.argmax()])

    # Real text has peaks at several scales: two halves of the corpus, its topics, and pockets of near copies.
    padded = np.pad(silhouettes, 1, constant_values=-1)
    is_peak = (silhouettes >= padded[:-2]) & (silhouettes >= padded[2:])
    preference = np.exp(-0.5 * (np.log(counts / READABLE_COUNT) / PREFERENCE_WIDTH) ** 2)
    return int(counts[np.where(is_peak, silhouettes * preference, -1).argmax()])


def _silhouette(sample: np.ndarray, distances: np.ndarray, count: int, seed: int) -> float:
    labels = nearest(sample, kmeans(sample, count, seed, restarts=3), 1)[1][:, 0]
    return float(silhouette_score(distances, labels, metric="precomputed")) if np.ptp(labels) else -1.0


def kmeans(vectors: np.ndarray, count: int, seed: int, *, restarts: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct vectors than centres
        fitted = KMeans(count, n_init=restarts, max_iter=50, random_state=seed).fit(vectors)
    return normalize(fitted.cluster_centers_).astype(np.float32)
