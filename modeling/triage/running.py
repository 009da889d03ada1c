"""Making a triage folder, and bringing it up to date."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from ..data.columns import Columns
from ..data.corpus import Corpus, Documents
from ..data.document import Document
from ..data.fields import field_items, is_family
from ..errors import UserError, option
from ..utils.outputs import claim_output, lock_folder, staged_folder
from .answer import Triage, is_open
from .applying import apply_actions
from .corrections import note_corrections
from .folder import INDEX, MODEL, SETTINGS_FILE, Renewal, TriageFolder, is_triage_folder
from .imports import write_import
from .lessons import count_new_lessons, is_labelled
from .log import Entry
from .settings import TriageSettings
from .state import STATE_FILE, State
from .trackers import Tracker, is_tracker, open_tracker

logger = logging.getLogger(__name__)

FIRST_QUEUE = 50
RETRAIN_SHARE, RETRAIN_RANGE = 0.1, (20, 500)


@dataclass(frozen=True)
class TriageRun:
    """What one run did.

    Args:
        answers: For the tickets that no earlier run has shown, oldest first.
        corrections: How many of the bot's actions people have undone since the last run.
        applied: What was written to the tracker, a line each.
        waiting: How many tickets have actions that a run with `apply` would take.
        import_file: The CSV of this run's actions, where the tickets come from exports and there are any.
        renewal: The outcome of training again, if that was due.
    """

    answers: list[Triage]
    corrections: int
    applied: list[Entry]
    waiting: int
    import_file: Path | None
    renewal: Renewal | None


def read_source(source: Documents, columns: Columns | None, split: str | None) -> tuple[Corpus, str | None]:
    """All its tickets and, if it is a tracker, the cursor from which to fetch changes."""
    if not (isinstance(source, str) and is_tracker(source)):
        return Corpus.of(source, columns, split), None
    with open_tracker(source) as tracker:
        fetched = tracker.fetch(None)
    if not fetched.tickets:
        raise UserError(f"{source} has no issues to learn from.")
    return Corpus.from_documents(sorted(fetched.tickets, key=_filed)), fetched.cursor


def init_triage(
    source: Documents, out: str | Path, *, columns: Columns | None = None, split: str | None = None, **training: Any
) -> TriageFolder:
    """Learn from a tracker's tickets, and make the folder that `run_triage` keeps up to date.

    Args:
        source: "github:OWNER/REPO", "gitea:URL/OWNER/REPO", or any source that `load_documents` takes.
        out: A new or empty folder.
        columns: Which columns to read. Later runs remember them.
        split: The split to read. None reads all.
        training: The arguments of `train`. Without `fields`, those of `propose_fields` are taken.
    """
    from ..search.building import build_index
    from .learning import describe, train_first

    out, began = Path(out).expanduser(), datetime.now(UTC)
    if is_triage_folder(out):
        raise UserError(f"{out} is a triage folder already. Run it, or give {option('out')} a new or empty folder.")
    with claim_output(out, "triage", folder=True, inputs=[source]), staged_folder(out, last=STATE_FILE) as new:
        corpus, cursor = read_source(source, columns, split)
        model = train_first(corpus, new / MODEL, columns, training)
        build_index(model, corpus, new / INDEX, columns=columns).close()
        describe(model, corpus, new)
        fields = list(model.config.fields)
        settings = TriageSettings(
            source=str(source) if cursor is not None else _local_path(source),
            fields=fields if cursor is None else list(filter(is_family, fields)),  # a tracker takes only labels
            tags=["*"],
            comment=True,
            retrain_after=min(max(RETRAIN_RANGE[0], round(RETRAIN_SHARE * len(corpus))), RETRAIN_RANGE[1]),
        )
        (new / SETTINGS_FILE).write_text(settings.as_text(), encoding="utf-8")
        state, columns = State(new), columns or Columns()
        state.create()
        state.set_facts(
            started=None if cursor is None else f"{began:%Y-%m-%dT%H:%M:%SZ}",
            cursor=cursor,
            last_read=began.timestamp(),
            reading={"split": split, "encoding": columns.encoding, "date_order": columns.date_order},
            has_zones=corpus.has_zones,
            fields=fields,
            training=_for_later(training),
        )
        with TriageFolder(new) as folder:
            _register_past(folder, fields)
    return TriageFolder(out)


def run_triage(
    folder: str | Path,
    data: "Documents | None" = None,
    *,
    apply: bool = False,
    show: Callable[[list[Triage]], object] | None = None,
    columns: Columns | None = None,
    split: str | None = None,
) -> TriageRun:
    """Take in what has changed, answer the new tickets, and train again if that is due.

    Each step is stored as it ends, so after a kill the next run goes on from there.

    Args:
        folder: One that `init_triage` made.
        data: A newer export, with all the tickets or only some. None reads the folder's own source.
        apply: Write the safe actions to the tracker.
        show: Gets the answers before anything is applied or trained. Until it returns, they count as new.
        columns, split: How to read `data`, if not as at first.
    """
    with TriageFolder(folder) as own, lock_folder(own.path):
        settings = own.settings
        with open_tracker(settings.source) if is_tracker(settings.source) else nullcontext() as tracker:
            if tracker and apply:
                tracker.require_token()
            elif apply:
                logger.warning("Only GitHub and Gitea can be written to. This folder's actions go to a CSV file.")
            corrections = 0
            if tracker and data is None:
                corrections = _fetch(own, tracker)
            else:
                _read_export(own, data, columns or Columns(), split)
            answers = _answer_new(own, show)
            applied = apply_actions(own, tracker) if tracker and apply else []
        import_file = None if tracker else write_import(own)
        waiting, renewal = len(own.pending()) if tracker else 0, None
        if settings.retrain_after and (count := count_new_lessons(own)) >= settings.retrain_after:
            from .learning import retrain  # most runs need none of training's libraries

            logger.info(f"People have labelled {count:,} more tickets, so the model is trained again.")
            renewal = retrain(own)
    return TriageRun(answers, corrections, applied, waiting, import_file, renewal)


def _fetch(folder: TriageFolder, tracker: Tracker) -> int:
    fetched = tracker.fetch(folder.state.fact("cursor"))
    folder.store(sorted(fetched.tickets, key=_filed))
    folder.forget(fetched.gone)
    corrections = note_corrections(folder, tracker, fetched.tickets)
    folder.state.set_facts(cursor=fetched.cursor)
    return corrections


def _read_export(folder: TriageFolder, data: "Documents | None", columns: Columns, split: str | None) -> None:
    """The folder's own file is read only if it has changed, or it would undo what a newer export has told."""
    began, first = time.time(), folder.state.fact("reading")
    if data is None and (source := folder.settings.source):
        if not (path := Path(source).expanduser()).exists():
            settings = folder.path / SETTINGS_FILE
            raise UserError(f"The source {source} does not exist. Give a newer export, or mend it in {settings}.")
        if _changed_at(path) > folder.state.fact("last_read"):
            data, split = path, split or first["split"]
    if data is not None:
        columns = replace(
            columns,
            encoding=columns.encoding or first["encoding"],
            date_order=columns.date_order or first["date_order"],
        )
        folder.index.add(data, columns=columns, split=split)
        folder.state.set_facts(last_read=began)
    folder.register(folder.index.documents())


