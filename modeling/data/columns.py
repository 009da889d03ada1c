"""The roles that a table's columns can have, and their usual names."""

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
TITLES = ("title", "summary", "subject", "short_desc", "short_description", "fields.summary")
BODIES = ("body", "description", "fields.description", "bodytext", "content", "selftext", "abstract", "summary")
ADDRESSES = ("html_url", "web_url", "weburl", "url")  # of an issue's page
# The choices for a table with titles: what Jira, GitHub, GitLab, Bugzilla, Zendesk and Stack Exchange call each role.
TRACKER_CHOICES = DEFAULT_NAMES | {
    "keywords": ("keywords", "tags", "labels", "fields.labels"),
    "id": (
        *("issue key", "work item key", "key", "number", "iid", "id", "issue id", "bug id", "bug_id", "ticket id"),
        *("nice_id", *ADDRESSES),
    ),
    "date": (
        *("date", "created", "created_at", "createdat", "created at", "created at (utc)", "fields.created"),
        *("creation_time", "creation_ts", "creationdate", "opened", "opendate", "opened_at", "requested"),
        *("created date", "created on", "created_on"),
    ),
    "author": (
        *("author username", "author", "author.login", "author.username", "user.login", "user", "reporter"),
        *("fields.reporter", "creator", "requester", "requester_id", "created by", "owneruserid"),
    ),
    "closed": (
        *("closed_at", "closedat", "closed at", "closed at (utc)", "closed", "resolved", "fields.resolutiondate"),
        *("cf_last_resolved", "last resolved", "solved at", "solved_at", "dates.solved_at", "solved"),
        *("closeddate", "closed date", "closed on", "closed_on", "resolutiondate"),
    ),
}
PROJECTS = ("repository_url", "repository.namewithowner", "project_id")  # within which an issue's number is unique
PULL_REQUEST_MARKS = ("pull_request", "pull_request.url", "is_pull_request", "ispullrequest", "__typename")
USUAL_NAMES = frozenset({"text", *TITLES, "body", "description", *DEFAULT_NAMES["keywords"], "topic", "id"})
TRACKER_NAMES = frozenset([*TITLES, *BODIES, *PROJECTS, *PULL_REQUEST_MARKS, "is_open"]).union(
    *(names for role, names in TRACKER_CHOICES.items() if role != "topic")
)
EVERY_COLUMN = "*"  # among the wanted names, asks a reader for all the others too
BARE_LINES = 'If each line is a document, add a first line that says "text"'


@dataclass(frozen=True)
class Columns:
    """Which columns to read, and how. Names match whatever their case, and None stands for the usual name.

    Args:
        text: the text's column, or several to join. Usually `text`, or else a title and a body.
        keywords: the tags' column, or several with commas between. Usually `keywords` or `tags`. Of several, one
            that holds only 0 and 1 is a tag itself.
        topic: the topics' column, which is read only for scoring.
        id: the ids' column, or several with commas between, which are joined by colons. Without one, a
            document's id is its row number.
        date: the column that says when each was filed. One that is named must hold dates.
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


DEFAULT_COLUMNS = Columns()


class MissingColumn(UserError):
    """A table lacks a column that was named or is needed."""


def column_key(name: str) -> str:
    """Names match whatever their case and the spaces around them."""
    return " ".join(normalize("NFC", name).casefold().split())


def wanted_keys(columns: Columns, keywords: Need, topic: Need) -> frozenset[str]:
    """The names to look for, so that a reader can leave unread all columns but these and `TRACKER_NAMES`."""
    names = [part for name in columns.text or ("text", "title", "body") for part in (name, *name.split(","))]
    for role, need in (("keywords", keywords), ("topic", topic), *((role, "optional") for role in OPTIONAL_ROLES)):
        if need != "ignored":
            names += [named, *named.split(",")] if (named := getattr(columns, role)) else DEFAULT_NAMES[role]
    keys = frozenset(map(column_key, names))
    return keys | wanted_keys(columns.remembered, keywords, topic) if columns.remembered else keys


def listed_names(name: str, found: Collection[str]) -> list[str]:
    """`a,b` names two columns, unless a column has that very name."""
    return [name] if column_key(name) in map(column_key, found) else name.split(",")


def free_name(name: str, taken: Collection[str]) -> str:
    """A name for one of the user's columns, beside those of ours."""
    return free_name(f"{name} (input)", taken) if name in taken else name
