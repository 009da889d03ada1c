"""Ridge regressions that teach a table of token vectors to give texts the vectors that they should have."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.linalg import LinearOperator, cg

UNSEEN_WEIGHT = 0.35  # of a direction in which no example lies, such as next year's new subject
TOKEN_STEPS = 10


def ridge(inputs: np.ndarray, outputs: np.ndarray, strength: float) -> np.ndarray:
    """(input width, output width). `strength` is relative to the inputs' mean variance."""
    gram = inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += strength * inputs.var(0).mean() * len(inputs) + 1e-6
    return np.linalg.solve(gram, inputs.T @ outputs)


def faithful_ridge(inputs: np.ndarray, outputs: np.ndarray, strength: float) -> np.ndarray:
    """A square map that shrinks toward a rotation, not toward zero, and so loses no direction."""
    rotation = UNSEEN_WEIGHT * orthogonal_procrustes(inputs - inputs.mean(0), outputs)[0]
    return rotation + ridge(inputs, outputs - inputs @ rotation, strength)


def token_ridge(bags: sparse.csr_array, outputs: np.ndarray, strength: float) -> np.ndarray:
    """(tokens, output width) from `bags` (texts, tokens), by conjugate gradients on all outputs at once."""
    holders, shape = bags.T.tocsr(), (bags.shape[1], outputs.shape[1])
    squares = holders.power(2).sum(1)
    penalty = np.float32(strength * squares.sum() / bags.shape[0])

    def operator(apply: Callable[[np.ndarray], np.ndarray]) -> LinearOperator:
        return LinearOperator([math.prod(shape)] * 2, lambda flat: apply(flat.reshape(shape)).ravel(), dtype=np.float32)

    normal = operator(lambda rows: holders @ (bags @ rows) + penalty * rows)
    scaling = operator(lambda rows: rows / (squares + penalty)[:, None])
    return cg(normal, (holders @ outputs).ravel(), M=scaling, maxiter=TOKEN_STEPS)[0].reshape(shape)
