"""How alike two texts are, and what they share, as plain functions of their facets and their words."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .sparse_coding import rebuilding_errors, solve_coefficients
from .word_space import SIF_ALPHA, Words

AVERAGES = ("avg", "prob_avg", "sif")
UNSEEN_PROBABILITY = 1e-7
PHRASE_WORDS, SENTENCE_WORDS = 2, 6
LEAST_LIKENESS = 0.35  # between an aspect and its facet
SHARED_LIKENESS = 0.6  # between two words that name one aspect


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


def word_weights(words: Words, *, use_sif: bool, importance: Tensor | None) -> Tensor:
    """1 for each word, times its SIF weight if asked, times its importance if that is given."""
    weights = words.sif if use_sif else torch.ones_like(words.sif)
    return weights if importance is None else weights * importance


def average_words(texts: Sequence[Words], *, use_sif: bool, importances: Sequence[Tensor] | None) -> Tensor:
    """Each text's weighted mean word vector: (texts, dim)."""
    means = []
    for row, words in enumerate(texts):
        weights = word_weights(words, use_sif=use_sif, importance=None if importances is None else importances[row])
        means.append(weights @ words.vectors / max(1, len(weights)))
    return torch.stack(means)


def match_words(a: Words, b: Words, importance_a: Tensor, importance_b: Tensor, limit: int) -> Tensor:
    """Each word's best cosine with a word of the other text: the weighted mean over the first `limit` of both."""
    weights_a, weights_b = (importance_a * a.sif.sqrt()).sqrt(), (importance_b * b.sif.sqrt()).sqrt()
    cosines = functional.pad((a.unit_vectors[:limit] @ b.unit_vectors[:limit].T), (0, 1, 0, 1))  # no match scores 0
    sides = (cosines.amax(1)[:-1], weights_a[:limit]), (cosines.amax(0)[:-1], weights_b[:limit])
    return torch.stack([best @ weights / weights.sum().clamp_min(1e-9) for best, weights in sides]).mean()


def sentence_likeness(a: Words, b: Words) -> float:
    """From 0 for two phrases, whose words mean little one by one, to 1 where either text is a sentence."""
    longer = max(len(a.spellings), len(b.spellings))
    return min(1.0, max(0.0, (longer - PHRASE_WORDS) / (SENTENCE_WORDS - PHRASE_WORDS)))


def generality(words: Words) -> Tensor:
    """The log probability of a text's rarest word. A broader term is nearly always the commoner."""
    rarest = functional.pad(words.sif, (0, 1), value=SIF_ALPHA).max()
    return (SIF_ALPHA / rarest - SIF_ALPHA + UNSEEN_PROBABILITY).log()


def common_direction(vectors: Tensor) -> Tensor:
    """SIF's first principal direction, uncentred."""
    return torch.linalg.eigh((vectors.T @ vectors).cpu()).eigenvectors[:, -1].to(vectors.device)  # MPS has no eigh


def remove_direction(vectors: Tensor, direction: Tensor) -> Tensor:
    return vectors - (vectors @ direction)[:, None] * direction


def prediction_error(facets: Tensor, words: Words) -> Tensor:
    """The mean error of rebuilding a text's words from another text's facets (K, dim)."""
    known = words.unit_vectors[words.vectors.any(1)]
    return rebuilding_errors(facets[None], known[None]).sum() / max(1, len(known))


class Aspect(NamedTuple):
    word: str
    vector: Tensor


def aspects_of(words: Words, facets: Tensor) -> list[Aspect]:
    """The text's own words that its facets stand for, the closest first, and no more than there are facets."""
    vectors = words.unit_vectors
    cosines = (vectors @ facets.T).amax(1).masked_fill(words.is_stop, -1)
    found: dict[str, Aspect] = {}
    for place in cosines.argsort(descending=True, stable=True).tolist():
        if cosines[place] >= LEAST_LIKENESS:
            found.setdefault(words.spellings[place].casefold(), Aspect(words.spellings[place], vectors[place]))
    return list(found.values())[: len(facets)]


def compare_aspects(words_a: Words, a: list[Aspect], words_b: Words, b: list[Aspect]) -> dict[str, list]:
    """An aspect is shared if the other text has a word for it, even one that is too slight there to get a facet."""
    pairs = [(aspect.word, _word_for(aspect, words_b)) for aspect in a]
    pairs += [(_word_for(aspect, words_a), aspect.word) for aspect in b]
    shared = {(first.casefold(), second.casefold()): [first, second] for first, second in pairs if first and second}
    return {
        "shared": list(shared.values()),
        "only_a": [first for first, second in pairs if not second],
        "only_b": [second for first, second in pairs if not first],
    }


def _word_for(aspect: Aspect, words: Words) -> str:
    if not len(words.spellings):
        return ""
    cosine, place = (words.unit_vectors @ aspect.vector).masked_fill(words.is_stop, -1).max(0)
    return words.spellings[place] if cosine >= SHARED_LIKENESS else ""
