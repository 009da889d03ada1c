"""Scoring a trained model on documents: its vectors against their topics, and its suggestions against their tags."""

import logging
from typing import Any

from ..data import Columns, list_splits, load_documents
from ..data.sources import Source
from ..data.tag_changes import change_tags
from ..errors import UserError, option
from ..text.coverage import report_unread
from .clustering import score_clustering
from .tagging import score_tagging

logger = logging.getLogger(__name__)


def scoring_split(source: Source) -> str | None:
    splits = list_splits(source)
    return next((name for name in ("test", "validation") if name in splits), None)


def evaluate_model(
    model: Any, documents: Source, *, seed: int = 0, columns: Columns | None = None, split: str | None = None
) -> dict[str, float]:
    """Clustering scores where the documents have a topic, and tag scores where they have tags.

    Args:
        model: a trained model of either kind.
        documents: any source that `load_documents` takes.
        seed: the seed of k-means.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to score. None takes `test`, or else `validation`, or else all.
    """
    split = split or scoring_split(documents)
    rows = load_documents(documents, (columns or Columns()).remembering(model), split=split, topic="optional")[:]
    logger.info("Scoring %d documents%s.", len(rows["text"]), f" of the {split} split" if split else "")
    report_unread(model, rows["text"])
    scores: dict[str, float] = {}
    texts, topics = _labelled(rows, "topic")
    if texts:
        scores |= score_clustering(model.encode(texts), topics, seed=seed)
    if hasattr(model, "generate_keywords"):
        texts, keywords = _labelled(rows, "keywords")
        if texts:
            scores |= _tag_scores(model, texts, keywords)
    if not scores:
        raise UserError(
            "The documents have nothing to score this model against. "
            f"Name a column with {option('topic')} or {option('keywords')}."
        )
    return scores


def _tag_scores(model: Any, texts: list[str], keywords: list[list[str]]) -> dict[str, float]:
    """Of the tags that `tag` gives. A model with no calibration, or a stand-in for one, has only its scores."""
    if getattr(model, "suggester", None) is None:
        return score_tagging(model.generate_keywords(texts), keywords)
    return score_tagging(model.suggest_tags(texts), change_tags(keywords, model.config.tag_changes))


def _labelled(rows: dict[str, list], column: str) -> tuple[list[str], list]:
    kept = [row for row, label in enumerate(rows.get(column, [])) if label and rows["text"][row].strip()]
    if not kept:
        logger.info(
            "No row has a text and %s, so those scores are left out.", "a topic" if column == "topic" else "tags"
        )
    elif len(kept) < len(rows["text"]):
        logger.warning("Skipped %d rows with no text or no %s.", len(rows["text"]) - len(kept), column)
    return [rows["text"][row] for row in kept], [rows[column][row] for row in kept]
