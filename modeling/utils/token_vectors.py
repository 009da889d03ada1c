"""A vector for each token of a backbone: distilled where a corpus needs it, and estimated elsewhere."""

import numpy as np

from .linalg import ridge

WHOLE_VOCABULARY = 64_000  # one up to this size is distilled whole, once for all corpora
MOST_DISTILLED = 24_000  # of a corpus's tokens, the commonest
SPREAD_TOKENS = 2_000  # from all over the vocabulary, so that the estimate has seen every script
RIDGE = 100.0


def tokens_to_distil(counts: np.ndarray) -> np.ndarray:
    """The ids, in order, that are worth running through the backbone for a corpus with these token `counts`."""
    if len(counts) <= WHOLE_VOCABULARY:
        return np.arange(len(counts))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_DISTILLED, np.count_nonzero(counts))]
    return np.union1d(commonest, np.linspace(0, len(counts) - 1, SPREAD_TOKENS, dtype=int))


def estimate_others(tokens: np.ndarray, vectors: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A row for each input embedding, by ridge regression on `tokens`, which keep their `vectors`."""
    if len(tokens) == len(inputs):
        return vectors
    features = inputs - inputs.mean(1, keepdims=True)  # as the backbone's first layer norm leaves them
    features /= np.sqrt(np.einsum("ij,ij->i", features, features) / features.shape[1])[:, None] + 1e-6
    known = features[tokens]
    centre = known.mean(0)
    known -= centre
    weights = ridge(known, vectors, RIDGE / (len(known) * known.var(0).mean()))
    table = features @ weights
    table += vectors.mean(0) - centre @ weights
    table[tokens] = vectors
    return table
