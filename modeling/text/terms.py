"""The terms by which a text is found, in any script, and the codes and phrases that a query asks for exactly."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import regex

from ..errors import UserError
from .words import UNSPACED, space_words

LONGEST_TERM = 80
MOST_CODES = 20  # of one query, which may be a whole stack trace

# Korean has spaces, but joins its particles to the word.
_PAIRED = rf"{UNSPACED}\p{{Hangul}}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_PAIRED}\p{{Variation_Selector}}]]"
_RUN = regex.compile(rf"[[{_PAIRED}]&&[\p{{L}}\p{{M}}\p{{N}}]]+", regex.V1)
_PIECE = rf"{_LETTER}+(?:(?:\+\+|#)(?!{_LETTER}))?"
_WORD = regex.compile(rf"{_PIECE}(?:(?:[.\-]|::){_PIECE})*|{_RUN.pattern}|\p{{So}}", regex.V1)
_TWO_LETTERS = regex.compile(f"{_LETTER}{{2}}", regex.V1)
_JOINT = re.compile(r"[.\-]|::")
_PART = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{N}+")
_HAN = regex.compile(r"\p{Han}")
_ACCENT = re.compile("[\u0300-\u036f]")
_CODE = re.compile(r"(?=.{3})(?:.*\d.*|.*\w_\w.*|.*\w\w(?:\.|::)\w\w.*|.*[a-z][A-Z].*|[A-Z]{5,})")
_QUOTED = re.compile(r'(?<![A-Za-z0-9])["“„«「]([^"“”„«»「」]+)["”“»」]')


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
    return _WORD.findall(chunk)


@lru_cache(1 << 17)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    terms: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", chunk)):
        terms += _certain_terms(word)
        if _RUN.match(word):
            terms += [found for found in space_words(word).split() if len(found) > 2]
            continue
        for piece in _JOINT.split(word):
            parts = _PART.findall(piece)
            terms += [fold(part) for part in parts if len(part) > 1 and len(parts) > 1]
    return tuple(term[:LONGEST_TERM] for term in terms if term)


def _certain_terms(word: str) -> list[str]:
    """The terms that a text has if `word` occurs in it, even inside a longer name or run of letters."""
    if _RUN.match(word):
        return [*map("".join, pairwise(word)), *_HAN.findall(word)]
    return names_of(fold(word))


def names_of(word: str) -> list[str]:
    """The pieces of a dotted or hyphenated word, then each two that are neighbours."""
    pieces = _JOINT.split(word)
    return [*pieces, *map(".".join, pairwise(pieces))]


@dataclass(frozen=True)
class Phrase:
    """Words that must occur together and in order. Case, accents, spacing and the marks between words are free."""

    text: str
    terms: list[str]
    pattern: regex.Pattern

    @classmethod
    def of(cls, text: str) -> "Phrase":
        plain = unicodedata.normalize("NFKC", text)
        words = [fold(word) for word in _WORD.findall(plain)]
        terms = [term[:LONGEST_TERM] for word in words for term in _certain_terms(word) if term]
        words = words or fold(plain).split() or [plain]
        pattern = regex.escape(words[0])
        for before, word in pairwise(words):
            pattern += rf"[\W_]{'+' if _splits_word(before + word, len(before)) else '*'}?{regex.escape(word)}"
        return cls(text, terms, regex.compile(pattern))

    def occurs_in(self, text: str) -> bool:
        text = fold(text)
        spans = (found.span() for found in self.pattern.finditer(text, overlapped=True))
        return any(not _splits_word(text, start) and not _splits_word(text, end) for start, end in spans)


def _splits_word(text: str, place: int) -> bool:
    """A script without spaces has no such places."""
    return place > 0 and _TWO_LETTERS.match(text, place - 1) is not None


@dataclass(frozen=True)
class Query:
    """What someone typed. Each of `phrases` must occur, and documents that hold its `codes` come first."""

    text: str
    phrases: list[Phrase]
    codes: list[Phrase]
    code_share: float  # of the query's words, for each code

    @classmethod
    def parse(cls, text: str) -> "Query":
        check_query(text)
        words = list(dict.fromkeys(_WORD.findall(text)))
        codes = [word for word in words if len(words) == 1 or is_code(word)][:MOST_CODES]
        phrases = [Phrase.of(phrase) for phrase in _QUOTED.findall(text) if phrase.strip()]
        return cls(text, phrases, [Phrase.of(code) for code in codes], 1 / max(len(words), 1))


def is_code(word: str) -> bool:
    """Whether a word is a number, an error code or a name from a program, which has no synonyms."""
    return _CODE.fullmatch(word[:LONGEST_TERM]) is not None


def check_query(query: str) -> None:
    if not query.strip():
        raise UserError("The query is empty. Give some words to search for.")
