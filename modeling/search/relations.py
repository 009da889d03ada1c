"""Why two documents that read alike may be no duplicates: siblings, batches and recurring chores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ..text.terms import fold, words_of
from ..text.titles import title_of
from .filters import DAY

Relation = Literal["duplicate", "sibling", "recurring", "similar"]
Kind = Literal["sent twice", "swapped word", "batch", "recurring", ""]
KINDS: dict[Kind, Relation] = {
    "sent twice": "duplicate",
    "swapped word": "sibling",
    "batch": "sibling",
    "recurring": "recurring",
}

NEAR_TITLE = 0.3  # the cosine of their letters, under which two titles are not worth comparing
MOST_SWAPPED, STEM = 3, 4  # words, and letters
RESENT_WITHIN, BATCH_WITHIN, RECURS_AFTER = 30 * 60, 60 * 60, 5 * DAY
COPIED_AFTER = DAY  # from which an author's own text again is a copy made on purpose, as for another release
MISSPELT = 0.8  # the likeness of two spellings, from which they are one word
COPY, ALIKE, RELATED = 0.7, 0.5, 0.2  # COPY is of the word pairs, and the others are cosines of the words


class Pattern(NamedTuple):
    kind: Kind = ""
    reason: str | None = None


@dataclass(frozen=True)
class Pair:
    """An older document, as it stands to the query.

    Args:
        text: Its text.
        seconds: Between the two, or NaN.
        same_author, other_author: Both are False if either has no author.
        closed: Whether it was known to be closed.
        open: Whether it was known to be open.
        linked: Whether it was in a group of known duplicates.
        words, copied: Those signals.
    """

    text: str
    seconds: float
    same_author: bool
    other_author: bool
    closed: bool
    open: bool
    linked: bool
    words: float
    copied: float


class Difference(NamedTuple):
    """The words that only the query has, those that only the other has, and how many both have."""

    ours: list[str]
    theirs: list[str]
    shared: int

    @classmethod
    def of(cls, query: str, other: str) -> "Difference":
        ours, theirs = _stems(query), _stems(other)
        only_ours = [word for stem, word in ours.items() if stem not in theirs]
        only_theirs = [word for stem, word in theirs.items() if stem not in ours]
        return cls(only_ours, only_theirs, len(ours) - len(only_ours))

    @property
    def is_empty(self) -> bool:
        return not (self.ours or self.theirs)

    @property
    def is_small(self) -> bool:
        return max(len(self.ours), len(self.theirs)) <= min(MOST_SWAPPED, self.shared)

    @property
    def fills_a_slot(self) -> bool:
        """Whether the two are one frame around different words, as the titles that come from a template are."""
        if not (self.ours and self.theirs) or self.shared < max(MOST_SWAPPED, min(len(self.ours), len(self.theirs))):
            return False
        return SequenceMatcher(None, " ".join(self.ours), " ".join(self.theirs)).ratio() < MISSPELT


def patterns(query: str, pairs: Sequence[Pair], is_tag: Callable[[str], bool]) -> list[Pattern]:
    """The pattern that each pair follows, if any."""
    differences = [Difference.of(title_of(query), title_of(pair.text)) for pair in pairs]
    swaps = [_swap(query, pair, words, is_tag) for pair, words in zip(pairs, differences, strict=True)]
    in_series = [
        pair.seconds >= RECURS_AFTER and not pair.linked and (bool(swap) or (words.is_empty and pair.words >= ALIKE))
        for pair, swap, words in zip(pairs, swaps, differences, strict=True)
    ]
    ages = np.sort([pair.seconds for pair, is_in in zip(pairs, in_series, strict=True) if is_in])
    rounds = int(np.count_nonzero(np.diff(ages, prepend=0) >= RECURS_AFTER))
    return [
        (_recurring(pair, swap, rounds, is_tag) if is_in else None) or _filed_together(pair, swap, words)
        for pair, swap, words, is_in in zip(pairs, swaps, differences, in_series, strict=True)
    ]


def _recurring(pair: Pair, swap: list[str], rounds: int, is_tag: Callable[[str], bool]) -> Pattern | None:
    """`rounds` counts the earlier times, days apart, at which the title was used."""
    if swap and all(map(_is_number, swap)):
        each = "release" if all("." in word for word in swap) else "time"
        is_series = rounds > 1 or (each == "release" and not pair.open)
        return Pattern("recurring", f"the same title each {each}: {', '.join(swap)}") if is_series else None
    if swap:
        is_series = rounds > 2 and not pair.other_author and not any(map(is_tag, swap))
        return Pattern("recurring", f"the same title each time: {', '.join(swap)}") if is_series else None
    if not pair.open and (rounds > (2 if pair.other_author else 1) or (pair.same_author and pair.closed)):
        return Pattern("recurring", f"the same title {'once' if rounds == 1 else f'{rounds} times'} before")
    return None


def _filed_together(pair: Pair, swap: list[str], titles: Difference) -> Pattern:
    if swap:
        return Pattern("swapped word", f"differs in: {', '.join(swap)}")
    is_copy = pair.copied >= COPY or (titles.is_empty and pair.words >= ALIKE)
    if is_copy and pair.seconds <= RESENT_WITHIN and not pair.other_author and not titles.fills_a_slot:
        return Pattern("sent twice", f"sent twice within {int(pair.seconds // 60) + 1} min")
    if pair.same_author and pair.seconds <= BATCH_WITHIN and pair.words >= RELATED:
        return Pattern("batch", "filed by one author in one batch")
    return Pattern()


def _swap(query: str, pair: Pair, words: Difference, is_tag: Callable[[str], bool]) -> list[str]:
    """The names or numbers that stand in each other's place, where all else is the same. Rewording is no swap."""
    in_body = words.is_empty and pair.copied >= COPY
    if in_body:
        words = Difference.of(query, pair.text)
    if not (words.ours and words.theirs and words.is_small):
        return []

    def marked(own: list[str], text: str) -> list[str]:
        if in_body:  # where numbers are times and addresses
            own = [word for word in own if not _is_number(word)]
        return [word for word in own if _is_number(word) or is_tag(word) or _is_name(word, title_of(text))]

    ours, theirs = marked(words.ours, query), marked(words.theirs, pair.text)
    if len(words.ours) == len(words.theirs) == 1 and (ours or theirs):
        return words.ours + words.theirs
    return ours + theirs if ours and theirs else []


@lru_cache(1 << 12)
def _stems(text: str) -> dict[str, str]:
    return {_stem(word): word for word in words_of(text)}


@lru_cache(1 << 15)
def _stem(word: str) -> str:
    """So that "crash" and "crashes" are one word. Names and numbers stay whole."""
    return fold(word)[:STEM] if word.isalpha() and word[1:].islower() else fold(word)


def _is_number(word: str) -> bool:
    return any(map(str.isdecimal, word))


def _is_name(word: str, title: str) -> bool:
    """By its capitals, unless they only open a sentence or the whole title has them."""
    if word in (word.lower(), "I") or title.isupper():
        return False
    opens_sentence = title.startswith(f"{word} ") or f": {word} " in title
    return word[1:] != word[1:].lower() or not (opens_sentence or title.istitle())
