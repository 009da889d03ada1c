"""A row's tags, however they are spelt: in one cell or several, by name or as a yes or no for each."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from ..errors import UserError, option
from . import limits
from .cells import as_python, cell_text, check_depth, clean_text, written_object
from .readers import Row

logger = logging.getLogger(__name__)

# Quantifiers are possessive (`*+`), so that no cell makes a pattern backtrack.
_QUOTED = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
_SEPARATORS = ",;|\n\t，；、،"
_SEPARATOR = re.compile(f"[{_SEPARATORS}]++")
_MARKED_UP = re.compile(r'["<\[{(]|^#')
_SEPARATED_ITEM = re.compile(rf'\s*+(?:"([^"]*+)" *+(?![^{_SEPARATORS}])|([^{_SEPARATORS}]++))|\s++')
_BRACKETED_RUN = re.compile(r"(?:<[^<>]*+>[\s,;]*+)++|(?:\[[^\[\]'\"]*+\][\s,;]*+){2,}+")
_BRACKETED_ITEM = {"<": re.compile(r"<([^<>]*+)>"), "[": re.compile(r"\[([^\[\]]*+)\]")}
_HASHTAGS = re.compile(r"(?:#[^\s#,;|]++\s*+)++")
_NUMBERS = re.compile(r"[-\d.\s]++")
_WRAPPER = re.compile(r"(?:array|list)\((\[.*\])(?:,\s*+dtype=[^()\]]++)?\)", re.DOTALL)
_LIST_ITEM = re.compile(
    rf"""\s*+(?:(?:np\.str_\(|u)?({_QUOTED})\)?|([^,\[\]{{}}"'][^,\[\]{{}}]*+))?\s*+,?""", re.DOTALL
)
_NAME_FIELD = re.compile(rf"""["']name["']:\s*+({_QUOTED})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))")
_ESCAPED_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING_ITEMS = {"None", "nan", "NaN", "null", "NULL"}  # only when unquoted inside a written list
_NO_TAGS = {"-", "---", "n/a", "#n/a"}  # as a whole cell. `null` and `nan` are real tags of programmers
_NAME_KEYS = ("name", "tag", "label", "title", "value")
FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_LIST_KEYS = ("nodes", "edges", "node")  # GraphQL's wrappers
# What a column for one tag may hold.
_MARKS = FLAGS | {"yes": True, "y": True, "x": True, "no": False, "n": False, "": False}
_TYPED = {"\\n": "\n", "\\t": "\t"}  # as a shell passes them on
_FLAG_LIST = re.compile(r"[\[({\s]*+(?:(?:[01](?:\.0*+)?|true|false)(?:[\s,;|\])}]++|$))++", re.IGNORECASE)
_FLAG = re.compile(r"(?<![.\d])[01]|true|false", re.IGNORECASE)


def split_keywords(cell: Any, separator: str | None = None) -> list[str]:
    """The tags of one cell, in order. Tags that differ only by case count once, in their first spelling.

    Args:
        cell: A list, or text in any of the usual spellings.
        separator: The only text that parts two tags. A space stands for any white space.

    >>> split_keywords("c++; machine learning; C++")
    ['c++', 'machine learning']
    >>> split_keywords("['c#' '.net']")
    ['c#', '.net']
    """
    if isinstance(cell, str) and cell.strip().casefold() in _NO_TAGS:
        return []
    if isinstance(cell, list) and set(map(type, cell)) <= {str}:
        items = cell
    elif separator and isinstance(cell, str) and not cell.startswith(("['", '["', "[]")):
        items = [clean_text(cell)]
    else:
        found = _split_text(clean_text(cell)) if isinstance(cell, str) else _names(as_python(cell))
        items = list(islice(found, limits.TAGS_PER_DOCUMENT + 1))
    if separator:
        mark = None if separator == " " else separator
        items = [tag for item in items for tag in item.split(mark, limits.TAGS_PER_DOCUMENT)]
    if len(items) > limits.TAGS_PER_DOCUMENT:
        raise UserError(f"a cell holds over {limits.TAGS_PER_DOCUMENT:,} tags. Is {option('keywords')} right?")
    tags: dict[str, str] = {}
    for tag in filter(None, map(_clean_tag, items)):
        tags.setdefault(tag.casefold(), tag)
    return list(tags.values())


@lru_cache(maxsize=1 << 16)
def _clean_tag(tag: str) -> str:
    if len(tag) > limits.TAG_CHARACTERS:
        raise UserError(f"a tag has over {limits.TAG_CHARACTERS:,} characters. Is {option('keywords')} right?")
    return " ".join(clean_text(tag).split())


def _names(cell: Any, depth: int = 0) -> Iterator[str]:
    """The items of a real list are never split again. An object, such as a GitHub label, gives its name."""
    check_depth(depth)
    if isinstance(cell, list):
        for item in cell:
            yield from _names(as_python(item), depth + 1)
    elif isinstance(cell, dict):
        yield from _names(_inside(cell), depth + 1)
    else:
        yield cell_text(cell)


def _inside(cell: dict[Any, Any]) -> Any:
    """An object's name, the list that it wraps, or the keys that it marks with a true value or a count."""
    values = {key: cell_text(value).lower() or "0" for key, value in cell.items() if not isinstance(value, list | dict)}
    is_marks = len(values) == len(cell) and all(text in FLAGS or text.isdecimal() for text in values.values())
    key = next((key for key in (*_NAME_KEYS, *_LIST_KEYS) if key in cell), None)
    if is_marks and cell.keys().isdisjoint(("id", "name", "totalCount")) and (key is None or len(cell) > 1):
        return [key for key, text in values.items() if FLAGS.get(text, True)]
    if key is None:
        fields = ", ".join(str(field)[:40] for field in list(cell)[:5])
        raise UserError(f'the tags are objects with no "name", only: {fields}. Make each tag a string.')
    return cell[key]


def _split_text(text: str) -> Iterable[str]:
    if not _MARKED_UP.search(text):  # most cells
        return _SEPARATOR.split(text, limits.TAGS_PER_DOCUMENT)
    if text.startswith("{") and ":" in text and (written := written_object(text)):
        with suppress(UserError):
            return list(_names(written))
    if wrapped := _WRAPPER.fullmatch(text):
        text = wrapped[1]
    if _BRACKETED_RUN.fullmatch(text):
        return (found[1] for found in _BRACKETED_ITEM[text[0]].finditer(text))
    if _HASHTAGS.fullmatch(text):
        return text.split(maxsplit=limits.TAGS_PER_DOCUMENT)
    if text.startswith("[{") and _NAME_FIELD.search(text):
        return (_unquote(found[1]) for found in _NAME_FIELD.finditer(text))
    is_tuple = text.startswith(("('", '("', "()")) and text.endswith(")")
    if (is_tuple or text[:1] + text[-1:] in ("[]", "{}")) and (items := _list_items(text[1:-1])) is not None:
        return items
    return _separated(text)


def _separated(text: str) -> Iterator[str]:
    return (found[1] or found[2] for found in _SEPARATED_ITEM.finditer(text) if found[1] or found[2])


def _list_items(inside: str) -> list[str] | None:
    """The items of a list as Python, NumPy, JSON or PostgreSQL writes it, or None if this is no such list.

    `ast.literal_eval` would join NumPy's `['a' 'b']` into one string, and turn `3.10` into `3.1`.
    """
    if _NUMBERS.fullmatch(inside):
        return inside.split(maxsplit=limits.TAGS_PER_DOCUMENT)
    items: list[str] = []
    position = 0
    while position < len(inside) and len(items) <= limits.TAGS_PER_DOCUMENT:
        found = _LIST_ITEM.match(inside, position)
        if found is None or found.end() == position:
            return None
        quoted, bare = found.groups()
        items.extend([_unquote(quoted)] if quoted else _unquoted_items(bare or "") or [""])
        position = found.end()
    return items


def _unquoted_items(text: str) -> list[str]:
    return [
        item for item in islice(_separated(text), limits.TAGS_PER_DOCUMENT + 1) if item.strip() not in _MISSING_ITEMS
    ]


def _unquote(quoted: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        code = found[1] or found[2] or found[3]
        return chr(int(code, 16)) if code else _ESCAPED_CONTROLS.get(found[4], found[4])

    return _ESCAPE.sub(unescape, quoted[1:-1])


def merge_cases(spellings: Counter[str]) -> Counter[str]:
    """Count tags that differ only in case under their commonest spelling, commonest tag first."""
    usual: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in spellings.most_common():
        counts[usual.setdefault(spelling.casefold(), spelling)] += count
    return Counter(dict(counts.most_common()))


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


def holds_names(name: str, rows: Sequence[Row], *, only_lists: bool) -> bool:
    """Whether a column holds names, as a tracker's labels are, and not a data set's classes or scores."""
    cells = [cell for row in rows if (cell := as_python(row.get(name))) is not None]
    if only_lists and not (cells and all(isinstance(cell, list | dict) for cell in cells)):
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
    cell = as_python(cell)
    if isinstance(cell, str):
        cell = _FLAG.findall(cell) if _FLAG_LIST.fullmatch(cell) else []
    if not isinstance(cell, list) or not cell or str(cell[0]).lower() not in FLAGS:
        return []
    items = [str(item).lower() for item in cell]
    return [FLAGS[item] for item in items] if FLAGS.keys() >= set(items) else []
