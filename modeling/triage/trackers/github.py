"""Where GitHub differs from Gitea."""

import os
import re
from collections.abc import Iterator
from time import sleep
from typing import Any

import httpx2

from ...errors import UserError
from .api import Api, content_of, patiently
from .tracker import REPOSITORY, Json, Label, LabelEvent, Tracker, utc

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
PAGE = 100  # the most that it sends
WRITE_PAUSE = 1  # seconds, as GitHub asks of a program that makes many changes
COUNT = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { issues { totalCount } } }"
ORIGINALS = """query($ids: [ID!]!) {
    nodes(ids: $ids) { ... on Issue { number duplicateOf { number repository { nameWithOwner } } } }
}"""


class GitHub(Tracker):
    """GITHUB_API_URL names another server than github.com, as it does in Actions."""

    def __init__(self, address: str) -> None:
        repository = re.sub(r"^(https://)?github\.com/", "", address)
        if not re.fullmatch(REPOSITORY, repository):
            raise UserError("Name the repository as github:OWNER/REPO, like github:team/app.")
        root = (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        super().__init__(Api(root, "GITHUB_TOKEN", HEADERS), repository)
        self._graphql_url = f"{root.removesuffix('/v3')}/graphql"

    def label_events(self, id: str) -> list[LabelEvent]:
        return [
            LabelEvent(event["label"]["name"], event["event"] == "labeled", utc(event["created_at"]))
            for event in self._pages(f"{self.path}/issues/{id}/events")
            if event["event"] in ("labeled", "unlabeled")
        ]

    def _key(self, label: Label) -> str:
        return label.name

    def _issues(self, **query: str) -> Iterator[Json]:
        return self._pages(f"{self.path}/issues", sort="created", direction="asc", **query)  # an edit moves none

    def _count(self) -> int | None:
        if not self.api.has_token:  # GraphQL needs one
            return None
        owner, name = self.repository.split("/")
        found = self._query(COUNT, owner=owner, name=name)["repository"]
        return found and found["issues"]["totalCount"]

    def _originals(self, issues: list[Json]) -> dict[int, str]:
        """Only GraphQL has them. One in another repository is left out, since its number means another issue here."""
        ids = [each["node_id"] for each in issues if each.get("state_reason") == "duplicate" and self.api.has_token]
        return {
            node["number"]: str(original["number"])
            for start in range(0, len(ids), PAGE)
            for node in self._query(ORIGINALS, ids=ids[start : start + PAGE])["nodes"]
            if node and (original := node["duplicateOf"])
            if original["repository"]["nameWithOwner"].casefold() == self.repository.casefold()
        }

    def _pages(self, path: str, **query: Any) -> Iterator[Json]:
        reply = self.api.get(path, per_page=PAGE, **query)
        yield from content_of(reply)
        while "next" in reply.links:
            reply = self.api.get(reply.links["next"]["url"])
            yield from content_of(reply)

    def _write(self, method: str, path: str, **content: Any) -> httpx2.Response:
        reply = super()._write(method, path, **content)
        sleep(WRITE_PAUSE)
        return reply

    def _query(self, query: str, **variables: object) -> Json:
        """GraphQL sends its errors with the status 200."""

        def ask() -> Json:
            reply = self.api.send("POST", self._graphql_url, json={"query": query, "variables": variables})
            content = content_of(reply)
            if content.get("data"):
                return content["data"]
            if "rate limit" in (said := content["errors"][0]["message"]).lower():
                raise self.api.rate_limit(reply)
            raise UserError(f"{self.api.root.host} refused a GraphQL query: {self.api.quoted(said)}.")

        return patiently(ask)
