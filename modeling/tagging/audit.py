"""Where the model and a document's tags disagree."""

import logging
from collections import Counter
from dataclasses import dataclass
from math import sqrt
from typing import Any

from tqdm.auto import tqdm

from ..data.corpus import Corpus, Documents
from ..errors import UserError

logger = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4
BATCH_SIZE = 4096
SUGGESTIONS = 5
# Keeps the scraps of probability that a well-tagged document leaves over from looking like a missing tag.
SLACK = 0.1
# A tag's probability, over the root of its share of all tags, at which it scores 0.5 as wrong.
DOUBT = 0.007


@dataclass(frozen=True)
class TagFinding:
    id: str
    problem: str  # "missing" or "wrong"
    tag: str
    score: float
    text: str
    keywords: list[str]


def audit_tags(model: Any, documents: Documents, *, threshold: float = DEFAULT_THRESHOLD) -> list[TagFinding]:
    """Probably missing and probably wrong tags, the most suspect first.

    A score lies between 0 and 1. It ranks the findings, and is not the chance that one is right.
    """
    if not hasattr(model, "score_keywords"):
        raise UserError("Only a model from `keygen2vec train` knows tags, so only such a model can audit them.")
    if not 0 <= threshold <= 1:
        raise UserError(f"The threshold must lie between 0 and 1, not {threshold}.")
    corpus = Corpus.of(documents)
    corpus = corpus.select(corpus.rows_with_text())
    shares = _tag_shares(model.config.tags, corpus.tags)

    findings = []
    for start in tqdm(range(0, len(corpus.texts), BATCH_SIZE), "Auditing", disable=None, leave=False, delay=2):
        batch = slice(start, start + BATCH_SIZE)
        ids, texts, tags = corpus.ids[batch], corpus.texts[batch], corpus.tags[batch]
        suggested = model.generate_keywords(texts, top_k=SUGGESTIONS)
        for row, chances in enumerate(model.score_keywords(texts, tags)):
            own = {tag: chance for tag, chance in zip(tags[row], chances, strict=True) if chance is not None}
            findings += [
                TagFinding(ids[row], problem, tag, round(score, 4), texts[row], tags[row])
                for problem, tag, score in _suspects(own, suggested[row], shares)
                if score >= threshold
            ]
    return sorted(findings, key=lambda finding: -finding.score)


def _tag_shares(known: list[str], tags: list[list[str]]) -> dict[str, float]:
    """Each known tag's share of all uses, smoothed so that a handful of documents gives all tags about the same."""
    uses = Counter(tag.casefold() for own in tags for tag in own)
    if not uses:
        raise UserError("No document has tags to audit. Name the tags' column with --keywords.")
    counts = {tag.casefold(): uses[tag.casefold()] + 1 for tag in known}
    if unknown := [tag for tag in uses if tag not in counts]:
        logger.warning(
            f"The model does not know {len(unknown):,} of the tags, such as {unknown[0]!r}, and cannot judge them."
        )
    total = sum(counts.values())
    return {tag: count / total for tag, count in counts.items()}


def _suspects(
    own: dict[str, float], suggested: list[tuple[str, float]], shares: dict[str, float]
) -> list[tuple[str, str, float]]:
    """A missing tag takes much of the probability that the document's own leave over. A wrong one gets almost none,
    even allowing for its rarity."""
    present = {tag.casefold() for tag in own}
    left_over = 1 - sum(own.values()) + SLACK
    missing = [("missing", tag, chance / left_over) for tag, chance in suggested if tag.casefold() not in present]
    wrong = [("wrong", tag, DOUBT / (DOUBT + chance / sqrt(shares[tag.casefold()]))) for tag, chance in own.items()]
    return missing + wrong
