"""A row's tags, from one column or several, whether these hold the tags' names or a yes or no for each tag."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import UserError
from .cells import cell_text, plain
from .readers import Row
from .tags import FLAGS, split_keywords

logger = logging.getLogger(__name__)
# What a column for one tag may hold.
_MARKS = FLAGS | {"yes": True, "y": True, "x": True, "no": False, "n": False, "": False}
_TYPED = {"\\n": "\n", "\\t": "\t"}  # as a shell passes them on
_FLAG_LIST = re.compile(r"[\[({\s]*+(?:(?:[01](?:\.0*+)?|true|false)(?:[\s,;|\])}]++|$))++", re.IGNORECASE)
_FLAG = re.compile(r"(?<![.\d])[01]|true|false", re.IGNORECASE)


class TagColumns:
    """Reads the tags of each row. The first rows of the table show what each column holds."""

    def __init__(self, names: Sequence[str], first_rows: Sequence[Row], separator: str | None = None) -> None:
        self.names, self.separator = names, _TYPED.get(separator or "", separator)
        filled = [name for name in names if any(_mark(row.get(name)) != "" for row in first_rows)]
        self.indicators = set(indicator_columns(filled, first_rows)) if len(names) > 1 else set()
        if len(names) > 1 and len(self.indicators) == len(filled) > 0:
            self.indicators = set(names)  # a rare tag's column starts empty
        # [0, 1] could also be the numbers of two classes, so pairs count as indicators only if every cell is one.
        lengths = {len(_flags(row.get(name))) for name in names for row in first_rows if _mark(row.get(name)) != ""}
        self._shortest_list = 2 if lengths == {2} else 3
        self._said = False

    def read(self, row: Row) -> list[str]:
        if not self.names:
            return []
        if len(self.names) == 1:
            return self._tags(self.names[0], row.get(self.names[0]))
        return split_keywords([tag for name in self.names for tag in self._tags(name, row.get(name))])

    def _tags(self, name: str, cell: Any) -> list[str]:
        if name in self.indicators:
            if (mark := _mark(cell)) not in _MARKS:
                raise UserError(f'"{name}" marks a tag with 0 or 1, but here it holds "{mark[:40]}". Mend that cell.')
            return [name] if _MARKS[mark] else []
        flags = _flags(cell)
        if len(flags) < self._shortest_list:
            return split_keywords(cell, self.separator)
        if not self._said:
            self._said = True
            logger.warning(
                f'"{name}" holds a 0 or 1 for each of {len(flags):,} tags, but not their names, so they are called '
                f"label_0 to label_{len(flags) - 1}. To keep the names, give each tag a column."
            )
        return [f"label_{place}" for place, flag in enumerate(flags) if flag]


def indicator_columns(names: Iterable[str], rows: Sequence[Row]) -> list[str]:
    """Those of the columns that say only yes or no."""
    marks = {name: {_mark(row.get(name)) for row in rows} for name in names}
    return [name for name, found in marks.items() if found <= _MARKS.keys() and found != {""}]


def holds_named_lists(name: str, rows: Sequence[Row]) -> bool:
    """Whether a column holds lists of names, as a tracker's labels are, and not a data set's classes or scores."""
    cells = [cell for row in rows if (cell := plain(row.get(name))) is not None]
    if not cells or not all(isinstance(cell, list | dict) for cell in cells):
        return False
    try:
        tags = [tag for cell in cells for tag in split_keywords(cell)]
    except UserError:
        return False
    return not tags or any(tag.lower() not in FLAGS and any(map(str.isalpha, tag)) for tag in tags)


def _mark(cell: Any) -> str:
    return cell_text(cell).lower()


def _flags(cell: Any) -> list[bool]:
    """The items of a list of zeros and ones, real or written. Empty for any other cell."""
    cell = plain(cell)
    if isinstance(cell, str):
        cell = _FLAG.findall(cell) if _FLAG_LIST.fullmatch(cell) else []
    if not isinstance(cell, list) or not cell or str(cell[0]).lower() not in FLAGS:
        return []
    items = [str(item).lower() for item in cell]
    return [FLAGS[item] for item in items] if FLAGS.keys() >= set(items) else []