def _answer_new(folder: TriageFolder, show: Callable[[list[Triage]], object] | None) -> list[Triage]:
    new = [name for (name,) in folder.state.execute("SELECT id FROM tickets WHERE NOT shown ORDER BY filed, rowid")]
    answers = folder.answer(folder.tickets(new))
    if show:
        show(answers)
    with folder.state.transaction() as database:
        database.executemany("UPDATE tickets SET shown = 1 WHERE id = ?", zip(new))
    return answers


def _register_past(folder: TriageFolder, fields: list[str]) -> None:
    """The bot never touches these. The desk starts with the newest open ones that lack a field, or any label."""
    tickets = sorted(folder.register(folder.index.documents()), key=_filed)
    still_open = list(filter(is_open, tickets))
    unlabelled = [ticket.id for ticket in still_open if not is_labelled(ticket, fields)]
    lacking = [ticket.id for ticket in still_open if not all(field_items(ticket, name) for name in fields)]
    with folder.state.transaction() as database:
        database.execute("UPDATE tickets SET queued = 0, shown = 1, settled = 1, learnt = 1")
        database.executemany("UPDATE tickets SET learnt = 0 WHERE id = ?", zip(unlabelled))
        database.executemany("UPDATE tickets SET queued = 1 WHERE id = ?", zip((lacking or unlabelled)[-FIRST_QUEUE:]))


def _filed(ticket: Document) -> str:
    return ticket.date or ""


def _local_path(source: Documents) -> str:
    """Empty for a source that cannot be read again, such as a pipe or a table in memory."""
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    return str(path.resolve()) if path and (path.is_file() or path.is_dir()) else ""


def _changed_at(path: Path) -> float:
    """A file that was moved into place keeps the time of its writing, so that of the move counts too."""
    statuses = [each.stat() for each in (path, *path.rglob("*")) if each.is_file()]
    return max((max(status.st_mtime, status.st_ctime) for status in statuses), default=0)


def _for_later(training: dict[str, Any]) -> dict[str, Any]:
    """Of `train`'s arguments, those that a model does not remember. A config's file may be gone by then."""
    config = training.get("config") or {}
    sections = yaml.safe_load(Path(config).read_bytes()) or {} if isinstance(config, str | Path) else config
    kept = {name: training[name] for name in ("seed", "epochs", "keep_boilerplate") if name in training}
    return kept | {"config": {name: value for name, value in sections.items() if not name.startswith("model")}}
