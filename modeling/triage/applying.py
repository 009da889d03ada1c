"""Writing a folder's safe actions to its tracker, and taking them back.

A write is logged before it is sent, and each try begins by asking the tracker what is there. So neither a kill nor
a lost reply repeats one.
"""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from ..data.dates import parse_date
from ..errors import UserError
from .actions import Action, is_named
from .answer import is_open
from .comments import MARK, digest, duplicate_comment
from .corrections import review
from .decisions import DeskDecision, read_decisions
from .folder import Pending, TriageFolder
from .log import STANDING, Entry, drop_entries, read_entries, save_entries
from .trackers import open_tracker
from .trackers.api import Refused, patiently
from .trackers.tracker import Issue, Label, LabelEvent, Tracker, utc

logger = logging.getLogger(__name__)


def apply_actions(folder: TriageFolder, tracker: Tracker, most: int | None = None) -> list[Entry]:
    """Take the pending actions on at most `most` tickets, or the settings' `most_tickets`. Gives what was done."""
    tracker.require_token()
    most = folder.settings.most_tickets if most is None else most
    done: list[list[Entry]] = []
    with folder.lock("apply"):
        bot = _Bot(folder, tracker)
        for pending in bot.work():
            if len(done) >= most:
                break
            before = bot.entries(pending.ticket.id)
            patiently(partial(bot.act, pending))
            if changed := [entry for entry in bot.entries(pending.ticket.id) if entry not in before]:
                done.append(changed)
    return [entry for entries in done for entry in entries]


def triage_log(folder: str | Path) -> list[Entry]:
    """All that the bot has written to the tracker of a triage `folder`, oldest first."""
    with TriageFolder(folder) as own:
        return read_entries(own.state)


def undo_triage(folder: str | Path, numbers: Iterable[int] = (), *, since: str | date | None = None) -> list[Entry]:
    """Remove labels and comments of the bot from the tracker, for good. What a person has taken over stays.

    Args:
        folder: A triage folder.
        numbers: Of entries in `triage_log`.
        since: Also all entries from this date on.

    Returns:
        The chosen entries, as they are now.
    """
    with TriageFolder(folder) as own, open_tracker(own.settings.source) as tracker, own.lock("apply"):
        tracker.require_token()
        chosen = set(numbers)
        if unknown := chosen - {entry.number for entry in read_entries(own.state)}:
            raise UserError(f"The log of {own.path} has no entry {min(unknown)}. `keygen2vec triage log` lists them.")
        if since is not None:
            chosen |= {entry.number for entry in read_entries(own.state, "time >= ?", parse_date(since).iso)}
        bot, standing = _Bot(own, tracker), read_entries(own.state, STANDING)
        for name in dict.fromkeys(entry.ticket for entry in standing if entry.number in chosen):
            patiently(partial(bot.undo, name, chosen))
        return [entry for entry in read_entries(own.state) if entry.number in chosen]


