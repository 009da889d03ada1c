"""A place on a flat map for every document."""

import numpy as np
from sklearn.manifold import TSNE

from ..utils.linalg import nearest, sample_rows

# t-SNE lays out this many distinct vectors, whatever the corpus's size. The rest settle among them.
LANDMARKS = 5000
NEIGHBOURS = 6
# How far apart, in t-SNE's units, two landmarks may lie and still count as one neighbourhood.
NEIGHBOURHOOD = 4.0


def lay_out(vectors: np.ndarray, seed: int = 0) -> np.ndarray:
    """(n, 2) positions between 0 and 1 that keep similar documents close."""
    rng = np.random.default_rng(seed)
    landmarks = np.unique(vectors[sample_rows(len(vectors), LANDMARKS, seed)], axis=0)
    anchors = _lay_out_landmarks(landmarks, seed)
    cosines, rows = nearest(vectors, landmarks, NEIGHBOURS)

    # A document whose neighbours lie in two regions joins the closest one's, instead of the void between them.
    around = anchors[rows]  # (n, NEIGHBOURS, 2)
    near = np.linalg.norm(around - around[:, :1], axis=2) <= NEIGHBOURHOOD
    weights = near / (np.maximum(1 - cosines, 0) + 1e-4) ** 2
    positions = (around * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    if len(vectors) > len(landmarks):  # or many would hide behind one landmark
        positions += rng.normal(scale=0.5, size=positions.shape)

    positions -= (positions.max(axis=0) + positions.min(axis=0)) / 2
    return positions / (np.ptp(positions, axis=0).max() or 1) + 0.5


def _lay_out_landmarks(landmarks: np.ndarray, seed: int) -> np.ndarray:
    count = len(landmarks)
    if count < 5:  # too few for t-SNE
        angles = 2 * np.pi * np.arange(count) / count
        return 2 * NEIGHBOURHOOD * np.column_stack([np.cos(angles), np.sin(angles)])
    return TSNE(perplexity=min(30, (count - 1) / 3), max_iter=600, random_state=seed).fit_transform(landmarks)
