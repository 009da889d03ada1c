"""An index of format 1, from release 0.2, as one of format 2.

A reader sees the new tables as temporary views of the old, so an index on a read-only disk opens. The first writer
stores them.
"""

import json
import sqlite3

import numpy as np
from safetensors import numpy as safetensors

# Each table that is new or has changed: its columns, and its rows in terms of format 1.
TABLES = {
    "features": (
        "(row INTEGER PRIMARY KEY, keys BLOB, weights BLOB, dense BLOB, hubness REAL)",
        "SELECT row, keys, weights, meaning AS dense, 1 - distinctness AS hubness FROM main.features",
    ),
    "vectors": ("(row INTEGER PRIMARY KEY, static BLOB)", "SELECT row, detail AS static FROM main.vectors"),
    # Format 1 did not record which ids were made up. A source with no ids gave its first document the id 0.
    "states": (
        "(row INTEGER PRIMARY KEY, author TEXT, closed INTEGER, arrival INTEGER, made_up INTEGER, has_zone INTEGER,"
        " written INTEGER)",
        "SELECT row, NULL AS author, NULL AS closed, row AS arrival,"
        " id = CAST(row - 1 AS TEXT) AND (SELECT id FROM main.documents WHERE row = 1) IS '0'"
        " AND (SELECT NOT instr(value, '\"id\":') FROM main.settings WHERE name = 'columns') AS made_up,"
        " 1 AS has_zone, 0 AS written FROM main.documents",
    ),
    "featurizer": ("(saved BLOB)", "SELECT upgraded_featurizer(saved) AS saved FROM main.featurizer"),
    "links": (
        "(row INTEGER, target TEXT, PRIMARY KEY (row, target)) WITHOUT ROWID",
        "SELECT 0 AS row, '' AS target WHERE 0",
    ),
    "decisions": (
        "(duplicate TEXT, original TEXT, confirmed INTEGER, made INTEGER, duplicate_digest INTEGER,"
        " original_digest INTEGER)",
        "SELECT 0 AS duplicate, 0 AS original, 0 AS confirmed, 0 AS made, 0 AS duplicate_digest, 0 AS original_digest"
        " WHERE 0",
    ),
    # It reads no links until it is built again, and so ranks as it did. Its ids were those of the column `id`.
    "settings": (
        "(name TEXT PRIMARY KEY, value)",
        "SELECT name, CASE name WHEN 'ranker' THEN upgraded_ranker(value)"
        " WHEN 'columns' THEN json_insert(value, '$.id', 'id') ELSE value END AS value FROM main.settings"
        " UNION ALL VALUES ('duplicate_of', '\"\"'), ('fitted_links', '0')",
    ),
}
# What format 1's lists of numbers stood for.
SIGNALS = (
    *("words", "word pairs", "title letters", "query covered", "copied", "static vectors", "dense vectors"),
    *("closeness in time", "low hubness"),
)
EVIDENCE = ("similarity", "density", "copied", "closeness in time", "dated", "bias")


def upgrade_index(connection: sqlite3.Connection, *, in_place: bool) -> None:
    """`in_place` needs a transaction. Otherwise only this connection sees the result."""
    connection.create_function("upgraded_featurizer", 1, _upgraded_featurizer)
    connection.create_function("upgraded_ranker", 1, _upgraded_ranker)
    for name, (columns, rows) in TABLES.items():
        if in_place:
            connection.execute(f"CREATE TABLE upgraded {columns}")
            connection.execute(f"INSERT INTO upgraded {rows}")
            connection.execute(f"DROP TABLE IF EXISTS {name}")
            connection.execute(f"ALTER TABLE upgraded RENAME TO {name}")
        else:
            connection.execute(f"CREATE TEMP VIEW {name} AS {rows}")
    if in_place:
        connection.execute("PRAGMA user_version = 2")


def _upgraded_ranker(saved: str) -> str:
    old = json.loads(saved)
    weights, calibration = zip(SIGNALS, old["weights"], strict=True), zip(EVIDENCE, old["calibration"], strict=True)
    floors = {"identical": 1, "near copy": 0.5}
    return json.dumps({"weights": dict(weights), "calibration": dict(calibration), "floors": floors})


def _upgraded_featurizer(saved: bytes) -> bytes:
    arrays = safetensors.load(saved)
    settings = json.loads(arrays["settings"].tobytes())
    cleaner = settings.pop("cleaner")
    settings["boilerplate"] = cleaner["lines"] | {"notices": cleaner["notices"]}
    settings["count_power"] = 0
    arrays["token_weights"] = arrays.pop("rarities")
    return safetensors.save(arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})
