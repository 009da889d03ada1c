"""One file, or one table in memory, that can be read again and again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from ..errors import UserError
from . import limits
from .columns import BARE_LINES
from .readers import RAGGED_FORMATS, Row, file_format, read_file
from .splits import partition_columns


@dataclass(frozen=True)
class Part:
    """`rows` takes the wanted columns and the encoding of text files, and opens nothing until it is called."""

    name: str
    rows: Callable[[frozenset[str], str | None], Iterator[Row]]
    ragged: bool = False
    id_prefix: str = ""
    is_local: bool = True


def file_part(name: str, open_file: Callable[[], IO[bytes]], *, ending: str = "", inner_path: str = "") -> Part:
    """`ending` gives the format if `name` does not. `inner_path` is the file's place in a folder of data."""
    columns = partition_columns(inner_path)

    def rows(wanted: frozenset[str], encoding: str | None) -> Iterator[Row]:
        own = read_file(open_file, name, wanted, encoding, ending)
        return (row | {key: cell for key, cell in columns.items() if key not in row} for row in own) if columns else own

    return Part(name, rows, ragged=file_format(name + ending) in RAGGED_FORMATS)


class NoRows(UserError):
    """A table has its columns' names and nothing else."""


def no_rows(name: str) -> NoRows:
    return NoRows(f"{name} is empty: it has no rows of data below the columns' names. {BARE_LINES}.")


def add_column_names(found: dict[str, None], rows: Iterable[Row], part: Part) -> None:
    for row in rows:
        found |= dict.fromkeys(row)
        if len(found) > limits.COLUMNS:
            raise UserError(f"{part.name} has over {limits.COLUMNS:,} columns. Put one document on each row.")
