"""What may be done to a ticket with no person looking."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..data.document import Document
from ..data.fields import field_items, is_family
from ..search.links import link_texts
from ..tagging.trust import DEFAULT_PRECISION


@dataclass(frozen=True)
class Action:
    """One change to a ticket.

    Args:
        kind: "field" sets a field, "tag" adds a tag, and "duplicate" names the ticket that it likely duplicates.
        value: The field's value, the tag, or the original's id.
        probability: That it is right.
        field: The field's name, such as "component" or "P-*".
        confirmed: Whether a person decided it.
    """

    kind: Literal["field", "tag", "duplicate"]
    value: str
    probability: float
    field: str = ""
    confirmed: bool = False

    @property
    def label(self) -> str | None:
        """The label to add. None for a duplicate, and for a field that is a column."""
        return self.value if self.kind == "tag" or (self.kind == "field" and is_family(self.field)) else None

    def is_needed(self, ticket: Document) -> bool:
        """False if the ticket has it already. Only a person's decision replaces another value."""
        if self.kind == "duplicate":
            return not link_texts(ticket, None)
        present = ticket.keywords if self.kind == "tag" else field_items(ticket, self.field)
        if self.kind == "field" and not self.confirmed:
            return not present
        return self.value.casefold() not in map(str.casefold, present)


@dataclass(frozen=True)
class Policy:
    """Which answers may become actions. In a name, `*` stands for anything, and `!` before it forbids.

    Args:
        precision: The share that must have been right, on tickets that the model had not seen.
        fields: The fields that may be set.
        tags: The tags that may be added.
        comment: Whether a likely duplicate of an open ticket may be named in a comment.
    """

    precision: float = DEFAULT_PRECISION
    fields: Sequence[str] = ("*",)
    tags: Sequence[str] = ("*",)
    comment: bool = True

    def allows(self, action: Action) -> bool:
        if action.kind == "duplicate":
            return self.comment
        name, patterns = (action.field, self.fields) if action.kind == "field" else (action.value, self.tags)
        return is_named(name, patterns) and not is_named(name, [each[1:] for each in patterns if each.startswith("!")])


def is_named(name: str, patterns: Sequence[str]) -> bool:
    """Only the star is special, since labels hold brackets and question marks too."""
    return any(re.fullmatch(re.escape(each).replace(r"\*", ".*"), name, re.IGNORECASE) for each in patterns)
