"""Replay a tracker's past, and then triage its new tickets with one command."""

import argparse
import logging
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from .arguments import add_columns, add_settings, columns_from, share
from .run_train import add_learning, learning_from
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..triage.answer import Triage
    from ..triage.log import Entry
    from ..triage.running import TriageRun

logger = logging.getLogger(__name__)

SOURCES = "an export of the tickets, github:OWNER/REPO, or gitea:URL/OWNER/REPO"
FOLDER = "the folder that `triage init` made"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, (add_own, action) in ACTIONS.items():
        add_own(actions.add_parser(name, help=action.__doc__, description=action.__doc__))


def run(args: argparse.Namespace) -> None:
    _, action = ACTIONS[args.action]
    action(args)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading an export")
    group.add_argument("--split", metavar="NAME", help="the split to read, or several, as in train+test (default: all)")
    add_columns(group)


def _replay_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=SOURCES)
    parser.add_argument(
        "--since", metavar="DATE", required=True, help="learn from what came before, and replay the rest"
    )
    parser.add_argument("--precision", metavar="SHARE", type=share, default=0.8, help="of its actions (default: 0.8)")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default="replay.html", help="the report (default: replay.html)"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")
    add_learning(parser)
    add_settings(parser)
    _add_reading(parser)


def _replay(args: argparse.Namespace) -> None:
    """Show what triage would have done since a date, and what is worth turning on."""
    from ..triage.replay import replay_triage
    from ..triage.report import claim_replay, save_replay
    from .triage_output import print_replay, replay_json

    with claim_replay(args.out, args.data):
        reading = {"columns": columns_from(args), "split": args.split}
        replay = replay_triage(args.data, args.since, precision=args.precision, **reading, **learning_from(args))
        save_replay(replay, args.out)
    logger.info(f"Wrote {args.out}, with examples.")
    if args.json:
        print_json(replay_json(replay), indent=1)
    else:
        print_replay(replay)


def _init_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCES)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder")
    add_learning(parser)
    add_settings(parser)
    _add_reading(parser)


def _init(args: argparse.Namespace) -> None:
    """Learn from a tracker, and make one folder with the model, the index, the topics and the settings."""
    from ..triage.running import init_triage
    from .triage_output import print_folder

    reading = {"columns": columns_from(args), "split": args.split}
    with init_triage(args.source, args.out, **reading, **learning_from(args)) as folder:
        print_folder(folder)


def _run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help=FOLDER)
    parser.add_argument("data", metavar="DATA", nargs="?", help="a newer export (default: the folder's own source)")
    parser.add_argument("--apply", action="store_true", help="write the safe actions to GitHub or Gitea")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each new ticket")
    _add_reading(parser)


def _run(args: argparse.Namespace) -> None:
    """Take in what has changed, answer the new tickets, and train again when enough is new."""
    from ..triage.running import run_triage
    from .triage_output import print_answer

    def show(answers: "list[Triage]") -> None:
        for answer in answers:
            print_json(answer.to_dict()) if args.json else print_answer(answer)
        sys.stdout.flush()

    done = run_triage(args.folder, args.data, apply=args.apply, show=show, columns=columns_from(args), split=args.split)
    for line in _summary(done):
        print(printable(line), file=sys.stderr if args.json else sys.stdout)


def _summary(done: "TriageRun") -> Iterator[str]:
    yield from map(str, done.applied)
    acting = sum(bool(answer.actions) for answer in done.answers)
    yield f"New tickets: {len(done.answers):,}, with safe actions: {acting:,}." if done.answers else "No new tickets."
    if done.corrections:
        yield f"Actions that people undid: {done.corrections:,}. They will not be taken again."
    if done.waiting:
        yield f"Tickets that wait for a run with --apply: {done.waiting:,}."
    if done.import_file:
        yield f"The tracker is not changed. {done.import_file} holds the actions, for Jira's CSV importer."
    if done.renewal and done.renewal.promoted:
        yield "The new model is promoted, and the topics keep their names."
        yield from done.renewal.topics
    elif done.renewal:
        yield "The new model was worse, so the earlier one stays."


def _log_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help=FOLDER)
    parser.add_argument("--json", action="store_true", help="print a JSON line for each entry")


def _log(args: argparse.Namespace) -> None:
    """List the labels and comments that --apply wrote, and what has become of them."""
    from ..triage.applying import triage_log

    _print_entries(triage_log(args.folder), as_json=args.json)


def _undo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help=FOLDER)
    parser.add_argument("entries", metavar="NUMBER", type=int, nargs="*", help="of an entry in `triage log`")
    parser.add_argument("--since", metavar="DATE", help="all entries from this date or time on")


def _undo(args: argparse.Namespace) -> None:
    """Take labels and comments that --apply wrote off the tracker again."""
    from ..triage.applying import undo_triage

    if not (args.entries or args.since):
        raise UserError("Say what to undo: numbers from `keygen2vec triage log`, or --since DATE.")
    _print_entries(undo_triage(args.folder, args.entries, since=args.since))


def _print_entries(entries: "list[Entry]", *, as_json: bool = False) -> None:
    for entry in entries:
        print_json(asdict(entry)) if as_json else print(printable(str(entry)))
    if not entries:
        logger.info("No entries.")


ACTIONS = {
    "replay": (_replay_arguments, _replay),
    "init": (_init_arguments, _init),
    "run": (_run_arguments, _run),
    "log": (_log_arguments, _log),
    "undo": (_undo_arguments, _undo),
}
