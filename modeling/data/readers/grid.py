"""What CSV files and workbooks share: rows of cells, with a header somewhere near the top."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from statistics import mode
from typing import Any, NamedTuple

from ...errors import UserError
from .. import limits
from ..columns import USUAL_NAMES, column_key

logger = logging.getLogger(__name__)
TOP_ROWS = 50  # how far down the header may be
LONGEST_NAME = 1000


class Header(NamedTuple):
    position: int
    names: list[str]
    known: int  # how many of the names are usual or were asked for


def _width(cells: Sequence[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def find_header(top: Sequence[Sequence[str]], wanted: frozenset[str]) -> Header | None:
    """The row with the most known column names or, failing that, the first as wide as most. None if all are empty."""
    widths = [_width(cells) for cells in top]
    if not any(widths):
        return None
    known = [len((USUAL_NAMES | wanted) & {column_key(cell[:LONGEST_NAME]) for cell in cells}) for cells in top]
    for position, width in enumerate(widths):
        # A lone known name below rows just as wide is data, such as the tag "text".
        if known[position] == 1 and width > 1 and width in widths[:position]:
            known[position] = 0
    usual_width = mode(filter(None, widths))
    position = max(range(len(top)), key=lambda position: (known[position], widths[position] >= usual_width))
    return Header(position, [cell.strip() for cell in top[position][: widths[position]]], known[position])


def records(rows: Iterable[Sequence[str]], header: Header, name: str) -> Iterator[dict[str, Any]]:
    """The rows below the header. Columns that share a name, as Jira's labels do, become one list."""
    if len(header.names) > limits.COLUMNS:
        raise UserError(f"it has over {limits.COLUMNS:,} columns. Put one document on each row.")
    names = [cell or f"column {place + 1}" for place, cell in enumerate(header.names)]
    places: dict[str, list[int]] = {}
    for place, column in enumerate(names):
        places.setdefault(column, []).append(place)
    repeated = {column: found for column, found in places.items() if len(found) > 1}
    above = empty = headers = 0
    for position, cells in enumerate(rows):
        filled = any(map(str.strip, cells))
        if position <= header.position:
            above += filled and position < header.position
        elif not filled and not (len(names) == 1 and cells == [""]):
            empty += 1
        elif len(names) > 1 and list(cells[: len(names)]) == header.names:
            headers += 1
        else:
            cells = [*cells, *[""] * (len(names) - len(cells))]
            record: dict[str, Any] = dict(zip(names, cells, strict=False))
            for column, found in repeated.items():
                record[column] = [cells[place] for place in found]
            yield record
    counts = {"above the header": above, "wholly empty": empty, "repeating the header": headers}
    if any(counts.values()):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        logger.info(f"{name}: passed over rows that are not documents ({listed}).")
