"""A vector for each token of a backbone: distilled where a corpus needs it, estimated elsewhere, and cached."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from .shards import read_shard, store_shard

logger = logging.getLogger(__name__)

WHOLE_VOCABULARY = 64_000  # one up to this size is distilled whole, once for all corpora
MOST_DISTILLED = 24_000  # of a corpus's tokens, the commonest
SPREAD_TOKENS = 2_000  # from all over the vocabulary, so that the estimate has seen every script
SHARD_SIZE = 2_048
RIDGE = 100.0


def tokens_to_distil(counts: np.ndarray) -> np.ndarray:
    """The ids, in order, that are worth running through the backbone for a corpus with these token `counts`."""
    if len(counts) <= WHOLE_VOCABULARY:
        return np.arange(len(counts))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_DISTILLED, np.count_nonzero(counts))]
    return np.union1d(commonest, np.linspace(0, len(counts) - 1, SPREAD_TOKENS, dtype=int))


def distil_cached(
    tokens: np.ndarray, width: int, distil: Callable[[np.ndarray], np.ndarray], cache: Path
) -> np.ndarray:
    """`distil(tokens)`, for `tokens` in order, less the work that the folder `cache` holds already."""
    vectors, missing = np.empty((len(tokens), width), np.float32), np.ones(len(tokens), bool)
    for ids, stored in _read_shards(cache):
        _, rows, places = np.intersect1d(tokens, ids, assume_unique=True, return_indices=True)
        vectors[rows], missing[rows] = stored[places], False
    rows = np.flatnonzero(missing)
    if not len(rows):
        return vectors
    logger.info(f"Distilling {len(rows):,} token vectors from the backbone. They are kept for later runs.")
    record, can_store = np.dtype([("id", np.int64), ("vector", np.float32, width)]), True
    with tqdm(total=len(rows), desc="distilling", unit=" tokens", mininterval=5, delay=2) as progress:
        for part in np.split(rows, range(SHARD_SIZE, len(rows), SHARD_SIZE)):
            shard = np.empty(len(part), record)
            shard["id"] = tokens[part]
            shard["vector"] = vectors[part] = distil(tokens[part])
            can_store = can_store and store_shard(shard, cache)
            progress.update(len(part))
    return vectors


def estimate_others(tokens: np.ndarray, vectors: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A row for each input embedding, by ridge regression on `tokens`, which keep their `vectors`."""
    if len(tokens) == len(inputs):
        return vectors
    features = inputs - inputs.mean(1, keepdims=True)  # as the backbone's first layer norm leaves them
    features /= np.sqrt(np.einsum("ij,ij->i", features, features) / features.shape[1])[:, None] + 1e-6
    known = features[tokens]
    centre = known.mean(0)
    known -= centre
    weights = np.linalg.solve(known.T @ known + RIDGE * np.eye(len(centre), dtype=np.float32), known.T @ vectors)
    table = features @ weights
    table += vectors.mean(0) - centre @ weights
    table[tokens] = vectors
    return table


def _read_shards(cache: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Token ids and their vectors. Release 0.1 kept one whole table beside the folder."""
    for path in [*cache.parent.glob(f"{cache.name}.npy"), *sorted(cache.glob("*.npy"))]:
        if (shard := read_shard(path)) is not None:
            yield (shard["id"], shard["vector"]) if shard.dtype.names else (np.arange(len(shard)), shard)
