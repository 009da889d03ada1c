"""What has become of the bot's actions: the tracker is asked, and the log is brought up to date."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from ..data.document import Document
from .answer import is_open
from .comments import digest
from .folder import TriageFolder
from .log import STANDING, Entry, drop_entries, read_entries, save_entries
from .trackers.api import TIMEOUT
from .trackers.tracker import Comment, Issue, LabelEvent, Tracker

WRITE_TIME = timedelta(seconds=2 * TIMEOUT)  # a label that came later than this after its entry is a person's
WATCHED_COMMENTS = 30  # the newest, on open tickets


def own_labels(folder: TriageFolder) -> dict[str, set[str]]:
    """For each ticket's id, the labels that the bot set and no person has set again."""
    labels = defaultdict(set)
    for entry in read_entries(folder.state, f"kind = 'label' AND {STANDING}"):
        labels[entry.ticket].add(entry.value)
    return dict(labels)


def note_corrections(folder: TriageFolder, tracker: Tracker, tickets: Iterable[Document]) -> int:
    """Check the bot's actions on tickets that have changed, and count those that people have just undone."""
    with folder.lock("apply"):
        standing, changed = read_entries(folder.state, STANDING), {ticket.id for ticket in tickets}
        due = [entry for entry in standing if entry.ticket in changed or entry.outcome != "done"]
        # Deleting a comment does not mark its ticket as changed.
        watched = f"kind = 'comment' AND {STANDING} AND ticket IN (SELECT id FROM tickets WHERE open)"
        due += read_entries(folder.state, watched)[-WATCHED_COMMENTS:]
        for name in dict.fromkeys(entry.ticket for entry in due):
            review(folder, tracker, name)
        corrected = {entry.number for entry in read_entries(folder.state, "outcome = 'corrected'")}
    return sum(entry.number in corrected for entry in standing)


def review(folder: TriageFolder, tracker: Tracker, id: str) -> Issue | None:
    """Read a ticket as it is now, into the log and the index. The caller holds the folder's lock "apply"."""
    issue, entries = tracker.issue(id), read_entries(folder.state, f"ticket = ? AND {STANDING}", id)
    if issue is None:
        folder.forget([id])
        save_entries(folder.state, *(replace(entry, outcome="gone") for entry in entries))
        return None
    folder.store([issue.ticket])
    kinds = {entry.kind for entry in entries}
    events = tracker.label_events(id) if "label" in kinds else []
    comments = tracker.comments(id) if "comment" in kinds else []
    for entry in entries:
        now = _label_now(entry, issue, events) if entry.kind == "label" else _comment_now(entry, comments, entries)
        if now is None:
            drop_entries(folder.state, entry)
        elif now != entry:
            if (now.kind, now.outcome) == ("comment", "corrected"):
                _note_no_duplicate(folder, now, issue.ticket)
            save_entries(folder.state, now)
    return issue


def _label_now(entry: Entry, issue: Issue, events: list[LabelEvent]) -> Entry | None:
    """None if it was never written. The label is known by its id, since it may have been renamed."""
    label = next((label for label in issue.labels if label.id == entry.remote), None)
    names = (entry.value, label.name if label else None)
    added = [event.time for event in events if event.added and event.name in names and event.time >= entry.time]
    if entry.outcome == "begun":
        delays = [datetime.fromisoformat(time) - datetime.fromisoformat(entry.time) for time in added]
        if not (delays[0] <= WRITE_TIME if delays else label):  # the events may lag behind the label
            return None
        entry = replace(entry, outcome="done")
    if label is None:
        return _removed(entry)
    return replace(entry, value=label.name, outcome="adopted" if len(added) > 1 else entry.outcome)


def _comment_now(entry: Entry, comments: list[Comment], entries: list[Entry]) -> Entry | None:
    """None if it was never written."""
    if entry.outcome == "begun":
        written = next((comment for comment in comments if digest(comment.body) == entry.digest), None)
        return replace(entry, outcome="done", remote=written.id) if written else None
    comment = next((comment for comment in comments if comment.id == entry.remote), None)
    if comment is None:
        return _removed(entry)
    if digest(comment.body) == entry.digest:
        return entry
    return replace(
        entry, outcome="replaced" if digest(comment.body) in [each.digest for each in entries] else "adopted"
    )


def _removed(entry: Entry) -> Entry:
    return replace(entry, outcome="undone" if entry.outcome == "undoing" else "corrected")


def _note_no_duplicate(folder: TriageFolder, entry: Entry, ticket: Document) -> None:
    """On a closed ticket, a comment may have been deleted only to tidy up. A decision at the desk stands."""
    decided = folder.state.execute("SELECT 1 FROM decisions WHERE ticket = ?", ticket.id)
    if is_open(ticket) and not decided and folder.index.get(entry.value):
        folder.index.link(ticket.id, entry.value, duplicate=False)
