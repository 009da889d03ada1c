"""CSV and TSV. The header shows the separator, and the `csv` module reads strictly, so that no row is lost."""

import csv
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from ...errors import UserError
from .. import limits
from ..limits import lines_of, rewind
from .grid import LONGEST_NAME, TOP_ROWS, Header, find_header, records

logger = logging.getLogger(__name__)
SEPARATORS = ",\t;|"
NO_SEPARATOR = "\x1f"
SAMPLE_CHARACTERS = 64_000


def read(text: IO[str], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    sample = rewind(text).read(SAMPLE_CHARACTERS)
    tops = {mark: _top_rows(text, mark) for mark in SEPARATORS}
    headers = {mark: header for mark, top in tops.items() if (header := find_header(top, wanted))}
    if not headers:
        return
    separator = max(_outer_tables(tops, headers), key=lambda mark: _fit(tops[mark], headers[mark]))
    header = headers[separator]
    if len(header.names) == 1 and not sample.partition(header.names[0])[2].lstrip('" ').startswith(separator):
        separator = NO_SEPARATOR
    quoting = (
        csv.QUOTE_NONE if separator in ("\t", NO_SEPARATOR) and _is_unquoted(text, separator) else csv.QUOTE_MINIMAL
    )
    yield from records(_checked_rows(text, separator, quoting, header, name), header, name)


def _reader(lines: Iterable[str], separator: str, quoting: Any = csv.QUOTE_MINIMAL, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=separator, quoting=quoting, strict=strict, skipinitialspace=True)


def _top_rows(text: IO[str], separator: str) -> list[list[str]]:
    top: list[list[str]] = []
    with suppress(csv.Error):  # reported when the rows are read
        for cells in islice(_reader(lines_of(text), separator, strict=False), TOP_ROWS):
            top.append([cell[:LONGEST_NAME] for cell in cells[: limits.COLUMNS + 1]])
    return top


def _outer_tables(tops: dict[str, list[list[str]]], headers: dict[str, Header]) -> Iterator[str]:
    """The separators whose header is not inside an earlier table, as a table in a cell or a row of tags would be."""

    def holds(mark: str, position: int) -> bool:
        header, rows = headers[mark], [cells for cells in tops[mark][position:] if any(cells)] or tops[mark][-1:]
        return header.position < position and (header.known > 1 or 1 < len(header.names) <= len(rows[0]))

    return (mark for mark, header in headers.items() if not any(holds(other, header.position) for other in headers))


def _fit(top: list[list[str]], header: Header) -> tuple[int, int, int]:
    """The right separator gives known names, then rows as wide as the header, then the most columns."""
    width = len(top[header.position])
    return header.known, sum(1 < len(cells) == width for cells in top[header.position :]), width


def _is_unquoted(text: IO[str], separator: str) -> bool:
    """Programs often write TSV with no quoting. Each line is then a whole row, and quotation marks break the rules."""
    shapes = {line.count(separator) for line in lines_of(text) if line.strip()}
    if len(shapes) > 1:
        return False
    try:
        joins_lines = any("\n" in cell for cells in _reader(lines_of(text), separator) for cell in cells)
    except csv.Error:
        return True
    return joins_lines and 0 not in shapes


def _checked_rows(text: IO[str], separator: str, quoting: Any, header: Header, name: str) -> Iterator[list[str]]:
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        for physical_line in lines_of(text):
            last_line = physical_line
            yield physical_line

    reader = _reader(lines(), separator, quoting)
    width, line, short, first_short = len(header.names), 1, 0, 0
    try:
        for position, cells in enumerate(reader):
            if len(cells) == 1 and last_line.strip() in ("", "```") and line == reader.line_num:
                cells = []  # unlike `""`, which is how a table of one column holds an empty text
            if position > header.position and len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise UserError(
                        f"line {line} has {len(cells)} cells, but the header names {width}. "
                        f"Name every column, and put double quotes around a cell that holds {separator!r}."
                    )
                if len(cells) < width and any(map(str.strip, cells)):
                    short, first_short = short + 1, first_short or line
            yield cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"line {line} starts a cell of over {limits.CELL_CHARACTERS:,} characters. "
                "Shorten it, or close its quotation mark."
            ) from error
        raise UserError(
            f"the row at line {line} has a stray or unclosed quotation mark. "
            'Put double quotes around the whole cell, and write each one inside it as "".'
        ) from error
    if short:
        logger.warning(
            f"{name}: rows with fewer cells than the header: {short:,}, the first at line {first_short}. "
            "The missing cells count as empty. A cell that holds a line break needs double quotes around it."
        )
