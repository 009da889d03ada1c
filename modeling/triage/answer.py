"""What to do with a new ticket: its tags, the tickets that it may duplicate, and its topic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import TextModel
from ..search.hits import Hit
from ..search.index import Index
from ..tagging.suggestions import tag_texts
from ..topics.pipeline import ClusterAssigner
from ..topics.records import ClusterAssignment

SHORTLIST = 5


@dataclass(frozen=True)
class Triage:
    """The answers for one ticket. An answer is None if there was no model, index or topics for it.

    Args:
        tags: Its tags, best first, as `tag_texts` gives them.
        duplicates: Those of the closest documents that it likely duplicates.
        topic: Its group among the topics.
    """

    tags: list[dict[str, Any]] | None
    duplicates: list[Hit] | None
    topic: ClusterAssignment | None


def triage_texts(
    model: TextModel,
    texts: Sequence[str],
    *,
    index: Index | None = None,
    topics: ClusterAssigner | None = None,
    top_k: int = 5,
    threshold: float | Mapping[str, float] = 0.0,
) -> list[Triage]:
    """Triage tickets that are being filed now.

    Args:
        model: A trained model. One that knows no tags gives none.
        texts: The tickets, each with its title on the first line.
        index: The earlier tickets.
        topics: A saved clustering that `model` made.
        top_k: The most tags for each.
        threshold: The lowest probability of a tag, or one for each tag, as from `tag_thresholds`.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    unanswered = [None] * len(texts)
    tags = tag_texts(model, texts, top_k=top_k, threshold=threshold) if can_tag(model) else unanswered
    duplicates = unanswered if index is None else [_likely_duplicates(index, text) for text in texts]
    return list(map(Triage, tags, duplicates, unanswered if topics is None else topics.assign(texts)))


def can_tag(model: TextModel) -> TypeGuard[KeyGen2VecModel]:
    return isinstance(model, KeyGen2VecModel) and bool(model.config.tags)


def _likely_duplicates(index: Index, text: str) -> list[Hit]:
    return [hit for hit in index.match_one(text, date="now", top_k=SHORTLIST) if hit.likely]
