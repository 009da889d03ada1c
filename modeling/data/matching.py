"""Chooses the columns of one file or table, from its first rows. A role keeps the column that it was given."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from ..errors import UserError, option
from .cells import cell_text, id_text
from .columns import (
    ADDRESSES,
    BARE_LINES,
    BODIES,
    DEFAULT_NAMES,
    OPTIONAL_ROLES,
    PROJECTS,
    PULL_REQUEST_MARKS,
    TITLES,
    TRACKER_CHOICES,
    TRACKER_NAMES,
    Columns,
    MissingColumn,
    Need,
    column_key,
    listed_names,
    wanted_keys,
)
from .parts import Part, add_column_names
from .readers import Row
from .tags import TagColumns, holds_names, indicator_columns

LOOKAHEAD_ROWS = 64
_ID_FORMS = {"key": r"[A-Z]\w*-\d+", "number": r"[A-Z]*\d+(\.0)?", "iid": r"\d+(\.0)?"}  # or they are no ids
_FLOAT_ID = re.compile(r"\d+\.0")
_NUMBERED = ("number", "iid", "issue id")  # within a project
_ISSUE_PAGE = re.compile(r"(https?://.+)/(issues|work_items|pulls?)/\d+")
_SPACED_TAGS = re.compile(r"[^A-Z,;|\[<\n]*")


class MatchedPart:
    """Yields a part's rows. `used` names the column of each role, and `found` all those met so far.

    `elsewhere` are the keys of the source's other JSON files, which may leave out a key that has no value.
    """

    def __init__(
        self,
        part: Part,
        columns: Columns,
        needs: dict[str, Need],
        also_wanted: Iterable[str] = (),
        elsewhere: Iterable[str] = (),
    ) -> None:
        self.part, self.columns, self.needs = part, columns, needs | dict.fromkeys(OPTIONAL_ROLES, "optional")
        self.wanted = wanted_keys(columns, needs["keywords"], needs["topic"]).union(also_wanted)
        self._rest = part.rows(self.wanted, columns.encoding)
        self.first = list(islice(self._rest, LOOKAHEAD_ROWS))
        self.found: dict[str, None] = {}
        self._add_names(self.first)
        self._unlikely = self._unlikely_names()
        self._use(self._first_match(elsewhere) if self.first else Columns())

    def __iter__(self) -> Iterator[Row]:
        for row in chain(self.first, self._rest):
            if not row.keys() <= self.found.keys():
                keys = {column_key(name) for name in row if name not in self.found}
                self._add_names([row])
                if keys & self.wanted or keys & TRACKER_NAMES:
                    self._use(self._with_late_columns())
            yield row

    def id_of(self, row: Row) -> str:
        """Empty if the row lacks its id, or a part of it."""
        if self._first_project and self._project_of(row) not in ("", self._first_project):
            return id_text(row.get(self._first_of(("id", *ADDRESSES)) or ""))  # its number may be another's too
        parts = [id_text(row.get(name)).removesuffix(tail) for name, tail in self._id_tails.items()]
        return self.part.id_prefix + ":".join(parts) if parts and all(parts) else ""

    def is_pull_request(self, row: Row) -> bool:
        """GitHub and Gitea list pull requests among their issues."""
        for cell in map(row.get, self._pull_request_marks):
            text = "" if isinstance(cell, dict) else cell_text(cell).lower()
            if isinstance(cell, dict) or text in ("true", "pullrequest") or text.startswith(("{", "http")):
                return True
        return self._has_pull_pages and self._page_of(row)[1].startswith("pull")

    def other_cells(self, row: Row) -> Row:
        """The cells that no role reads, whole or in part."""
        taken, fields = self._taken, self._tag_fields
        return {name: cell for name, cell in row.items() if name not in taken and not name.startswith(fields)}

    def indicator_hint(self) -> str:
        """How to read the columns that may each stand for a tag. They could as well be flags, so none is taken."""
        names = [name for name in indicator_columns(self.found, self.first) if "," not in name]
        if len(names) < 2:
            return ""
        return f" If its columns of 0 and 1 are one for each tag, give {option('keywords', ','.join(names))}."

    def choices(self) -> dict[str, str]:
        """For each role whose column was neither named nor called by the role's own name, a phrase for a message."""
        phrases = {}
        if not self.columns.text and self.used.text and column_key(self.used.text[0]) != "text":
            phrases["text"] = "the text from " + " + ".join(f'"{name}"' for name in self.used.text)
        nouns = {"keywords": "tags", "id": "id", "date": "date", "author": "author", "closed": "closing date"}
        for role, noun in nouns.items():
            if (name := getattr(self.used, role)) and not getattr(self.columns, role) and column_key(name) != role:
                phrases[role] = f'the {noun} from "{name}"'
        if self.used.keywords and self.tags.separator and not self.columns.tag_separator:
            phrases["tag_separator"] = f'"{self.tags.separator}" as the separator of tags'
        return phrases

    def _add_names(self, rows: Iterable[Row]) -> None:
        add_column_names(self.found, rows, self.part)
        self._by_key = {column_key(name): name for name in reversed(self.found)}
        self._project, self._address = self._first_of(PROJECTS) or "", self._first_of(ADDRESSES) or ""

    def _find(self, name: str) -> str | None:
        """The table's own spelling of a name."""
        return name if name in self.found else self._by_key.get(column_key(name))

    def _first_of(self, names: Iterable[str]) -> str | None:
        return next(filter(None, map(self._find, names)), None)

    def _page_of(self, row: Row) -> tuple[str, str]:
        """The project and the kind of item that a row's address shows, or two empty strings."""
        found = _ISSUE_PAGE.fullmatch(str(row.get(self._address)))
        return (found[1], found[2]) if found else ("", "")

    def _project_of(self, row: Row) -> str:
        return cell_text(row.get(self._project)) or self._page_of(row)[0]

    def _first_cells(self, name: str) -> list[str]:
        if own := self._find(name):
            with suppress(UserError):  # a cell past a limit is refused later, with its row
                return [text for row in self.first if (text := cell_text(row.get(own)))]
        return []

    def _first_match(self, elsewhere: Iterable[str]) -> Columns:
        try:
            return self._match(self.columns)
        except MissingColumn:
            if not self.part.ragged:
                raise
        # A JSON key may first appear anywhere. Jira leaves out an empty description, even if that leaves none.
        self._add_names(self.part.rows(self.wanted, self.columns.encoding))
        named = self._listed(self.columns.text)
        bodies = [name for name in named[1:] if column_key(name) in BODIES and not self._find(name)]
        self._add_names([dict.fromkeys([*elsewhere, *bodies])])
        return self._match(self.columns)

    def _with_late_columns(self) -> Columns:
        """A late key can fill an open role, or add a body to a title. It never takes a role over."""
        text = self.used.text or ()
        if not self.columns.names().get("text") and len(text) == 1 and column_key(text[0]) != "text":
            text = joined if text[0] in (joined := self._title_and_body()) else text
        return self._match(replace(replace(self.columns, **self.used.names()), text=text))

    def _match(self, columns: Columns) -> Columns:
        """The table's own spelling of each column to read, with None for those that it lacks or that go unread."""
        names = self._listed(columns.text)
        remembered = self._listed(columns.remembered.text if columns.remembered else None)
        if not names and remembered and all(map(self._find, remembered)):
            names = remembered
        elif not names:
            has_text = self._find("text") and "text" not in self._unlikely
            names = ["text"] if has_text else self._title_and_body() or ["text"]
        text = self._all_found(names, "text")
        choices = TRACKER_CHOICES if self._has_titles() else DEFAULT_NAMES
        return Columns(text, **{role: self._column(columns, role, choices[role]) for role in self.needs})  # type: ignore[arg-type]

    def _has_titles(self) -> bool:
        return bool(self._first_of(TITLES))

    def _title_and_body(self) -> list[str]:
        title = self._first_of(TITLES)
        body = self._first_of(name for name in BODIES if self._find(name) != title)
        return [name for name in (title, body) if name]

    def _column(self, columns: Columns, role: str, usual: Sequence[str]) -> str | None:
        def parts(choice: str) -> list[str]:
            return listed_names(choice, self.found) if role in ("keywords", "id") else [choice]

        if self.needs[role] == "ignored":
            return None
        if named := getattr(columns, role):
            return ",".join(self._all_found(parts(named), role))
        remembered = getattr(columns.remembered, role) if columns.remembered else None
        for choice in filter(None, [remembered, *(name for name in usual if name not in self._unlikely)]):
            if all(map(self._find, parts(choice))):
                return ",".join(self._all_found(parts(choice), role))
        if self.needs[role] == "required":
            raise self._missing(role, role)
        return None

    def _listed(self, names: Collection[str] | None) -> list[str]:
        return [part for name in names or () for part in listed_names(name, self.found)]

    def _all_found(self, names: Sequence[str], role: str) -> list[str]:
        if absent := [name for name in names if not self._find(name)]:
            raise self._missing(absent[0], role)
        return list(filter(None, map(self._find, names)))

    def _missing(self, name: str, role: str) -> MissingColumn:
        found = list(self.found)
        listed = ", ".join(f'"{name[:40]}"' for name in found[:30]) + (", ..." if len(found) > 30 else "")
        cure = f"Name the right one with {option(role)}"
        if role == "keywords" and not self.columns.keywords:
            cure += f", or derive tags from the texts by training with {option('extract_keywords', True)}"
        if role == "text" and len(found) == 1:
            cure += f". {BARE_LINES}"
        hint = self.indicator_hint() if role == "keywords" else ""
        return MissingColumn(
            f'{self.part.name} has no column "{name}". Its columns are: {listed or "none"}. {cure}.{hint}'
        )

    def _unlikely_names(self) -> set[str]:
        """Usual names that here mean something else, and that are read only if they are asked for."""

        def present(key: str) -> int:
            return sum(self._by_key.get(key) in row for row in self.first)

        rivals = {"text": "body", "keywords": "tags"}
        unlikely = {key for key, rival in rivals.items() if 2 * present(key) < present(rival)}
        if not self._first_cells("text") and any(map(self._first_cells, self._title_and_body())):
            unlikely.add("text")
        labels = self._find("labels")
        if not labels or not holds_names(labels, self.first, only_lists=not self._has_titles()):
            unlikely.add("labels")
        has_projects = len(set(map(self._project_of, self.first)) - {""}) > 1
        is_unique_elsewhere = self._find("id") or any(self._page_of(row)[0] for row in self.first)
        unlikely.update(_NUMBERED if has_projects and is_unique_elsewhere else ADDRESSES)
        for key, form in _ID_FORMS.items():
            cells = self._first_cells(key)
            is_distinct = len(set(cells)) > len(self.first) / 2  # some may be blank, and pages of an API may overlap
            if not is_distinct or not all(re.fullmatch(form, cell) for cell in cells):
                unlikely.add(key)
        if self._find("id") and not self._first_of(("state", "labels", "html_url", "web_url")):
            unlikely |= {"number", "iid"}  # it is not GitHub's or GitLab's
        return unlikely

    def _has_spaced_tags(self, name: str) -> bool:
        """Zendesk's CSV parts its tags by spaces. They are in lower case, and an underscore joins a tag's words."""
        cells = set(self._first_cells(name)) if all(isinstance(row.get(name), str) for row in self.first) else set()
        words = {word for cell in cells if " " in cell for word in cell.split()}
        is_zendesk = self._find("requester") or words & cells or any("_" in word for word in words)
        return bool(self._find("subject") and words and is_zendesk) and all(map(_SPACED_TAGS.fullmatch, cells))

    def _use(self, used: Columns) -> None:
        self.used = used
        tag_names, id_names = (self._listed([name] if name else []) for name in (used.keywords, used.id))
        # Once one cell is blank, pandas writes a column's 7 as 7.0.
        self._id_tails = {name: ".0" * all(map(_FLOAT_ID.fullmatch, self._first_cells(name))) for name in id_names}
        separator = self.columns.names().get("tag_separator")
        if not separator and len(tag_names) == 1 and self._has_spaced_tags(tag_names[0]):
            separator = " "
        self.tags = TagColumns(tag_names, self.first, separator)
        is_numbered = not self.columns.id and column_key(used.id or "") in _NUMBERED
        self._first_project = self._project_of(self.first[0]) if is_numbered else ""
        # A list of pull requests alone was asked for.
        self._has_pull_pages = self._has_titles() and any(self._page_of(row)[1] == "issues" for row in self.first)
        marks = PULL_REQUEST_MARKS if self._find("number") else ()
        self._pull_request_marks = list(filter(None, map(self._find, marks)))
        sole_id = used.id if len(id_names) == 1 else None  # the parts of a joined id stay columns too
        read = [name for name in (sole_id, used.topic, *tag_names, *(used.text or ())) if name]
        objects = {name for row in self.first for name, cell in row.items() if isinstance(cell, dict)}
        self._taken = {*read, *(name for name in objects if any(field.startswith(f"{name}.") for field in read))}
        self._tag_fields = tuple(f"{name}." for name in objects.intersection(tag_names))
