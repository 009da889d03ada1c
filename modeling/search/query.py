"""What someone typed: words, and the codes and quoted phrases that it asks for exactly."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import regex

from ..errors import UserError
from ..models.markup import without_html
from ..text.terms import LETTER, LONGEST_TERM, WORD, certain_terms, fold
from ..text.words import whole_characters

MOST_CHARACTERS, MOST_PHRASES, LONGEST_PHRASE = 100_000, 200, 2000
MOST_CODES = 20  # of one query, which may be a whole stack trace

_TWO_LETTERS = regex.compile(f"{LETTER}{{2}}", regex.V1)
_CODE = re.compile(r"(?=.{3})(?:.*\d.*|.*\w_\w.*|.*\w\w(?:\.|::)\w\w.*|.*[a-z][A-Z].*|[A-Z]{5,})")
_QUOTED = re.compile(r'(?<![A-Za-z0-9])["“„«「]([^"“”„«»「」]+)["”“»」]')


@dataclass(frozen=True)
class Phrase:
    """Words that must occur together and in order. Case, accents, spacing and the marks between words are free."""

    text: str
    terms: list[str]
    pattern: regex.Pattern

    @classmethod
    def of(cls, text: str) -> "Phrase":
        plain = unicodedata.normalize("NFKC", text)
        words = [fold(word) for word in WORD.findall(plain)]
        terms = [term[:LONGEST_TERM] for word in words for term in certain_terms(word) if term]
        words = words or fold(plain).split() or [plain]
        pattern = regex.escape(words[0])
        for before, word in pairwise(words):
            pattern += rf"[\W_]{'+' if _splits_word(before + word, len(before)) else '*'}?{regex.escape(word)}"
        return cls(text, terms, regex.compile(pattern))

    def occurs_in(self, text: str) -> bool:
        return self._occurs_in(text) or ((seen := without_html(text)) != text and self._occurs_in(seen))

    def _occurs_in(self, text: str) -> bool:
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
        text = whole_characters(text)
        quoted = _quoted_phrases(text)
        words = list(dict.fromkeys(WORD.findall(text)))
        codes = [word for word in words if len(words) == 1 or is_code(word)][:MOST_CODES]
        phrases = list(map(Phrase.of, quoted))
        return cls(text, phrases, [Phrase.of(code) for code in codes], 1 / max(len(words), 1))


def is_code(word: str) -> bool:
    """Whether a word is a number, an error code or a name from a program, which has no synonyms."""
    return _CODE.fullmatch(word[:LONGEST_TERM]) is not None


def _quoted_phrases(query: str) -> list[str]:
    """They come with the check of a query's limits, which is quick."""
    if not query.strip():
        raise UserError("The query is empty. Give some words to search for.")
    if len(query) > MOST_CHARACTERS:
        raise UserError(f"The query has {len(query):,} characters, and the limit is {MOST_CHARACTERS:,}. Shorten it.")
    phrases = list(dict.fromkeys(phrase for phrase in _QUOTED.findall(query) if phrase.strip()))
    if len(phrases) > MOST_PHRASES or max(map(len, phrases), default=0) > LONGEST_PHRASE:
        raise UserError(
            f"A query may quote {MOST_PHRASES} phrases of up to {LONGEST_PHRASE:,} characters. Leave out the quotes."
        )
    return phrases
