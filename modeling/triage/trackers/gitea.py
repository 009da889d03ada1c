"""Where Gitea differs from GitHub."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from ...errors import UserError
from .api import Api, Refused, content_of
from .tracker import REPOSITORY, Json, Label, LabelEvent, Tracker, utc

PAGE = 50  # the most that it sends


class Gitea(Tracker):
    def __init__(self, address: str) -> None:
        if not (parts := re.fullmatch(rf"(https?://)?(?!https?:)([^/].*)/({REPOSITORY})", address)):
            raise UserError("Name the repository as gitea:URL/OWNER/REPO, like gitea:https://git.example.com/team/app.")
        super().__init__(Api(f"{parts[1] or 'https://'}{parts[2]}/api/v1", "GITEA_TOKEN"), parts[3])

    def label_events(self, id: str) -> list[LabelEvent]:
        return [
            LabelEvent(event["label"]["name"], event["body"] == "1", utc(event["created_at"]))
            for event in self._pages(f"{self.path}/issues/{id}/timeline")
            if event["type"] == "label" and event["label"]
        ]

    def _key(self, label: Label) -> int:
        return label.id

    def _issues(self, **query: str) -> Iterator[Json]:
        return self._pages(f"{self.path}/issues", type="issues", **query)

    def _count(self) -> int | None:
        total = self.api.get(f"{self.path}/issues", type="issues", state="all", limit=1).headers.get("x-total-count")
        return int(total) if total else None

    def _all_labels(self) -> Iterator[Json]:
        with suppress(Refused):  # the owner is a person, or the token may not read organisations
            yield from self._pages(f"orgs/{self.repository.partition('/')[0]}/labels")
        yield from super()._all_labels()

    def _pages(self, path: str, **query: Any) -> Iterator[Json]:
        """By number, until one brings nothing new. Most lists have no `Link` header, and some ignore `page`."""
        seen: set[int] = set()
        for page in count(1):
            items = content_of(self.api.get(path, page=page, limit=PAGE, **query)) or []
            # A timeline has a null where a comment that referred to the issue was deleted.
            if not (new := [item for item in items if item and item["id"] not in seen]):
                return
            seen.update(item["id"] for item in new)
            yield from new
