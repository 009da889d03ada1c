"""Suggested tags against the documents' own. Tags compare without case, and untagged documents are left out."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..errors import UserError, option

Suggestions = Iterable[Sequence[tuple[str, float]]]


def score_tagging(
    suggested: Suggestions, gold: Iterable[Iterable[str]], *, ks: Sequence[int] = (1, 3, 5)
) -> dict[str, float]:
    """Precision and recall of the first k suggestions, averaged over documents. Precision always divides by k."""
    judged = _judge(suggested, gold)
    gold_counts = np.array([count for _, count in judged])
    scores = {}
    for k in ks:
        hits = np.array([sum(right for _, right in marks[:k]) for marks, _ in judged])
        scores[f"precision_at_{k}"] = float(hits.mean() / k)
        scores[f"recall_at_{k}"] = float((hits / gold_counts).mean())
    return scores


def calibration_error(suggested: Suggestions, gold: Iterable[Iterable[str]], *, bins: int = 10) -> float:
    """The expected calibration error: how far the suggestions' scores lie from the share that were right."""
    scores, right = np.array([mark for marks, _ in _judge(suggested, gold) for mark in marks]).reshape(-1, 2).T
    gaps = np.bincount((scores * bins).astype(int).clip(0, bins - 1), scores - right)
    return float(np.abs(gaps).sum() / max(1, len(scores)))


def _judge(suggested: Suggestions, gold: Iterable[Iterable[str]]) -> list[tuple[list[tuple[float, bool]], int]]:
    """For each tagged document: (score, is it right) of each suggestion, and the number of its own tags."""
    judged = []
    for suggestions, tags in zip(suggested, gold, strict=True):
        own = {tag.casefold() for tag in tags}
        if not own:
            continue
        marks, unmatched = [], set(own)
        for tag, score in suggestions:
            marks.append((score, tag.casefold() in unmatched))
            unmatched.discard(tag.casefold())  # a repeated suggestion is right only once
        judged.append((marks, len(own)))
    if not judged:
        raise UserError(f"No document has tags to score against. Name their column with {option('keywords')}.")
    return judged
