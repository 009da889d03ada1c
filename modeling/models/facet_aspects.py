"""What two texts share and where they differ, in their own words."""

from typing import NamedTuple

from torch import Tensor

from .word_space import Words

LEAST_WEIGHT = 0.03  # of an aspect; lighter facets are guesses
LEAST_LIKENESS = 0.4  # between a facet and the word that names it
SHARED_LIKENESS = 0.55  # between two words that name one aspect


class Aspect(NamedTuple):
    word: str
    vector: Tensor


def aspects_of(words: Words, facets: Tensor, weights: Tensor) -> list[Aspect]:
    """The text's own word for each facet that carries some of it, heaviest first."""
    if not len(words.spellings):
        return []
    vectors = words.unit_vectors
    cosines, places = (facets @ vectors.T).masked_fill(words.is_stop, -1).max(1)
    found: dict[str, Aspect] = {}
    for facet in weights.argsort(descending=True).tolist():
        if weights[facet] >= LEAST_WEIGHT and cosines[facet] >= LEAST_LIKENESS:
            word = words.spellings[places[facet]]
            found.setdefault(word.casefold(), Aspect(word, vectors[places[facet]]))
    return list(found.values())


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
