"""Which of a table's columns hold the text, the tags, the topic and the id."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

from ..errors import UserError

Need = Literal["required", "optional", "ignored"]

# With no flag, each role takes the first of its choices that the table has.
DEFAULT_NAMES = {"keywords": ("keywords", "tags"), "topic": ("topic",), "id": ("id",)}
TEXT_PARTS = ("title", "body")
USUAL_NAMES = frozenset({"text", *TEXT_PARTS, *(name for names in DEFAULT_NAMES.values() for name in names)})


@dataclass(frozen=True)
class Columns:
    """Column names. None stands for the default name, and several text columns are joined."""

    text: tuple[str, ...] | None = None
    keywords: str | None = None
    topic: str | None = None
    id: str | None = None

    def __post_init__(self) -> None:
        if self.text is not None:
            object.__setattr__(self, "text", (self.text,) if isinstance(self.text, str) else tuple(self.text))


class MissingColumn(UserError):
    """A table lacks a column that was named or is needed."""


def column_key(name: str) -> str:
    """Names match whatever their case and the spaces around them."""
    return " ".join(normalize("NFC", name).casefold().split())


def wanted_keys(columns: Columns, keywords: Need, topic: Need) -> frozenset[str]:
    """Every name that `match_columns` might choose, so that a reader can leave other columns unread."""
    names = [part for name in columns.text or ("text", *TEXT_PARTS) for part in (name, *name.split(","))]
    for role, need in (("keywords", keywords), ("topic", topic), ("id", "optional")):
        if need != "ignored":
            names += [named] if (named := getattr(columns, role)) else DEFAULT_NAMES[role]
    return frozenset(map(column_key, names))


def match_columns(columns: Columns, found: Collection[str], table: str, keywords: Need, topic: Need) -> Columns:
    """The table's own spelling of each column to read, with None for those that it lacks or that go unread."""
    by_key = {column_key(name): name for name in reversed(list(found))}

    def find(name: str) -> str | None:
        return name if name in found else by_key.get(column_key(name))

    def missing(name: str, role: str) -> MissingColumn:
        listed = ", ".join(f'"{name[:40]}"' for name in list(found)[:30]) + (", ..." if len(found) > 30 else "")
        cure = f"Name the right one with --{role}"
        if role == "keywords" and not columns.keywords:
            cure += ", or derive tags from the texts with `train --extract-keywords`"
        return MissingColumn(f'{table} has no column "{name}". Its columns are: {listed or "none"}. {cure}.')

    def one(role: str, need: Need) -> str | None:
        if need == "ignored":
            return None
        named = getattr(columns, role)
        match = next(filter(None, map(find, [named] if named else DEFAULT_NAMES[role])), None)
        if match is None and (named or need == "required"):
            raise missing(named or role, role)
        return match

    if columns.text:
        names = [part for name in columns.text for part in ([name] if find(name) else name.split(","))]
    else:
        names = ["text"] if find("text") else list(filter(find, TEXT_PARTS)) or ["text"]
    for name in names:
        if not find(name):
            raise missing(name, "text")
    return Columns(
        text=tuple(filter(None, map(find, names))),
        keywords=one("keywords", keywords),
        topic=one("topic", topic),
        id=one("id", "optional"),
    )


def stand_ins(columns: Columns, used: Columns) -> list[str]:
    """The columns that were chosen in place of `text` and `keywords`, to be said aloud."""
    notes = []
    if not columns.text and used.text and column_key(used.text[0]) != "text":
        notes.append("the text from " + " + ".join(f'"{name}"' for name in used.text))
    if not columns.keywords and used.keywords and column_key(used.keywords) != "keywords":
        notes.append(f'the tags from "{used.keywords}"')
    return notes
