"""Suggested tags against the documents' own. Tags compare without case, and untagged documents are left out."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..errors import UserError, option

Suggestions = Iterable[Sequence[tuple[str, float]]]
THRESHOLDS = (0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9)
# A precision from fewer suggestions than this is too noisy to choose a threshold by.
FEWEST_SUGGESTIONS = 10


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


def measure_thresholds(suggested: Suggestions, gold: Iterable[Iterable[str]]) -> list[dict[str, float]]:
    """Precision and recall, over all (document, tag) pairs, of keeping suggestions that score at least a threshold.

    Thresholds rise, and those that keep too few suggestions to measure are left out.
    """
    judged = _judge(suggested, gold)
    gold_total = sum(count for _, count in judged)
    scores = np.array([score for marks, _ in judged for score, _ in marks])
    right = np.array([right for marks, _ in judged for _, right in marks], dtype=bool)
    return [
        {"threshold": threshold, "precision": float(kept.mean()), "recall": float(kept.sum() / gold_total)}
        for threshold in THRESHOLDS
        if len(kept := right[scores >= threshold]) >= FEWEST_SUGGESTIONS
    ]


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
