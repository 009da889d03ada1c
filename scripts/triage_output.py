"""Printing a ticket's answer, a run and a replay."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from textwrap import fill
from typing import Any

from ..triage.answer import Triage
from ..triage.folder import SETTINGS_FILE, TriageFolder
from ..triage.outcomes import FieldOutcome, Replay, ReplayExample
from ..triage.report import TAGS_NAMED, about_duplicates, about_tags, advice, period, settings_lines
from ..utils.pages import percent
from .searching import LINE_WIDTH
from .terminal import printable

PAGE_WIDTH = 110
LIKELY_TAG, CLOSE_MATCH = 0.5, 0.05  # the probabilities from which they are shown
DUPLICATES_SHOWN = 2
FIELD_ROW = "{:>8}{:>15}{:>15}{:>9}   {}"


def print_answer(answer: Triage) -> None:
    print(f"{printable(answer.id)}  {printable(answer.title, LINE_WIDTH)}")
    for label, parts in _answer_lines(answer):
        if parts:
            print(f"  {label:<10}{printable('; '.join(parts))}")


def _answer_lines(answer: Triage) -> Iterator[tuple[str, list[str]]]:
    """What would be done, and then what is left to a person."""
    taken = {(action.kind, action.field or action.value) for action in answer.actions}
    labels = {("field", name): f"{name}: {_with_chance(best['value'], best)}" for name, best in answer.fields.items()}
    labels |= {
        ("tag", tag["tag"]): _with_chance(tag["tag"], tag) for tag in answer.tags or () if _is_worth_showing(tag)
    }
    for verb, kind in (("set", "field"), ("tag", "tag")):
        yield verb, [text for key, text in labels.items() if key in taken and key[0] == kind]
    yield "suggest", [text for key, text in labels.items() if key not in taken]
    close = [hit for hit in answer.shortlist or () if hit.reason or (hit.probability or 0) >= CLOSE_MATCH]
    for hit in answer.duplicates or close[:1]:
        notes = ", ".join(filter(None, [percent(hit.probability), "closed" * (hit.open is False), hit.reason]))
        found = f"{'likely duplicates ' * hit.likely}{hit.id} {printable(hit.preview, 70)} ({notes})"
        yield "comment" if ("duplicate", hit.id) in taken else "see", [found]
    if answer.topic and answer.topic.name:
        yield "topic", [answer.topic.name + " (a loose fit)" * answer.topic.outlier]


def _with_chance(value: str, suggestion: dict[str, Any]) -> str:
    return f"{value} ({percent(suggestion['probability'])})"


def _is_worth_showing(tag: dict[str, Any]) -> bool:
    return tag["safe"] or tag["probability"] >= LIKELY_TAG


def print_folder(folder: TriageFolder) -> None:
    """What a new folder will do, and where to look next."""
    triager = folder.triager()
    print(f"{folder.path} holds {len(folder.index):,} tickets. At a precision of {triager.policy.precision:g}:")
    fields, tags = (triager.trust.fields, list(triager.trust.tag_thresholds)) if triager.trust else ([], [])
    rows = [
        (
            own.field,
            f"will be set on about {percent(own.covered)} of tickets." if own.safe == "yes" else "is only suggested.",
            own.reason,
        )
        for own in fields
    ]
    more = f" and {len(tags) - TAGS_NAMED:,} more" * (len(tags) > TAGS_NAMED)
    rows += [("tags", f"will be added: {', '.join(tags[:TAGS_NAMED])}{more}." if tags else "are only suggested.", "")]
    width = max(len(printable(name)) for name, *_ in rows) + 2
    for name, verdict, reason in rows:
        _print_wrapped(f"{verdict} {reason}", f"  {printable(name):<{width}}")
    newer = "" if folder.started else " NEWER_EXPORT"
    print(
        f"Choose what may be applied in {folder.path / SETTINGS_FILE}. Then: keygen2vec triage run {folder.path}{newer}"
    )


def print_replay(replay: Replay) -> None:
    _print_wrapped(period(replay))
    if replay.fields:
        width = max(len(printable(own.name)) for own in replay.fields) + 3
        print(
            "\nFields".ljust(width + 3) + FIELD_ROW.format("tickets", "routed", "rightly", "if all", "commonest value")
        )
        for own in replay.fields:
            print(f"  {printable(own.name):<{width}}{_field_figures(own)}")
    print("\nTags")
    _print_wrapped(about_tags(replay), "  ")
    print("\nDuplicates")
    _print_wrapped(" ".join(about_duplicates(replay)), "  ")
    _print_pairs("Found", replay.duplicates.rights)
    _print_pairs("False alarm" if replay.duplicates.tickets else "Marked", replay.duplicates.wrongs)
    print("\nWhat to turn on")
    parts = advice(replay)
    width = max(len(printable(part.part)) for part in parts) + 2
    for part in parts:
        _print_wrapped(part.reason, f"  {'yes' if part.turn_on else 'no':<5}{printable(part.part):<{width}}")
    print("\n  In triage.yaml, after `keygen2vec triage init`:")
    for line in settings_lines(replay):
        print(f"    {printable(line)}")


def replay_json(replay: Replay) -> dict[str, Any]:
    figures = asdict(replace(replay, answers=[]))
    del figures["answers"]
    for part, outcome in zip([*figures["fields"], *figures["tags"]], [*replay.fields, *replay.tags], strict=True):
        part |= {"coverage": outcome.coverage, "precision": outcome.precision}
    return figures | {"settings": replay.settings}


def _field_figures(own: FieldOutcome) -> str:
    routed = f"{own.applied:,} ({percent(own.coverage)})" if own.applied else "none"
    rightly = f"{own.right:,} ({percent(own.precision)})" if own.applied else "-"
    commonest = f"{percent(own.commonest_accuracy)} {printable(own.commonest, 40)}"
    return FIELD_ROW.format(f"{own.tickets:,}", routed, rightly, percent(own.accuracy), commonest)


def _print_pairs(label: str, examples: list[ReplayExample]) -> None:
    for example in examples[:DUPLICATES_SHOWN]:
        print(f"  {label:<13}{printable(f'{example.id} {example.title}', PAGE_WIDTH - 15)}")
        print(f"  {f'{percent(example.probability)} of':>11}  {printable(example.answer, PAGE_WIDTH - 15)}")


def _print_wrapped(text: str, start: str = "") -> None:
    print(fill(printable(text), PAGE_WIDTH, initial_indent=start, subsequent_indent=" " * len(start)))
