"""Reading and writing an index's folder, so that threads and processes can share it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from typing import TypeVar

from ..errors import UserError
from ..utils.outputs import STAGING_PREFIX, CannotWrite
from .filters import Filter
from .matching import Match
from .ranking import Candidates
from .retrieval import Snapshot, check_top_k
from .store import PARTS_FOLDER, Store, check_format
from .timeline import Filing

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
        use: Callable[[Match, Candidates], T],
        filings: Sequence[Filing],
        top_k: int,
        only: Filter | None = None,
    ) -> Iterator[T]:
        """Call `use` with each query and its candidates. Writers get their turn between queries."""
        check_top_k(top_k)
        for start in range(0, len(filings), QUERIES_AT_ONCE):
            batch = filings[start : start + QUERIES_AT_ONCE]
            with self.reading() as first:
                allowed = first.allowed(only)
            texts = [first.read(filing.document.text) for filing in batch]
            features = first.state.features(texts)
            for row, filing in enumerate(batch):
                with self.reading() as now:
                    text, own = texts[row], features[row : row + 1]
                    if now.state is not first.state:
                        text = now.read(filing.document.text)
                        own = now.state.features([text])
                    passing = allowed if now is first else now.allowed(only)
                    match = Match(now, filing, text, own)
                    result = use(match, match.candidates(top_k, passing))
                yield result

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The index as it is now. No write is committed until the block ends, so keep it short."""
        with self._lock:
            while True:
                if self._store.was_replaced():
                    self._reconnect()
                with self._store.transaction():
                    if not self._store.was_upgraded():
                        yield self._current()
                        return
                self._reconnect()

    @contextmanager
    def writing(self) -> Iterator[Snapshot]:
        """The index, for this writer alone. Its changes are on the disk when the block ends, or else none are."""
        with self.reading() as before:
            pass
        with closing(Store(self.folder, self._wait)) as store:
            with store.transaction(writing=True):
                remove_unused_parts(store)
                yield Snapshot(store, before.state)
                holds_removed = store.settings().get("holds_removed", False)
                store.change_settings()
            if store.was_replaced():
                raise CannotWrite(f"{self.folder} was replaced during this write. Run it again.")
            _erase_free_space(store) if holds_removed else tidy(store)

    def _reconnect(self) -> None:
        check_format(self.folder)
        store = Store(self.folder, READER_WAIT)
        self._store.close()
        self._store, self._snapshot = store, None

    def _current(self) -> Snapshot:
        if not (settings := self._store.settings()):
            raise UserError(f"The build of {self.folder} has not finished. Wait for it, or run it again.")
        earlier = self._snapshot
        if earlier and earlier.settings["revision"] == settings["revision"]:
            return earlier
        self._snapshot = now = Snapshot(self._store, earlier.state if earlier else None)
        now.graph = earlier.graph if earlier and earlier.graph_path == now.graph_path else None
        return now


def remove_unused_parts(store: Store) -> None:
    """A file beside the store counts once the store names it. Call this only while no other writer can be at work."""
    settings = store.settings()
    for path in (store.folder / PARTS_FOLDER).glob("*"):
        is_ours = path.name.startswith(("graph-", "transformer-", STAGING_PREFIX))
        if is_ours and path.name not in (settings.get("graph"), settings.get("transformer")):
            with suppress(OSError):  # on Windows, a reader may still have it open
                rmtree(path) if path.is_dir() else path.unlink()


def tidy(store: Store) -> None:
    """Remove the parts that a committed write has left behind. If another writer is at work, that one does it."""
    store.execute("PRAGMA busy_timeout = 0")
    with suppress(UserError), store.transaction(writing=True):
        remove_unused_parts(store)


def _erase_free_space(store: Store) -> None:
    """Deleted text stays in free pages, and in the unused parts of others. After a kill, the next writer does this."""
    try:
        with store.explained(writing=True):
            store.execute("VACUUM")
        with store.transaction(writing=True):
            remove_unused_parts(store)
            store.change_settings(holds_removed=False)
    except UserError as error:
        raise CannotWrite(
            f"The change to {store.folder} is made, but what was removed is not erased yet: {error.__cause__}. "
            "That needs room for a copy of the index. The next write tries again."
        ) from error
