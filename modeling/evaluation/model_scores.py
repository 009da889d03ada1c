"""Scoring a trained model on documents: its vectors against their topics, and its suggestions against their tags."""

import logging
from typing import Any

from datasets import Dataset

from ..errors import UserError
from .clustering import score_clustering
from .tagging import score_tagging

logger = logging.getLogger(__name__)


def evaluate_model(model: Any, documents: Dataset, *, seed: int = 0) -> dict[str, float]:
    """Clustering scores where `documents` have a `topic`, and tag scores where they have `keywords`."""
    rows = documents[:]
    scores: dict[str, float] = {}
    texts, topics = _labelled(rows, "topic")
    if texts:
        scores |= score_clustering(model.encode(texts), topics, seed=seed)
    if hasattr(model, "generate_keywords"):
        texts, keywords = _labelled(rows, "keywords")
        if texts:
            scores |= score_tagging(model.generate_keywords(texts), keywords)
    if not scores:
        raise UserError(
            "The documents have nothing to score this model against. Name a column with --topic or --keywords."
        )
    return scores


def _labelled(rows: dict[str, list], column: str) -> tuple[list[str], list]:
    kept = [row for row, label in enumerate(rows.get(column, [])) if label and rows["text"][row].strip()]
    if not kept:
        logger.info(
            "No row has a text and %s, so those scores are left out.", "a topic" if column == "topic" else "tags"
        )
    elif len(kept) < len(rows["text"]):
        logger.warning("Skipped %d rows with no text or no %s.", len(rows["text"]) - len(kept), column)
    return [rows["text"][row] for row in kept], [rows[column][row] for row in kept]
