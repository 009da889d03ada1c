"""Nearest unit vectors, a block of rows at a time so that memory stays flat."""

from collections.abc import Iterator

import numpy as np
import torch

BLOCK_CELLS = 4_000_000


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of `rows` whose product with `columns` vectors is small."""
    size = max(256, BLOCK_CELLS // columns)
    return (slice(start, start + size) for start in range(0, rows, size))


def nearest(queries: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosines and the rows of each query's closest targets, best first. Both are (queries, count)."""
    count = min(count, len(targets))
    cosines = np.empty((len(queries), count), dtype=np.float32)
    rows = np.empty((len(queries), count), dtype=np.int64)
    for block in blocks(len(queries), len(targets)):
        best = (torch.from_numpy(queries[block]) @ torch.from_numpy(targets).T).topk(count)
        cosines[block], rows[block] = best.values.numpy(), best.indices.numpy()
    return cosines, rows


def sample_rows(total: int, limit: int, seed: int = 0) -> np.ndarray:
    """At most `limit` row numbers, in order."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:limit])
