"""One file, pipe or table in memory, as something that can be read again and again."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from ..errors import UserError
from . import limits
from .columns import BARE_LINES
from .readers import RAGGED_FORMATS, Row, file_format, read_file
from .splits import partition_columns

STANDARD_INPUT = "-"
# A pipe has no name, so its first bytes tell its format.
_STARTS = {
    b"PAR1": ".parquet",
    b"ARROW1": ".arrow",
    b"\xff\xff\xff\xff": ".arrow",
    b"PK\x03\x04": ".xlsx",
    b"\xd0\xcf\x11\xe0": ".xls",
    b"{": ".json",
    b"[": ".json",
    b"<": ".xml",
}
_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte-order marks and space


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


def copy_of_pipe(source: str) -> tuple[Callable[[], IO[bytes]], str]:
    """A way to open all that the pipe holds, as often as needed, and the file ending that fits it."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UserError("Several processes cannot share a pipe. Save the data to a file.")
    if source == STANDARD_INPUT and sys.stdin is None:
        raise UserError("Standard input is closed. Pipe the data in, or name its file.")
    path = Path(_copy(sys.stdin.buffer if source == STANDARD_INPUT else source).name, "data")
    return lambda: path.open("rb"), _ending(path)


@cache
def _copy(pipe: IO[bytes] | str) -> TemporaryDirectory[str]:
    """The copy lasts until the program ends."""
    folder = TemporaryDirectory(prefix="keygen2vec-", ignore_cleanup_errors=True)
    with Path(folder.name, "data").open("wb") as copy:
        if isinstance(pipe, str):
            with Path(pipe).open("rb") as named:
                shutil.copyfileobj(named, copy)
        else:
            shutil.copyfileobj(pipe, copy)
    return folder


def _ending(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(1024)
    packed = ".gz" if start.startswith(b"\x1f\x8b") else ""
    if packed:
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unpacked:  # its reader explains these
            start = unpacked.read(1024)
    endings = (end for mark, end in _STARTS.items() if start.startswith(mark) or start.lstrip(_BEFORE_TEXT)[:1] == mark)
    return next(endings, ".csv") + packed
