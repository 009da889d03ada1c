"""Where each document's vector should lie, and how far the tags are trusted to say so. No topic label is read."""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from ..models.topic_map import SHIFT_WIDTH
from ..utils.linalg import principal_components

PROBES, PROBED, NEAREST_SHARE = 300, 1000, 0.05
# Measured likeness: about 0.1 for workflow tags, 0.4 for mixed ones, and 0.7 or more for a forum's subjects.
WORTHLESS, FULL_WORTH = 0.3, 0.8
ANCHORS, NEIGHBOURS, SPREADING_STEPS = 3000, 10, 3
OWN_PLACE = 0.35  # the weight of a document's own place, beside that of its neighbourhood
BATCH_SIZE = 2048


def centred(vectors: np.ndarray) -> np.ndarray:
    units = normalize(vectors)
    return normalize(units - units.mean(0))


def tag_worth(tagged: sparse.csr_array, pretrained: np.ndarray) -> float:
    """From 0 to 1: how alike two documents with the same tag are, beside a document and its nearest twentieth.

    `pretrained` holds centred unit vectors, in a random order, that have learnt nothing from the tags.
    """
    uses = tagged.sum(0)
    shared = uses > 1
    if not shared.any():
        return 0.0
    sums = tagged[:, shared].T @ pretrained
    alike = (((sums**2).sum(1) - uses[shared]) / (uses[shared] - 1)).sum() / uses[shared].sum()
    probes = min(PROBES, len(pretrained) // 4)
    cosines = np.sort(pretrained[:probes] @ pretrained[probes : probes + PROBED].T)
    near = cosines[:, -max(1, round(NEAREST_SHARE * cosines.shape[1])) :].mean()
    return float(np.clip((alike / max(near, 1e-6) - WORTHLESS) / (FULL_WORTH - WORTHLESS), 0, 1))


def topic_targets(fine_tuned: np.ndarray, pretrained: np.ndarray, trust: float) -> np.ndarray:
    """The two views joined by `trust`, and drawn toward each document's neighbours. Wide directions come first."""
    joined = np.hstack([trust**0.5 * centred(fine_tuned), (1 - trust) ** 0.5 * pretrained]).astype(np.float32)
    places = normalize(principal_components(joined, fine_tuned.shape[1], slice(2 * ANCHORS)))
    targets = OWN_PLACE * places
    targets[:, :SHIFT_WIDTH] += _spread(normalize(places[:, :SHIFT_WIDTH]))
    return normalize(targets)


def _spread(places: np.ndarray) -> np.ndarray:
    """Short walks among near documents, which seldom leave a topic, and so average away what differs inside it."""
    anchors = places[:ANCHORS]
    cosines = (rows @ torch.from_numpy(anchors).T for rows in torch.from_numpy(places).split(BATCH_SIZE))
    nearest = torch.cat([rows.topk(NEIGHBOURS).indices for rows in cosines]).numpy()
    ends = np.arange(0, nearest.size + 1, NEIGHBOURS)
    links = sparse.csr_array((np.ones(nearest.size, np.float32), nearest.ravel(), ends), (len(places), len(anchors)))
    walk = normalize(links[: len(anchors)] + links[: len(anchors)].T, "l1")
    for _ in range(SPREADING_STEPS - 1):
        anchors = centred(walk @ anchors)
    return centred(links @ anchors)
