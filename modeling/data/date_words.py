"""The words in dates: month names of any language from Babel, and zone names from the tz database."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, available_timezones

import regex

from ..errors import UserError

if TYPE_CHECKING:
    from babel import Locale

MOST_SPELLINGS = 100  # of a column, by which its language is chosen
LONGEST_FILLER = 3  # letters, as in "de", "um", "Uhr" or "г."
SHORTEST_ABBREVIATION = 3
CLEAR_MAJORITY = 0.85  # of the zones that share an abbreviation: PST is American, though Manila has it too

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_DIGITS = re.compile(r"\d+")
_TIME = re.compile(r"\d:\d\d(?::\d\d(?:\.\d+)?)?")
_CASED = r"[\p{Lu}\p{Ll}]"  # scripts without case often put no space between a month and its neighbours


class AmbiguousDate(UserError):
    """A date has several readings. `orders` are the orders of day, month and year that would settle it, if any."""

    def __init__(self, message: str, *orders: str) -> None:
        super().__init__(message)
        self.orders = orders


def zones_of(names: Collection[str]) -> dict[str, tzinfo]:
    """The zone that each name in one column stands for: "CDT" shows which "CST" is meant."""
    zones: dict[str, tzinfo] = {}
    for name in sorted(names):
        if name in ("UTC", "UT", "GMT"):
            zones[name] = UTC
        elif "/" in name and name in _abbreviations():
            zones[name] = ZoneInfo(name)
        else:
            places = [offsets for offsets in _abbreviations().values() if name in offsets]
            places = [offsets for offsets in places if offsets.keys() >= set(names)] or places
            votes = Counter(offsets[name] for offsets in places).most_common(1)
            if not votes or votes[0][1] < CLEAR_MAJORITY * len(places):
                raise AmbiguousDate(f'"{name}" names {"several time zones" if votes else "no known time zone"}.')
            zones[name] = timezone(votes[0][0])
    return zones


@cache
def is_half_of_day(word: str) -> bool:
    """Whether what looks like a zone's name is AM or PM in some language, as the Vietnamese "CH" is."""
    if "/" in word or any(word in offsets for offsets in _abbreviations().values()):
        return False
    return any(language.english.get(_fold(word)) in ("AM", "PM") for language in _languages())


@cache
def _abbreviations() -> dict[str, dict[str | None, timedelta]]:
    """For each zone, its offsets in winter and summer, by their abbreviations."""
    seasons = {
        key: [datetime(2024, month, 1, tzinfo=ZoneInfo(key)) for month in (1, 7)] for key in available_timezones()
    }
    return {key: {day.tzname(): day.utcoffset() or timedelta() for day in days} for key, days in seasons.items()}


class Translator:
    """Puts the dates of one column into English, from the languages that explain the most of its words."""

    def __init__(self, cells: Sequence[str]) -> None:
        spellings = list({_DIGITS.sub("0", cell): cell for cell in cells if _DIGITS.search(cell)}.values())
        self.languages: Sequence[_Language] = []
        if not all(map(_is_english, spellings)):
            misfits = {
                language: sum(language.read(cell)[1] for cell in spellings[:MOST_SPELLINGS])
                for language in _languages()
            }
            least = min(misfits.values())
            self.languages = [language for language, misfit in misfits.items() if misfit == least]
            for cell in spellings[:MOST_SPELLINGS]:
                if len({"".join(text.split()) for text in self._readings(cell)}) > 1:
                    raise AmbiguousDate(f'"{cell}" is a different date in different languages.')

    def in_english(self, cell: str) -> str:
        return next(self._readings(cell), cell)

    def _readings(self, cell: str) -> Iterator[str]:
        readings = (language.read(cell)[0] for language in self.languages)
        return (text for text in readings if text)


def _is_english(cell: str) -> bool:
    return all(word.lower() in _english_words() for word in _WORD.findall(cell))


@cache
def _english_words() -> set[str]:
    from dateutil.parser import parserinfo

    groups = [*parserinfo.MONTHS, *parserinfo.WEEKDAYS, *parserinfo.AMPM, parserinfo.JUMP, parserinfo.UTCZONE]
    return {word.lower() for group in groups for word in group}


