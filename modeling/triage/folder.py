"""A triage folder: a model, its topics and an index of the tickets, with what is still to be done for each."""

import json
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from shutil import rmtree
from typing import Any, Self
from zlib import crc32

from filelock import FileLock

from ..data.corpus import Corpus
from ..data.document import Document
from ..errors import UserError
from ..loading import load_model
from ..search.index import Index
from ..topics.edits import EDITS_NAME
from ..topics.pipeline import ClusterAssigner
from .actions import Action, Policy, is_named
from .answer import Triage, Triager, is_open
from .decisions import read_decisions
from .settings import TriageSettings, read_settings
from .state import STATE_FILE, State, set_facts

SETTINGS_FILE, MODEL, INDEX, TOPICS, TRUST_PAGE = "triage.yaml", "model", "index", "topics", "trust.html"
CANDIDATE = "next"  # a new model and its topics wait here until they are promoted


@dataclass(frozen=True)
class Pending:
    """What is still to be done to one ticket.

    Args:
        ticket: As it was last read.
        actions: Those that it still needs.
        decision: The number of the decision that they come from, or None if they are the model's.
    """

    ticket: Document
    actions: list[Action]
    decision: int | None = None


@dataclass(frozen=True)
class Renewal:
    """The outcome of training a folder's model again.

    Args:
        promoted: Whether the new model took the earlier one's place.
        parts: For the tags and each field, the share that the `earlier` and the `new` model got right of some
            `documents` that neither had learnt, and which was `kept`.
        topics: How the topics have changed, and which are rising, a sentence each.
    """

    promoted: bool
    parts: list[dict[str, Any]]
    topics: list[str]


def is_triage_folder(path: str | Path) -> bool:
    return (Path(path).expanduser() / STATE_FILE).is_file()


