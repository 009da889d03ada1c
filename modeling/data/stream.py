"""Training data that is never stored: one pass surveys it, and each epoch reads it again, a window at a time."""

import hashlib
import heapq
import logging
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, zip_longest

from ..errors import UserError, option
from .corpus import Corpus
from .document import Document
from .other_columns import as_table
from .selection import text_key

logger = logging.getLogger(__name__)

WINDOW_SIZE = 32_000_000  # in characters; also the size of the sample
ROW_SIZE = 200  # what a row costs besides its text
FEWEST_SAMPLED = 8


class Stream:
    """`read()` gives batches of documents, the same at each call.

    `sample` is a uniform sample of the rows, in their order. It holds them all if they fit in one window.
    """

    def __init__(self, read: Callable[[], Iterable[Corpus]]) -> None:
        self.read, self.rows = read, 0
        self.digests: list[str] = []
        chance, size = random.Random(0), 0
        kept: list[tuple[float, int, Document]] = []
        for window in self._windows():
            self.digests.append(_digest(window))
            for document in window:
                heapq.heappush(kept, (chance.random(), self.rows, document))
                self.rows, size = self.rows + 1, size + _size(document)
                while len(self.digests) > 1 and size > WINDOW_SIZE and len(kept) > FEWEST_SAMPLED:
                    size -= _size(heapq.heappop(kept)[2])
            if len(kept) < self.rows:
                logger.info("Surveying the data: %s rows so far.", f"{self.rows:,}")
        if len(kept) < self.rows:
            logger.info("Tags, words and the counts below come from a sample of %s rows.", f"{len(kept):,}")
        self.sample = _as_corpus([document for _, _, document in sorted(kept, key=lambda entry: entry[1])])

    @property
    def fits_in_sample(self) -> bool:
        return len(self.sample) == self.rows

    def windows_from(self, start: int, held_out: Iterable[str]) -> Iterator[Corpus]:
        """The endless run of windows, after `start` of them, without the empty and the `held_out` texts."""
        left_out = {text_key(text) for text in ["", *held_out]}
        for skipped in (start % len(self.digests) if epoch == 0 else 0 for epoch in count()):
            for number, (window, digest) in enumerate(zip_longest(self._windows(), self.digests)):
                if window is None or _digest(window) != digest:
                    raise UserError(
                        f"The data changed while it was streamed. Put it back, and go on with {option('resume', True)}."
                    )
                if number >= skipped:
                    yield _as_corpus([document for document in window if text_key(document.text) not in left_out])

    def _windows(self) -> Iterator[list[Document]]:
        window: list[Document] = []
        size = 0
        for document in chain.from_iterable(self.read()):
            window.append(document)
            size += _size(document)
            if size >= WINDOW_SIZE:
                yield window
                window, size = [], 0
        if window:
            yield window


class DataDigest:
    """A hash of texts, tags and dates as they were read, by which a resumed run knows its data."""

    def __init__(self, stream: Stream | None) -> None:
        self._hash = hashlib.sha256("".join(stream.digests if stream else []).encode())

    def __str__(self) -> str:
        return self._hash.hexdigest()

    def add(self, corpus: Corpus) -> Corpus:
        """Returns `corpus`, so that batches can be hashed as they pass."""
        for row in zip(corpus.texts, corpus.tags, strict=True):
            self._hash.update(ascii(row).encode())
        self._hash.update(b"" if corpus.dates is None else corpus.dates.tobytes())
        return corpus


def _size(document: Document) -> int:
    return len(document.text) + ROW_SIZE


def _digest(window: list[Document]) -> str:
    """Checkpoints of every release depend on this very hash."""
    return hashlib.sha256(repr([(document.text, document.keywords) for document in window]).encode()).hexdigest()[:16]


def _as_corpus(documents: list[Document]) -> Corpus:
    authors = [document.author or "" for document in documents]
    return Corpus(
        [document.id for document in documents],
        [document.text for document in documents],
        [document.keywords for document in documents],
        other=as_table([document.columns for document in documents]),
        authors=authors if any(authors) else None,
    )
