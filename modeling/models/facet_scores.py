"""Scores of how alike two texts are, as plain functions of their facets and their words."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from .sparse_coding import rebuilding_errors, solve_coefficients
from .word_space import RARITY_ALPHA, Words

AVERAGES = ("avg", "prob_avg", "sif")
UNSEEN_PROBABILITY = 1e-7
PHRASE_WORDS, SENTENCE_WORDS = 2, 6


def weigh_facets(facets: Tensor, gist: Tensor) -> Tensor:
    """Each facet's share in the best non-negative mix for a text's `gist`. Rows of (batch, K) sum to 1.

    A short text has fewer meanings than facets, and the spare facets get next to no weight.
    """
    with torch.autocast(facets.device.type, enabled=False):
        weights = solve_coefficients(facets @ facets.mT, facets @ gist[..., None], sparsity=0.0)[..., 0] + 1e-4
    return weights / weights.sum(1, keepdim=True)


def pool_facets(facets: Tensor, weights: Tensor) -> Tensor:
    return functional.normalize((weights[..., None] * facets).sum(1), dim=-1)


def sparse_coding_score(a: Tensor, b: Tensor, weights_a: Tensor, weights_b: Tensor) -> Tensor:
    """SC: one minus the error of rebuilding each text's facets from the other's. Facets are (pairs, K, dim)."""
    return 1 - ((rebuilding_errors(b, a) * weights_a).sum(1) + (rebuilding_errors(a, b) * weights_b).sum(1)) / 2


def importance_of(words: Words, facets: Tensor, *, summed: bool) -> Tensor:
    """Each word's best cosine with its text's facets (K, dim), or 0.

    Chang et al. sum the positive cosines, which is here divided by K. That suits facets that guess at a subject, but
    among those that point at words it lets one with many related facets drown the others.
    """
    cosines = (words.unit_vectors @ facets.T).relu()
    return cosines.mean(1) if summed else cosines.amax(1)


def word_weights(words: Words, *, by_rarity: bool, importance: Tensor | None) -> Tensor:
    """1 for each word, times its rarity if asked, times its importance if that is given."""
    weights = words.rarity if by_rarity else torch.ones_like(words.rarity)
    return weights if importance is None else weights * importance


def average_words(texts: Sequence[Words], *, by_rarity: bool, importances: Sequence[Tensor] | None) -> Tensor:
    """Each text's weighted mean word vector: (texts, dim)."""
    means = []
    for row, words in enumerate(texts):
        weights = word_weights(words, by_rarity=by_rarity, importance=None if importances is None else importances[row])
        means.append(weights @ words.vectors / max(1, len(weights)))
    return torch.stack(means)


def match_words(a: Words, b: Words, importance_a: Tensor, importance_b: Tensor, limit: int) -> Tensor:
    """Each word's best cosine with a word of the other text: the weighted mean over the first `limit` of both."""
    weights_a, weights_b = (importance_a * a.rarity.sqrt()).sqrt(), (importance_b * b.rarity.sqrt()).sqrt()
    cosines = functional.pad((a.unit_vectors[:limit] @ b.unit_vectors[:limit].T), (0, 1, 0, 1))  # no match scores 0
    sides = (cosines.amax(1)[:-1], weights_a[:limit]), (cosines.amax(0)[:-1], weights_b[:limit])
    return torch.stack([best @ weights / weights.sum().clamp_min(1e-9) for best, weights in sides]).mean()


def sentence_likeness(a: Words, b: Words) -> float:
    """From 0 for two phrases, whose words mean little one by one, to 1 where either text is a sentence."""
    longer = max(len(a.spellings), len(b.spellings))
    return min(1.0, max(0.0, (longer - PHRASE_WORDS) / (SENTENCE_WORDS - PHRASE_WORDS)))


def generality(words: Words) -> Tensor:
    """The log probability of a text's rarest word. A broader term is nearly always the commoner."""
    rarest = functional.pad(words.rarity, (0, 1), value=RARITY_ALPHA).max()
    return (RARITY_ALPHA / rarest - RARITY_ALPHA + UNSEEN_PROBABILITY).log()


def common_direction(vectors: Tensor) -> Tensor:
    """SIF's first principal direction, uncentred."""
    return torch.linalg.eigh((vectors.T @ vectors).cpu()).eigenvectors[:, -1].to(vectors.device)  # MPS has no eigh


def remove_direction(vectors: Tensor, direction: Tensor) -> Tensor:
    return vectors - (vectors @ direction)[:, None] * direction


def prediction_error(facets: Tensor, words: Words) -> Tensor:
    """The mean error of rebuilding a text's words from another text's facets (K, dim)."""
    known = words.unit_vectors[words.vectors.any(1)]
    return rebuilding_errors(facets[None], known[None]).sum() / max(1, len(known))
