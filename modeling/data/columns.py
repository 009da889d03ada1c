"""Which of a table's columns hold the text, the tags, the topic, the id and the date."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args
from unicodedata import normalize

from ..errors import UserError, option
from .dates import DateOrder

Need = Literal["required", "optional", "ignored"]

OPTIONAL_ROLES = ("id", "date", "author", "closed")
# Unless a column is named, each role takes the first of its choices that the table has.
DEFAULT_NAMES = {"keywords": ("keywords", "tags", "labels"), **{role: (role,) for role in ("topic", *OPTIONAL_ROLES)}}
ROLES = ("text", *DEFAULT_NAMES)
TEXT_PARTS = ("title", "body")
USUAL_NAMES = frozenset({"text", *TEXT_PARTS, *DEFAULT_NAMES["keywords"], "topic", "id"})
EVERY_COLUMN = "*"  # among the wanted names, asks a reader for all the others too
BARE_LINES = 'If each line is a document, add a first line that says "text"'


@dataclass(frozen=True)
class Columns:
    """Which columns to read, and how. Names match whatever their case, and None stands for the usual name.

    Args:
        text: the text's column, or several to join. Usually `text`, or else `title` and `body`.
        keywords: the tags' column, or several with commas between. Usually `keywords` or `tags`. Of several, one
            that holds only 0 and 1 is a tag itself.
        topic: the topics' column, which is read only for scoring.
        id: the ids' column, or several with commas between, which are joined by colons. Without one, a
            document's id is its row number.
        date: the dates' column. If one that is named cannot be read, that is an error; a `date` column is passed over.
        date_order: "day-first", "month-first" or "year-first", for dates such as 03/04/24 that do not show which.
        encoding: that of CSV and JSON files, if not UTF-8, such as "cp1252" or "utf-16".
        tag_separator: the only text that parts the tags in a cell, such as " ". None takes any of the usual ones.
        remembered: names to try before the usual ones, as `remembering` takes them from a model.
        author: the column that says who filed each document.
        closed: the column that says when each was closed. It is empty while a document is open.
    """

    text: Sequence[str] | None = None
    keywords: str | None = None
    topic: str | None = None
    id: str | None = None
    date: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    tag_separator: str | None = None
    remembered: "Columns | None" = field(default=None, repr=False)
    author: str | None = None
    closed: str | None = None

    def __post_init__(self) -> None:
        if self.text is not None:
            object.__setattr__(self, "text", (self.text,) if isinstance(self.text, str) else tuple(self.text))
        if self.date_order not in (None, *get_args(DateOrder)):
            orders = "day-first or month-first or year-first"
            raise UserError(f"{option('date_order')} must be {orders}, not {self.date_order!r}.")
        if self.tag_separator == "":
            raise UserError(f"The separator of tags is empty. For a space, give {option('tag_separator', ' ')}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise UserError(f'"{self.encoding}" is not a known text encoding. Try cp1252, utf-16 or gbk.') from None

    def remembering(self, model: object) -> "Columns":
        """These columns and, for the roles that they leave open, those that `model` was trained from."""
        saved = getattr(getattr(model, "config", None), "columns", None)
        return replace(self, remembered=Columns(**saved)) if saved else self

    def names(self) -> dict[str, Any]:
        """The name given or remembered for each role that has one, and the separator of the tags."""
        given = {role: name for role in (*ROLES, "tag_separator") if (name := getattr(self, role))}
        return self.remembered.names() | given if self.remembered else given


class MissingColumn(UserError):
    """A table lacks a column that was named or is needed."""

    def __init__(self, message: str, role: str = "") -> None:
        super().__init__(message)
        self.role = role


def column_key(name: str) -> str:
    """Names match whatever their case and the spaces around them."""
    return " ".join(normalize("NFC", name).casefold().split())


def wanted_keys(columns: Columns, keywords: Need, topic: Need) -> frozenset[str]:
    """Every name that `match_columns` might choose, so that a reader can leave other columns unread."""
    names = [part for name in columns.text or ("text", *TEXT_PARTS) for part in (name, *name.split(","))]
    for role, need in (("keywords", keywords), ("topic", topic), *((role, "optional") for role in OPTIONAL_ROLES)):
        if need != "ignored":
            names += [named, *named.split(",")] if (named := getattr(columns, role)) else DEFAULT_NAMES[role]
    keys = frozenset(map(column_key, names))
    return keys | wanted_keys(columns.remembered, keywords, topic) if columns.remembered else keys


def listed_names(name: str, found: Collection[str]) -> list[str]:
    """`a,b` names two columns, unless a column has that very name."""
    return [name] if column_key(name) in map(column_key, found) else name.split(",")


def match_columns(
    columns: Columns, found: Collection[str], table: str, keywords: Need, topic: Need, unlikely: Collection[str] = ()
) -> Columns:
    """The table's own spelling of each column to read, with None for those that it lacks or that go unread.

    The usual names in `unlikely` are not taken unasked.
    """
    by_key = {column_key(name): name for name in reversed(list(found))}
    remembered = columns.remembered or Columns()

    def find(name: str | None) -> str | None:
        return name if name is None or name in found else by_key.get(column_key(name))

    def text_parts(names: Sequence[str] | None) -> list[str]:
        return [part for name in names or () for part in listed_names(name, found)]

    def missing(name: str, role: str) -> MissingColumn:
        listed = ", ".join(f'"{name[:40]}"' for name in list(found)[:30]) + (", ..." if len(found) > 30 else "")
        cure = f"Name the right one with {option(role)}"
        if role == "keywords" and not columns.keywords:
            cure += f", or derive tags from the texts by training with {option('extract_keywords', True)}"
        if role == "text" and len(found) == 1:
            cure += f". {BARE_LINES}"
        return MissingColumn(f'{table} has no column "{name}". Its columns are: {listed or "none"}. {cure}.', role)

    def one(role: str, need: Need) -> str | None:
        if need == "ignored":
            return None
        named = getattr(columns, role)
        usual = (name for name in DEFAULT_NAMES[role] if name not in unlikely)
        for choice in [named] if named else filter(None, [getattr(remembered, role), *usual]):
            names = listed_names(choice, found) if role in ("keywords", "id") else [choice]
            if all(map(find, names)):
                return ",".join(filter(None, map(find, names)))
            if named:
                raise missing(next(name for name in names if not find(name)), role)
        if need == "required":
            raise missing(role, role)
        return None

    if columns.text:
        names = text_parts(columns.text)
    elif remembered.text and all(map(find, text_parts(remembered.text))):
        names = text_parts(remembered.text)
    else:
        names = ["text"] if find("text") and "text" not in unlikely else list(filter(find, TEXT_PARTS)) or ["text"]
    for name in names:
        if not find(name):
            raise missing(name, "text")
    return Columns(
        text=tuple(filter(None, map(find, names))),
        keywords=one("keywords", keywords),
        topic=one("topic", topic),
        id=one("id", "optional"),
        date=one("date", "optional"),
        author=one("author", "optional"),
        closed=one("closed", "optional"),
    )


def stand_ins(columns: Columns, used: Columns) -> list[str]:
    """The columns that were chosen in place of `text` and `keywords`, as phrases for a message."""
    notes = []
    if not columns.text and used.text and column_key(used.text[0]) != "text":
        notes.append("the text from " + " + ".join(f'"{name}"' for name in used.text))
    if not columns.keywords and used.keywords and column_key(used.keywords) != "keywords":
        notes.append(f'the tags from "{used.keywords}"')
    if used.keywords and not columns.tag_separator and (separator := columns.names().get("tag_separator")):
        notes.append(f'"{separator}" as the separator of tags, as before')
    return notes
