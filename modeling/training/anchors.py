"""Which tags mark a topic, and where each tag's wider topic lies. Neither needs topic labels.

Generating tags pushes apart even two tags of one topic. Pulling each document toward its tags' anchors holds the
topic together.
"""

import numpy as np
from scipy import sparse
from scipy.stats import entropy
from sklearn.preprocessing import normalize

LEAST_TOPICALITY = 1e-3
# Long walks merge topics, until only the corpus's widest split is left. They stop while this many directions remain.
FEWEST_DIRECTIONS = 8.0
RANK_SAMPLE = 5000


def topicality(tagged: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """From 0 for a tag whose documents are no more alike than any others (`urgent`), to 1 for a typical tag or better.

    Alikeness is the mean cosine between two of the tag's documents. A tag with few of them is taken to be typical.
    """
    counts = tagged.sum(0)
    shared = ((tagged.T @ normalize(vectors - vectors.mean(0))) ** 2).sum(1) - counts
    alikeness = shared / (counts * (counts - 1)).clip(min=1)
    typical = np.median(alikeness[counts > 1]) if (counts > 1).any() else 0.0
    if typical <= 0:
        return np.ones_like(counts)
    evidence = (counts - 1).clip(min=0)
    relative = (evidence * alikeness / typical + 2) / (evidence + 2)
    return (relative.clip(0, 1) ** 2).clip(min=LEAST_TOPICALITY)


def topic_anchors(tagged: sparse.csr_array, tag_vectors: np.ndarray, weights: np.ndarray, steps: int) -> np.ndarray:
    """Each tag's centred vector, averaged over random walks from a tag to a document to another of its tags.

    A walk takes up to `steps` moves, and prefers tags by their `weights`. The anchors come scaled by those.
    """
    to_tags = normalize(tagged @ sparse.diags_array(weights), "l1")
    walk = normalize(tagged.T, "l1") @ to_tags
    some_documents = to_tags[:: tagged.shape[0] // RANK_SAMPLE + 1]
    anchors = walk @ (tag_vectors - to_tags.sum(0) @ tag_vectors / tagged.shape[0])
    for _ in range(steps - 1):
        wider = walk @ anchors
        if _effective_rank(normalize(some_documents @ wider)) < FEWEST_DIRECTIONS:
            break
        anchors = wider
    return (anchors * weights[:, None]).astype(np.float32)


def _effective_rank(vectors: np.ndarray) -> float:
    """How many directions the vectors spread over: the exponential of the entropy of their spectrum."""
    spectrum = np.linalg.eigvalsh(vectors.T @ vectors).clip(min=0)
    return float(np.exp(entropy(spectrum))) if spectrum.any() else 0.0
