"""The one date parser, for files, flags and routes. What could be read in two ways is refused."""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

import numpy as np

from ..errors import UserError, option
from .date_words import AmbiguousDate, Translator, is_half_of_day, zones_of

logger = logging.getLogger(__name__)
DateOrder = Literal["day-first", "month-first", "year-first"]

YEARS = range(1900, 2200)
LONGEST_DATE = 80
EXCEL_DAYS = range(20_000, 80_000)  # 1954 to 2119, as a workbook counts them
EXCEL_EPOCH = datetime(1899, 12, 30)
CLEARLY_MORE_YEARS = 3

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
# 2024, or 20240305 with or without its hour, minute and second.
_COMPACT = re.compile(r"(?:19|20)\d\d(?:(?:0\d|1[0-2])[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?)?", re.ASCII)
_THREE_NUMBERS = re.compile(r"(?<![\d/.:-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
_SHORT_ENDS = re.compile(r"(\d\d)(-)([^\W\d]+)-(\d\d)(?![\d:])")  # 24-Mar-12
# What programs write for no date. Go's, and so `gh`'s, is the year 1.
_NO_DATE = re.compile(r"(?:000[01]-0[01]-0[01].*|-+|0|n/?a|na[nt]|none|null|\\N)?", re.IGNORECASE)
_ZONE_NAME = re.compile(r"(.*:\d\d(?:\.\d+)?(?: ?[AP]M)?) \(?(?![AP]M\b)([A-Z]{2,5}|[A-Z]\w+/[\w/-]+)\)?((?: \d{4})?)")
# What dateutil refuses or misreads, and the spelling that it takes.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=:\d\d)(.*[+-]\d\d:?\d\d) ?[A-Z(\[].*": r"\1",  # a zone's name after its offset
        r"^\$date: ": "",
        r"^/Date\((\d+)([+-]\d{4})?\)/$": r"\1",
        r"^(\d{5}),(\d+)$": r"\1.\2",
        r"(?:GMT|UTC)(?=[+-]\d)": "",  # it would take GMT+1 as POSIX does, for an hour behind
        r"^(\d\d)(?= ?[年년])": r"20\1",
        r"^\D+\d{1,3} ?年.*": "",  # the year of an era, which it would take for a day
        r"^(\D*(?:\d+[^\d:]+){2,3}(?<= )\d\d?)\.(\d\d)(?=(?:\.\d\d)?$)": r"\1:\2",  # 15.05 for 15:05
        r"(?<= \d\d:\d\d)\.(\d\d)$|(?<= \d:\d\d)\.(\d\d)$": r":\1\2",
    }.items()
]


class Moment(NamedTuple):
    """A date in UTC. One with no zone is taken as UTC, and a day with no time as its start."""

    utc: datetime
    has_zone: bool
    has_time: bool

    @property
    def iso(self) -> str:
        return f"{self.utc.isoformat(timespec='seconds')}Z"

    @property
    def seconds(self) -> int:
        """Since 1970."""
        return (self.utc - datetime(1970, 1, 1)) // timedelta(seconds=1)


class NotDates(UserError):
    """Most cells of a column hold something else."""


def parse_date(value: str | float | date, order: DateOrder | None = None) -> Moment:
    """One date, read as it would be in a file."""
    cell = str(value).strip()
    try:
        moment = _parse_all([cell], order)[cell]
    except AmbiguousDate as error:
        raise UserError(f"{error} Write it like 2024-03-12 or 2024-03-12T15:05+01:00.") from None
    if moment is None:
        raise UserError(f'"{cell[:LONGEST_DATE]}" is not a date. Write it like 2024-03-12 or 2024-03-12T15:05.')
    return moment


def parse_dates(
    cells: Sequence[str], column: str, order: DateOrder | None = None, beside: Sequence[str] = ()
) -> list[Moment | None]:
    """A column of dates, with None for an empty cell, and for a few unreadable ones among many good.

    Args:
        cells: as they were written.
        column: its name, for messages.
        order: that of day, month and year, if the cells do not show it.
        beside: other dates of the same table, which may show it.
    """
    cells = ["" if _NO_DATE.fullmatch(cell) else cell for cell in cells]
    try:
        parsed = _parse_all(dict.fromkeys(filter(None, cells)), order, beside)
    except AmbiguousDate as error:
        flags = " or ".join(option("date_order", choice) for choice in error.orders)
        cure = f"Add {flags}." if flags else "Write the dates like 2024-03-12 or 2024-03-12T15:05+01:00."
        raise UserError(f'In the column "{column}": {error} {cure}') from None
    if unread := [cell for cell in cells if cell and parsed[cell] is None]:
        example = f'such as "{unread[0][:LONGEST_DATE]}"'
        if 2 * len(unread) > sum(map(bool, cells)):
            raise NotDates(f'The column "{column}" holds cells that are not dates, {example}.')
        logger.warning(f'Cells of "{column}" that are not dates, {example}: {len(unread):,}. Those rows have none.')
    return [parsed.get(cell) for cell in cells]


def as_datetime64(moments: Sequence[Moment | None]) -> np.ndarray:
    return np.array([moment.utc if moment else None for moment in moments], dtype="datetime64[s]")


