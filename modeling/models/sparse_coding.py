"""How well a few facets rebuild a set of word vectors: equations 1 and 2 of Chang et al. (2021)."""

import torch
from torch import Tensor

SPARSITY = 0.4  # lambda in equation 1
TRAINING_STEPS = 15
SCORING_STEPS = 60


@torch.no_grad()
def solve_coefficients(
    gram: Tensor, overlap: Tensor, *, sparsity: float = SPARSITY, steps: int = SCORING_STEPS
) -> Tensor:
    """Equation 1: the M in [0, 1] that minimises |FM - W|^2 + sparsity * |M|_1, by accelerated projected gradient.

    It needs only `gram` = F'F (batch, K, K) and `overlap` = F'W (batch, K, words), so no step touches the word
    space's width. Returns (batch, K, words).
    """
    # Each facet gets its own step size, from a diagonal matrix that dominates the Gram matrix.
    lengths = gram.diagonal(dim1=1, dim2=2).clamp_min(1e-12).sqrt()[..., None]  # (batch, K, 1)
    curvature = (lengths * (gram.abs() @ lengths.reciprocal())).clamp_min(1e-12)
    keep = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device) - gram / curvature
    pull = (overlap - sparsity / 2) / curvature
    solution = lookahead = pull.clamp(0, 1)
    for step in range(1, steps):
        previous, solution = solution, torch.baddbmm(pull, keep, lookahead).clamp_(0, 1)
        lookahead = torch.lerp(previous, solution, 1 + step / (step + 3))
    return solution


@torch.no_grad()
def assign_to_nearest(gram: Tensor, overlap: Tensor) -> Tensor:
    """The k-means M: each word goes to the facet at the smallest angle, with its projection clipped to [0, 1]."""
    squared_lengths = gram.diagonal(dim1=1, dim2=2).clamp_min(1e-12)[..., None]
    nearest = (overlap / squared_lengths.sqrt()).argmax(1, keepdim=True)
    return torch.zeros_like(overlap).scatter_(1, nearest, (overlap / squared_lengths).gather(1, nearest).clamp(0, 1))


def rebuilding_errors(
    facets: Tensor, words: Tensor, *, loss: str = "nnsc", sparsity: float = SPARSITY, steps: int = SCORING_STEPS
) -> Tensor:
    """Er for each word: the squared residual at the best M, which is a constant to the gradient.

    `facets` is (batch, K, dim) and `words` (batch, words, dim). Returns (batch, words); zero vectors cost nothing.
    """
    gram, overlap = facets @ facets.mT, facets @ words.mT
    if loss == "kmeans":
        coefficients = assign_to_nearest(gram, overlap)
    else:
        coefficients = solve_coefficients(gram, overlap, sparsity=sparsity, steps=steps)
    return torch.linalg.vector_norm(words, dim=-1).square() + (coefficients * (gram @ coefficients - 2 * overlap)).sum(
        1
    )


def redundancy(facets: Tensor, *, allowed: float = 0.3) -> Tensor:
    """How far each facet's cosines with its siblings exceed `allowed`, squared and summed. Returns (batch,)."""
    unit = torch.nn.functional.normalize(facets, dim=-1)
    return ((unit @ unit.mT).triu(1) - allowed).relu().square().sum((1, 2)) / facets.shape[1]
