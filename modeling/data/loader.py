"""The one loader: for each row of a source, the cell of each role."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple, get_args
from unicodedata import normalize

import numpy as np

from ..errors import UserError, option
from .cells import cell_text, person_text
from .columns import EVERY_COLUMN, Columns, MissingColumn, Need, wanted_keys
from .dates import NotDates, as_datetime64, parse_dates
from .document import made_up_id
from .matching import MatchedPart
from .parts import Part, add_column_names, no_rows
from .readers import Row
from .sources import Source, find_parts, source_name

logger = logging.getLogger(__name__)
BATCH_ROWS = 2048
BATCH_CHARACTERS = 32_000_000
FEW_STATES = 3  # a column called `closed` may well hold true, false and nothing


class Cells(NamedTuple):
    """One row. Its dates are as they were written, since only a whole column shows how to read those."""

    id: str
    text: str
    keywords: list[str]
    topic: str
    date: str
    author: str
    closed: str
    other: Row


class Loader:
    """Reads a source once, and keeps the columns that it `found` on the way. Its arguments are `DataSource`'s."""

    def __init__(
        self,
        source: Source,
        columns: Columns,
        split: str | None,
        keywords: Need,
        topic: Need,
        other_columns: bool | Literal["all"] = False,
        *,
        stream: bool,
    ):
        if not {keywords, topic} <= set(get_args(Need)):
            raise UserError(f"keywords and topic must each be one of: {', '.join(get_args(Need))}.")
        self.name, self.columns, self.other_columns = source_name(source), columns, other_columns
        self.parts, self.needs = find_parts(source, split, stream=stream), {"keywords": keywords, "topic": topic}
        self.found: dict[str, None] = {}
        self.has_ids, self.has_zones, self.pull_requests = False, True, 0
        self._used: dict[str, Any] = {}
        self._said: set[str] = set()
        self._topics: dict[str, str] = {}
        self._numbered = 0  # the rows whose id is their number

    def column(self, role: str) -> Any:
        """The column that a role was last read from, or None."""
        return self._used.get(role)

    def indicator_hint(self) -> str:
        """After reading: how to take tags from columns of 0 and 1, if there are such."""
        return self._last.indicator_hint()

    def read_all(self) -> list[Cells]:
        rows = list(self.rows())
        for number in range(self._numbered if self.has_ids else 0):  # a JSON key for ids came late
            rows[number] = rows[number]._replace(id=made_up_id(number, rows[number].text))
        return rows

    def batches(self, size: int = BATCH_ROWS) -> Iterator[list[Cells]]:
        remaining = self.rows()
        while True:
            rows, characters = [], 0
            for row in islice(remaining, size):
                rows.append(row)
                characters += len(row.text)
                if characters > BATCH_CHARACTERS:
                    break
            if not rows:
                return
            yield rows

    def rows(self) -> Iterator[Cells]:
        count, empty = 0, []
        for part in self.parts:
            matched, used = self._matched(part), None
            if part is self.parts[0] and not matched.used.id:
                self.has_ids = any(self._matched(later).used.id for later in self.parts[1:] if later.is_local)
            for number, row in enumerate(matched, 1):
                if matched.used is not used:
                    used = matched.used
                    self._note(matched)
                try:
                    if matched.is_pull_request(row):
                        self.pull_requests += 1
                        continue
                    yield self._cells(matched, row, count)
                except UserError as error:
                    raise UserError(f"{part.name}, row {number}: {error}") from error
                count += 1
            self.found |= matched.found
            self._last = matched
            empty += [] if matched.first else [part.name]
        if not count and self.pull_requests:
            raise UserError(f"{self.name} holds only pull requests, which are left out. Export the issues.")
        if not count:
            raise no_rows(empty[0] if len(empty) == 1 else self.name)
        if self.pull_requests:
            logger.info(f"Left out {self.pull_requests:,} pull request{'s' * (self.pull_requests > 1)}.")
        for name in empty:
            logger.warning(f"{name} is empty.")

    def parse_dates(self, role: str, cells: list[str], beside: list[str]) -> np.ndarray | None:
        """The dates of a role, or None if it has none. A column that only has a usual name may hold something else."""
        if not self.column(role):
            return None
        try:
            moments = parse_dates(cells, self.column(role), self.columns.date_order, beside)
        except NotDates as error:
            if getattr(self.columns, role):
                raise UserError(f"{error} Write them like 2024-03-12, or name another with {option(role)}.") from None
            if role == "date" or len(set(cells)) > FEW_STATES:
                logger.warning(f"{error} If another column has the dates, name it with {option(role)}.")
            return None
        if role == "date":
            if not any(moments):
                return None
            self.has_zones = all(moment.has_zone for moment in moments if moment)
        return as_datetime64(moments)

    def _cells(self, matched: MatchedPart, row: Row, number: int) -> Cells:
        used = matched.used
        text = "\n".join(filter(None, map(cell_text, map(row.get, used.text or ()))))
        self._numbered += not self.has_ids
        is_closed = used.closed and row.get("is_open") is not True  # Bugzilla keeps the date of a reopened bug
        return Cells(
            matched.id_of(row) or made_up_id(number, text) if self.has_ids else str(number),
            text,
            matched.tags.read(row),
            self._topic(cell_text(row.get(used.topic))) if used.topic else "",
            cell_text(row.get(used.date)) if used.date else "",
            person_text(row.get(used.author)) if used.author else "",
            cell_text(row.get(used.closed or "")) if is_closed else "",
            row if self.other_columns == "all" else matched.other_cells(row) if self.other_columns else {},
        )

    def _matched(self, part: Part) -> MatchedPart:
        also_wanted = [EVERY_COLUMN] if self.other_columns else []
        if part.ragged and part.is_local and len(self.parts) > 1:
            with suppress(MissingColumn):
                return MatchedPart(part, self.columns, self.needs, also_wanted)
            return MatchedPart(part, self.columns, self.needs, also_wanted, self._json_keys)
        return MatchedPart(part, self.columns, self.needs, also_wanted)

    @cached_property
    def _json_keys(self) -> dict[str, None]:
        keys: dict[str, None] = {}
        wanted = wanted_keys(self.columns, self.needs["keywords"], self.needs["topic"])
        for part in self.parts:
            add_column_names(keys, part.rows(wanted, self.columns.encoding) if part.ragged else [], part)
        return keys

    def _topic(self, spelling: str) -> str:
        """Topics that differ only by case are one, in their first spelling."""
        return self._topics.setdefault(normalize("NFKC", spelling).casefold(), spelling)

    def _note(self, matched: MatchedPart) -> None:
        """Keep which columns a part is read from, and say those that were chosen for the user."""
        names = matched.used.names()
        if len(names.get("text", ())) < len(self._used.get("text", ())):  # one issue's file with no description
            self._said.add(matched.choices().get("text", ""))
            del names["text"]
        self._used |= names
        self.has_ids |= bool(matched.used.id)
        if new := {role: phrase for role, phrase in matched.choices().items() if phrase not in self._said}:
            *first, last = new.values()
            listed = f"{', '.join(first)} and {last}" if first else last
            logger.info(f"Taking {listed}. Options such as {option(next(iter(new)))} name others.")
            self._said.update(new.values())
