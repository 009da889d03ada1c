"""Scoring a trained model on documents: its vectors against their topics, and its suggestions against their tags."""

import logging

from ..data import Columns, list_splits
from ..data.corpus import Corpus, DataSource
from ..data.hidden_tag_changes import apply_tag_changes
from ..data.sources import Source
from ..errors import UserError, option
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..text.coverage import report_unread
from ..utils.protocols import Encoder
from .clustering import score_clustering
from .tagging import score_tagging

logger = logging.getLogger(__name__)


def scoring_split(source: Source) -> str | None:
    splits = list_splits(source)
    return next((name for name in ("test", "validation") if name in splits), None)


def evaluate_model(
    model: Encoder, documents: Source, *, seed: int = 0, columns: Columns | None = None, split: str | None = None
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
    columns = (columns or Columns()).remembering(model)
    corpus = DataSource(documents, columns, split, topic="optional", other_columns=False).load()
    logger.info("Scoring %d documents%s.", len(corpus), f" of the {split} split" if split else "")
    report_unread(model, corpus.texts)
    scores: dict[str, float] = {}
    if labelled := _labelled(corpus, corpus.topics or [], "topic"):
        scores |= score_clustering(model.encode(labelled.texts), labelled.topics or [], seed=seed)
    if isinstance(model, KeyGen2VecModel) and model.config.tags and (tagged := _labelled(corpus, corpus.tags, "tags")):
        scores |= score_tagging(model.suggest_tags(tagged.texts), apply_tag_changes(model, tagged.tags))
    if not scores:
        raise UserError(
            "The documents have nothing to score this model against. "
            f"Name a column with {option('topic')} or {option('keywords')}."
        )
    return scores


def _labelled(corpus: Corpus, labels: list, name: str) -> Corpus:
    """The documents that have a text, and something in `labels`."""
    kept = [row for row, label in enumerate(labels) if label and corpus.texts[row].strip()]
    if not kept:
        logger.info("No row has a text and %s, so those scores are left out.", "a topic" if name == "topic" else name)
    elif len(kept) < len(corpus):
        logger.warning("Skipped %d rows with no text or no %s.", len(corpus) - len(kept), name)
    return corpus.select(kept)
