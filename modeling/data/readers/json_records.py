"""JSON lines, which stream, and other JSON, which is read whole. Numbers keep their spelling.

The records may be a list, the pages of an API, a GraphQL reply, or a table as pandas writes it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, TextIO

from ...errors import UserError
from .. import limits
from ..cells import check_depth, is_rich_text
from ..columns import BODIES, TITLES, column_key
from ..limits import check_fits_in_memory, lines_of, rewind

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_TOO_DEEP = f"a value is nested over {limits.NESTING} levels deep. Flatten it."
# What the APIs of trackers and help desks call a page's list. A list of any other name, such as `comments`, belongs
# to a record.
PAGE_KEYS = frozenset(
    {"bugs", "data", "edges", "issues", "items", "nodes", "records", "results", "tickets", "value", "values"}
)


def read(text: TextIO, name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    try:
        if _has_one_record_a_line(text):
            values: Iterable[Any] = (record for value in _line_values(text) for record in records_of(value, wanted))
        else:
            check_fits_in_memory(text.buffer)
            values = _whole_values(rewind(text).read(), wanted)
        for number, value in enumerate(values, 1):
            if isinstance(value, str):
                value = {"text": value}
            elif not isinstance(value, dict):
                raise UserError(f'record {number} is not an object. Write each as {{"text": ..., "keywords": ...}}.')
            if "creation_time" in value and "summary" in value and "description" not in value:
                value |= _first_comment(value.get("comments"))
            yield with_nested_columns(value) if dict in map(type, value.values()) else value
    except RecursionError as error:
        raise UserError(_TOO_DEEP) from error


def _first_comment(comments: Any) -> dict[str, Any]:
    """Bugzilla keeps a bug's description as its first comment."""
    is_given = isinstance(comments, list) and comments and isinstance(comments[0], dict)
    return {"description": comments[0].get("text")} if is_given else {}


