"""Results as a table for a person or a program: CSV, an Excel workbook or Parquet."""

import codecs
import json
import math
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa

from ..errors import UserError, option
from ..utils.outputs import claim_output, staged_file
from .cells import PANDAS_MISSING, Repeated, as_python, id_text, is_rich_text, rich_text_words
from .columns import column_key
from .splits import is_data_file

Batch = Mapping[str, Sequence[Any]]
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^ID')  # Excel takes a file that starts with ID for another format
# Where the list separator is a semicolon, Excel starts a cell after each semicolon and line break, quoted or not.
# Bullets, rules, mentions and `--i` are common there, and a spreadsheet can run none of them.
_INNER_FORMULA = re.compile(
    r"""(?<=[;\r\n])(?=[" \t]*+(?:
        =(?![=>&])
      | [+\-@](?:
            [-+ (]*+\d[\d.]*+[-+*/^&][-+*/^&\d.()]*\d[)"]*+(?![^;,\r\n])         # a sum
          | (?:[\w.$"]*+\ *+[-+*/^&(@]\ *+){0,50}?\ *+[^\W\d]\w*+\((?!\))         # a call, after any operands
          | [^;\r\n]{0,8192}?(?:
                \b(?:[A-Z][A-Z.]{2,}+|(?i:hyperlink|webservice|import[a-z]+|dde|rtd))\(  # one that reaches out
              | \|[^;\r\n|]*!                                                    # a link to a program
            )
        )
    ))""",
    re.VERBOSE,
)


def claim_table(path: Path, kind: str, *, inputs: Sequence[object] = ()) -> AbstractContextManager[None]:
    """`claim_output`, once the name is known to suit a table."""
    _format(path)
    check_outside_data(path, inputs)
    return claim_output(path, kind, inputs=inputs)


def check_outside_data(path: Path, inputs: Iterable[object]) -> None:
    """Refuse to add a table to a folder of data, where the next run would read it as documents."""
    for source in inputs:
        folder = Path(source).expanduser().resolve() if isinstance(source, str | Path) else None
        inside = folder and folder in path.resolve().parents and not (folder / "model.safetensors").exists()
        if folder and inside and is_data_file(path.resolve().relative_to(folder).as_posix()):
            raise UserError(
                f"{path} lies in {source}, and would be read as part of it. Give {option('out')} another place."
            )


def with_user_columns(own: Batch, user: Batch) -> dict[str, Sequence[Any]]:
    """Our columns, then the user's. One of theirs that has the name of one of ours becomes "NAME (input)"."""
    columns, ours = dict(own), set(map(column_key, own))
    for name, cells in user.items():
        if column_key(name) in ours:
            while name in user or name in columns:
                name += " (input)"
        columns[name] = cells
    return columns


def write_table(path: Path, batches: Iterable[Batch]) -> int:
    """Write a table whole or not at all, in flat memory, and return its number of rows.

    Args:
        path: Its ending gives the format: .csv, .xlsx or .parquet. Claim it first, with `claim_table`.
        batches: Dicts of equally long columns. A cell is text, a number, a date, a list or None. Only Parquet keeps
            a list; the others join its items, or their names, with commas.
            `Repeated` cells get a column each again. A column that a batch lacks is empty there.
    """
    write = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}[_format(path)]
    with staged_file(path) as staged, TemporaryFile(dir=staged.parent) as file:
        table = _Spool(batches, file)
        write(staged, table)
    return table.length


def _format(path: Path) -> str:
    if path.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise UserError(f"Cannot tell the format of {path}. End {option('out')} in .csv, .xlsx or .parquet.")
    return path.suffix.lower()


class _Spool:
    """The batches wait on disk, because a file's start depends on all of them: its columns, types and encoding."""

    def __init__(self, batches: Iterable[Batch], file: IO[bytes]) -> None:
        self.file, self.length = file, 0
        self.names: dict[str, None] = {}
        self.repeats: dict[str, int] = {}  # how many columns share each name that is repeated
        self._lengths: list[int] = []
        for batch in batches:
            columns = {name: list(map(as_python, as_python(cells))) for name, cells in batch.items()}
            pickle.dump(columns, file)
            self.names |= dict.fromkeys(columns)
            for name, cells in columns.items():
                if widths := [len(cell) for cell in cells if isinstance(cell, Repeated)]:
                    self.repeats[name] = max(self.repeats.get(name, 1), *widths)
            self._lengths.append(len(next(iter(columns.values()), ())))
        self.length = sum(self._lengths)

    def batches(self) -> Iterator[dict[str, list[Any]]]:
        self.file.seek(0)
        for length in self._lengths:
            columns = pickle.load(self.file)
            yield {name: columns.get(name, [None] * length) for name in self.names}

    def rows(self) -> Iterator[Sequence[Any]]:
        """The header, then each row."""
        yield [name for name in self.names for _ in range(self.repeats.get(name, 1))]
        for batch in self.batches():
            columns = (column for name, cells in batch.items() for column in _spread(cells, self.repeats.get(name)))
            yield from zip(*columns, strict=True)


