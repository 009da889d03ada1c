"""Standard input and other pipes. They can be read only once, and have no name that tells their format."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from ..errors import UserError

STANDARD_INPUT = "-"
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
