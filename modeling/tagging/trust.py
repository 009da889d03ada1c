"""How far each tag can be trusted, and the thresholds that keep a promised precision."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, option
from ..migrations.uncalibrated_models import describe_score, lowest_score
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import PassThrough

logger = logging.getLogger(__name__)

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
    def held_out(cls, model: KeyGen2VecModel, top_k: int = 5) -> "Record":
        """What training measured, for each document's first `top_k` suggestions."""
        if isinstance(model.suggester, PassThrough):
            raise UserError("This model has no calibration, so it has no record of each tag. Train it anew.")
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


def tag_thresholds(model: KeyGen2VecModel, precision: float, *, top_k: int = 5) -> dict[str, float]:
    """The probability from which each tag can be applied, so that at least `precision` of those applied are right.

    A tag for which no threshold keeps that promise is left out. Pass the result to `tag_texts` as `threshold`.

    Args:
        model: a model from `train`.
        precision: a share from 0 to 1.
        top_k: the most tags that a text will get.
    """
    if isinstance(model.suggester, PassThrough):
        return dict.fromkeys(model.config.tags, lowest_score(model.config.tag_thresholds, precision))
    record = Record.held_out(model, top_k)
    thresholds = choose_thresholds(record, checked_precision(precision))
    if np.isinf(thresholds).all():
        lower = (share / 20 for share in range(int(20 * precision), 0, -1))
        best = next((share for share in lower if np.isfinite(choose_thresholds(record, share)).any()), None)
        raise UserError(
            f"No threshold reached a precision of {precision} with confidence, "
            f"on {record.documents:,} held-out documents. "
            + (f"The best is {best:.2f}." if best else f"Train on more documents, or use {option('threshold')}.")
        )
    if model.config.added_tags:
        logger.warning("Added tags have no record yet, so a promised precision leaves them out.")
    return {tag: float(lowest) for tag, lowest in zip(record.tags, thresholds, strict=True) if np.isfinite(lowest)}


def describe_threshold(model: KeyGen2VecModel, threshold: float | Mapping[str, float], top_k: int = 5) -> str:
    """What held-out documents showed at exactly this threshold, or these."""
    if isinstance(model.suggester, PassThrough):
        score = min(threshold.values()) if isinstance(threshold, Mapping) else threshold
        return describe_score(model.config.tag_thresholds, score)
    record = Record.held_out(model, top_k)
    if isinstance(threshold, Mapping):
        lowest, which = (
            np.array([threshold.get(tag, np.inf) for tag in record.tags]),
            "the tags that reached their thresholds",
        )
    else:
        lowest, which = np.array(threshold), f"the tags with a probability of {threshold:g} or more"
    return f"On {record.documents:,} held-out documents, {outcome(*totals(record, lowest), which)}."


def totals(record: Record, thresholds: np.ndarray) -> tuple[float | None, float]:
    suggested, right = (int(counts.sum()) for counts in record.counts(thresholds))
    return right / suggested if suggested else None, right / record.uses


def outcome(precision: float | None, recall: float, which: str) -> str:
    if precision is None:
        return f"there were none of {which}"
    return f"{precision:.0%} of {which} were right, and they were {recall:.0%} of the tags that people gave"


def checked_precision(precision: float) -> float:
    if not 0 <= precision <= 1:
        raise UserError(f"The precision must lie between 0 and 1, not {precision}.")
    return precision
