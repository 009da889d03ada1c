"""An open index's turns at its store, so that threads and processes can share it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..data.document import Document
from ..errors import UserError, option
from .filters import Filter
from .retrieval import Candidates, Snapshot
from .store import Store
from .writing import check_format, writer

T = TypeVar("T")
QUERIES_AT_ONCE = 256
READER_WAIT = 60.0  # seconds. A reader waits only while a write is committed.


class Session:
    """Readers take turns on one connection. Each write opens its own, so that reading goes on meanwhile."""

    def __init__(self, folder: Path, wait: float) -> None:
        check_format(folder)
        self.folder, self._wait = folder, wait
        self._store, self._lock = Store(folder, READER_WAIT), threading.Lock()
        self._snapshot: Snapshot | None = None
        with self.reading():
            pass

    def close(self) -> None:
        with self._lock:
            self._store.close()
            self._snapshot = None

    def map_candidates(
        self,
        use: Callable[[Snapshot, Document, Candidates], T],
        queries: Sequence[Document],
        has_ids: bool,
        top_k: int,
        only: Filter | None = None,
    ) -> Iterator[T]:
        """Call `use` with each query's candidates. Writers get their turn between queries."""
        check_top_k(top_k)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            batch = queries[start : start + QUERIES_AT_ONCE]
            with self.reading() as first:
                allowed = first.allowed(only)
            features = first.learnt.features([query.text for query in batch])
            for row, query in enumerate(batch):
                with self.reading() as now:
                    own = features[row : row + 1] if now.learnt is first.learnt else now.learnt.features([query.text])
                    passing = allowed if now is first else now.allowed(only)
                    result = use(now, query, now.match(query, own, top_k, passing, now.row_of(query, has_ids)))
                yield result

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The index as it is now. No write is committed until the block ends, so keep it short."""
        with self._lock, self._store.transaction():
            if not (settings := self._store.settings()):
                raise UserError(f"The build of {self.folder} has not finished. Wait for it, or run it again.")
            if self._snapshot is None or self._snapshot.settings["revision"] != settings["revision"]:
                self._snapshot = Snapshot(self._store, settings, self._snapshot)
            yield self._snapshot

    @contextmanager
    def writing(self) -> Iterator[tuple[Store, Snapshot]]:
        with writer(self.folder, self._wait) as store:
            with self.reading() as now:
                pass
            yield store, now


def check_top_k(top_k: int) -> None:
    if top_k < 1:
        raise UserError(f"{option('top_k')} must be 1 or more, not {top_k}.")
