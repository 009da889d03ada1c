"""What two texts share and where they differ, in their own words."""

from typing import NamedTuple

from torch import Tensor

from .word_space import Words

LEAST_LIKENESS = 0.35  # between an aspect and its facet
SHARED_LIKENESS = 0.6  # between two words that name one aspect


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
