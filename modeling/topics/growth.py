"""Whether a set of documents has grown more than chance explains, since when, and whether it still does."""

import numpy as np
from scipy.special import rel_entr

LEAST_RECENT = 5
LEAST_GROWTH = 1.5
LONGEST_PAUSE = np.timedelta64(7, "D")  # a burst of a few days ago is still news
EVIDENCE_OF_AN_END, EVIDENCE_OF_A_LULL = 2.0, 6.0  # a lull may lie anywhere, so chance gives stronger ones


def evidence(recent: np.ndarray | int, size: np.ndarray | int, share: np.ndarray | float) -> np.ndarray:
    """The log-likelihood ratio of `recent` among `size` documents, where chance gives `share`; 0 if slight."""
    expected = np.multiply(size, share)
    ratio = rel_entr(recent, expected) + rel_entr(np.subtract(size, recent), size - expected)
    return np.where((recent >= LEAST_GROWTH * expected) & np.greater_equal(recent, LEAST_RECENT), ratio, 0.0)


class Calendar:
    """The days that have documents, and how many there are from each day on."""

    def __init__(self, days: np.ndarray) -> None:
        self.days, self.places = np.unique(days, return_inverse=True)
        self.totals = self._from_each_day(np.arange(len(days)))

    def onset(self, rows: np.ndarray, window: np.datetime64, needed: float) -> np.datetime64 | None:
        """The likeliest first day of a rise in these rows that lasts until today, if its evidence passes `needed`.

        It was noticed from the day `window` on, and may have begun as long again before that.
        """
        counts = self._from_each_day(rows)
        scores = evidence(counts, len(rows), self.totals / self.totals[0])
        scores[self.days < window - (self.days[-1] - window)] = 0
        while scores.max() > needed:
            start = int(scores.argmax())
            if (end := self._end(counts, start)) is None:
                return self.days[start]
            scores[:end] = 0  # the subject may have risen again since
        return None

    def _end(self, counts: np.ndarray, start: int) -> int | None:
        """The start of a stretch that the old rate explains clearly better than the raised one: Page's CUSUM."""
        old = (counts[0] - counts[start] + 0.5) / (self.totals[0] - self.totals[start])
        raised = counts[start] / self.totals[start]
        until_today = self.totals * (raised - old) - counts * np.log(raised / old)
        until_any_day = until_today - np.minimum.accumulate(until_today[::-1])[::-1]
        scores = np.maximum(until_today - EVIDENCE_OF_AN_END, until_any_day - EVIDENCE_OF_A_LULL)
        scores[(self.days <= self.days[start]) | (self.days > self.days[-1] - LONGEST_PAUSE)] = 0
        return int(scores.argmax()) if scores.max() > 0 else None

    def _from_each_day(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.places[rows], minlength=len(self.days))[::-1].cumsum()[::-1]
