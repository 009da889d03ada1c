"""One file, or one table in memory, that can be read again and again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

from ..errors import UserError
from . import limits
from .readers import RAGGED_FORMATS, Row, file_format, read_file


@dataclass(frozen=True)
class Part:
    name: str
    rows: Callable[[frozenset[str]], Iterator[Row]]  # takes the wanted columns, and opens nothing until it is called
    ragged: bool = False
    id_prefix: str = ""


def file_part(name: str, open_file: Callable[[], IO[bytes]]) -> Part:
    return Part(name, partial(read_file, open_file, name), ragged=file_format(name) in RAGGED_FORMATS)


def no_rows(name: str) -> UserError:
    return UserError(f"{name} is empty: it has no rows of data. It needs column names and at least one row below them.")


def add_column_names(found: dict[str, None], rows: Iterable[Row], part: Part) -> None:
    for row in rows:
        found |= dict.fromkeys(row)
        if len(found) > limits.COLUMNS:
            raise UserError(f"{part.name} has over {limits.COLUMNS:,} columns. Put one document on each row.")
