"""An index's documents, words and features in one SQLite file. Each change to an index is one transaction of it.

The file uses a rollback journal, not a write-ahead log, so that reading it writes nothing: an index on a full or
read-only disk still opens.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from ..data.document import Document
from ..errors import UserError
from ..utils.outputs import CannotWrite
from .cleaning import plain
from .features import Features
from .records import cell_texts, iso, seconds

FILE_NAME = "documents.sqlite"
TABLES = {
    # A row number is never used twice, so that an old graph of vectors cannot point to the wrong document.
    "documents": "TABLE documents (row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, date INTEGER,"
    " digest INTEGER, text TEXT, keywords TEXT, columns TEXT)",
    "features": "TABLE features (row INTEGER PRIMARY KEY, keys BLOB, weights BLOB, meaning BLOB, distinctness REAL)",
    "vectors": "TABLE vectors (row INTEGER PRIMARY KEY, detail BLOB)",
    "labels": "TABLE labels (digest INTEGER, row INTEGER, PRIMARY KEY (digest, row)) WITHOUT ROWID",
    "words": "VIRTUAL TABLE words USING fts5 (terms, tokenize = \"ascii tokenchars '._+#'\")",
    "settings": "TABLE settings (name TEXT PRIMARY KEY, value)",
    "featurizer": "TABLE featurizer (saved BLOB)",
}
INDEXES = ("dates ON documents (date) WHERE date IS NOT NULL", "digests ON documents (digest)")
ANY_OF = "IN (SELECT value FROM json_each(?))"


class IndexBusy(UserError):
    """Another process kept the index for longer than this one would wait."""


class Store:
    """One connection, for one thread at a time. Use it inside `transaction`."""

    def __init__(self, folder: Path, wait: float, *, create: bool = False) -> None:
        self.folder = folder
        address = f"{(folder / FILE_NAME).absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        with self._explained(writing=create):
            self._connection = sqlite3.connect(address, wait, isolation_level=None, check_same_thread=False, uri=True)
        self.execute = self._connection.execute

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[None]:
        with self._explained(writing), self._connection:
            if writing:
                self.execute("PRAGMA synchronous = EXTRA")
                self.execute("PRAGMA cache_spill = OFF")  # changes wait in memory, so readers go on until the commit
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def clear(self) -> None:
        for name, definition in TABLES.items():
            self.execute(f"DROP TABLE IF EXISTS {name}")
            self.execute(f"CREATE {definition}")
        for definition in INDEXES:
            self.execute(f"CREATE INDEX {definition}")

    def settings(self) -> dict[str, Any]:
        """Empty until a build has finished."""
        if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'settings'").fetchall():
            return {}
        return {name: json.loads(value) for name, value in self.execute("SELECT name, value FROM settings")}

    def change_settings(self, **values: Any) -> None:
        rows = [(name, json.dumps(value)) for name, value in values.items()]
        self._connection.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def last_row(self) -> int:
        return self.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]

    def insert(self, documents: Sequence[Document], features: Features, terms: Iterable[list[str]]) -> None:
        rows = range(self.last_row() + 1, self.last_row() + 1 + len(documents))
        keys, weights = features.bags.indices.astype("<i4"), features.bags.data.astype("<f2")
        spans = map(slice, features.bags.indptr[:-1], features.bags.indptr[1:])
        many = self._connection.executemany
        many("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)", map(_as_row, rows, documents))
        blobs = zip(rows, spans, features.meanings, features.distinctness.tolist(), strict=True)
        many(
            "INSERT INTO features VALUES (?, ?, ?, ?, ?)",
            (
                (row, keys[span].tobytes(), weights[span].tobytes(), meaning.tobytes(), last)
                for row, span, meaning, last in blobs
            ),
        )
        many("INSERT INTO vectors VALUES (?, ?)", zip(rows, map(np.ndarray.tobytes, features.details), strict=True))
        many("INSERT INTO labels VALUES (?, ?)", _label_rows(rows, documents))
        many("INSERT INTO words (rowid, terms) VALUES (?, ?)", zip(rows, map(" ".join, terms), strict=True))

    def delete(self, rows: Sequence[int]) -> None:
        labels = _label_rows(rows, self.documents(rows))
        self._connection.executemany("DELETE FROM labels WHERE digest = ? AND row = ?", labels)
        for table in ("documents", "features", "vectors", "words"):
            self._connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(rows))

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        found = (self.execute("SELECT id, row FROM documents WHERE id = ?", [name]).fetchone() for name in ids)
        return dict(filter(None, found))

    def rows(self, query: str, *values: Any) -> np.ndarray:
        return np.array([row for (row,) in self.execute(query, values)], np.int64)

    def rows_with_text(self, text: str) -> np.ndarray:
        return self.rows("SELECT row FROM documents WHERE digest = ? ORDER BY row", digest(text))

    def documents(self, rows: Sequence[int] | np.ndarray) -> list[Document]:
        found = self._select("id, text, keywords, date, columns FROM documents", rows)
        return [
            Document(id, text, json.loads(tags), iso(date), json.loads(more)) for id, text, tags, date, more in found
        ]

    def texts(self, rows: np.ndarray) -> list[str]:
        return [text for (text,) in self._select("text FROM documents", rows)]

    def features(self, rows: np.ndarray) -> Features:
        found = self._select(
            "keys, weights, detail, meaning, distinctness FROM features JOIN vectors USING (row)", rows
        )
        keys, weights, details, meanings, distinctness = zip(*found, strict=True)
        arrays = {
            "columns": np.frombuffer(b"".join(keys), "<i4"),
            "weights": np.frombuffer(b"".join(weights), "<f2").astype(np.float32),
            "ends": np.cumsum([0, *map(len, keys)], dtype=np.int32) // 4,
            "details": _matrix(details),
            "meanings": _matrix(meanings),
            "distinctness": np.array(distinctness),
        }
        return Features.from_arrays(arrays)

    def vectors(self, condition: str, *values: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows that meet `condition`, and their detail vectors."""
        found = self.execute(f"SELECT row, detail FROM vectors WHERE row {condition}", values).fetchall()
        return np.array([row for row, _ in found], np.int64), _matrix([detail for _, detail in found])

    def _select(self, what: str, rows: Sequence[int] | np.ndarray) -> list[Any]:
        """In the order of `rows`."""
        found = {row[0]: row[1:] for row in self.execute(f"SELECT row, {what} WHERE row {ANY_OF}", [as_list(rows)])}
        return [found[row] for row in np.asarray(rows).tolist()]

    @contextmanager
    def _explained(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind == sqlite3.SQLITE_BUSY:
                raise IndexBusy(f"Another run is using {self.folder}. Try again when it has finished.") from error
            if kind in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise UserError(f"{self.folder} is damaged ({error}). Restore it, or build a new index.") from error
            if kind not in (
                sqlite3.SQLITE_FULL,
                sqlite3.SQLITE_IOERR,
                sqlite3.SQLITE_READONLY,
                sqlite3.SQLITE_CANTOPEN,
            ):
                raise
            if not writing:
                raise UserError(f"Cannot read {self.folder / FILE_NAME}: {error}.") from error
            raise CannotWrite(
                f"Cannot write {self.folder}: {error}. The index is as it was. Make room or check its rights, "
                "and run this again."
            ) from error


def digest(*parts: str) -> int:
    """Of a text, a tag, or a column's name and value, whatever their case and spacing."""
    joined = "\n".join(map(plain, parts)).encode(errors="replace")
    return int.from_bytes(blake2b(joined, digest_size=8).digest(), signed=True)


def as_list(rows: Sequence[int] | np.ndarray) -> str:
    """The value for `ANY_OF`."""
    return str(np.asarray(rows).tolist())


def _as_row(row: int, document: Document) -> tuple[Any, ...]:
    tags, columns = json.dumps(document.keywords), json.dumps(document.columns)
    return row, document.id, seconds(document.date), digest(document.text), document.text, tags, columns


def _label_rows(rows: Sequence[int], documents: Sequence[Document]) -> Iterator[tuple[int, int]]:
    for row, document in zip(rows, documents, strict=True):
        values = {digest(name, text) for name, cell in document.columns.items() for text in cell_texts(cell)}
        yield from ((label, row) for label in {*map(digest, document.keywords), *values})


def _matrix(blobs: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), len(blobs[0]) if blobs else 0)
