"""A document that was found, and the words that say why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from ..data.document import Document
from ..text.terms import fold, names_of, words_of
from .bags import term_keys
from .features import Featurizer
from .relations import Relation

WORDS_SHOWN = 6
COMMON_SHARE, FEW_DOCUMENTS = 0.2, 20

Spellings = dict[str, str]  # each folded word, as it was first written


@dataclass(frozen=True, kw_only=True)
class Hit(Document):
    """A document that was found, and why.

    Args:
        score: The ranking's figure, from about 0 to 1. It compares only the hits of one query.
        preview: Its title, without boilerplate.
        shared: The rarest words that both have.
        only_in_query: The rarest words that the document lacks, or has in another place.
        only_in_document: The same for the document's words.
        probability: That the tracker will record the query as its duplicate. It is 1 only for an identical text.
            This and the fields below are only from a match.
        likely: The mark "likely a duplicate". At most one hit of a query has it.
        relation: "duplicate", "sibling", "recurring" or "similar".
        reason: Why, as in "differs in: iOS, Android".
        open: Whether it was open when the query was filed. None if the index cannot tell.
        resolution: How it had been resolved, if it was closed.
        via: The id of its known duplicate, if that matched better than it did itself.
    """

    score: float
    preview: str
    shared: list[str]
    only_in_query: list[str]
    only_in_document: list[str]
    probability: float | None = None
    likely: bool = False
    relation: Relation | None = None
    reason: str | None = None
    open: bool | None = None
    resolution: str | None = None
    via: str | None = None


class Explanation(NamedTuple):
    """The rarest words of each kind, as written. If no word is missing from either text, those that have moved."""

    shared: list[str]
    only_in_query: list[str]
    only_in_document: list[str]


def explain(featurizer: Featurizer, query: str, documents: Sequence[str]) -> list[Explanation]:
    """Compare a query with each document. All are given without their boilerplate."""
    own = _Words.of(query)
    splits = [_split(own, _Words.of(text)) for text in documents]
    words = list(set[str]().union(*chain.from_iterable(splits)))
    frequencies = featurizer.frequency(term_keys(names[-1] for names in map(_names, words)))
    frequency = dict(zip(words, frequencies.tolist(), strict=True))

    def rarest(part: Spellings, most: float = inf) -> list[str]:
        counts, spellings = np.fromiter(map(frequency.get, part), float), list(part.values())
        # A text's opening counts for more, or else the hashes and times of a log would fill the list.
        weights = np.log((featurizer.total + 1) / counts) / np.log(np.arange(len(part)) + 8)
        places = np.argsort(-weights, kind="stable")
        return [spellings[place] for place in sorted(places[counts[places] <= most][:WORDS_SHOWN])]

    common = max(FEW_DOCUMENTS, COMMON_SHARE * featurizer.total)
    return [Explanation(rarest(shared, common), rarest(ours), rarest(theirs)) for shared, ours, theirs in splits]


class _Words(NamedTuple):
    in_order: list[str]
    spellings: Spellings
    names: set[str]

    @classmethod
    def of(cls, text: str) -> "_Words":
        words = words_of(text)
        spellings = _spellings(words)
        return cls(words, spellings, set(chain.from_iterable(map(_names, spellings))))


def _split(own: _Words, other: _Words) -> tuple[Spellings, Spellings, Spellings]:
    shared = {word: spelling for word, spelling in own.spellings.items() if word in other.names}
    only_ours = {word: spelling for word, spelling in own.spellings.items() if word not in other.names}
    only_theirs = {word: spelling for word, spelling in other.spellings.items() if word not in own.names}
    if only_ours or only_theirs:
        return shared, only_ours, only_theirs
    moved = [pair for pair in zip(own.in_order, other.in_order, strict=False) if fold(pair[0]) != fold(pair[1])]
    return shared, _spellings(word for word, _ in moved), _spellings(word for _, word in moved)


@lru_cache(1 << 16)
def _names(word: str) -> tuple[str, ...]:
    """A text with `java.lang.Error` also has `Error`. The last is a term, whose frequency is known."""
    return word, *names_of(word)


def _spellings(words: Iterable[str]) -> Spellings:
    spellings: Spellings = {}
    for word in dict.fromkeys(words):
        spellings.setdefault(fold(word), word)
    return spellings
