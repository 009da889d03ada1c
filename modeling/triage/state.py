"""What a triage folder remembers of each ticket, in one SQLite file. The tickets themselves are in its index."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..errors import UserError

FORMAT_VERSION = 1
STATE_FILE = "state.sqlite"
WAIT = 60.0  # seconds, for another writer
SCHEMA = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE tickets (
    id TEXT PRIMARY KEY,
    filed TEXT,
    open INTEGER,
    queued INTEGER DEFAULT 1,   -- for the desk
    shown INTEGER DEFAULT 0,    -- by a run
    settled INTEGER DEFAULT 0,  -- its actions were taken, or never will be
    actions TEXT DEFAULT '[]',
    basis INTEGER,              -- a digest of the text and the policy that those actions came from
    learnt INTEGER DEFAULT 0    -- the last training had its labels
);
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, ticket TEXT UNIQUE, decision TEXT, settled INTEGER DEFAULT 0
);
CREATE TABLE actions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, ticket TEXT, time TEXT, kind TEXT, value TEXT, field TEXT,
    probability REAL, outcome TEXT, remote INTEGER, digest INTEGER
);
PRAGMA user_version = {FORMAT_VERSION};
"""


class State:
    """Each transaction has a connection of its own, so threads and processes may share the file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / STATE_FILE

    def create(self) -> None:
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(SCHEMA)

    def check_format(self) -> None:
        with self.transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise UserError(f"{self.path.parent} was written by a newer KeyGen2Vec. Upgrade the package to use it.")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are on the disk when it ends, or else none are."""
        try:
            with closing(sqlite3.connect(self.path, WAIT, isolation_level=None)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                yield database
        except sqlite3.DatabaseError as error:
            raise UserError(f"Cannot use {self.path}: {error}. Check the disk, or restore the folder.") from error

    def execute(self, statement: str, *values: object) -> list[Any]:
        """One statement as a transaction, and its rows."""
        with self.transaction() as database:
            return database.execute(statement, values).fetchall()

    def fact(self, name: str) -> Any:
        """None if it was never set."""
        rows = self.execute("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_facts(self, **facts: object) -> None:
        with self.transaction() as database:
            set_facts(database, **facts)


def set_facts(database: sqlite3.Connection, **facts: object) -> None:
    """As a part of a larger transaction."""
    rows = [(name, json.dumps(value, default=str)) for name, value in facts.items()]
    database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)
