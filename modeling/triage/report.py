"""A replay in words: the sentences that its printed page and its report share, and the report."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from ..errors import UserError, option
from ..utils.outputs import claim_output, staged_file
from ..utils.pages import percent, render
from .answer import SHORTLIST
from .outcomes import Replay, share
from .settings import as_yaml

TAGS_NAMED = 8


class Advice(NamedTuple):
    turn_on: bool
    part: str
    reason: str


def save_replay(replay: Replay, path: str | Path) -> None:
    """Write a replay's report, as one HTML file that needs no other.

    Args:
        replay: From `replay_triage`.
        path: The file.
    """
    words = {"period": period(replay), "tags": about_tags(replay), "duplicates": about_duplicates(replay)}
    page = render("triage/replay.html", replay=replay, words=words, advice=advice(replay), lines=settings_lines(replay))
    with claim_replay(Path(path)), staged_file(Path(path)) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")


def claim_replay(path: Path, *inputs: object) -> AbstractContextManager[None]:
    if path.suffix.lower() != ".html":
        raise UserError(f"The report is a page, so end {option('out')} in .html.")
    return claim_output(path, "replay", inputs=inputs)


def period(replay: Replay) -> str:
    return (
        f"Learnt from {replay.learnt:,} tickets. Then answered the {replay.tickets:,} from {replay.start} to "
        f"{replay.end} in order, each with only what was known when it was filed."
    )


def about_tags(replay: Replay) -> str:
    applied, right = sum(tag.applied for tag in replay.tags), sum(tag.right for tag in replay.tags)
    if not replay.tagged:
        return "People tagged none of these tickets."
    given = f"People gave {replay.tagged:,} tickets {replay.tag_uses:,} tags."
    if not applied:
        return f"{given} It was never sure enough to add one."
    unchecked = f" Another {replay.unchecked_tags:,} would have gone to tickets that people left untagged."
    added = f"It would have added {applied:,} there, {_of(right, applied)} rightly."
    return f"{given} {added}{unchecked * bool(replay.unchecked_tags)}"


def about_duplicates(replay: Replay) -> list[str]:
    own = replay.duplicates
    marked = own.found + own.false_alarms
    if not own.tickets:
        return [f"People recorded none in this period. It marked {marked:,} as likely."]
    return [
        f"People recorded {own.tickets:,}. The original came first for {_of(own.first, own.tickets)}, and was on the "
        f"shortlist of {SHORTLIST} for {_of(own.shortlisted, own.tickets)}.",
        f"It marked {marked:,} as likely: {own.found:,} found, and {own.false_alarms:,} false "
        f"alarm{'s' * (own.false_alarms != 1)}. A duplicate that nobody recorded counts as a false alarm.",
    ]


def advice(replay: Replay) -> list[Advice]:
    """What to turn on, and then what to leave off."""
    parts = [Advice(own.turn_on, own.name, own.reason) for own in replay.fields]
    for turn_on, outcome in ((True, "Right"), (False, "Too rare or too often wrong: right")):
        if tags := [tag for tag in replay.tags if tag.turn_on == turn_on]:
            names = ", ".join(tag.name for tag in tags[:TAGS_NAMED])
            more = f" and {len(tags) - TAGS_NAMED:,} more" * (len(tags) > TAGS_NAMED)
            right, applied = sum(tag.right for tag in tags), sum(tag.applied for tag in tags)
            parts.append(Advice(turn_on, "tags", f"{names}{more}. {outcome} {right:,} times of {applied:,}."))
    parts.append(Advice(replay.duplicates.turn_on, "comments", replay.duplicates.reason))
    return sorted(parts, key=lambda part: not part.turn_on)


def settings_lines(replay: Replay) -> list[str]:
    return [f"{name}: {as_yaml(value)}" for name, value in replay.settings.items()]


def _of(part: int, whole: int) -> str:
    return f"{part:,} ({percent(share(part, whole))})"