@dataclass(frozen=True, eq=False)
class _Language:
    """
    Args:
        english: each spelling of a month or a half of the day, in English. A weekday is empty.
        guessed: the spellings that are shortened otherwise than Babel's, as Java and Excel do.
        pattern: finds any of them.
    """

    english: dict[str, str]
    guessed: frozenset[str]
    pattern: regex.Pattern

    def read(self, cell: str) -> tuple[str | None, float]:
        """The cell in English, or None if it has words of another language, and how many letters went unexplained."""
        cell = _fold(cell)
        found = list(self.pattern.finditer(cell))
        halves = [self.english[match[1]] for match in found if self.english[match[1]] in ("AM", "PM")]
        # Spanish "mar" is March and Tuesday. The weekday comes first.
        months = [match for match in found if self.english[match[1]] not in ("AM", "PM", "")][-1:]
        marked = self.pattern.sub(lambda match: "\0" if months and match.span() == months[0].span() else " ", cell)
        fillers = _WORD.findall(marked)
        misfit = sum(map(len, fillers)) + sum(match[1] in self.guessed for match in found) / 2
        if not (months or halves) or any(len(word) > LONGEST_FILLER or word in ("am", "pm") for word in fillers):
            return None, misfit
        text = regex.sub(r"[\p{L}\p{M}]+\.?|['’،]", " ", marked)
        text = text.replace("\0", self.english[months[0][1]].center(5)) if months else text
        text = re.sub(r" +(?=/)|(?<=[/-]) +|(?<=[a-z]) +(?=-)", "", text)
        return _TIME.sub(rf"\g<0> {halves[-1]} ", text, count=1) if halves else text, misfit


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


@cache
def _languages() -> list[_Language]:
    """One for each distinct set of names among the official languages of all countries. It takes a second or two."""
    from babel import Locale, localedata
    from babel.core import get_global

    codes = {
        code
        for country, spoken in get_global("territory_languages").items()
        for language, about in spoken.items()
        for code in (language, f"{language}_{country}")
        if about["official_status"] and localedata.exists(code)
    }
    distinct = dict.fromkeys(tuple(_names(Locale.parse(code)).items()) for code in sorted(codes))
    return [_language(dict(names)) for names in distinct]


def _names(locale: "Locale") -> dict[str, str]:
    from dateutil.parser import parserinfo

    names = {"am": "AM", "pm": "PM"}
    for context in ("stand-alone", "format"):
        for width in ("wide", "abbreviated"):
            names |= dict.fromkeys(locale.days[context][width].values(), "")
            halves = locale.day_periods[context][width]
            names |= {halves[half]: half.upper() for half in ("am", "pm") if half in halves}
    for context in ("stand-alone", "format"):
        for width in ("wide", "abbreviated"):
            names |= {name: parserinfo.MONTHS[month - 1][0] for month, name in locale.months[context][width].items()}
    return {_fold(name).rstrip("."): meaning for name, meaning in names.items() if not name.isdigit()}


def _language(names: dict[str, str]) -> _Language:
    short = defaultdict(set)
    for name, meaning in names.items():
        if meaning not in ("", "AM", "PM") and name.isalpha() and len(name) > SHORTEST_ABBREVIATION:
            starts = [name[:length] for length in range(SHORTEST_ABBREVIATION, len(name))]
            for spelling in [*starts, name[0] + name[-2:]]:  # "сен" for "сентября", "Mrz" for "März"
                short[spelling].add(meaning)
    guessed = {spelling: min(months) for spelling, months in short.items() if len(months) == 1}
    english = guessed | names
    choices = "|".join(map(regex.escape, sorted(english, key=len, reverse=True)))
    pattern = regex.compile(rf"(?<!{_CASED})(?!(?<=\d)\d)({choices})(?!{_CASED})(?!(?<=\d)\d)\.?")
    return _Language(english, frozenset(guessed.keys() - names.keys()), pattern)
