"""Reading and writing one repository's issues. Gitea's API copies GitHub's, so most of it is said once, here."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import httpx2

from ...data.document import Document
from ...errors import UserError
from ...utils.progress import progress_bar
from .api import ABSENT, Api, Refused, content_of

Json = dict[str, Any]

REPOSITORY = r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+"
OVERLAP = timedelta(minutes=2)  # a change may be listed a little after its time


class Fetched(NamedTuple):
    """The tickets that are new or changed, the ids of those deleted or moved away, and where to go on from."""

    tickets: list[Document]
    gone: list[str]
    cursor: str


class Label(NamedTuple):
    """Adding a label takes off any other of its `scope`, if it has one."""

    id: int
    name: str
    scope: str = ""


class LabelEvent(NamedTuple):
    name: str
    added: bool
    time: str


class Comment(NamedTuple):
    id: int
    body: str


@dataclass(frozen=True)
class Issue:
    """A ticket, with what a write to it must know."""

    ticket: Document
    labels: list[Label]
    locked: bool


class Tracker(ABC):
    """One repository's issues, without its pull requests. A write is tried once, and may raise `Busy`."""

    def __init__(self, api: Api, repository: str) -> None:
        self.api, self.repository, self.path = api, repository, f"repos/{repository}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    def require_token(self) -> None:
        if not self.api.has_token:
            raise UserError(f"Writing to {self.repository} needs a token. Set {self.api.variable}.")

    def fetch(self, cursor: str | None) -> Fetched:
        """What has changed since an earlier fetch gave `cursor`. None fetches everything."""
        last = json.loads(cursor) if cursor else {"since": None, "numbers": [], "unlisted": 0}
        count = self._count()
        since = utc(self.api.clock - OVERLAP)
        changed, known = self._listed(last["since"]), set(last["numbers"])
        numbers, gone = known | set(changed), []
        # Nothing lists a deleted issue. It shows only in the count, and then all are listed to find it.
        if cursor and count is not None and count - len(numbers) != last["unlisted"]:
            everything = self._listed(None)
            changed |= {number: issue for number, issue in everything.items() if number not in known}
            gone = [number for number in sorted(numbers - set(everything)) if self.issue(str(number)) is None]
            numbers = (numbers | set(everything)) - set(gone)
        unlisted = last["unlisted"] if count is None else count - len(numbers)
        cursor = json.dumps({"since": since, "numbers": sorted(numbers), "unlisted": unlisted})
        tickets = self._tickets([changed[number] for number in sorted(numbers & set(changed))])
        return Fetched(tickets, list(map(str, gone)), cursor)

    def issue(self, id: str) -> Issue | None:
        """As it is now. None if it was deleted or moved away."""
        try:
            found = content_of(self.api.get(f"{self.path}/issues/{int(id)}"))
        except Refused as refusal:
            if refusal.status not in ABSENT:
                raise
            self.api.get(f"{self.path}/issues")  # a lost right or a renamed repository gives the same answer
            return None
        if found.get("pull_request") is not None:
            return None
        locked = bool(found.get("locked") or found.get("is_locked"))
        return Issue(self._tickets([found])[0], list(map(as_label, found["labels"])), locked)

    def labels(self) -> list[Label]:
        """Those that may be added."""
        return [
            as_label(each) for each in self._all_labels() if not (each.get("is_archived") or each.get("archived_at"))
        ]

    def comments(self, id: str) -> list[Comment]:
        return [
            Comment(each["id"], each.get("body") or "") for each in self._pages(f"{self.path}/issues/{id}/comments")
        ]

    def add_labels(self, id: str, labels: Collection[Label]) -> set[int]:
        """Gives the ids of all that it then has. Gitea passes over some labels with no error."""
        reply = self._write("POST", f"{id}/labels", json={"labels": list(map(self._key, labels))})
        return {label["id"] for label in content_of(reply)}

    def remove_label(self, id: str, label: Label) -> None:
        key = quote(str(self._key(label)), safe="").replace(".", "%2E")  # the label ".." would name another path
        self._write("DELETE", f"{id}/labels/{key}")

    def write_comment(self, id: str, body: str, *, over: int | None = None) -> int:
        """Add one, or edit the comment `over`. Gives its id."""
        method, path = ("PATCH", f"comments/{over}") if over else ("POST", f"{id}/comments")
        return content_of(self._write(method, path, json={"body": body}))["id"]

    def delete_comment(self, comment: int) -> None:
        self._write("DELETE", f"comments/{comment}")

    @abstractmethod
    def label_events(self, id: str) -> list[LabelEvent]:
        """Oldest first."""

    @abstractmethod
    def _key(self, label: Label) -> int | str:
        """What names a label in a write."""

    @abstractmethod
    def _issues(self, **query: str) -> Iterator[Json]: ...

    @abstractmethod
    def _count(self) -> int | None:
        """Of all the issues. None if the tracker does not tell."""

    @abstractmethod
    def _pages(self, path: str, **query: Any) -> Iterator[Json]:
        """The items of all pages."""

    def _all_labels(self) -> Iterator[Json]:
        return self._pages(f"{self.path}/labels")

    def _originals(self, issues: list[Json]) -> dict[int, str]:
        """For each that is recorded as a duplicate, the id of its original."""
        return {}

    def _write(self, method: str, path: str, **content: Any) -> httpx2.Response:
        return self.api.send(method, f"{self.path}/issues/{path}", **content)

    def _listed(self, since: str | None) -> dict[int, Json]:
        issues = progress_bar(self._issues(state="all", **({"since": since} if since else {})), "Fetching issues")
        return {issue["number"]: issue for issue in issues if issue.get("pull_request") is None}

    def _tickets(self, issues: list[Json]) -> list[Document]:
        originals = self._originals(issues)
        return [_as_ticket(issue, originals.get(issue["number"], "")) for issue in issues]


def as_label(label: Json) -> Label:
    return Label(label["id"], label["name"], label["name"].rpartition("/")[0] if label.get("exclusive") else "")


def utc(moment: str | datetime) -> str:
    """Gitea writes times in its server's zone."""
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _as_ticket(issue: Json, original: str) -> Document:
    is_closed = issue["state"] == "closed"
    columns = {
        "assignee": (issue["assignee"] or {}).get("login"),
        "milestone": (issue["milestone"] or {}).get("title"),
        "duplicate_of": original,
        "resolution": issue.get("state_reason") if is_closed else None,
        "url": issue["html_url"],
    }
    return Document(
        str(issue["number"]),
        f"{issue['title']}\n{issue.get('body') or ''}".replace("\r\n", "\n").strip(),
        [label["name"] for label in issue["labels"]],
        utc(issue["created_at"]),
        {name: cell or "" for name, cell in columns.items()},
        issue.get("original_author") or (issue["user"] or {}).get("login"),  # the first, if it was migrated
        utc(issue["closed_at"] or issue["updated_at"]) if is_closed else None,
    )
