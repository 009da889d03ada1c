"""A source with all its columns, for data that is not tagged documents."""

import json
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

from .cells import cell_text, plain
from .parts import add_column_names, no_rows
from .sources import Source, find_parts, source_name
from .storage import TEXT, TEXTS, to_dataset

if TYPE_CHECKING:
    from datasets import Dataset

BATCH_CHARACTERS = 4_000_000


def read_table(source: Source, *, split: str | None = None) -> "Dataset":
    """Every column of a source. One that holds any list becomes lists of text, and every other becomes text."""
    names: dict[str, None] = {}
    lists: set[str] = set()
    # The columns and their types are known only after the last row, so the rows wait on disk.
    with TemporaryFile("w+", encoding="ascii") as waiting:
        for part in find_parts(source, split, stream=False):
            for row in part.rows(frozenset(), None):
                add_column_names(names, [row], part)
                cells = {name: _text_or_texts(cell) for name, cell in row.items()}
                lists.update(name for name, cell in cells.items() if isinstance(cell, list))
                waiting.write(json.dumps(cells) + "\n")
        if not names:
            raise no_rows(source_name(source))
        types = {name: TEXTS if name in lists else TEXT for name in names}
        return to_dataset(_batches(waiting, {name: _as_list if name in lists else str for name in names}), types)


def _text_or_texts(cell: Any) -> str | list[str]:
    cell = plain(cell)
    return [cell_text(item) for item in cell] if isinstance(cell, list) else cell_text(cell)


def _as_list(cell: str | list[str]) -> list[str]:
    return [cell] if cell and isinstance(cell, str) else list(cell)


def _batches(waiting: IO[str], converters: dict[str, Any]) -> Iterator[dict[str, list[Any]]]:
    waiting.seek(0)
    while rows := [json.loads(line) for line in waiting.readlines(BATCH_CHARACTERS)]:
        yield {name: [convert(row.get(name, "")) for row in rows] for name, convert in converters.items()}
