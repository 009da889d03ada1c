"""The one loader: for each row of a source, the cell of each role."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, get_args
from unicodedata import normalize

import numpy as np

from ..errors import UserError, option
from .cells import cell_text, id_text
from .columns import EVERY_COLUMN, Columns, Need, stand_ins, wanted_keys
from .dates import NotDates, as_datetime64, parse_dates
from .document import made_up_id
from .matching import MatchedPart
from .parts import Part, no_rows
from .sources import Source, find_parts, source_name

logger = logging.getLogger(__name__)
Batch = dict[str, list[Any]]  # a list for each of CELLS
CELLS = ("id", "text", "keywords", "topic", "date", "author", "closed", "other")
BATCH_ROWS = 2048
BATCH_CHARACTERS = 32_000_000


class Loader:
    """Keeps the columns `found` on the way, and those `used` for each role. Dates stay as they were written."""

    def __init__(
        self,
        source: Source,
        columns: Columns,
        split: str | None,
        keywords: Need,
        topic: Need,
        *,
        stream: bool,
        other_columns: bool | Literal["all"] = False,
    ):
        if not {keywords, topic} <= set(get_args(Need)):
            raise UserError(f"keywords and topic must each be one of: {', '.join(get_args(Need))}.")
        self.name, self.columns, self.keywords, self.topic = source_name(source), columns, keywords, topic
        self.parts, self.other_columns = find_parts(source, split, stream=stream), other_columns
        self.wanted = wanted_keys(columns, keywords, topic) | ({EVERY_COLUMN} if other_columns else set())
        self.found: dict[str, None] = {}
        self.used: list[Columns] = []
        self._topics: dict[str, str] = {}
        self.has_ids, self.has_zones = False, True

    def column(self, role: str) -> Any:
        """The column that a role was last read from, or None."""
        return next(filter(None, (getattr(used, role) for used in reversed(self.used))), None)

    def indicator_hint(self) -> str:
        """After reading: how to take tags from columns of 0 and 1, if there are such."""
        return self._last.indicator_hint()

    def parse_dates(self, role: str, cells: Sequence[str], beside: Sequence[str] = ()) -> np.ndarray | None:
        """The dates of a role, or None if it has none. A column that only has a usual name may hold something else."""
        if not self.column(role) or (role == "date" and not any(cells)):
            return None
        try:
            moments = parse_dates(cells, self.column(role), self.columns.date_order, beside)
        except NotDates as error:
            if getattr(self.columns, role):
                raise UserError(f"{error} Write them like 2024-03-12, or name another with {option(role)}.") from None
            if role == "date":  # a column called `closed` may well hold true and false
                logger.warning(f"{error} If another column has the dates, name it with {option('date')}.")
            return None
        if role == "date":
            self.has_zones = all(moment.has_zone for moment in moments if moment)
        return as_datetime64(moments)

    def read_all(self) -> Batch:
        cells = _by_role(list(self._rows()))
        if self.has_ids:  # a JSON key that came late
            cells["id"][: self._numbered] = map(made_up_id, range(self._numbered), cells["text"])
        return cells

    def batches(self, size: int = BATCH_ROWS) -> Iterator[Batch]:
        remaining = self._rows()
        while True:
            rows, characters = [], 0
            for row in islice(remaining, size):
                rows.append(row)
                characters += len(row[CELLS.index("text")])
                if characters > BATCH_CHARACTERS:
                    break
            if not rows:
                return
            yield _by_role(rows)

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        count, empty, self._numbered = 0, [], 0
        for place, part in enumerate(self.parts):
            matched = self._matched(part)
            if not place and not matched.used.id:
                self.has_ids = any(self._matched(later).used.id for later in self.parts[1:] if later.is_local)
            used, number = None, 0
            for number, row in enumerate(matched, 1):
                if matched.used is not used:
                    used = matched.used
                    self._note(matched)
                try:
                    text = "\n".join(filter(None, map(cell_text, map(row.get, used.text or ()))))
                    keys = [id_text(row.get(name)) for name in matched.id_names]
                    self._numbered += not self.has_ids
                    yield (
                        part.id_prefix + ":".join(keys) if keys and all(keys) else self._made_up_id(count, text),
                        text,
                        matched.tags.read(row),
                        self._topic(cell_text(row.get(used.topic))) if used.topic else "",
                        cell_text(row.get(used.date)) if used.date else "",
                        cell_text(row.get(used.author)) if used.author else "",
                        cell_text(row.get(used.closed)) if used.closed else "",
                        row if self.other_columns == "all" else matched.other_cells(row) if self.other_columns else {},
                    )
                except UserError as error:
                    raise UserError(f"{part.name}, row {number}: {error}") from error
                count += 1
            self.found |= matched.found
            self._last = matched
            if not number:
                empty.append(part.name)
        if not count:
            raise no_rows(empty[0] if len(empty) == 1 else self.name)
        for name in empty:
            logger.warning(f"{name} is empty.")

    def _matched(self, part: Part) -> MatchedPart:
        return MatchedPart(part, self.columns, self.wanted, self.keywords, self.topic)

    def _made_up_id(self, row: int, text: str) -> str:
        return made_up_id(row, text) if self.has_ids else str(row)

    def _topic(self, spelling: str) -> str:
        """Topics that differ only by case are one, in their first spelling."""
        return self._topics.setdefault(normalize("NFKC", spelling).casefold(), spelling)

    def _note(self, matched: MatchedPart) -> None:
        self.has_ids |= bool(matched.used.id)
        if (used := matched.used) not in self.used:
            notes = stand_ins(self.columns, used)
            if notes and all(notes != stand_ins(self.columns, earlier) for earlier in self.used):
                logger.info(f"Taking {' and '.join(notes)}. {option('text')} and {option('keywords')} name others.")
            if not self.used and (body := matched.unread_body()):
                logger.warning(f'"{body}" is not read. To read it too, add {option("text", f"title,{body}")}.')
            self.used.append(used)


def _by_role(rows: list[tuple[Any, ...]]) -> Batch:
    return dict(zip(CELLS, map(list, zip(*rows, strict=True)), strict=True))
