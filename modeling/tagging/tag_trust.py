"""How far each tag can be trusted, and the thresholds that keep a promised precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

DEFAULT_PRECISION = 0.8
CONFIDENCE = 1.28  # in standard deviations: each bound holds nine times of ten
ENOUGH_SUGGESTIONS = 10  # for a tag's own record to overrule that of the others
MOST_DOUBT = 0.2  # how far under the promised precision a threshold may lie
SAFETY_MARGIN = 0.1


@dataclass(frozen=True)
class TagTrust:
    """One tag's record on documents that the model did not learn from.

    Args:
        tag: its name.
        support: the documents that had it.
        threshold: the probability from which it is applied. None if none keeps the promise.
        suggested: how often it reached that threshold, or 0.5 if it has none.
        right: how many of those were right.
        precision: `right / suggested`, or None if it was never suggested.
        lowest, highest: the precision's confidence bounds, each of which holds nine times of ten.
        recall: `right / support`, or None if no document had it.
        safe: "yes" to automate, "no", or "unsure" where there is too little evidence.
    """

    tag: str
    support: int
    threshold: float | None
    suggested: int
    right: int
    precision: float | None
    lowest: float
    highest: float
    recall: float | None
    safe: str


@dataclass(frozen=True)
class Record:
    """Suggestions for tagged documents, one an entry of `numbers`, `probabilities` and `right`."""

    tags: list[str]
    numbers: np.ndarray
    probabilities: np.ndarray
    right: np.ndarray
    support: np.ndarray  # for each tag
    documents: int
    uses: int  # of all tags, known or not

    @classmethod
    def held_out(cls, model: Any, top_k: int = 5) -> "Record":
        """What training measured, for each document's first `top_k` suggestions."""
        saved = {name: tensor.cpu().numpy() for name, tensor in model.suggester.evidence.named_buffers()}
        kept = saved["ranks"] < min(top_k, 255)
        found = saved["tags"][kept], saved["permilles"][kept] / 1000, saved["right"][kept]
        return cls(model.config.tags, *found, saved["support"], *saved["totals"].tolist())

    def counts(self, thresholds: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many of each tag's suggestions reach its threshold, and how many of those are right."""
        kept = self.probabilities >= np.broadcast_to(thresholds, len(self.tags))[self.numbers]
        suggested = np.bincount(self.numbers[kept], minlength=len(self.tags))
        return suggested, np.bincount(self.numbers[kept & self.right], minlength=len(self.tags))


def bounds(right: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval for a share. With no trials it runs from 0 to 1."""
    spread = CONFIDENCE * np.sqrt(right * (total - right) / np.maximum(total, 1) + CONFIDENCE**2 / 4)
    middle, scale = right + CONFIDENCE**2 / 2, total + CONFIDENCE**2
    return ((middle - spread) / scale).clip(0, 1), ((middle + spread) / scale).clip(0, 1)


def choose_thresholds(record: Record, precision: float) -> np.ndarray:
    """Each tag's threshold, or infinity where none keeps the promise.

    A tag gets its own where its own record proves the precision. The others share the one that the pooled record
    proves, except those whose own record speaks against it.
    """
    thresholds = np.full(len(record.tags), np.inf)
    # A doubtful suggestion only hides among better ones, and there may be fewer of those in later documents.
    likely = record.probabilities >= precision - MOST_DOUBT
    numbers, chances, right = record.numbers[likely], record.probabilities[likely], record.right[likely]
    for tag in np.unique(numbers[right]):
        own = numbers == tag
        if own.sum() >= ENOUGH_SUGGESTIONS:
            thresholds[tag] = _lowest_threshold(chances[own], right[own], precision)
    pooled = ~_refuted(record, precision, precision)
    shared = _lowest_threshold(chances[pooled[numbers]], right[pooled[numbers]], precision)
    thresholds[np.isinf(thresholds) & pooled & ~_refuted(record, shared, precision)] = shared
    return thresholds


def _refuted(record: Record, threshold: float, precision: float) -> np.ndarray:
    suggested, right = record.counts(threshold)
    return (bounds(right, suggested)[1] < precision) | (
        (suggested >= ENOUGH_SUGGESTIONS) & (right < precision * suggested)
    )


def _lowest_threshold(probabilities: np.ndarray, right: np.ndarray, precision: float) -> float:
    order = np.argsort(-probabilities)
    falling = probabilities[order]
    proven = bounds(right[order].cumsum(), np.arange(1, len(order) + 1))[0] >= precision
    return float(falling[proven & (np.diff(falling, append=-1) < 0)].min(initial=np.inf))


def judge_tags(record: Record, thresholds: np.ndarray, precision: float) -> list[TagTrust]:
    """The tags that `record` says anything of, the commonest first."""
    automated = np.isfinite(thresholds)
    suggested, right = record.counts(np.where(automated, thresholds, 0.5))
    lowest, highest = bounds(right, suggested)
    proven = (
        (right >= precision * suggested) & (lowest >= precision - SAFETY_MARGIN) & (suggested >= ENOUGH_SUGGESTIONS)
    )
    seldom_found = (20 * right < record.support) & (record.support >= 3 * ENOUGH_SUGGESTIONS)
    refuted = (highest < precision) | seldom_found | (~automated & (record.support >= ENOUGH_SUGGESTIONS))
    verdicts = np.select([automated & proven, refuted], ["yes", "no"], "unsure")
    return [
        TagTrust(
            tag=record.tags[tag],
            support=int(record.support[tag]),
            threshold=float(thresholds[tag]) if automated[tag] else None,
            suggested=int(suggested[tag]),
            right=int(right[tag]),
            precision=_share(right[tag], suggested[tag]),
            lowest=round(float(lowest[tag]), 3),
            highest=round(float(highest[tag]), 3),
            recall=_share(right[tag], record.support[tag]),
            safe=str(verdicts[tag]),
        )
        for tag in np.argsort(-record.support, kind="stable")
        if record.support[tag] or suggested[tag]
    ]


def _share(part: int, whole: int) -> float | None:
    return round(float(part / whole), 3) if whole else None
