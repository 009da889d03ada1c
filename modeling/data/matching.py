"""Chooses the columns of one file or table, from its first rows. A role keeps the column that it was given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from ..errors import option
from .cells import cell_text
from .columns import TEXT_PARTS, Columns, MissingColumn, Need, column_key, listed_names, match_columns
from .parts import Part, add_column_names
from .readers import Row
from .tag_columns import TagColumns, holds_named_lists, indicator_columns

LOOKAHEAD_ROWS = 64
OTHER_BODIES = ("description", "content", "bodytext", "selftext", "abstract")


class MatchedPart:
    """Yields a part's rows. `used` names the column of each role, and `found` all those met so far."""

    def __init__(self, part: Part, columns: Columns, wanted: frozenset[str], keywords: Need, topic: Need) -> None:
        self.part, self.columns, self.wanted, self.needs = part, columns, wanted, (keywords, topic)
        self._rest = part.rows(wanted, columns.encoding)
        self.first = list(islice(self._rest, LOOKAHEAD_ROWS))
        self.found: dict[str, None] = {}
        add_column_names(self.found, self.first, part)
        self._unlikely = _unlikely_names(self.first)
        self._use(self._first_match() if self.first else Columns())

    def __iter__(self) -> Iterator[Row]:
        for row in chain(self.first, self._rest):
            if not row.keys() <= self.found.keys():
                matters = any(column_key(name) in self.wanted for name in row if name not in self.found)
                add_column_names(self.found, [row], self.part)
                if matters:
                    self._use(self._with_late_columns())
            yield row

    def indicator_hint(self) -> str:
        """How to read the columns that may each stand for a tag. They could as well be flags, so none is taken."""
        names = [name for name in indicator_columns(self.found, self.first) if "," not in name]
        if len(names) < 2:
            return ""
        return f" If its columns of 0 and 1 are one for each tag, give {option('keywords', ','.join(names))}."

    def unread_body(self) -> str | None:
        """A column such as GitLab's `description`, where only the title was taken."""
        only_title = [*map(column_key, self.used.text or ())] == ["title"] and "text" not in self.columns.names()
        return next((name for name in self.found if only_title and column_key(name) in OTHER_BODIES), None)

    def _match(self, columns: Columns) -> Columns:
        return match_columns(columns, self.found, self.part.name, *self.needs, unlikely=self._unlikely)

    def _first_match(self) -> Columns:
        try:
            return self._match(self.columns)
        except MissingColumn:
            if self.part.ragged:  # a JSON key may first appear anywhere
                add_column_names(self.found, self.part.rows(self.wanted, self.columns.encoding), self.part)
        try:
            return self._match(self.columns)
        except MissingColumn as error:
            hint = self.indicator_hint() if error.role == "keywords" else ""
            raise MissingColumn(f"{error}{hint}", error.role) from None

    def _with_late_columns(self) -> Columns:
        """A late key can fill an open role, or add a body to a title. It never takes a role over."""
        text = self.used.text or ()
        if not self.columns.text and not self.columns.names().get("text") and column_key(text[0]) in TEXT_PARTS:
            text = [part for part in TEXT_PARTS if part in map(column_key, self.found)]
        return self._match(replace(replace(self.columns, **self.used.names()), text=text))

    def _use(self, used: Columns) -> None:
        self.used, remembered = used, self.columns.remembered or Columns()
        self.separator = self.columns.tag_separator or remembered.tag_separator
        names = listed_names(used.keywords, self.found) if used.keywords else []
        self.tags = TagColumns(names, self.first, self.separator)
        self.id_names = listed_names(used.id, self.found) if used.id else []
        sole_id = used.id if len(self.id_names) == 1 else None  # the parts of a joined id stay columns too
        read = [name for name in (sole_id, used.topic, *names, *(used.text or ())) if name]
        objects = {name for row in self.first for name, cell in row.items() if isinstance(cell, dict)}
        self._taken = {*read, *(name for name in objects if any(field.startswith(f"{name}.") for field in read))}
        self._tag_fields = tuple(f"{name}." for name in objects.intersection(names))

    def other_cells(self, row: Row) -> Row:
        """The cells that no role reads, whole or in part."""
        taken, fields = self._taken, self._tag_fields
        return {name: cell for name, cell in row.items() if name not in taken and not name.startswith(fields)}


def _unlikely_names(rows: Sequence[Row]) -> set[str]:
    """Usual names that here mean something else, and that are read only if they are asked for."""
    spellings = {column_key(name): name for row in rows for name in row}

    def present(key: str) -> int:
        return sum(spellings.get(key) in row for row in rows)

    def filled(key: str) -> bool:
        return key in spellings and any(cell_text(row.get(spellings[key])) for row in rows)

    unlikely = {key for key, rival in (("text", "body"), ("keywords", "tags")) if 2 * present(key) < present(rival)}
    if any(map(filled, TEXT_PARTS)) and not filled("text"):
        unlikely.add("text")
    if "labels" not in spellings or not holds_named_lists(spellings["labels"], rows):
        unlikely.add("labels")
    return unlikely
