"""A column of dates, however it is written. Whether the day comes first is decided for the whole column."""

import logging
import re
import warnings
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
from dateutil import parser

from ..errors import UserError, option

logger = logging.getLogger(__name__)
DateOrder = Literal["day-first", "month-first"]

YEARS = range(1900, 2200)
LONGEST_DATE = 80
EXCEL_DAYS = range(20_000, 80_000)  # 1954 to 2119, as a workbook counts them
EXCEL_EPOCH = datetime(1899, 12, 30)
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
_COMPACT = re.compile(r"(?:19|20)\d\d(?:\d{4}(?:\d{6})?)?")  # 2024, 20240305 or 20240305150500
_DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
# What the parser refuses or misreads, and the spelling that it takes.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=:\d\d)(.*[+-]\d\d:?\d\d) ?[A-Z(\[].*": r"\1",  # a zone's name after its offset
        r"^\$date: ": "",
        r"^/Date\((\d+)([+-]\d{4})?\)/$": r"\1",
        r"^(\d{5}),(\d+)$": r"\1.\2",
        r"(?:GMT|UTC)(?=[+-]\d)": "",  # it would take GMT+1 as POSIX does, for an hour behind
        r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]": r"\1/\2/\3 ",
        r"(?:上午|午前|오전) ?([\d:]+)": r"\1 AM",
        r"(?:下午|午後|오후) ?([\d:]+)": r"\1 PM",
    }.items()
]


class _Words(parser.parserinfo):
    """Adds the months of German, French, Spanish, Portuguese, Italian and Dutch, as Jira and Excel write them."""

    JUMP = [*parser.parserinfo.JUMP, "de", "à", "um", "uhr"]
    MONTHS: list[Any] = [
        (*english, *others.split())
        for english, others in zip(
            parser.parserinfo.MONTHS,
            [
                "januar jän jänner janv janvier ene enero janeiro gen gennaio januari",
                "februar févr février febrero fev fevereiro febbraio februari",
                "mär märz mrz mars marzo março mrt maart",
                "avr avril abr abril aprile",
                "mai mayo maio mag maggio mei",
                "juni juin junio junho giu giugno",
                "juli juil juillet julio julho lug luglio",
                "août ago agosto augustus",
                "septembre septiembre set setembro settembre",
                "okt oktober octobre octubre out outubro ott ottobre",
                "novembre noviembre novembro",
                "dez dezember déc décembre dic diciembre dezembro dicembre",
            ],
            strict=True,
        )
    ]


_PARSER = parser.parser(_Words())


def parse_dates(cells: Sequence[str], column: str, order: DateOrder | None = None) -> np.ndarray:
    """`datetime64[s]` in UTC, with NaT for an empty cell, and for a few unreadable ones among many good."""
    distinct = dict.fromkeys(filter(None, cells))
    day_first = _is_day_first(distinct, column, order)
    with warnings.catch_warnings(action="ignore", category=parser.UnknownTimezoneWarning):
        parsed = {cell: _parse(cell, day_first) for cell in distinct}
    if unread := [cell for cell in cells if cell and parsed[cell] is None]:
        example = f'such as "{unread[0][:LONGEST_DATE]}"'
        if 2 * len(unread) > sum(map(bool, cells)):
            raise UserError(
                f'The column "{column}" holds cells that are not dates, {example}. '
                f"Write them like 2024-03-12, or name another column with {option('date')}."
            )
        logger.warning(f'Cells of "{column}" that are not dates, {example}: {len(unread):,}. Those rows have none.')
    return np.array([parsed.get(cell) for cell in cells], dtype="datetime64[s]")


def _is_day_first(cells: Collection[str], column: str, order: DateOrder | None) -> bool:
    found = [match for cell in cells if (match := _DAY_AND_MONTH.search(cell[:LONGEST_DATE]))]
    starts, ends = {int(match[1]) for match in found}, {match[4] for match in found}
    if found and min(starts) > 12 and max(map(len, ends)) == 2 and len(ends) > 2 * len(starts) and not order:
        raise UserError(f'The dates in "{column}" seem to start with a short year: "{found[0][0]}". Write it in full.')
    pairs = {(int(match[1]), int(match[3])): match[0] for match in found}
    proofs = {
        "day-first" if first > 12 else "month-first": text
        for (first, second), text in pairs.items()
        if min(first, second) <= 12 < max(first, second)
    }
    if len(proofs) == 2:
        both = " and ".join(f'"{text}"' for text in proofs.values())
        raise UserError(f'The column "{column}" mixes day-first and month-first dates: {both}. Write them one way.')
    if order and proofs and order not in proofs:
        raise UserError(f'"{min(proofs.values())}" in "{column}" is not {order}. Drop {option("date_order")}.')
    if not (order or proofs) and (unclear := [text for (a, b), text in pairs.items() if a != b and max(a, b) <= 12]):
        raise UserError(
            f'Day and month cannot be told apart in the column "{column}", as in "{unclear[0]}". '
            f"Add {option('date_order', 'day-first')} or {option('date_order', 'month-first')}."
        )
    return order == "day-first" or "day-first" in proofs


def _parse(cell: str, day_first: bool) -> datetime | None:
    try:
        is_iso = cell[4:5] == "-" and len(cell) > 7  # the usual case, and 100 times quicker
        date = (_from_iso(cell) if is_iso else None) or _from_text(cell[:LONGEST_DATE], day_first)
        date = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, ArithmeticError, OSError):
        return None
    return date if date.year in YEARS else None


def _from_text(cell: str, day_first: bool) -> datetime:
    for pattern, replacement in _REWRITES:
        cell = pattern.sub(replacement, cell)
    if _NUMBER.fullmatch(cell) and not _COMPACT.fullmatch(cell):
        return _from_number(float(cell))
    # The parser would take a missing year from today, and `dayfirst` to mean 2024/DD/MM too.
    return _PARSER.parse(cell, default=datetime.min, dayfirst=day_first and bool(_DAY_AND_MONTH.search(cell)))


def _from_iso(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell)
    except ValueError:
        return None


def _from_number(number: float) -> datetime:
    """A workbook's day, or seconds since 1970, or thousandths, millionths or billionths of them."""
    if int(number) in EXCEL_DAYS:
        return EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if not 1e8 <= number < 1e19:
        raise ValueError("not a time since 1973")
    while number >= 1e11:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)
