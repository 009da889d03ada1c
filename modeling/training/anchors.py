"""Where each tag's wider topic lies, judged by the tags that it keeps company with.

Generating tags pushes apart even two tags of one topic. Pulling each document toward its tags' anchors holds the
topic together, and needs no topic labels.
"""

import logging

import numpy as np
import torch
from scipy import sparse
from scipy.stats import entropy
from sklearn.preprocessing import normalize

logger = logging.getLogger(__name__)

# Where most tags cut across topics, the walks mix at once and leave a direction or two. Pulling toward those does harm.
COLLAPSED_RANK, TRUSTED_RANK = 2.0, 4.0
RANK_SAMPLE = 5000


def topic_anchors(tag_vectors: torch.Tensor, labels: list[list[int]], steps: int) -> tuple[torch.Tensor, float]:
    """Each tag's vector, averaged over random walks of `steps` moves from a tag to a document to another of its tags.

    The vectors are centred first, so a tag that cuts across topics (`beginner`) averages out and hardly pulls.
    The second result, from 0 to 1, says how far the anchors can be trusted.
    """
    sizes = np.array([len(tags) for tags in labels])
    structure = (np.ones(sizes.sum(), np.float32), np.concatenate(labels), np.r_[0, sizes.cumsum()])
    tagged = sparse.csr_array(structure, shape=(len(labels), len(tag_vectors)))
    counts = tagged.sum(0)
    walk = sparse.diags_array(1 / counts.clip(min=1)) @ tagged.T @ sparse.diags_array(1 / sizes) @ tagged
    anchors = tag_vectors.numpy() - counts @ tag_vectors.numpy() / counts.sum()
    for _ in range(steps):
        anchors = walk @ anchors
    rank = _effective_rank(normalize(tagged[:: len(labels) // RANK_SAMPLE + 1] @ anchors))
    if rank <= COLLAPSED_RANK:
        logger.info("The tags form no wider topics of their own, so training uses no pull toward them.")
    return torch.from_numpy(anchors).float(), float(np.interp(rank, [COLLAPSED_RANK, TRUSTED_RANK], [0, 1]))


def _effective_rank(vectors: np.ndarray) -> float:
    """How many directions the vectors spread over: the exponential of the entropy of their spectrum."""
    spectrum = np.linalg.svd(vectors, compute_uv=False) ** 2
    return float(np.exp(entropy(spectrum))) if spectrum.any() else 0.0
