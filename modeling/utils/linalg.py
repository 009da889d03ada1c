"""Unit vectors, nearest neighbours, PCA and ridge regression."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

UNSEEN_WEIGHT = 0.35  # of a direction in which no example lies, such as next year's new subject
TOKEN_STEPS = 10
BLOCK_CELLS = 4_000_000


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, as float32. A row of zeros stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    return vectors / np.sqrt(np.einsum("...j,...j->...", vectors, vectors)).clip(1e-9)[..., None]


def principal_components(vectors: np.ndarray, width: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """`vectors`, centred on `rows` and cut to the `width` directions in which those vary most."""
    centre = vectors[rows].mean(0)
    centred = vectors[rows] - centre
    _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return (vectors - centre) @ directions[:, ::-1][:, :width].astype(np.float32)


def ridge(inputs: np.ndarray, outputs: np.ndarray, strength: float) -> np.ndarray:
    """(input width, output width). `strength` is relative to the inputs' mean variance."""
    gram = inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += strength * inputs.var(0).mean() * len(inputs) + 1e-6
    return np.linalg.solve(gram, inputs.T @ outputs)


def procrustes_ridge(inputs: np.ndarray, outputs: np.ndarray, strength: float) -> np.ndarray:
    """A square map that shrinks toward a rotation, not toward zero, and so loses no direction."""
    from scipy.linalg import orthogonal_procrustes

    rotation = UNSEEN_WEIGHT * orthogonal_procrustes(inputs - inputs.mean(0), outputs)[0]
    return rotation + ridge(inputs, outputs - inputs @ rotation, strength)


def token_ridge(bags: sparse.csr_array, outputs: np.ndarray, strength: float) -> np.ndarray:
    """(tokens, output width) from `bags` (texts, tokens), by conjugate gradients on all outputs at once."""
    from scipy.sparse.linalg import LinearOperator, cg

    holders, shape = bags.T.tocsr(), (bags.shape[1], outputs.shape[1])
    squares = holders.power(2).sum(1)
    penalty = np.float32(strength * squares.sum() / bags.shape[0])

    def operator(apply: Callable[[np.ndarray], np.ndarray]) -> LinearOperator:
        return LinearOperator([math.prod(shape)] * 2, lambda flat: apply(flat.reshape(shape)).ravel(), dtype=np.float32)

    normal = operator(lambda rows: holders @ (bags @ rows) + penalty * rows)
    scaling = operator(lambda rows: rows / (squares + penalty)[:, None])
    return cg(normal, (holders @ outputs).ravel(), M=scaling, maxiter=TOKEN_STEPS)[0].reshape(shape)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of `rows` whose product with `columns` vectors is small."""
    size = max(256, BLOCK_CELLS // columns)
    return (slice(start, start + size) for start in range(0, rows, size))


def nearest(queries: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosines and the rows of each query's closest targets, best first. Both are (queries, count)."""
    import torch  # not at the top, as an index answers without it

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