def _parse_all(cells: Collection[str], order: DateOrder | None, beside: Sequence[str] = ()) -> dict[str, Moment | None]:
    """Order, language and zones are each settled for all the cells together."""
    parsed = {cell: _from_iso(cell) for cell in cells}  # the usual case, and 100 times quicker
    written = {cell: _rewritten(cell) for cell, moment in parsed.items() if moment is None}
    if not written:
        return parsed
    order = _order_of(written.values(), order, beside)
    named = {cell: found for cell, text in written.items() if (found := _ZONE_NAME.fullmatch(text))}
    named = {cell: found for cell, found in named.items() if not is_half_of_day(found[2])}
    zones = zones_of({found[2] for found in named.values()})
    written |= {cell: found[1] + found[3] for cell, found in named.items()}
    translator = Translator([text for text in written.values() if not _NUMBER.fullmatch(text)])
    # 2024031215 is an hour of 2024, unless the cells beside it count seconds since 1970.
    counts_seconds = any(len(text) == 10 and text.isdecimal() and not _COMPACT.fullmatch(text) for text in written)
    for cell, text in written.items():
        with suppress(ValueError, ArithmeticError, OSError):
            if _COMPACT.fullmatch(text) and not (counts_seconds and len(text) == 10):
                compact = datetime.strptime(text, "%Y%m%d%H%M%S"[: len(text) - 2])
                parsed[cell] = _moment(compact, has_time=len(text) > 8)
            elif _NUMBER.fullmatch(text):
                parsed[cell] = _from_number(float(text))
            else:
                zone = zones[named[cell][2]] if cell in named else None
                parsed[cell] = _from_english(translator.in_english(text), order, zone)
    return parsed


def _rewritten(cell: str) -> str:
    text = " ".join(cell[:LONGEST_DATE].split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _order_of(cells: Collection[str], given: DateOrder | None, beside: Sequence[str]) -> DateOrder | None:
    """The one order in which dates of three numbers, such as 03/04/24, can all be read."""
    found = [match for cell in cells if (match := _THREE_NUMBERS.search(cell))]
    named = [match for cell in cells if (match := _SHORT_ENDS.match(cell))]
    if named and not given and _may_start_with_year(named, -CLEARLY_MORE_YEARS):
        raise AmbiguousDate(f'"{named[0][0]}" may start with a day or a short year.', "day-first", "year-first")
    if not found or given == "year-first":
        return given
    found += [match for cell in beside if (match := _THREE_NUMBERS.search(cell[:LONGEST_DATE]))]
    pairs = {(int(match[1]), int(match[3])): match[0] for match in found}
    proofs: dict[DateOrder, str] = {
        "day-first" if first > 12 else "month-first": text
        for (first, second), text in pairs.items()
        if min(first, second) <= 12 < max(first, second)
    }
    if len(proofs) == 2:
        raise AmbiguousDate('It mixes day-first and month-first dates: "{}" and "{}".'.format(*proofs.values()))
    if given and proofs and given not in proofs:
        raise UserError(f'"{min(proofs.values())}" is not {given}. Drop {option("date_order")}.')
    if not given and "day-first" in proofs and _may_start_with_year(found, CLEARLY_MORE_YEARS):
        raise AmbiguousDate(f'"{proofs["day-first"]}" may start with a day or a short year.', "day-first", "year-first")
    if not (given or proofs) and (unclear := [text for (a, b), text in pairs.items() if a != b and max(a, b) <= 12]):
        raise AmbiguousDate(f'Day and month cannot be told apart in "{unclear[0]}".', "day-first", "month-first")
    return given or next(iter(proofs), None)


def _may_start_with_year(found: list[re.Match[str]], margin: int) -> bool:
    """Read the wrong way round, a column's days become years, and so spread over many more."""
    if not all(len(match[1]) == 2 and 1 <= int(match[4]) <= 31 for match in found):
        return False
    starts, ends = ([int(match[place]) for match in found] for place in (1, 4))
    return max(starts) - min(starts) < max(ends) - min(ends) + margin


def _moment(found: datetime, *, has_time: bool) -> Moment | None:
    utc = found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
    return Moment(utc, found.tzinfo is not None, has_time) if utc.year in YEARS else None


def _from_iso(cell: str) -> Moment | None:
    if cell[4:5] == "-" and len(cell) > 7:
        with suppress(ValueError, OverflowError):
            return _moment(datetime.fromisoformat(cell), has_time=len(cell) > 10)
    return None


def _from_english(text: str, order: DateOrder | None, zone: tzinfo | None) -> Moment | None:
    from dateutil import parser

    def zone_of(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise ValueError("an unknown word stands where a zone would")
        return offset

    # dateutil would take a missing year from today, and `dayfirst` to mean 2024/DD/MM too.
    order = order if order == "year-first" or _THREE_NUMBERS.search(text) else None
    found = parser.parse(
        text, default=datetime.min, dayfirst=order == "day-first", yearfirst=order == "year-first", tzinfos=zone_of
    )
    return _moment(found.replace(tzinfo=zone) if zone else found, has_time=":" in text or bool(found.hour))


def _from_number(number: float) -> Moment | None:
    """A workbook's day, or seconds since 1970, or thousandths, millionths or billionths of them."""
    if int(number) in EXCEL_DAYS:
        return _moment(EXCEL_EPOCH + timedelta(seconds=round(number * 86_400)), has_time=not number.is_integer())
    if not 1e8 <= number < 1e19:
        return None
    while number >= 1e11:
        number /= 1000
    return _moment(datetime.fromtimestamp(number, UTC), has_time=True)
