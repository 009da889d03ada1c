"""A person's side of a triage folder: the tickets that wait, and decisions on them, which the next training learns."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from ..data.document import Document
from ..data.fields import field_value, in_families, is_family
from ..errors import UserError
from .decisions import DeskDecision, read_decisions
from .folder import TriageFolder

WAITING = "FROM tickets WHERE queued AND open AND id NOT IN (SELECT ticket FROM decisions)"


class Desk:
    """The queue of a triage folder. It can be used while `run_triage` is at work.

    Args:
        folder: The folder.
    """

    def __init__(self, folder: TriageFolder) -> None:
        self.folder, self._state = folder, folder.state

    def waiting(self) -> int:
        """How many open tickets have no decision."""
        return self._state.execute(f"SELECT count(*) {WAITING}")[0][0]

    def queue(self, limit: int = 50) -> list[Document]:
        """The newest of those, newest first."""
        rows = self._state.execute(f"SELECT id {WAITING} ORDER BY filed DESC, rowid DESC LIMIT ?", limit)
        return self.folder.tickets(name for (name,) in rows)

    def decide(
        self,
        id: str,
        *,
        fields: Mapping[str, str] | None = None,
        tags: Sequence[str] | None = None,
        duplicate_of: str | None = None,
        not_duplicates: Sequence[str] = (),
    ) -> int:
        """Record a decision on a ticket, in place of any earlier one, and give its number.

        Args:
            id: The ticket.
            fields: The value of each field that is decided.
            tags: All its tags. None leaves them as they are.
            duplicate_of: The ticket that it duplicates.
            not_duplicates: Tickets that it does not duplicate.
        """
        links = dict.fromkeys(not_duplicates, False) | ({duplicate_of: True} if duplicate_of else {})
        ticket, *_ = map(self._ticket, [id, *links])
        if id in links:
            raise UserError(f"{id} cannot duplicate itself. Give the id of another ticket.")
        known = list(self.folder.triager().model.config.fields)
        decision = {
            "made": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "fields": _checked(fields or {}, known),
            "tags": None if tags is None else list(dict.fromkeys(filter(None, map(str.strip, tags)))),
            "duplicate_of": duplicate_of or None,
            "not_duplicates": [other for other, is_duplicate in links.items() if not is_duplicate],
            "seen": [*ticket.keywords, *(field_value(ticket, name) for name in known)],
        }
        with self.folder.lock("desk"):
            for earlier in read_decisions(self._state, "WHERE ticket = ?", id):
                self._unlink(earlier)
            for other, is_duplicate in links.items():
                self.folder.index.link(id, other, duplicate=is_duplicate)
            self._state.execute("UPDATE tickets SET learnt = 0 WHERE id = ?", id)
            record = "INSERT OR REPLACE INTO decisions (ticket, decision) VALUES (?, ?) RETURNING number"
            return self._state.execute(record, id, json.dumps(decision))[0][0]

    def undo(self, number: int) -> None:
        """Take a decision back, with its links. The ticket waits again."""
        with self.folder.lock("desk"):
            found = read_decisions(self._state, "WHERE number = ?", str(number))
            if not found:
                raise UserError(f"There is no decision {number}. It may have been undone or replaced.")
            self._unlink(found[0])
            self._state.execute("DELETE FROM decisions WHERE number = ?", number)

    def decisions(self, limit: int = 50) -> list[DeskDecision]:
        """The newest first."""
        return read_decisions(self._state, "ORDER BY number DESC LIMIT ?", limit)

    def _ticket(self, id: str) -> Document:
        if (ticket := self.folder.index.get(id)) is None:
            raise UserError(f"{self.folder.path} has no ticket with the id {id}.")
        return ticket

    def _unlink(self, decision: DeskDecision) -> None:
        for other in decision.linked:
            self.folder.index.unlink(decision.ticket, other)


def _checked(fields: Mapping[str, str], known: list[str]) -> dict[str, str]:
    """A value may be a new one. A blank leaves its field undecided."""
    chosen = {name: value.strip() for name, value in fields.items() if value.strip()}
    for name, value in chosen.items():
        if name not in known:
            raise UserError(f"The model has no field {name!r}. Its fields are: {', '.join(known) or 'none'}.")
        if is_family(name) and not in_families(value, [name]):
            raise UserError(f"{value!r} is not a label of the form {name}.")
    return chosen
