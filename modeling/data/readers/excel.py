"""Excel and OpenDocument workbooks."""

import io
import logging
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...errors import UserError, first_line
from .. import limits
from ..cells import cell_text
from ..limits import check_fits_in_memory, too_large
from .grid import TOP_ROWS, Header, find_header, records

logger = logging.getLogger(__name__)


def read(stream: IO[bytes], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    """The rows of the visible sheet whose header has the most known names; the first, if several do."""
    check_fits_in_memory(stream)
    content = stream.read()
    if not content:
        return
    try:
        tables = list(_tables(io.BytesIO(content), wanted))
    except (CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        raise UserError(
            f"the workbook cannot be read ({first_line(error)}). Copy the table to a new workbook with no password."
        ) from error
    if not tables:
        return
    sheet, header = max(tables, key=lambda table: table[1].known)
    if others := [other.name for other, _ in tables if other is not sheet]:
        logger.warning(
            f'{name}: reading only the sheet "{sheet.name}". To read another ({", ".join(others)}), save it by itself.'
        )
    yield from records(_rows(sheet), header, name)
    numbers = (cell for row in sheet.iter_rows() for cell in row if isinstance(cell, float | int))
    if long := next((cell for cell in numbers if abs(cell) >= 1e15), None):
        logger.warning(
            f"{name} holds numbers of over 15 digits, such as {cell_text(long)}, and a workbook rounds those. "
            "If they are ids, export them as text."
        )


def _tables(content: io.BytesIO, wanted: frozenset[str]) -> Iterator[tuple[CalamineSheet, Header]]:
    if zipfile.is_zipfile(content):
        with zipfile.ZipFile(content) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.WHOLE_FILE_BYTES:
                raise too_large()
    content.seek(0)
    workbook = CalamineWorkbook.from_filelike(content)
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name)
            if sheet.height and (header := find_header(list(islice(_rows(sheet), TOP_ROWS)), wanted)):
                yield sheet, header


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        cells = [cell_text(cell) for cell in row]
        yield cells if any(cells) else []
