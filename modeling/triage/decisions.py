"""What a person decided about a ticket."""

import json
from dataclasses import dataclass

from .actions import Action
from .state import State


@dataclass(frozen=True)
class DeskDecision:
    """A person's word on one ticket.

    Args:
        number: By which it is undone.
        ticket: The ticket's id.
        made: When, in UTC.
        fields: The value of each field that was decided.
        tags: All its tags, or None if they were not decided.
        duplicate_of: The id of the ticket that it duplicates, or None.
        not_duplicates: The ids of those that it does not.
        seen: The labels and values that it had then. What people set later is newer than this decision.
    """

    number: int
    ticket: str
    made: str
    fields: dict[str, str]
    tags: list[str] | None
    duplicate_of: str | None
    not_duplicates: list[str]
    seen: list[str]

    @property
    def linked(self) -> list[str]:
        """The tickets that it was or was not called a duplicate of."""
        return [*filter(None, [self.duplicate_of]), *self.not_duplicates]

    def actions(self) -> list[Action]:
        """What the tracker should be told."""
        return [
            *(Action("field", value, 1.0, name, confirmed=True) for name, value in self.fields.items()),
            *(Action("tag", tag, 1.0, confirmed=True) for tag in self.tags or ()),
            *([Action("duplicate", self.duplicate_of, 1.0, confirmed=True)] if self.duplicate_of else []),
        ]


def read_decisions(state: State, clause: str = "", *values: object) -> list[DeskDecision]:
    """Those that an SQL clause chooses, such as "WHERE ticket = ?"."""
    rows = state.execute(f"SELECT number, ticket, decision FROM decisions {clause}", *values)
    return [DeskDecision(number, ticket, **json.loads(decision)) for number, ticket, decision in rows]