def _spread(cells: list[Any], repeats: int | None) -> list[list[Any]]:
    if not repeats:
        return [cells]
    lists = [cell if isinstance(cell, Repeated) else [cell] for cell in cells]
    return [[items[place] if place < len(items) else None for items in lists] for place in range(repeats)]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="replace").decode()  # JSON can hold half of an emoji
    if isinstance(cell, list):
        return ", ".join(_text(item.get("name", item) if isinstance(item, dict) else item) for item in cell)
    if isinstance(cell, dict):
        return _text(
            rich_text_words(cell) if is_rich_text(cell) else json.dumps(cell, ensure_ascii=False, default=_text)
        )
    return id_text(cell) if isinstance(cell, bytes) else "" if _is_missing(cell) else str(cell)


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ in PANDAS_MISSING or cell != cell


def _csv_cell(cell: Any) -> str:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    text = _text(cell)
    if not isinstance(cell, float) and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def guard_inside(text: str) -> str:
    """With an apostrophe before each formula that follows a semicolon or a line break."""
    return _INNER_FORMULA.sub("'", text)


def _write_csv(path: Path, table: _Spool) -> None:
    """Excel needs the byte-order mark to read UTF-8. Plain ASCII goes without, as some programs trip on it."""
    with path.open("wb") as file:
        if not all(_text(cell).isascii() for row in table.rows() for cell in row):
            file.write(codecs.BOM_UTF8)
        for row in table.rows():
            line = guard_inside(",".join(map(_csv_cell, row))) or '""'
            file.write(f"{line}\r\n".encode())


def _write_xlsx(path: Path, table: _Spool) -> None:
    """Text is stored as text, so no cell is a formula, and ids keep their digits."""
    from xlsxwriter import Workbook

    header = next(table.rows())
    continued = _continued_columns(table)
    width = len(header) + len(continued)
    if table.length >= EXCEL_ROWS or width > EXCEL_COLUMNS:
        raise UserError(f"{table.length:,} rows of {width:,} columns do not fit in Excel. Use .parquet.")
    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as workbook:
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        day, moment = (workbook.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(width - 1, 0), 20)
        sheet.autofilter(0, 0, table.length, max(width - 1, 0))
        for row, cells in enumerate(table.rows()):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif isinstance(cell, int | float) and math.isfinite(cell) and abs(cell) < 1e15:
                    sheet.write_number(row, column, cell)
                elif isinstance(cell, date) and not getattr(cell, "tzinfo", None) and cell.year > 1900:
                    sheet.write_datetime(row, column, cell, moment if hasattr(cell, "hour") else day)
                elif text := _text(cell):
                    sheet.write_string(row, column, text[:EXCEL_CHARACTERS], None if row else bold)
            for column, (source, start) in enumerate(continued, len(header)):
                if not row:
                    name = f"{header[source]} (part {start // EXCEL_CHARACTERS + 1})"
                    sheet.write_string(row, column, name, bold)
                elif rest := _text(cells[source])[start : start + EXCEL_CHARACTERS]:
                    sheet.write_string(row, column, rest)


def _continued_columns(table: _Spool) -> list[tuple[int, int]]:
    """A text too long for Excel's cell goes on in further columns. For each: its column, and its start."""
    longest: dict[int, int] = {}
    for cells in table.rows():
        for column, cell in enumerate(cells):
            if isinstance(cell, str | list | dict) and (length := len(_text(cell))) > EXCEL_CHARACTERS:
                longest[column] = max(length, longest.get(column, 0))
    return [
        (column, start)
        for column, length in sorted(longest.items())
        for start in range(EXCEL_CHARACTERS, length, EXCEL_CHARACTERS)
    ]


def _write_parquet(path: Path, table: _Spool) -> None:
    from pyarrow.parquet import ParquetWriter

    types = _column_types(table)
    schema = pa.schema({name: kind or pa.string() for name, kind in types.items()})
    with ParquetWriter(path, schema) as writer:
        for batch in table.batches():
            for name in (name for name, kind in types.items() if kind is None):
                batch[name] = [None if _is_missing(cell) else _text(cell) for cell in batch[name]]
            writer.write_table(pa.table([pa.array(batch[field.name], field.type) for field in schema], schema=schema))


def _column_types(table: _Spool) -> dict[str, pa.DataType | None]:
    """The type that fits a column in every batch. None for one that must become text, as it mixes types or has none."""
    types: dict[str, pa.DataType | None] = dict.fromkeys(table.names, pa.null())
    for batch in table.batches():
        for name, known in types.items():
            try:
                both = [pa.schema({name: kind}) for kind in (known or pa.null(), pa.array(batch[name]).type)]
                types[name] = known and pa.unify_schemas(both, promote_options="permissive").field(0).type
            except (pa.ArrowException, OverflowError, TypeError, ValueError):
                types[name] = None
    empty = {pa.null(): None, pa.list_(pa.null()): pa.list_(pa.string())}
    return {name: None if "struct<>" in str(kind) else empty.get(kind, kind) for name, kind in types.items()}