class TriageFolder:
    """A folder that `init_triage` made. Threads may share it, and each call sees what any process has done.

    Args:
        path: The folder.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not is_triage_folder(self.path):
            raise UserError(f"{self.path} is not a triage folder. Make one with `keygen2vec triage init`.")
        self.model_path, self.index_path = self.path / MODEL, self.path / INDEX
        self.topics_path, self.trust_page = self.path / TOPICS, self.path / TRUST_PAGE
        self.state = State(self.path)
        self.state.check_format()
        with self.lock("promotion"):
            self._move_in_promoted()
        self.started: str | None = self.state.fact("started")  # None where the tickets come from exports
        self.index = Index(self.index_path)
        self._loading = threading.Lock()
        self._loaded: tuple[object, Triager] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.index.close()

    @property
    def settings(self) -> TriageSettings:
        """As the file is now."""
        return read_settings(self.path / SETTINGS_FILE)

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Waits until no other thread or process holds the lock of this name."""
        return FileLock(self.path / f".{name}.lock")

    def version(self) -> object:
        """Changes when a model is promoted, and when the settings or the topics' names are edited."""
        watched = (self.model_path / "config.json", self.path / SETTINGS_FILE, self.topics_path / EDITS_NAME)
        return [
            (status.st_ino, status.st_mtime_ns, status.st_size)
            for status in map(Path.stat, filter(Path.exists, watched))
        ]

    def triager(self) -> Triager:
        """With the model, topics and settings of this moment."""
        with self._loading:
            if self._loaded is None or self._loaded[0] != self.version():
                with self.lock("promotion"):
                    self._move_in_promoted()
                    self._loaded = self.version(), self._load()
            return self._loaded[1]

    def receive(self, tickets: Iterable[Document]) -> list[Triage]:
        """Store new and changed tickets, and answer those that were never seen."""
        return self.answer(self.store(tickets))

    def store(self, tickets: Iterable[Document]) -> list[Document]:
        """`receive` without the answers. Gives the tickets that were never seen."""
        latest = {ticket.id: ticket for ticket in tickets if ticket.text.strip()}
        stored = {name: self.index.get(name) for name in latest}
        new = [ticket for name, ticket in latest.items() if stored[name] is None]
        # One at a time, since the index takes several rewritten tickets in one write for another project's.
        changed = [[ticket] for name, ticket in latest.items() if stored[name] not in (None, ticket)]
        for batch in filter(None, [new, *changed]):
            self.index.add(Corpus.from_documents(batch))
        return self.register(self.tickets(latest))

    def register(self, tickets: Sequence[Document]) -> list[Document]:
        """Note tickets of the index, and give those that were not noted before."""
        with self.state.transaction() as database:
            add = "INSERT OR IGNORE INTO tickets (id, filed) VALUES (?, ?)"
            new = [ticket for ticket in tickets if database.execute(add, [ticket.id, ticket.date]).rowcount]
            states = [{"id": ticket.id, "open": is_open(ticket)} for ticket in tickets]
            database.executemany("UPDATE tickets SET open = :open WHERE id = :id AND open IS NOT :open", states)
        return new

    def forget(self, ids: Iterable[str]) -> None:
        """Erase tickets that were deleted or moved away. An unknown id is passed over."""
        if names := [(name,) for name in ids]:
            self.index.remove([name for (name,) in names], missing_ok=True)
            with self.state.transaction() as database:
                database.executemany("DELETE FROM tickets WHERE id = ?", names)
                database.executemany("DELETE FROM decisions WHERE ticket = ?", names)

    def tickets(self, ids: Iterable[str]) -> list[Document]:
        """Those of them that the index holds."""
        return list(filter(None, map(self.index.get, ids)))

    def answer(self, tickets: Sequence[Document]) -> list[Triage]:
        """Answer stored tickets, and keep their actions until those are taken."""
        if not tickets:
            return []
        triager = self.triager()
        answers = triager(tickets)
        rows = [
            (json.dumps(list(map(asdict, answer.actions))), _basis(ticket, triager.policy), ticket.id)
            for ticket, answer in zip(tickets, answers, strict=True)
        ]
        with self.state.transaction() as database:
            database.executemany("UPDATE tickets SET actions = ?, basis = ? WHERE id = ? AND NOT settled", rows)
        return answers

    def pending(self) -> list[Pending]:
        """People's decisions, and then the safe actions for open tickets that were filed after `init`, oldest first."""
        decided = [
            Pending(ticket, decision.actions(), decision.number)
            for decision in read_decisions(self.state, "WHERE NOT settled")
            for ticket in self.tickets([decision.ticket])
        ]
        needed = (
            Pending(each.ticket, [action for action in each.actions if self._holds(action, each.ticket)], each.decision)
            for each in (*decided, *self._undecided())
        )
        return [each for each in needed if each.actions and is_open(each.ticket)]

    def settle(self, *done: Pending, **facts: object) -> None:
        """Note that their actions were taken, and any `facts` in the same step."""
        with self.state.transaction() as database:
            for each in done:
                database.execute("UPDATE tickets SET settled = 1 WHERE id = ?", [each.ticket.id])
                database.execute("UPDATE decisions SET settled = 1 WHERE number = ?", [each.decision])
            set_facts(database, **facts)

    def end_training(self, learnt: Iterable[str], *, promote: bool) -> None:
        """Note the tickets whose labels it had. The candidate replaces the model, or is dropped."""
        with self.lock("promotion"):
            with self.state.transaction() as database:
                database.executemany("UPDATE tickets SET learnt = 1 WHERE id = ?", zip(learnt))
                set_facts(database, promoting=promote)
            self._move_in_promoted()
            rmtree(self.path / CANDIDATE, ignore_errors=True)

    def _move_in_promoted(self) -> None:
        """Once a promotion is noted, whoever next opens the folder finishes it. So a kill leaves no mix of the two."""
        if self.state.fact("promoting"):
            candidate = self.path / CANDIDATE
            for path in sorted(filter(Path.is_file, candidate.rglob("*"))):
                target = self.path / path.relative_to(candidate)
                if path.name != EDITS_NAME:  # a person may have written in it since
                    target.parent.mkdir(exist_ok=True)
                    path.replace(target)
            self.state.set_facts(promoting=False)

    def _load(self) -> Triager:
        model, policy = load_model(self.model_path, "keygen2vec"), self.settings.policy
        known, named = list(model.config.fields), [name.removeprefix("!") for name in policy.fields if name != "*"]
        if unknown := [name for name in named if not any(is_named(each, [name]) for each in known)]:
            raise UserError(
                f"{self.path / SETTINGS_FILE} names the field {unknown[0]!r}, and the model has "
                f"{', '.join(known) or 'none'}. Fields are chosen at `keygen2vec triage init`."
            )
        return Triager(model, index=self.index, topics=ClusterAssigner(model, self.topics_path), policy=policy)

    def _undecided(self) -> list[Pending]:
        """A ticket is answered anew if its text or the settings have changed."""
        waiting = "FROM tickets WHERE open AND NOT settled AND id NOT IN (SELECT ticket FROM decisions)"
        bases = dict(self.state.execute(f"SELECT id, basis {waiting} ORDER BY filed, rowid"))
        policy = self.settings.policy
        tickets = [each for each in self.tickets(bases) if (each.date or "") >= (self.started or "")]
        self.answer([ticket for ticket in tickets if bases[ticket.id] != _basis(ticket, policy)])
        stored = dict(self.state.execute(f"SELECT id, actions {waiting}"))
        return [Pending(ticket, read_actions(stored[ticket.id])) for ticket in tickets if ticket.id in stored]

    def _holds(self, action: Action, ticket: Document) -> bool:
        """Whether an action is still right, after all that has happened since it was chosen."""
        if action.kind == "duplicate":
            original = self.index.get(action.value)
            if original is None or not (action.confirmed or is_open(original)):
                return False
        return action.is_needed(ticket)


def read_actions(stored: str) -> list[Action]:
    return [Action(**action) for action in json.loads(stored)]


def _basis(ticket: Document, policy: Policy) -> int:
    return crc32(f"{policy}{ticket.text}".encode(errors="replace"))
