"""JSON lines, which stream, and other JSON, which is read whole. Numbers keep their spelling."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, TextIO

from ...errors import UserError
from ...text.rich_text import is_rich_text
from .. import limits
from ..cells import check_depth
from .json_shapes import records_of, records_of_whole
from .streams import check_fits_in_memory, lines_of, rewind

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_TOO_DEEP = f"a value is nested over {limits.NESTING} levels deep. Flatten it."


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
            yield with_nested_columns(value) if dict in map(type, value.values()) else value
    except RecursionError as error:
        raise UserError(_TOO_DEEP) from error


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
