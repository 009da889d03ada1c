"""Requests to one tracker's API. Its token goes to no other host, and into no message."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any, TypeVar

import httpx2

from ...errors import UserError, first_line

logger = logging.getLogger(__name__)

T = TypeVar("T")

TIMEOUT = 30  # seconds
TRIES = 5
LIMIT_WAIT = 60  # seconds, as GitHub asks where a limit names no time
ABSENT = (301, 307, 404, 410)  # moved or deleted


class Refused(UserError):
    """The tracker said no, and would again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Busy(Exception):
    """A rate limit, a server's error or a lost connection. A write may have been made all the same."""

    def __init__(self, message: str, wait: float = 1) -> None:
        super().__init__(message)
        self.wait = wait


def patiently(step: Callable[[], T]) -> T:
    """Repeat a step while the tracker is busy, each time after a longer wait."""
    tries = 1
    while True:
        try:
            return step()
        except Busy as busy:
            if tries == TRIES:
                raise UserError(f"{busy} Nothing is lost: try again later.") from None
            wait = busy.wait + 2**tries - 2
            logger.warning(f"{busy} Trying again in {wait:,.0f} s.")
            sleep(wait)
            tries += 1


class Api:
    """Follows no redirect, since that could lead to another host, or turn a write into a read.

    Args:
        root: The address that paths are added to.
        variable: The environment variable that holds the token.
        headers: To send with each request.
    """

    def __init__(self, root: str, variable: str, headers: dict[str, str] | None = None) -> None:
        self.variable, self._token = variable, os.environ.get(variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise UserError(f"{variable} holds a space or another character that no token has. Set it again.")
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?(/[^?#@\s]*)?", root):
            raise UserError(f"The tracker's address must be like https://host/path. A token goes in {variable}.")
        self.root, self.has_token = httpx2.URL(root), bool(self._token)
        self.clock = datetime.now(UTC)  # the tracker's own, at its last reply
        credentials = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        headers = {"User-Agent": "keygen2vec", **(headers or {}), **credentials}
        self._client = httpx2.Client(base_url=root, headers=headers, timeout=TIMEOUT)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: Any) -> httpx2.Response:
        return patiently(lambda: self.send("GET", path, params=query or None))

    def send(self, method: str, path: str, **content: Any) -> httpx2.Response:
        """One try, since only the caller knows whether a write may be repeated."""
        request, host = self._client.build_request(method, path, **content), self.root.netloc.decode()
        if (request.url.scheme, request.url.netloc) != (self.root.scheme, self.root.netloc):
            raise UserError(f"{host} links to {request.url.host}, which is not asked. Give the tracker's own address.")
        try:
            reply = self._client.send(request)
        except httpx2.RequestError as error:
            raise Busy(f"Cannot reach {host}: {self.quoted(first_line(error))}.") from None
        with suppress(ValueError):
            self.clock = parsedate_to_datetime(reply.headers.get("date", ""))
        if reply.is_success:
            return reply
        status = reply.status_code
        said = f"{host} answered {status} to {method} {request.url.path}: {self.quoted(_message(reply))}."
        if status == 429 or (status == 403 and ("retry-after" in reply.headers or "rate limit" in reply.text.lower())):
            raise self.rate_limit(reply)
        if reply.is_server_error:
            raise Busy(said)
        raise Refused(f"{said} {self._cure(reply)}", status)

    def rate_limit(self, reply: httpx2.Response) -> Exception:
        said, headers = f"The rate limit of {self.root.host} is reached.", reply.headers
        if not self.has_token:
            return UserError(f"{said} Set {self.variable}, which has a far higher one.")
        if headers.get("retry-after", "").isdigit():
            return Busy(said, int(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0":
            return Busy(said, max(int(headers["x-ratelimit-reset"]) - self.clock.timestamp(), 0) + 1)
        return Busy(said, LIMIT_WAIT)

    def quoted(self, said: str) -> str:
        """What a server said, which may repeat the token."""
        said = said.replace(self._token, "***") if self._token else said
        return "".join(filter(str.isprintable, " ".join(said.split())))[:200].rstrip(".")

    def _cure(self, reply: httpx2.Response) -> str:
        if reply.has_redirect_location:
            return f"It has moved to {self.quoted(reply.headers['location'])}. Give its present address as the source."
        if not self.has_token:
            return f"Check the source, and set {self.variable} if it is private."
        return f"Check the source, and that {self.variable} is valid and has the right to its issues."


def content_of(reply: httpx2.Response) -> Any:
    try:
        return reply.json()
    except ValueError:
        raise UserError(f"{reply.url} is not a tracker's API: it sent no JSON. Check the source.") from None


def _message(reply: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(reply.json()["message"] or reply.reason_phrase)
    return reply.reason_phrase
