"""A field is a column, or a family of tags such as `P-*`, of which a ticket has one value."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ..errors import UserError, option
from .cells import as_python, person_text
from .columns import TRACKER_CHOICES, column_key
from .corpus import Corpus
from .document import Document

BLANKS = {"", "-", "--", "---", "n/a", "nan", "null", "unassigned"}  # what trackers write for "not set"
FEWEST_FILLED, LEAST_FILLED_SHARE, TICKETS_PER_VALUE = 20, 0.1, 10
MOST_VALUES, LONGEST_VALUE = 300, 60
MOST_DOUBLED = 0.2  # of a field's tickets, that have several values

_NAMING = ("", ".login", ".username", ".name", ".displayname", ".title", ".value")  # what names an object
_NO_NAME = re.compile(r"^(\d+|true|false)$|\d\.\d")  # a count, a flag or a version
_PREFIX = re.compile(r".+?(?:::|[:/] ?|-|_)(?=\w)|[A-Za-z](?=\d$)")
# What is known only later, or says who or when and not what.
_NO_FIELD = re.compile(
    r"(^|[\W_])(status|state|resol|closed|dup|date|time|creat|updat|comment|vote|watch|reaction|lock|fix|sprint|milestone"
    r"|(id|url|at|key|topic|split|association)$)"
)


def field_names(names: str | Iterable[str] | None) -> list[str]:
    """From "component,P-*" or a list, each name once."""
    listed = (name.strip() for name in (names.split(",") if isinstance(names, str) else names or ()))
    spellings: dict[str, str] = {}
    return list(dict.fromkeys(spellings.setdefault(column_key(name), name) for name in listed if name))


def is_family(name: str) -> bool:
    return name.endswith("*")


def in_families(tag: str, names: Iterable[str]) -> bool:
    return any(is_family(name) and _members([tag], name) for name in names)


def field_values(corpus: Corpus, name: str) -> list[str]:
    """Each document's value, or "" where it has none or several. A family's value is the whole tag."""
    if column := _column(corpus.other.column_names, name):
        return [_only(_items(cell)) for cell in corpus.other[column].to_pylist()]
    return [_only(_members(tags, name)) if is_family(name) else "" for tags in corpus.tags]


def field_items(document: Document, name: str) -> list[str]:
    """All the values that a document has."""
    if is_family(name):
        return _members(document.keywords, name)
    return _items(document.columns.get(_column(document.columns, name) or name))


def field_value(document: Document, name: str) -> str:
    """`field_values`, for one document."""
    return _only(field_items(document, name))


def families_as_columns(corpus: Corpus, names: Iterable[str]) -> Corpus:
    """The corpus with each family's tags moved to a column of its name."""
    if not (families := [name for name in names if is_family(name)]):
        return corpus
    other = dict(zip(corpus.other.column_names, corpus.other.columns, strict=True))
    other |= {name: pa.array(field_values(corpus, name), pa.string()) for name in families}
    tags = [[tag for tag in own if not in_families(tag, families)] for own in corpus.tags]
    return replace(corpus, tags=tags, other=pa.table(other))


def check_fields(corpus: Corpus, names: Iterable[str]) -> None:
    """Refuse a field that the documents lack, or that is no choice among values."""
    for name in names:
        values = [value.casefold() for value in field_values(corpus, name) if value]
        if len(set(values)) > max(MOST_VALUES, len(values) / 2):
            raise UserError(f"Nearly every ticket has its own {name!r}, so it is no field. Leave it out.")
        if len(set(values)) > 1:
            continue
        if values:
            cause = f"The field {name!r} has only one value, so there is nothing to choose."
        elif is_family(name):
            cause = f"No document has just one tag that starts with {name[:-1]!r}."
        elif _column(corpus.other.column_names, name):
            cause = f"No document has just one value in the column {name!r}."
        else:
            cause = f"There is no column {name!r}. For a family of tags, write '{name}*'."
        proposed = propose_fields(corpus)
        raise UserError(f"{cause} Try {option('fields', ','.join(proposed))}." if proposed else cause)


def propose_fields(corpus: Corpus) -> list[str]:
    """The columns and families of tags that could be fields: `train` takes these names.

    Args:
        corpus: tickets, or a sample of them.
    """
    columns = corpus.other.column_names
    candidates = {
        name: list(map(_items, corpus.other[name].to_pylist()))
        for name in columns
        if not _is_of_author(column_key(name)) and not _repeats_another(name, columns)
    }
    candidates |= {name: [_members(tags, name) for tags in corpus.tags] for name in _families(corpus.tags)}
    return [
        name
        for name, cells in candidates.items()
        if "," not in name and not _NO_FIELD.search(column_key(name)) and _is_choice(cells)
    ]


def _families(tags: list[list[str]]) -> list[str]:
    """Prefixes that several tags have. `P*` for `P1` and `P2` will do only if it takes no other tag with it."""
    names, members = {tag for own in tags for tag in own}, defaultdict(set)
    for tag in names:
        if prefix := _PREFIX.match(tag):
            members[f"{prefix[0]}*"].add(tag)
    return [
        name
        for name, own in sorted(members.items())
        if len(own) > 1 and (name[2:] or own == set(_members(names, name)))
    ]


def _is_choice(cells: list[list[str]]) -> bool:
    filled = [items for items in cells if items]
    uses = Counter(items[0].casefold() for items in filled if len(items) == 1)
    return (
        uses.total() >= max(FEWEST_FILLED, LEAST_FILLED_SHARE * len(cells), (1 - MOST_DOUBLED) * len(filled))
        and 1 < len(uses) <= min(MOST_VALUES, uses.total() / TICKETS_PER_VALUE)
        and max(uses.values()) < 0.98 * uses.total()
        and max(map(len, uses)) <= LONGEST_VALUE
        and sum(count for value, count in uses.items() if _NO_NAME.search(value)) < uses.total() / 2
    )


def _is_of_author(key: str) -> bool:
    return any(key == name or key.startswith((f"{name}.", f"{name} ")) for name in TRACKER_CHOICES["author"])


def _repeats_another(name: str, columns: Sequence[str]) -> bool:
    """Of an object's columns, such as `assignee.login` and `assignee.type`, only the one that names it counts."""
    parent = name.rpartition(".")[0]
    return bool(parent) and _column(columns, parent) not in (None, name)


def _column(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, or the one that names the object of that name, as Jira's `fields.priority.name`."""
    found, key = {column_key(column): column for column in columns}, column_key(name)
    spellings = (f"{start}{key}{end}" for start in ("", "fields.") for end in _NAMING)
    return next((found[spelling] for spelling in spellings if spelling in found), None)


def _items(cell: Any) -> list[str]:
    cell = as_python(cell)
    texts = (" ".join(person_text(item).split()) for item in (cell if isinstance(cell, list) else [cell]))
    return list(dict.fromkeys(text for text in texts if text.casefold() not in BLANKS))


def _members(tags: Iterable[str], family: str) -> list[str]:
    return [tag for tag in tags if tag.casefold().startswith(family[:-1].casefold())]


def _only(values: list[str]) -> str:
    return values[0] if len(values) == 1 else ""
