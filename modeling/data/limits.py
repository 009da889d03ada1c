"""How large an input may be, and reading a text file within that. Each limit is far above what real exports hold."""

import io
from collections.abc import Iterator
from typing import IO

from ..errors import UserError

CELL_CHARACTERS = 10_000_000
RECORD_CHARACTERS = 32_000_000  # one line of CSV or JSON lines, one element of XML
WHOLE_FILE_BYTES = 1_000_000_000  # JSON arrays and workbooks, which are read whole, once unpacked
COLUMNS = 20_000
NESTING = 32
TAGS_PER_DOCUMENT = 1_000
TAG_CHARACTERS = 1_000
# A model stores a word, a pair of words, a line, an author or a pair of tags only if this many documents have it.
FEWEST_DOCUMENTS = 6

BLOCK_CHARACTERS = 1 << 14


def rewind(text: IO[str]) -> IO[str]:
    """Go to the start of the file, past any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def lines_of(text: IO[str]) -> Iterator[str]:
    """Every line, from the start of the file."""
    rewind(text)
    while block := text.read(BLOCK_CHARACTERS):
        rest_of_line = text.readline(RECORD_CHARACTERS + 1)
        if len(rest_of_line) > RECORD_CHARACTERS:
            raise UserError(f"a line has over {RECORD_CHARACTERS:,} characters. Put one document on each line.")
        yield from io.StringIO(block + rest_of_line)


def too_large() -> UserError:
    return UserError(
        f"this format is read whole, and the file unpacks to over {WHOLE_FILE_BYTES:,} bytes. "
        "Save it as JSON lines, CSV or Parquet, which have no such limit."
    )


def check_fits_in_memory(stream: IO[bytes]) -> None:
    """Refuse a file that is too large to read whole, without holding any of it, even if it is gzipped."""
    stream.seek(WHOLE_FILE_BYTES)
    if stream.read(1):
        raise too_large()
    stream.seek(0)
