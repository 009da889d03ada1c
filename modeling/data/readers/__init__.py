"""One reader for each format: `read(stream, name, wanted)` yields a dict for each row.

`name` is for messages. `wanted` holds the `column_key`s of interest, and is empty when all columns are.
"""

import gzip
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import IO, Any, cast

from ...errors import UserError, first_line
from . import arrow, delimited, excel, json_records, stack_exchange

Row = dict[str, Any]
Reader = Callable[[IO[bytes], str, frozenset[str]], Iterator[Row]]

READERS: dict[str, Reader] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".txt": delimited.read,  # what Excel calls "Text (Tab delimited)"
    ".json": json_records.read,
    ".jsonl": json_records.read,
    ".ndjson": json_records.read,
    ".parquet": arrow.read_parquet,
    ".arrow": arrow.read_ipc,
    ".xlsx": excel.read,
    ".xlsm": excel.read,
    ".xlsb": excel.read,
    ".xls": excel.read,
    ".ods": excel.read,
    ".xml": stack_exchange.read,
}
RAGGED_FORMATS = (".json", ".jsonl", ".ndjson", ".xml")  # whose rows may each have other columns


def file_format(name: str) -> str:
    """The extension that picks the reader, such as `.csv` for `Export.CSV.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def read_file(open_file: Callable[[], IO[bytes]], name: str, wanted: frozenset[str]) -> Iterator[Row]:
    """The rows of a file. Whatever is wrong with it becomes a UserError that names it."""
    if file_format(name) not in READERS:
        raise UserError(f"{name} is not of a known format. Unpack it or save it as one of: {' '.join(READERS)}.")
    try:
        with open_file() as stream:
            unpacked = cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if name.lower().endswith(".gz") else stream
            yield from READERS[file_format(name)](unpacked, name, wanted)
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
    except UnicodeDecodeError as error:
        raise UserError(
            f"{name} is not UTF-8 text (it holds the byte 0x{error.object[error.start]:02x}). "
            'Save it again with the UTF-8 encoding; in Excel, choose "CSV UTF-8" or .xlsx.'
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file ({first_line(error)}). Copy it again.") from error
