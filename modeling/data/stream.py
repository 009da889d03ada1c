"""Training data that is never stored: one pass surveys it, and each epoch reads it again, a window at a time."""

import hashlib
import heapq
import logging
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import count, zip_longest
from typing import Any

from datasets import Dataset

from ..errors import UserError, option
from .selection import text_key
from .storage import TEXT, TEXTS, to_dataset

logger = logging.getLogger(__name__)

Batch = dict[str, list[Any]]
Row = tuple[str, list[str]]  # a text and its tags
WINDOW_SIZE = 32_000_000  # in characters; also the size of the sample
ROW_SIZE = 200  # what a row costs besides its text
FEWEST_SAMPLED = 8


class Stream:
    """`read()` gives batches with `text` and `keywords`, the same at each call.

    `sample` is a uniform sample of the rows, in their order. It holds them all if they fit in one window.
    """

    def __init__(self, read: Callable[[], Iterable[Batch]]) -> None:
        self.read, self.rows = read, 0
        self.digests: list[str] = []
        chance, size = random.Random(0), 0
        kept: list[tuple[float, int, Row]] = []
        for window in self._windows():
            self.digests.append(_digest(window))
            for row in window:
                heapq.heappush(kept, (chance.random(), self.rows, row))
                self.rows, size = self.rows + 1, size + _size(row)
                while len(self.digests) > 1 and size > WINDOW_SIZE and len(kept) > FEWEST_SAMPLED:
                    size -= _size(heapq.heappop(kept)[2])
            if len(kept) < self.rows:
                logger.info("Surveying the data: %s rows so far.", f"{self.rows:,}")
        if len(kept) < self.rows:
            logger.info("Tags, words and the counts below come from a sample of %s rows.", f"{len(kept):,}")
        self.sample = _as_dataset([row for _, _, row in sorted(kept, key=lambda entry: entry[1])])

    @property
    def fits_in_sample(self) -> bool:
        return len(self.sample) == self.rows

    def windows_from(self, start: int, held_out: Iterable[str]) -> Iterator[Dataset]:
        """The endless run of windows, after `start` of them, without the empty and the `held_out` texts."""
        left_out = {text_key(text) for text in ["", *held_out]}
        for skipped in (start % len(self.digests) if epoch == 0 else 0 for epoch in count()):
            for number, (window, digest) in enumerate(zip_longest(self._windows(), self.digests)):
                if window is None or _digest(window) != digest:
                    raise UserError(
                        f"The data changed while it was streamed. Put it back, and go on with {option('resume', True)}."
                    )
                if number >= skipped:
                    yield _as_dataset([row for row in window if text_key(row[0]) not in left_out])

    def _windows(self) -> Iterator[list[Row]]:
        window: list[Row] = []
        size = 0
        for batch in self.read():
            for row in zip(batch["text"], batch["keywords"], strict=True):
                window.append(row)
                size += _size(row)
                if size >= WINDOW_SIZE:
                    yield window
                    window, size = [], 0
        if window:
            yield window


def _size(row: Row) -> int:
    return len(row[0]) + ROW_SIZE


def _digest(window: list[Row]) -> str:
    return hashlib.sha256(repr(window).encode()).hexdigest()[:16]


def _as_dataset(rows: list[Row]) -> Dataset:
    batch: Batch = {"text": [text for text, _ in rows], "keywords": [tags for _, tags in rows]}
    return to_dataset([batch], {"text": TEXT, "keywords": TEXTS})
