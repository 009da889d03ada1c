"""Signed webhooks of GitHub and Gitea.

A delivery only names a ticket, which is then read from the tracker. So one that is repeated, late or out of order
changes nothing.
"""

import hmac
import json
import logging
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Self

from pydantic import AliasPath, BaseModel, Field, PositiveInt, ValidationError

from ..errors import UserError
from .applying import apply_actions
from .corrections import review
from .folder import TriageFolder
from .log import read_entries
from .trackers import is_tracker, open_tracker
from .trackers.tracker import Tracker, utc

logger = logging.getLogger(__name__)

SECRET_VARIABLE = "KEYGEN2VEC_WEBHOOK_SECRET"
RUN = timedelta(hours=1)  # what counts as one run, for `most_tickets`


class _Event(BaseModel):
    repository: str = Field(validation_alias=AliasPath("repository", "full_name"))
    number: PositiveInt = Field(validation_alias=AliasPath("issue", "number"))


class Webhooks:
    """Takes deliveries for one folder. One thread works through them, since a tracker waits only seconds for a reply.

    Args:
        folder: One that was made from GitHub or Gitea. For any other, each delivery is refused.
        apply: Write the safe actions to the tracker.
    """

    def __init__(self, folder: TriageFolder, *, apply: bool = False) -> None:
        self.folder, self.apply = folder, apply
        self._secret, source = os.environ.get(SECRET_VARIABLE, "").strip(), folder.settings.source
        if apply and not self._secret:
            raise UserError(f"The server acts only on signed webhooks. Set {SECRET_VARIABLE} to their secret.")
        self._tracker = open_tracker(source) if apply or (self._secret and is_tracker(source)) else None
        if self._tracker and apply:
            self._tracker.require_token()
        self._worker, self._waiting, self._lock = ThreadPoolExecutor(1), set[str](), threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Finish the ticket in hand. The next `triage run` fetches the others."""
        self._worker.shutdown(cancel_futures=True)
        if self._tracker:
            self._tracker.api.close()

    def wait(self) -> None:
        """Until the deliveries so far are dealt with."""
        self._worker.submit(int).result()

    def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[int, str]:
        """The HTTP status and the message to answer with. It does not wait for the work."""
        if self._tracker is None:
            return 403, f"Webhooks need {SECRET_VARIABLE}, and a folder that was made from GitHub or Gitea."
        signature = next((value for name, value in headers.items() if name.lower() == "x-hub-signature-256"), "")
        expected = "sha256=" + hmac.new(os.fsencode(self._secret), body, "sha256").hexdigest()
        if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
            return 401, f"The signature is missing or wrong. Give the webhook the secret in {SECRET_VARIABLE}."
        try:
            event = _Event.model_validate(json.loads(body))
        except ValidationError:
            return 200, "Passed over: it is about no issue."
        except ValueError:
            return 400, "The body is not JSON. Give the webhook the content type application/json."
        if event.repository.casefold() != self._tracker.repository.casefold():
            return 200, "Passed over: it is about another repository."
        with self._lock:
            if (id := str(event.number)) not in self._waiting:
                self._waiting.add(id)
                self._worker.submit(self._refresh, self._tracker, id)
        return 202, "Taken."

    def _refresh(self, tracker: Tracker, id: str) -> None:
        with self._lock:
            self._waiting.remove(id)
        try:
            with self.folder.lock("apply"):
                review(self.folder, tracker, id)
            if self.apply:
                lately = {
                    each.ticket for each in read_entries(self.folder.state, "time > ?", utc(tracker.api.clock - RUN))
                }
                for entry in apply_actions(self.folder, tracker, self.folder.settings.most_tickets - len(lately)):
                    logger.info(entry)
        except Exception as error:  # any other's message may quote a user's text
            logger.error(
                f"#{id} waits for the next run. {error if isinstance(error, UserError) else type(error).__name__}"
            )
