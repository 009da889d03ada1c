"""For a tracker that cannot be written to: each run's actions as a CSV file that Jira's importer takes."""

from pathlib import Path
from typing import Any

from ..data.cells import Repeated
from ..data.document import Document
from ..data.fields import field_items, in_families, is_family
from ..data.writers import write_table
from .folder import Pending, TriageFolder, read_actions

IMPORTS = "imports"
# A later export shows by this label which tickets took the bot's values. Taking it off confirms them.
MARK = "auto-triaged"


def write_import(folder: TriageFolder) -> Path | None:
    """Write all that is pending to a new file, if anything is. After a kill, the same file is written again."""
    if not (pending := folder.pending()):
        return None
    number = (folder.state.fact("imports") or 0) + 1
    path = folder.path / IMPORTS / f"{number:04}.csv"
    columns = dict.fromkeys(action.field for each in pending for action in each.actions if action.field)
    rows = [_row(each, [name for name in columns if not is_family(name)]) for each in pending]
    write_table(path, [{name: [row[name] for row in rows] for name in rows[0]}])
    folder.settle(*pending, imports=number)
    return path


def imported_labels(folder: TriageFolder, tickets: list[Document]) -> dict[str, set[str]]:
    """For each ticket that has the mark, the labels and values that an import gave it."""
    marked = {ticket.id for ticket in tickets if MARK in ticket.keywords}
    stored = folder.state.execute("SELECT id, actions FROM tickets WHERE settled AND actions != '[]'") if marked else []
    return {name: {action.value for action in read_actions(actions)} for name, actions in stored if name in marked}


def _row(pending: Pending, columns: list[str]) -> dict[str, Any]:
    """An import replaces a cell's values, so each cell also holds those that are to stay."""
    ticket, actions = pending.ticket, pending.actions
    cells = {name: Repeated(field_items(ticket, name)) for name in columns}
    cells |= {action.field: Repeated([action.value]) for action in actions if action.field in cells}
    labels = [label for label in ticket.keywords if not in_families(label, [action.field for action in actions])]
    labels += [action.label for action in actions if action.label]
    labels += [MARK] * any(action.kind != "duplicate" and not action.confirmed for action in actions)
    comments = (
        f"This {'duplicates' if action.confirmed else 'may duplicate'} {action.value}."
        for action in actions
        if action.kind == "duplicate"
    )
    return {
        "Issue key": ticket.id,
        "Summary": ticket.text.partition("\n")[0],
        **cells,
        "Labels": Repeated(labels),
        "Comment": next(comments, ""),
    }
