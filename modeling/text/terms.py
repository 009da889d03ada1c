"""The terms by which a text is found, in any script."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain, pairwise

import regex

from .words import UNSPACED, space_words

LONGEST_TERM = 80

# Korean has spaces, but joins its particles to the word.
_PAIRED = rf"{UNSPACED}\p{{Hangul}}"
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_PAIRED}\p{{Variation_Selector}}]]"
_RUN = regex.compile(rf"[[{_PAIRED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+", regex.V1)
_PIECE = rf"{LETTER}+(?:(?:\+\+|#)(?!{LETTER}))?"
WORD = regex.compile(rf"{_PIECE}(?:(?:[.\-]|::){_PIECE})*|{_RUN.pattern}|\p{{So}}", regex.V1)
_JOINT = re.compile(r"[.\-]|::")
_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{N}+")
_HAN = regex.compile(r"\p{Han}")
_ACCENT = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """`text` without the case, accents and letter widths in which two spellings of a word differ."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def words_of(text: str) -> list[str]:
    """Words, numbers, codes and emoji as they are written. `foo.bar_baz` is one word."""
    return [word for chunk in space_words(text).split() for word in _chunk_words(chunk)]


def terms_of(text: str) -> list[str]:
    """Folded terms in order. A compound gives its parts too, and a script without spaces its pairs of letters."""
    return list(chain.from_iterable(map(_chunk_terms, text.split())))


@lru_cache(1 << 14)
def _chunk_words(chunk: str) -> list[str]:
    return WORD.findall(chunk)


@lru_cache(1 << 17)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    terms: list[str] = []
    for word in WORD.findall(unicodedata.normalize("NFKC", chunk)):
        terms += certain_terms(word)
        if _RUN.match(word):
            terms += [found for found in space_words(word).split() if len(found) > 2]
            continue
        for piece in _JOINT.split(word):
            parts = _PART.findall(piece)
            terms += [fold(part) for part in parts if len(part) > 1 and len(parts) > 1]
    return tuple(term[:LONGEST_TERM] for term in terms if term)


def certain_terms(word: str) -> list[str]:
    """The terms that a text has if `word` occurs in it, even inside a longer name or run of letters."""
    if _RUN.match(word):
        return [*map("".join, pairwise(word)), *_HAN.findall(word)]
    return names_of(fold(word))


def names_of(word: str) -> list[str]:
    """The pieces of a dotted or hyphenated word, then each two that are neighbours."""
    pieces = _JOINT.split(word)
    return [*pieces, *map(".".join, pairwise(pieces))]
