"""What CSV files and workbooks share: rows of cells, with a header somewhere near the top."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import mode
from typing import Any, NamedTuple

from ...errors import UserError
from .. import limits
from ..cells import Repeated
from ..columns import USUAL_NAMES, column_key

logger = logging.getLogger(__name__)
TOP_ROWS = 50  # how far down the header may be
LONGEST_NAME = 1000
_NOTES = ("# ", "```", "sep=")  # how a line above the header starts, in files that have such lines
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計|总计):?", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+$€£]?[\d., ]+[%€]?")


class Header(NamedTuple):
    position: int
    names: list[str]
    known: int  # how many of the names are usual or were asked for


def _width(cells: Sequence[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def find_header(top: Sequence[Sequence[str]], wanted: frozenset[str]) -> Header | None:
    """The first row, unless it is a title: narrower than a table below it, or set off from one by an empty row.

    None if all rows are empty.
    """
    widths = {position: width for position, cells in enumerate(top) if (width := _width(cells))}
    if not widths:
        return None

    def header(position: int) -> Header:
        names = [cell.strip() for cell in top[position][: widths[position]]]
        known = len((USUAL_NAMES | wanted) & {column_key(name[:LONGEST_NAME]) for name in names})
        # A lone known name below a row just as wide is data, such as the tag "text".
        is_data = known == 1 and any(1 < widths[above] == len(names) for above in widths if above < position)
        return Header(position, names, 0 if is_data else known)

    def starts_table(position: int) -> bool:
        below = [len(top[row]) for row in widths if row > position]
        set_off = position - 1 not in widths or top[position - 1][0].startswith(_NOTES)
        # A heading above the header is one cell, or a few that each span several columns.
        under_heading = position == first.position + 1 and (len(first.names) == 1 or "" in first.names[1:])
        is_apart = first.known < 2 and set_off or not first.known and under_heading
        is_wider = widths[position] > len(first.names) > first.known  # not if the first row has only known names
        return (is_wider or is_apart) and mode(below or [0]) >= widths[position]

    first, usual_width = header(min(widths)), mode(widths.values())
    headers = [first, *map(header, filter(starts_table, widths))]
    return max(headers, key=lambda found: (found.known, len(found.names) >= usual_width))


def _is_total(cells: Sequence[str]) -> bool:
    label, *amounts = [cell.strip() for cell in cells if cell.strip()] or [""]
    return bool(amounts and _TOTAL.fullmatch(label)) and all(map(_AMOUNT.fullmatch, amounts))


def records(rows: Iterable[Sequence[str]], header: Header, name: str) -> Iterator[dict[str, Any]]:
    """The rows below the header. Columns that share a name, as Jira's labels do, become one list."""
    if len(header.names) > limits.COLUMNS:
        raise UserError(f"it has over {limits.COLUMNS:,} columns. Put one document on each row.")
    names = [cell or f"column {place + 1}" for place, cell in enumerate(header.names)]
    places: dict[str, list[int]] = {}
    for place, column in enumerate(names):
        places.setdefault(column, []).append(place)
    repeated = {column: found for column, found in places.items() if len(found) > 1}
    above = empty = headers = totals = 0
    for position, (cells, following) in enumerate(pairwise(chain(rows, [[]]))):
        filled = any(map(str.strip, cells))
        if position <= header.position:
            above += filled and position < header.position
        elif not filled and not (len(names) == 1 and cells == [""]):
            empty += 1
        elif len(names) > 1 and list(cells[: len(names)]) == header.names:
            headers += 1
        elif not any(following) and _is_total(cells):
            totals += 1
        else:
            cells = [*cells, *[""] * (len(names) - len(cells))]
            record: dict[str, Any] = dict(zip(names, cells, strict=False))
            for column, found in repeated.items():
                record[column] = Repeated(cells[place] for place in found)
            yield record
    counts = {"above the header": above, "wholly empty": empty, "repeating the header": headers, "of totals": totals}
    if any(counts.values()):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        logger.info(f"{name}: passed over rows that are not documents ({listed}).")
