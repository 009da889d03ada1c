"""The calendar of a corpus: its periods for charts, and the windows that count as recent."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import UserError, option

UNITS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
MOST_PERIODS = 45
WINDOW_DAYS = (1, 7, 30, 90)
LEAST_IN_WINDOW = 20
LARGEST_WINDOW_SHARE = 0.4


@dataclass(frozen=True)
class Periods:
    """Equal calendar periods.

    Args:
        unit: `day`, `week`, `month`, `quarter` or `year`.
        starts: Each period's first day, as an ISO date.
        end: The day after the last period.
        totals: How many documents each period has.
    """

    unit: str
    starts: list[str]
    end: str
    totals: list[int]

    def count(self, days: np.ndarray) -> list[int]:
        edges = np.array([*self.starts, self.end], dtype="datetime64[D]")
        return np.diff(np.searchsorted(np.sort(days), edges)).tolist()


def usable_days(dates: np.ndarray) -> np.ndarray:
    """Each date's day, or NaT for a stray one. A 1970 or a 2099 must not stretch the chart, or pass for today."""
    days = dates.astype("datetime64[D]")
    known = np.sort(days[~np.isnat(days)])
    if len(known):
        margin = min(-(-len(known) // 200), (len(known) - 1) // 4)
        first, last = known[margin], known[-1 - margin]
        slack = max((last - first) // 2, np.timedelta64(365, "D"))
        days[(days < first - slack) | (days > last + slack)] = np.datetime64("NaT")
    return days


def find_periods(days: np.ndarray) -> Periods | None:
    """The shortest unit that gives a readable chart, or None if the documents span less than two days."""
    known = days[~np.isnat(days)]
    if not len(known) or known.min() == known.max():
        return None
    spans = {unit: [pd.Period(str(day), code) for day in (known.min(), known.max())] for unit, code in UNITS.items()}
    unit = next((unit for unit, (first, last) in spans.items() if (last - first).n < MOST_PERIODS), "year")
    first, last = spans[unit]
    *starts, end = (str(period.asfreq("D", "start")).zfill(10) for period in pd.period_range(first, last + 1))
    return Periods(unit, starts, end, Periods(unit, starts, end, []).count(known))


def recent_windows(days: np.ndarray, length: int | None = None) -> list[np.datetime64]:
    """The first days of the windows to test, which all end on the latest day: `length` days, or a few lengths."""
    day_after = days.max() + 1
    if length:
        if length >= (span := int((day_after - days.min()).astype(int))):
            raise UserError(f"The documents span {span:,} days, so none is older than {option('recent_days', length)}.")
        return [day_after - length]
    starts, most = [day_after - length for length in WINDOW_DAYS], LARGEST_WINDOW_SHARE * len(days)
    windows = [start for start in starts if LEAST_IN_WINDOW <= np.sum(days >= start) <= most]
    if windows:
        return windows
    # Too few documents for any of those lengths: take the latest quarter of them.
    later = days[days > days.min()]
    return [max(np.sort(days)[len(days) * 3 // 4], later.min())] if len(later) else []
