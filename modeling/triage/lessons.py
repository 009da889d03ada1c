"""What a folder's tickets teach: the labels that people gave or confirmed, and never the bot's own."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..data.document import Document
from ..data.fields import field_value, in_families, is_family
from .corrections import own_labels
from .decisions import DeskDecision, read_decisions
from .folder import TriageFolder
from .imports import MARK, imported_labels


def lessons(folder: TriageFolder, tickets: list[Document]) -> list[Document]:
    """The tickets as training should see them."""
    fields, own = folder.state.fact("fields"), own_labels(folder) | imported_labels(folder, tickets)
    decisions = {decision.ticket: decision for decision in read_decisions(folder.state)}
    return [as_taught(ticket, fields, own.get(ticket.id, ()), decisions.get(ticket.id)) for ticket in tickets]


def count_new_lessons(folder: TriageFolder) -> int:
    """How many tickets people have labelled since the last training."""
    tickets = folder.tickets(name for (name,) in folder.state.execute("SELECT id FROM tickets WHERE NOT learnt"))
    fields = folder.state.fact("fields")
    return sum(is_labelled(ticket, fields) for ticket in lessons(folder, tickets))


def is_labelled(ticket: Document, fields: Sequence[str]) -> bool:
    return bool(ticket.keywords) or any(field_value(ticket, name) for name in fields)


def as_taught(ticket: Document, fields: Sequence[str], own: Collection[str], decision: DeskDecision | None) -> Document:
    """One ticket as training should see it.

    Args:
        ticket: As the tracker has it.
        fields: The model's fields.
        own: The labels and values that the bot set on it, and that no person has confirmed in the tracker.
        decision: What a person decided at the desk.
    """
    own = set(map(str.casefold, own))
    tags = [label for label in ticket.keywords if label != MARK and not in_families(label, fields)]
    if decision and decision.tags is not None:
        added_since = [tag for tag in tags if tag not in decision.seen and tag.casefold() not in own]
        tags = list(dict.fromkeys([*decision.tags, *added_since]))
    elif not own.isdisjoint(map(str.casefold, tags)):
        tags = []  # the others alone would teach that the bot's tag is wrong

    by_people = replace(ticket, keywords=[label for label in ticket.keywords if label.casefold() not in own])
    columns = dict(ticket.columns)
    for name in fields:
        value = field_value(by_people, name)
        if value.casefold() in own:
            value = ""
        if decision and name in decision.fields and (not value or value in decision.seen):
            value = decision.fields[name]
        if not is_family(name):
            columns[name] = value
        elif value:
            tags.append(value)
    return replace(ticket, keywords=tags, columns=columns)
