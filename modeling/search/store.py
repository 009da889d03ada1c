"""An index's documents, words and features in one SQLite database. Each change to an index is one transaction of it.

The file uses a rollback journal, not a write-ahead log, so that reading it writes nothing: an index on a full or
read-only disk still opens.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from scipy import sparse

from ..data.document import Document
from ..errors import UserError
from ..migrations.indexes import upgrade_index
from ..models.markup import without_html
from ..text.terms import terms_of
from ..text.words import whole_characters
from ..utils.outputs import CannotWrite, staged_file
from .bags import COLUMNS
from .features import Features
from .links import link_texts
from .values import cell_texts, digest, title_digest

FORMAT_VERSION, KIND = 2, "keygen2vec index"
MARK_FILE, FILE_NAME, PARTS_FOLDER = "index.json", "documents.sqlite", "parts"
SCHEMA = (
    # A row number is never used twice, so that an old graph of vectors cannot point to the wrong document.
    "TABLE documents (row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, date INTEGER, digest INTEGER, text TEXT,"
    " keywords TEXT, columns TEXT)",
    "TABLE states (row INTEGER PRIMARY KEY, author TEXT, closed INTEGER, arrival INTEGER, made_up INTEGER,"
    " has_zone INTEGER, written INTEGER)",
    "TABLE features (row INTEGER PRIMARY KEY, keys BLOB, weights BLOB, dense BLOB, hubness REAL)",
    "TABLE vectors (row INTEGER PRIMARY KEY, static BLOB)",
    "TABLE labels (digest INTEGER, row INTEGER, PRIMARY KEY (digest, row)) WITHOUT ROWID",
    "TABLE links (row INTEGER, target TEXT, PRIMARY KEY (row, target)) WITHOUT ROWID",
    # A made-up id may pass to another document, so a decision on one also holds the digest of its text.
    "TABLE decisions (duplicate TEXT, original TEXT, confirmed INTEGER, made INTEGER, duplicate_digest INTEGER,"
    " original_digest INTEGER)",
    "VIRTUAL TABLE words USING fts5 (terms, tokenize = \"ascii tokenchars '._+#'\")",
    "TABLE settings (name TEXT PRIMARY KEY, value)",
    "TABLE featurizer (saved BLOB)",
    "INDEX ids ON documents (id)",
    "INDEX dates ON documents (date) WHERE date IS NOT NULL",
    "INDEX digests ON documents (digest)",
)
CACHE_KILOBYTES = 64_000  # a query reads a page for each document that has its words
ANY_OF = "IN (SELECT value FROM json_each(?))"
_DISK_ERRORS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)

Rows = Sequence[int] | np.ndarray


class IndexBusy(UserError):
    """Another process kept the index for longer than this one would wait."""


class Origin(NamedTuple):
    """How a document came into the index.

    Args:
        arrival: Its place in the order of coming in, which an update keeps.
        made_up: Whether its source gave it no id.
        has_zone: Whether its date was given with a time zone.
        written: Changes with each write that names it, so that a rebuild can tell what was written meanwhile.
    """

    arrival: int
    made_up: bool
    has_zone: bool
    written: int = 0


class Store:
    """One connection, for one thread at a time. With no `folder`, it is a new and empty store in memory."""

    def __init__(self, folder: Path | None = None, wait: float = 0, *, create: bool = False) -> None:
        self.folder = folder or Path()
        self._viewed_version: int | None = None
        address = f"{_address(self.path.absolute())}?mode={'rwc' if create else 'rw'}" if folder else ":memory:"
        with self.explained(writing=create):
            self._connection = sqlite3.connect(address, wait, isolation_level=None, check_same_thread=False, uri=True)
        self.execute, self._file = self._connection.execute, folder and self._file_number()
        if folder is None:
            for definition in SCHEMA:
                self.execute(f"CREATE {definition}")
            self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @property
    def path(self) -> Path:
        return self.folder / FILE_NAME

    def close(self) -> None:
        self._connection.close()

    def was_replaced(self) -> bool:
        """Whether the file was deleted, or another has taken its place."""
        return self._file != self._file_number()

    def was_upgraded(self) -> bool:
        """Whether this connection views an old format that a writer has since replaced."""
        return self._viewed_version not in (None, self._version())

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[None]:
        with self.explained(writing), self._connection:
            self.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
            if writing:
                self.execute("PRAGMA synchronous = EXTRA")
                self.execute("PRAGMA cache_spill = OFF")  # changes wait in memory, so readers go on until the commit
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            if self._viewed_version is None and self._version() < FORMAT_VERSION and self.settings():
                self._upgrade(writing)
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep all other connections out, across several transactions."""
        with self.explained(writing=True):
            self.execute("PRAGMA synchronous = EXTRA")
            self.execute("PRAGMA journal_size_limit = 0")  # the journal stays meanwhile, and is to hold no old text
            self.execute("BEGIN EXCLUSIVE")
            self.execute("PRAGMA locking_mode = EXCLUSIVE")
            self.execute("COMMIT")
            try:
                yield
            finally:
                self.execute("PRAGMA locking_mode = NORMAL")

    def copy_to(self, other: "Store") -> None:
        """Replace all that `other` holds, in one transaction."""
        self._connection.backup(other._connection)

    def settings(self) -> dict[str, Any]:
        """Empty until a build has finished."""
        if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'settings'").fetchall():
            return {}
        return {name: json.loads(value) for name, value in self.execute("SELECT name, value FROM settings")}

    def change_settings(self, **values: Any) -> None:
        """Each change is a new `revision`, by which readers know that what they hold is out of date."""
        rows = [(name, json.dumps(value)) for name, value in (values | {"revision": uuid4().hex}).items()]
        self._connection.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def last_row(self) -> int:
        return self.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]

    def insert(self, documents: Sequence[Document], origins: Sequence[Origin], features: Features) -> None:
        rows = range(self.last_row() + 1, self.last_row() + 1 + len(documents))
        keys, weights = features.bags.indices.astype("<i4"), features.bags.data.astype("<f2")
        spans = map(slice, features.bags.indptr[:-1], features.bags.indptr[1:])
        many = self._connection.executemany
        many("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)", map(_document_row, rows, documents))
        many("INSERT INTO states VALUES (?, ?, ?, ?, ?, ?, ?)", map(_state_row, rows, documents, origins))
        many(
            "INSERT INTO features VALUES (?, ?, ?, ?, ?)",
            (
                (row, keys[span].tobytes(), weights[span].tobytes(), dense.tobytes(), hubness)
                for row, span, dense, hubness in zip(
                    rows, spans, features.dense, features.hubness.tolist(), strict=True
                )
            ),
        )
        many("INSERT INTO vectors VALUES (?, ?)", zip(rows, map(np.ndarray.tobytes, features.static), strict=True))
        many("INSERT INTO labels VALUES (?, ?)", _label_rows(rows, documents))
        many("INSERT OR IGNORE INTO links VALUES (?, ?)", _link_rows(rows, documents, self.settings()["duplicate_of"]))
        many("INSERT INTO words (rowid, terms) VALUES (?, ?)", map(_words_row, rows, documents))

    def delete(self, rows: Sequence[int]) -> None:
        labels = _label_rows(rows, self.documents(rows))
        self._connection.executemany("DELETE FROM labels WHERE digest = ? AND row = ?", labels)
        self._connection.executemany("DELETE FROM links WHERE row = ?", zip(rows))
        for table in ("documents", "states", "features", "vectors", "words"):
            self._connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(rows))

    def rows(self, query: str = "SELECT row FROM vectors ORDER BY row", *values: Any) -> np.ndarray:
        """The rows that a query selects, or else all."""
        return np.array([row for (row,) in self.execute(query, values)], np.int64)

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        found = (self.execute("SELECT id, row FROM documents WHERE id = ?", [name]).fetchone() for name in ids)
        return dict(filter(None, found))

    def rows_with_text(self, text: str) -> np.ndarray:
        return self.rows("SELECT row FROM documents WHERE digest = ? ORDER BY row", digest(text))

    def labelled(self, digests: list[int], most: int = -1) -> np.ndarray:
        """The rows that have any of these tags, titles or values of a column."""
        return self.rows(f"SELECT row FROM labels WHERE digest {ANY_OF} LIMIT ?", str(digests), most)

    def decisions(self) -> list[tuple[Any, ...]]:
        return self.execute("SELECT * FROM decisions").fetchall()

    def set_decisions(self, decisions: list[tuple[Any, ...]]) -> None:
        self.execute("DELETE FROM decisions")
        self._connection.executemany("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", decisions)

    def decided_rows(self) -> list[tuple[int, int, int, int]]:
        """Of each decision whose documents are there: their rows, whether it confirms, and when it was made."""
        return self.execute(
            "SELECT a.row, b.row, confirmed, made FROM decisions"
            " CROSS JOIN documents a ON a.id = duplicate AND a.digest = coalesce(duplicate_digest, a.digest)"
            " CROSS JOIN documents b ON b.id = original AND b.digest = coalesce(original_digest, b.digest)"
        ).fetchall()

    def link_count(self) -> int:
        """With the decisions."""
        return self.execute("SELECT (SELECT count(*) FROM links) + (SELECT count(*) FROM decisions)").fetchone()[0]

    def ids(self, rows: Rows) -> list[str]:
        return [name for (name,) in self._select("id FROM documents", rows)]

    def documents(self, rows: Rows) -> list[Document]:
        found = self._select("id, text, keywords, date, columns, author, closed FROM documents", rows, "states")
        return [
            Document(id, text, json.loads(tags), _iso(filed), json.loads(columns), author, _iso(closed))
            for id, text, tags, filed, columns, author, closed in found
        ]

    def origins(self, rows: Rows) -> list[Origin]:
        return [Origin(*found) for found in self._select("arrival, made_up, has_zone, written FROM states", rows)]

    def stamps(self) -> dict[str, int]:
        """Each document's `Origin.written`, by its id."""
        return dict(self.execute("SELECT id, written FROM documents JOIN states USING (row)"))

    def texts(self, rows: Rows) -> list[str]:
        return [text for (text,) in self._select("text FROM documents", rows)]

    def features(self, rows: Rows) -> Features:
        found = self._select("keys, weights, static, dense, hubness FROM features", rows, "vectors")
        keys, weights, static, dense, hubness = zip(*found, strict=True)
        values = np.frombuffer(b"".join(weights), "<f2").astype(np.float32)
        columns, ends = np.frombuffer(b"".join(keys), "<i4"), np.cumsum([0, *map(len, keys)], dtype=np.int32) // 4
        bags = sparse.csr_array((values, columns, ends), shape=(len(found), COLUMNS))
        return Features(bags, _matrix(static), _matrix(dense), np.array(hubness))

    def vectors(self, condition: str, *values: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows that meet `condition`, and their static vectors."""
        found = self.execute(f"SELECT row, static FROM vectors WHERE row {condition}", values).fetchall()
        return np.array([row for row, _ in found], np.int64), _matrix([vector for _, vector in found])

    @contextmanager
    def explained(self, writing: bool) -> Iterator[None]:
        """Turn SQLite's failures that a user can cure into one clear line."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if kind == sqlite3.SQLITE_BUSY:
                raise IndexBusy(f"Another run is using {self.folder}. Try again when it has finished.") from error
            if kind in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise UserError(f"{self.folder} is damaged ({error}). Restore it, or build a new index.") from error
            if kind not in _DISK_ERRORS:
                raise
            if not writing:
                raise UserError(f"Cannot read {self.path}: {error}.") from error
            raise CannotWrite(
                f"Cannot write {self.folder}: {error}. The index is as it was. Make room or check its rights, "
                "and run this again."
            ) from error

    def _upgrade(self, writing: bool) -> None:
        if writing:
            write_mark(self.folder)
            upgrade_index(self._connection, in_place=True)
            return
        self._viewed_version = self._version()
        self.execute("COMMIT")  # so that no later failure rolls the views back
        self.execute("PRAGMA temp_store = MEMORY")
        upgrade_index(self._connection, in_place=False)
        self.execute("BEGIN")

    def _select(self, what: str, rows: Rows, joined: str = "") -> list[Any]:
        """In the order of `rows`."""
        query = f"SELECT row, {what} {joined and f'JOIN {joined} USING (row)'} WHERE row {ANY_OF}"
        found = {row[0]: row[1:] for row in self.execute(query, [as_list(rows)])}
        return [found[row] for row in np.asarray(rows).tolist()]

    def _version(self) -> int:
        return self.execute("PRAGMA user_version").fetchone()[0]

    def _file_number(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_dev, status.st_ino


def write_mark(folder: Path) -> None:
    with staged_file(folder / MARK_FILE) as path:
        path.write_text(json.dumps({"kind": KIND, "format_version": FORMAT_VERSION}) + "\n", encoding="utf-8")


def check_format(folder: Path) -> None:
    try:
        version = json.loads((folder / MARK_FILE).read_bytes())["format_version"]
        is_newer = version > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise UserError(f"{folder} is not an index. Make one with `keygen2vec index build`.") from None
    if is_newer:
        raise UserError(
            f"{folder} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade keygen2vec."
        )


def as_stored(document: Document) -> Document:
    """With its values as they will come back from the store."""
    columns = json.loads(json.dumps(document.columns, default=_as_json), parse_constant=lambda _: None)
    name, text, *tags = map(whole_characters, (document.id, document.text, *document.keywords))
    author = document.author and whole_characters(document.author)
    return Document(name, text, tags, document.date, columns, author, document.closed)


def seconds(iso_date: str | None) -> int | None:
    """A `Document`'s date, as seconds since 1970."""
    return None if iso_date is None else int(datetime.fromisoformat(iso_date).timestamp())


def as_list(rows: Rows) -> str:
    """The value for `ANY_OF`."""
    return str(np.asarray(rows).tolist())


def _address(path: PurePath) -> str:
    """SQLite takes no host in an address, so that of a Windows share goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _iso(since_1970: int | None) -> str | None:
    return None if since_1970 is None else f"{np.datetime64(since_1970, 's')}Z"


def _as_json(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.isoformat() if isinstance(value, date) else str(value)


def _document_row(row: int, document: Document) -> tuple[Any, ...]:
    tags, columns = json.dumps(document.keywords), json.dumps(document.columns)
    return row, document.id, seconds(document.date), digest(document.text), document.text, tags, columns


def _state_row(row: int, document: Document, origin: Origin) -> tuple[Any, ...]:
    return row, document.author, seconds(document.closed), *origin


def _words_row(row: int, document: Document) -> tuple[int, str]:
    """The whole text can be searched, boilerplate and addresses too, and so can a word that HTML spells oddly."""
    terms = terms_of(document.text)
    if (seen := without_html(document.text)) != document.text:
        terms += sorted(set(terms_of(seen)).difference(terms))
    return row, " ".join(terms)


def _label_rows(rows: Sequence[int], documents: Sequence[Document]) -> Iterator[tuple[int, int]]:
    for row, document in zip(rows, documents, strict=True):
        values = {digest(name, text) for name, cell in document.columns.items() for text in cell_texts(cell)}
        yield from ((label, row) for label in {*map(digest, document.keywords), *values, title_digest(document.text)})


def _link_rows(rows: Sequence[int], documents: Sequence[Document], column: str | None) -> Iterator[tuple[int, str]]:
    for row, document in zip(rows, documents, strict=True):
        yield from ((row, whole_characters(text)) for text in link_texts(document, column))


def _matrix(blobs: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), len(blobs[0]) if blobs else 0)
