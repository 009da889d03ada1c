"""The log of what the bot did in a tracker. It holds no ticket's text."""

from dataclasses import astuple, dataclass, fields, replace
from typing import Literal

from ..utils.pages import percent
from .state import State

# An entry is `begun` before its write, and `undoing` before its removal. After a kill, the tracker tells the rest.
EntryOutcome = Literal["begun", "done", "undoing", "undone", "corrected", "adopted", "replaced", "gone"]
STANDING = "outcome IN ('begun', 'done', 'undoing')"
OUTCOMES = {
    "begun": "cut off: the next run checks it",
    "undoing": "its undoing was cut off",
    "undone": "undone",
    "corrected": "removed by a person",
    "adopted": "taken over by a person",
    "replaced": "replaced",
    "gone": "the ticket is gone",
}


@dataclass(frozen=True)
class Entry:
    """One label or comment that the bot wrote.

    Args:
        number: By which it is undone.
        ticket: The ticket's id.
        time: When, in UTC.
        kind: "label" or "comment".
        value: The label, or the id of the ticket that the comment names.
        field: The label's family, such as "P-*", or "".
        probability: That it is right. None if a person decided it at the desk.
        outcome: "done" while it stands. A person "corrected" it by removing it, or "adopted" it by setting it
            again or editing it.
        remote: The tracker's id for the label or the comment.
        digest: Of the comment's text.
    """

    number: int
    ticket: str
    time: str
    kind: Literal["label", "comment"]
    value: str
    field: str
    probability: float | None
    outcome: EntryOutcome = "begun"
    remote: int = 0
    digest: int = 0

    def __str__(self) -> str:
        what = f"label {self.value}" if self.kind == "label" else f"comment: like #{self.value}"
        why = "decided at the desk" if self.probability is None else percent(self.probability)
        since = f", {OUTCOMES[self.outcome]}" if self.outcome in OUTCOMES else ""
        return f"[{self.number}] {self.time} #{self.ticket} {what} ({why}){since}"


COLUMNS = [each.name for each in fields(Entry)]


def read_entries(state: State, condition: str = "1", *values: object) -> list[Entry]:
    """Those that meet an SQL condition, oldest first."""
    rows = state.execute(f"SELECT {', '.join(COLUMNS)} FROM actions WHERE {condition} ORDER BY number", *values)
    return [Entry(*row) for row in rows]


def save_entries(state: State, *entries: Entry) -> list[Entry]:
    """One with the number 0 is new. Gives them with their numbers."""
    save = f"INSERT OR REPLACE INTO actions ({', '.join(COLUMNS)}) VALUES (nullif(?, 0){', ?' * len(COLUMNS[1:])})"
    with state.transaction() as database:
        return [replace(entry, number=database.execute(save, astuple(entry)).lastrowid or 0) for entry in entries]


def drop_entries(state: State, *entries: Entry) -> None:
    with state.transaction() as database:
        database.executemany("DELETE FROM actions WHERE number = ?", [(entry.number,) for entry in entries])
