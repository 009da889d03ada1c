"""What triage would have done on a tracker's past, with only what was known as each ticket came in."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..data.columns import Columns
from ..data.corpus import Corpus, Documents
from ..data.dates import parse_date
from ..data.document import Document
from ..errors import UserError, option
from ..search.building import build_index
from ..search.filters import When
from ..tagging.trust import DEFAULT_PRECISION
from ..utils.progress import progress_bar
from .actions import Policy
from .answer import Triager
from .learning import train_first
from .outcomes import Replay, score_replay
from .running import read_source

logger = logging.getLogger(__name__)

BATCH_SIZE = 256
FEWEST_LEARNT = 20


def replay_triage(
    source: Documents,
    since: When,
    *,
    precision: float = DEFAULT_PRECISION,
    columns: Columns | None = None,
    split: str | None = None,
    **training: Any,
) -> Replay:
    """Learn from the tickets before a date, answer the later ones in order, and compare with what people did.

    Args:
        source: As for `init_triage`. Its tickets need dates.
        since: The first moment of the replay.
        precision: The share of its actions that must be right.
        columns: Which columns to read.
        split: The split to read. None reads all.
        training: The arguments of `train`. Without `fields`, those of `propose_fields` are taken.
    """
    if not 0 < precision <= 1:
        raise UserError(f"{option('precision')} must be over 0 and at most 1, not {precision}.")
    start = parse_date(since, columns.date_order if columns else None).iso
    past, later = _split_at(read_source(source, columns, split)[0], start)
    with TemporaryDirectory(prefix="keygen2vec-replay-") as scratch:
        model = train_first(past, Path(scratch, "model"), columns, training)
        with build_index(model, past, Path(scratch, "index")) as index:
            # A match sees only older tickets, as they stood. No refit lets the later ones into the statistics.
            index.add(later, refit=False)
            tickets = sorted(index.documents(), key=lambda ticket: ticket.date or "")
            replayed = [ticket for ticket in tickets if (ticket.date or "") >= start]
            triager = Triager(model, index=index, policy=Policy(precision))
            batches = [replayed[first : first + BATCH_SIZE] for first in range(0, len(replayed), BATCH_SIZE)]
            answers = [
                answer for batch in progress_bar(batches, "Replaying") for answer in triager(map(_as_filed, batch))
            ]
    return score_replay(model, precision, tickets, answers)


def _split_at(corpus: Corpus, start: str) -> tuple[Corpus, Corpus]:
    if corpus.dates is None:
        raise UserError(f"A replay needs to know when each ticket was filed. Name that column with {option('date')}.")
    rows = corpus.rows_with_text()
    dates = corpus.dates[rows]
    if undated := np.isnat(dates).sum():
        logger.warning(f"Left out {undated:,} tickets that have no date, since they may be from any time.")
    if not corpus.has_ids:  # the numbers of the rows must stay theirs in both parts
        corpus = replace(corpus, has_ids=True)
    moment = np.datetime64(start.removesuffix("Z"))
    past, later = corpus.select(rows[dates < moment]), corpus.select(rows[dates >= moment])
    if len(past) < FEWEST_LEARNT or not len(later):
        known = np.datetime_as_string(np.sort(dates[~np.isnat(dates)]), "D")
        if (fifth := 4 * len(known) // 5) < FEWEST_LEARNT:
            raise UserError(f"{len(known):,} tickets with a date are too few to replay. Export more of them.")
        which = "Too few tickets are from before" if len(later) else "No ticket is from after"
        raise UserError(
            f"{which} {start[:10]}: they run from {known[0]} to {known[-1]}. "
            f"To replay the last fifth, give {option('since', str(known[fifth]))}."
        )
    return past, later


def _as_filed(ticket: Document) -> Document:
    """Without all that people added later."""
    return Document(ticket.id, ticket.text, date=ticket.date, author=ticket.author)
