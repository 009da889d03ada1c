"""Finds the records in a JSON value: a list, the pages of an API, a GraphQL reply, or a table as pandas writes it."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...errors import UserError
from ..cells import check_depth
from ..columns import TEXT_PARTS, column_key

# What the APIs of trackers and help desks call a page's list. A list of any other name, such as `comments`, belongs
# to a record.
PAGE_KEYS = frozenset({"data", "edges", "issues", "items", "nodes", "records", "results", "tickets", "value", "values"})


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
    columns = (wanted or {"id", "text", *TEXT_PARTS}).difference(ignoring)
    roots = {column.partition(".")[0] for column in columns}
    return any(column_key(key) in columns or column_key(key) in roots for key in value)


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
