"""A column of dates, however it is written. Whether the day comes first is decided for the whole column."""

import logging
import re
import warnings
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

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
_DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])")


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
    found = filter(None, (_DAY_AND_MONTH.search(cell[:LONGEST_DATE]) for cell in cells))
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
        if _NUMBER.fullmatch(cell) and not _COMPACT.fullmatch(cell):
            date = _from_number(float(cell))
        elif cell[4:5] == "-" and len(cell) > 7 and (iso := _from_iso(cell)):  # 100 times quicker, and the usual case
            date = iso
        else:
            # The parser would take a missing year from today, and `dayfirst` to mean 2024/DD/MM too.
            day_first = day_first and bool(_DAY_AND_MONTH.search(cell))
            date = parser.parse(cell[:LONGEST_DATE], default=datetime.min, dayfirst=day_first)
        date = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, ArithmeticError, OSError):
        return None
    return date if date.year in YEARS else None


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
