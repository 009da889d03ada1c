"""A source as documents: one for each input row, in order."""

import gzip
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset
from datasets.fingerprint import generate_random_fingerprint

from ..errors import UserError
from .columns import Columns, Need
from .sources import find_files
from .tags import split_keywords

DEFAULT_COLUMNS = Columns()
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def _rows(source: str | Path, split: str | None) -> Iterator[dict[str, Any]]:
    for path in find_files(source, split):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            yield from (_DECODER.decode(line) for line in lines if line.strip())


def read_table(source: str | Path, *, split: str | None = None) -> Dataset:
    return Dataset.from_list(list(_rows(source, split)))


def iter_documents(
    source: str | Path,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
    batch_size: int = 2048,
) -> Iterator[dict[str, list[Any]]]:
    rows = enumerate(_rows(source, split))
    texts, tags, topics = columns.text or ("text",), columns.keywords or "keywords", columns.topic or "topic"
    while batch := list(islice(rows, batch_size)):
        found = batch[0][1]
        for name in (*texts, *[tags] * (keywords == "required"), *[topics] * (topic == "required")):
            if name not in found:
                raise UserError(f"{source} has no column {name}. It has: {', '.join(found)}.")
        documents: dict[str, list[Any]] = {
            "id": [row.get(columns.id or "id") or str(number) for number, row in batch],
            "text": ["\n".join(filter(None, map(row.get, texts))) for _, row in batch],
            "keywords": [[] if keywords == "ignored" else split_keywords(row.get(tags)) for _, row in batch],
        }
        if topic != "ignored" and topics in found:
            documents["topic"] = [row.get(topics) or "" for _, row in batch]
        yield documents


def load_documents(
    source: str | Path,
    columns: Columns = DEFAULT_COLUMNS,
    *,
    split: str | None = None,
    keywords: Need = "optional",
    topic: Need = "ignored",
) -> Dataset:
    tables = [
        pa.table(
            {
                name: pa.array(cells, pa.list_(pa.string()) if name == "keywords" else pa.string())
                for name, cells in batch.items()
            }
        )
        for batch in iter_documents(source, columns, split=split, keywords=keywords, topic=topic)
    ]
    return Dataset(pa.concat_tables(tables), fingerprint=generate_random_fingerprint())
