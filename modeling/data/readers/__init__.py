"""One reader for each format: `read(stream, name, wanted)` yields a dict for each row.

`name` is for messages. `wanted` holds the `column_key`s of interest, and is empty when all columns are.
"""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import IO, Any, cast

from ...errors import UserError, first_line, option
from . import arrow, delimited, excel, json_records, xml_dumps

Row = dict[str, Any]
Reader = Callable[[Any, str, frozenset[str]], Iterator[Row]]

TEXT_READERS: dict[str, Reader] = {  # these take decoded text, and the others bytes
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".txt": delimited.read,  # what Excel calls "Text (Tab delimited)"
    ".json": json_records.read,
    ".jsonl": json_records.read,
    ".ndjson": json_records.read,
}
READERS: dict[str, Reader] = TEXT_READERS | {
    ".parquet": arrow.read_parquet,
    ".arrow": arrow.read_ipc,
    ".xlsx": excel.read,
    ".xlsm": excel.read,
    ".xlsb": excel.read,
    ".xls": excel.read,
    ".ods": excel.read,
    ".xml": xml_dumps.read,
}
RAGGED_FORMATS = (".json", ".jsonl", ".ndjson", ".xml")  # whose rows may each have other columns


class WrongEncoding(UserError):
    """A file's bytes are not text in the encoding that it was read with."""


def file_format(name: str) -> str:
    """The extension that picks the reader, such as `.csv` for `Export.CSV.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def read_file(
    open_file: Callable[[], IO[bytes]], name: str, wanted: frozenset[str], encoding: str | None = None, ending: str = ""
) -> Iterator[Row]:
    """The rows of a file. Whatever is wrong with it becomes a UserError that names it.

    `ending`, such as `.csv.gz`, gives the format of a file whose name does not.
    """
    kind = file_format(name + ending)
    if kind not in READERS:
        raise UserError(f"{name} is not of a known format. Unpack it or save it as one of: {' '.join(READERS)}.")
    try:
        with open_file() as stream:
            if (name + ending).lower().endswith(".gz"):
                stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            yield from READERS[kind](_as_text(stream, encoding) if kind in TEXT_READERS else stream, name, wanted)
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
    except UnicodeError as error:
        found = f"it holds the byte 0x{error.object[error.start]:02x}" if type(error) is UnicodeDecodeError else error
        raise WrongEncoding(
            f"{name} is not {encoding or 'UTF-8'} text ({found}). Name its encoding with {option('encoding')}: "
            'Excel saves "Unicode Text" as utf-16, and "CSV" in a code page such as cp1252, cp1251 or gbk.'
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file ({first_line(error)}). Copy it again.") from error


def _as_text(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    text = io.TextIOWrapper(stream, encoding or "utf-8")
    if "\0" in text.read(4):
        raise UnicodeError("it starts with zero bytes among its letters")
    return text
