"""Thresholds that keep a promised precision, and what was measured at a threshold."""

import logging
from collections.abc import Mapping

import numpy as np

from ..errors import UserError, option
from ..models.modeling_keygen2vec import KeyGen2VecModel
from .tag_trust import Record, choose_thresholds

logger = logging.getLogger(__name__)


def tag_thresholds(model: KeyGen2VecModel, precision: float, *, top_k: int = 5) -> dict[str, float]:
    """The probability from which each tag can be applied, so that at least `precision` of those applied are right.

    A tag for which no threshold keeps that promise is left out. Pass the result to `tag_texts` as `threshold`.

    Args:
        model: a model from `train`.
        precision: a share from 0 to 1.
        top_k: the most tags that a text will get.
    """
    if model.suggester is None:
        return dict.fromkeys(model.config.tags, _score_threshold(model, precision))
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
    if model.suggester is None:
        return _describe_score(model, min(threshold.values()) if isinstance(threshold, Mapping) else threshold)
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


def _score_threshold(model: KeyGen2VecModel, precision: float) -> float:
    """A model with no calibration has one table for all tags, of a few scores."""
    measured = model.config.tag_thresholds
    if not measured:
        raise UserError(
            f"Too few documents were held out to measure this model's precision. Use {option('threshold')}."
        )
    enough = [row["threshold"] for row in measured if row["precision"] >= precision]
    if not enough:
        best = max(row["precision"] for row in measured)
        raise UserError(
            f"No threshold reached a precision of {precision} on held-out documents. The best is {best:.2f}."
        )
    return min(enough)


def _describe_score(model: KeyGen2VecModel, threshold: float) -> str:
    for row in model.config.tag_thresholds:
        if row["threshold"] == threshold:
            which = f"the tags that scored {threshold:g} or more"
            return f"On held-out documents, {outcome(row['precision'], row['recall'], which)}."
    return f"The precision at a threshold of {threshold:g} was not measured for this model."