def with_nested_columns(record: dict[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """The record, with the fields of its objects as further columns, such as `fields.summary`."""
    check_depth(depth)
    columns = {}
    for key, value in record.items():
        columns[f"{prefix}{key}"] = value
        if isinstance(value, dict) and not is_rich_text(value):
            columns |= with_nested_columns(value, f"{prefix}{key}.", depth + 1)
    return columns


def _has_one_record_a_line(text: IO[str]) -> bool:
    """Judged by the content, since `.json` and `.jsonl` files each often hold the other format."""
    rewind(text)
    lines = filter(str.strip, iter(lambda: text.readline(limits.RECORD_CHARACTERS), ""))
    first = next(lines, "")
    try:
        return first.lstrip().startswith("{") and isinstance(_DECODER.decode(first), dict) and any(lines)
    except json.JSONDecodeError:
        return False


def _invalid(error: json.JSONDecodeError, line: int) -> UserError:
    found = error.doc[max(0, error.pos - 15) : error.pos + 15].strip()
    return UserError(
        f"line {line} is not valid JSON ({error.msg.removesuffix(' at')}, near {found!r}). Mend that line."
    )


def _line_values(text: IO[str]) -> Iterator[Any]:
    for number, line in enumerate(lines_of(text), 1):
        if line := line.strip().removeprefix("\ufeff"):  # files that were joined keep their marks
            try:
                value, end = _DECODER.raw_decode(line)
                yield value if end == len(line) else _DECODER.decode(line)
            except json.JSONDecodeError as error:
                raise _invalid(error, number) from error


def _whole_values(content: str, wanted: frozenset[str]) -> Iterator[Any]:
    """The records of each value in the file: paged API replies are often saved one after another."""
    position = 0
    while (start := _SPACE.match(content, position)) and start.end() < len(content):
        try:
            value, position = _DECODER.raw_decode(content, start.end())
        except json.JSONDecodeError as error:
            raise _invalid(error, error.lineno) from error
        yield from records_of_whole(value, wanted)


def records_of(value: Any, wanted: frozenset[str], depth: int = 0) -> Iterable[Any]:
    """The records in one item of an array, or on one line: usually that item alone."""
    check_depth(depth)
    if isinstance(value, list) and all(isinstance(item, dict | list) for item in value):
        return (record for item in value for record in records_of(item, wanted, depth + 1))
    if not isinstance(value, dict):
        return [value]
    if isinstance(value.get("node"), dict) and value.keys() <= {"node", "cursor"}:  # an edge in GraphQL
        return [value["node"]]
    if not PAGE_KEYS.isdisjoint(value) and _may_be_page(value, wanted):
        pages = {key: cell for key, cell in value.items() if key in PAGE_KEYS}
        if tables := dict(_tables(pages, wanted)):
            return records_of(_only(tables), wanted, depth + 1)
    return [value]


def records_of_whole(value: Any, wanted: frozenset[str]) -> Iterable[Any]:
    """The records in a whole file's value. An object may also be a table by columns, or any wrapper around a list."""
    if isinstance(value, list):
        return (record for item in value for record in records_of(item, wanted))
    if not isinstance(value, dict):
        return [value]
    if value.keys() - {"index"} == {"columns", "data"} and _is_grid(value["columns"], value["data"]):
        return (dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"])
    is_record, cells = _is_record(value, wanted, ignoring={"id", "title", "date", "labels"}), list(value.values())
    if not is_record and _holds_table(value):
        return records_of(_only(dict(_tables(value, wanted))), wanted)
    if cells and all(isinstance(cell, list) and len(cell) == len(cells[0]) for cell in cells):
        return (dict(zip(value, row, strict=True)) for row in zip(*cells, strict=True))
    if cells and all(isinstance(cell, dict) for cell in cells):
        if not is_record and _is_record(cells[0], wanted):
            return ({"id": key, **cell} for key, cell in value.items())
        if len(cells) + is_record > 1 and all(cell.keys() == cells[0].keys() for cell in cells):
            return ({column: cell[row] for column, cell in value.items()} for row in cells[0])
    if not _is_record(value, wanted) and (tables := dict(_tables(value, wanted))):
        return records_of(_only(tables), wanted)
    return [value]


def _is_record(value: dict[str, Any], wanted: frozenset[str], ignoring: Iterable[str] = ()) -> bool:
    columns = (wanted or {"id", "text", "title", "body"}).difference(ignoring)
    roots = {column.partition(".")[0] for column in columns}
    keys = set(map(column_key, value))
    is_ticket = not keys.isdisjoint(TITLES) and not keys.isdisjoint(BODIES) and keys.isdisjoint(PAGE_KEYS)
    return is_ticket or not keys.isdisjoint(columns | roots)


def _is_grid(names: Any, rows: Any) -> bool:
    is_lists = isinstance(names, list) and isinstance(rows, list)
    return is_lists and all(isinstance(row, list) and len(row) == len(names) for row in rows)


def _may_be_page(value: dict[str, Any], wanted: frozenset[str]) -> bool:
    """Beside its list, a page has counts, cursors and links, but no words."""
    return not _is_record(value, wanted) and not any(isinstance(cell, str) and " " in cell for cell in value.values())


def _is_table(key: str, cell: Any) -> bool:
    kinds = dict | None if key in ("nodes", "edges") else dict  # GraphQL has null for what the reader may not see
    return isinstance(cell, list) and (bool(cell) or key in PAGE_KEYS) and all(isinstance(item, kinds) for item in cell)


def _holds_table(value: dict[str, Any]) -> bool:
    return any(_is_table(key, cell) for key, cell in value.items())


def _tables(value: dict[str, Any], wanted: frozenset[str], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of records that lie nearest the top, each with its dotted path."""
    check_depth(path.count("."))
    if _holds_table(value):
        yield from ((path + key, cell) for key, cell in value.items() if _is_table(key, cell))
        return
    for key, cell in value.items():
        if isinstance(cell, dict) and not _is_record(cell, wanted, ignoring={"id", "labels"}):
            yield from _tables(cell, wanted, f"{path}{key}.")


def _only(tables: dict[str, list[Any]]) -> list[Any]:
    paths = [path for path, table in tables.items() if table]
    paths = [path for path in paths if path.rpartition(".")[2] in PAGE_KEYS] or paths
    if len(paths) > 1:
        raise UserError(f"it holds several lists of records ({', '.join(paths[:5])}). Save the documents' list alone.")
    return [record for record in tables[paths[0]] if record is not None] if paths else []
