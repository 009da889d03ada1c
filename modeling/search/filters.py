"""Keeping a search to some tags, dates or values of the user's columns."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import numpy as np

from ..data.dates import parse_date
from ..errors import UserError
from .store import Store
from .values import cell_texts, check_column, digest, likeliest

When = str | int | float | date | datetime
DAY = 86_400


@dataclass(frozen=True)
class Filter:
    """What a document must be to be found. Case and spacing do not count.

    Args:
        tags: It has all of these tags.
        since: It is dated then or later: a date, a datetime or any spelling that a file may have, in UTC unless it
            has a zone.
        until: It is dated then or earlier. A day with no time includes the whole day.
        columns: Each of these columns holds its value, or one of a list of values.
        without: None of these columns holds its value, or any of a list of values.
    """

    tags: Sequence[str] = ()
    since: When | None = None
    until: When | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    without: Mapping[str, Any] = field(default_factory=dict)

    def row_sets(self, store: Store, settings: dict[str, Any]) -> Iterator[np.ndarray]:
        """The rows that meet each condition."""
        for tag in self._tags():
            yield store.labelled([digest(tag)])
        for conditions, is_wanted in ((self.columns, True), (self.without, False)):
            for name, values in conditions.items():
                check_column(name, settings["other_columns"])
                rows = store.labelled([digest(name, text) for text in _texts(values)])
                yield rows if is_wanted else np.setdiff1d(store.rows(), rows)
        if self.since is not None or self.until is not None:
            if not len(store.rows("SELECT row FROM documents WHERE date IS NOT NULL LIMIT 1")):
                raise UserError("This index has no dates to filter by. Build it from documents with a date column.")
            yield store.rows("SELECT row FROM documents WHERE date BETWEEN ? AND ?", *self._span(settings))

    def unknown_values(self, store: Store, settings: dict[str, Any]) -> Iterator[str]:
        """A message for each tag or value that no document has, with those that may have been meant."""
        for tag in self._tags():
            if not len(store.labelled([digest(tag)])):
                known = {own for (tags,) in store.execute("SELECT keywords FROM documents") for own in json.loads(tags)}
                yield f'No document has the tag "{tag}". There are: {likeliest(tag, known)}.'
        for name, values in (*self.columns.items(), *self.without.items()):
            column = check_column(name, settings["other_columns"])
            for text in _texts(values):
                if text and not len(store.labelled([digest(name, text)])):
                    cells = (json.loads(row).get(column) for (row,) in store.execute("SELECT columns FROM documents"))
                    known = {own[:80] for cell in cells for own in cell_texts(cell) if own}
                    yield f'No document has "{text}" in "{column}". There are: {likeliest(text, known)}.'

    def _tags(self) -> Sequence[str]:
        return [self.tags] if isinstance(self.tags, str) else self.tags

    def _span(self, settings: dict[str, Any]) -> tuple[int, int]:
        first, last = -(2**62), 2**62
        if self.since is not None:
            first = parse_date(self.since, settings["date_order"]).seconds
        if self.until is not None:
            until = parse_date(self.until, settings["date_order"])
            last = until.seconds + (0 if until.has_time else DAY - 1)
        if first > last:
            raise UserError(f"No date is both since {self.since} and until {self.until}. Swap them.")
        return first, last


def _texts(values: Any) -> list[str]:
    return cell_texts(list(values) if isinstance(values, tuple | set) else values)