class _Bot:
    """Its `act` and `undo` may be cut off anywhere, and called again."""

    def __init__(self, folder: TriageFolder, tracker: Tracker) -> None:
        self.folder, self.tracker, self.state = folder, tracker, folder.state
        self.decisions = {decision.ticket: decision for decision in read_decisions(folder.state)}

    @cached_property
    def labels(self) -> dict[str, Label]:
        return {label.name.casefold(): label for label in self.tracker.labels()}

    def entries(self, id: str, condition: str = "1") -> list[Entry]:
        return read_entries(self.state, f"ticket = ? AND {condition}", id)

    def work(self) -> list[Pending]:
        """First the open tickets where the desk has only overruled the bot, and then those that need actions."""
        pending = [each for each in self.folder.pending() if each.ticket.id.isdecimal()]  # others came from elsewhere
        overruled = {entry.ticket for entry in read_entries(self.state, STANDING) if self._is_overruled(entry)}
        tickets = self.folder.tickets(sorted(overruled - {each.ticket.id for each in pending}))
        return [*(Pending(ticket, []) for ticket in tickets if is_open(ticket)), *pending]

    def act(self, pending: Pending) -> None:
        id = pending.ticket.id
        issue = review(self.folder, self.tracker, id)
        if issue is None or not is_open(issue.ticket) or issue.ticket.text != pending.ticket.text:
            return  # an edited ticket is answered anew, next time
        for action in pending.actions:
            if action.kind == "duplicate" and action.value.isdecimal() and action.is_needed(issue.ticket):
                self._comment(issue, action)
        if overruled := [entry.number for entry in self.entries(id, STANDING) if self._is_overruled(entry)]:
            issue = self.undo(id, overruled)
        if issue:
            self._add_labels(issue, [action for action in pending.actions if action.label])
        self.folder.settle(pending)

    def undo(self, id: str, numbers: Collection[int]) -> Issue | None:
        review(self.folder, self.tracker, id)
        for entry in self.entries(id, STANDING):
            if entry.number in numbers:
                save_entries(self.state, replace(entry, outcome="undoing"))
                if entry.kind == "label":
                    self.tracker.remove_label(id, Label(entry.remote, entry.value))
                else:
                    self.tracker.delete_comment(entry.remote)
                save_entries(self.state, replace(entry, outcome="undone"))
        return review(self.folder, self.tracker, id)

    def _add_labels(self, issue: Issue, actions: list[Action]) -> None:
        id, present = issue.ticket.id, list(issue.labels)
        events = self.tracker.label_events(id) if actions else []
        entries = []
        for action in actions:
            if (label := self.labels.get(action.value.casefold())) is None:
                logger.warning(f"#{id} does not get the label {action.value!r}: the tracker has none of that name.")
            elif _has_room(action, label, present) and not self._was_removed(id, action, events):
                present.append(label)
                entries.append(replace(self._entry(id, action), value=label.name, remote=label.id))
        if entries:
            with self._writing(*entries) as begun:
                added = self.tracker.add_labels(id, present[len(issue.labels) :])
            save_entries(self.state, *(replace(entry, outcome="done") for entry in begun if entry.remote in added))

    def _comment(self, issue: Issue, action: Action) -> None:
        id, earlier = issue.ticket.id, self.entries(issue.ticket.id, "kind = 'comment'")
        own = next((entry for entry in earlier if entry.outcome == "done"), None)
        if issue.locked or not self.folder.settings.comment or (own and own.value == action.value):
            return
        if any(
            entry.time >= self._heeds_since(id, action) for entry in earlier if entry.outcome in ("corrected", "undone")
        ):
            return
        # The mark also shows a comment that this log does not know, as after a folder was restored from a backup.
        if not own and any(comment.body.startswith(MARK) for comment in self.tracker.comments(id)):
            return
        original = review(self.folder, self.tracker, action.value)
        if original is None or not (action.confirmed or is_open(original.ticket)):
            return
        body = duplicate_comment(original.ticket, confirmed=action.confirmed)
        try:
            with self._writing(replace(self._entry(id, action), digest=digest(body))) as (begun,):
                comment = self.tracker.write_comment(id, body, over=own.remote if own else None)
        except Refused as refusal:  # its author may have blocked the bot, which must not hold up other tickets
            logger.warning(f"#{id} gets no comment. {refusal}")
        else:
            replaced = [replace(own, outcome="replaced")] if own else []
            save_entries(self.state, *replaced, replace(begun, outcome="done", remote=comment))

    @contextmanager
    def _writing(self, *entries: Entry) -> Iterator[list[Entry]]:
        """Logs them as begun. Only a refusal proves that nothing was written."""
        begun = save_entries(self.state, *entries)
        try:
            yield begun
        except Refused:
            drop_entries(self.state, *begun)
            raise

    def _entry(self, id: str, action: Action) -> Entry:
        time, probability = utc(self.tracker.api.clock), None if action.confirmed else action.probability
        return Entry(0, id, time, "label" if action.label else "comment", action.value, action.field, probability)

    def _was_removed(self, id: str, action: Action, events: list[LabelEvent]) -> bool:
        """Whoever took off one label of a family has looked at that field, so the model sets no other."""
        since, family = self._heeds_since(id, action), [] if action.confirmed else [action.field]
        removed = [event.name for event in events if not event.added and event.time >= since]
        return any(name.casefold() == action.value.casefold() or is_named(name, family) for name in removed)

    def _heeds_since(self, id: str, action: Action) -> str:
        """The time from which an undoing forbids the action. A decision at the desk outranks earlier ones."""
        return self.decisions[id].made if action.confirmed and id in self.decisions else ""

    def _is_overruled(self, entry: Entry) -> bool:
        return entry.ticket in self.decisions and _overrules(self.decisions[entry.ticket], entry)


def _has_room(action: Action, label: Label, present: list[Label]) -> bool:
    """Whether the ticket lacks the label, any other of its family, and any that adding it would take off."""
    return not any(
        other.id == label.id or is_named(other.name, [action.field]) or (label.scope and other.scope == label.scope)
        for other in present
    )


def _overrules(decision: DeskDecision, entry: Entry) -> bool:
    if entry.kind == "comment":
        return entry.value in decision.not_duplicates or decision.duplicate_of not in (None, entry.value)
    if entry.field:
        return decision.fields.get(entry.field, entry.value).casefold() != entry.value.casefold()
    return decision.tags is not None and entry.value.casefold() not in map(str.casefold, decision.tags)
