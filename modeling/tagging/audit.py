"""Tags that are probably wrong, judged by a model that did not learn from the document."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..errors import UserError, option
from ..models.markup import visible_text
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import TagSuggester
from .audit_folds import Suspects, judge_by_folds
from .predictability import tag_predictability
from .seen import has_learnt
from .tag_matrix import count_uses, folds, tag_matrix, tagged_documents

logger = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4
BATCH_SIZE = 512
RANKED = 100  # tags for each document; one further down is as unlikely as the last of them
ENOUGH_FOR_FOLDS = 300  # documents, unless they are most of what the model learnt from
WRONG_ODDS = 15.0  # at which a tag scores 0.5 as wrong: few tags are, so it must look far more like a random one


@dataclass(frozen=True)
class TagFinding:
    """A tag that a document probably should not have.

    Args:
        id: the document's id.
        problem: "wrong".
        tag: the tag.
        score: from 0 to 1. It ranks the findings, and is not the chance that one is right.
        text: the document's text.
        keywords: the tags that it has.
    """

    id: str
    problem: str
    tag: str
    score: float
    text: str
    keywords: list[str]


def audit_tags(
    model: KeyGen2VecModel,
    documents: Documents,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    columns: Columns | None = None,
    split: str | None = None,
) -> list[TagFinding]:
    """Tags that are probably wrong, the most suspect first.

    The model judges documents that are new to it. Those that it learnt from are judged by one another, in folds.

    Args:
        model: a model from `train`.
        documents: any source that `load_documents` takes, with tags.
        threshold: the lowest score to report.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    if not isinstance(model, KeyGen2VecModel):
        raise UserError("Only a model from `keygen2vec train` knows tags, so only such a model can audit them.")
    if not 0 <= threshold <= 1:
        raise UserError(f"The threshold must lie between 0 and 1, not {threshold}.")
    corpus = tagged_documents(Corpus.of(documents, columns, split, model=model), model)
    if not len(corpus):
        raise UserError(f"No document has tags to audit. Name the tags' column with {option('keywords')}.")
    tags, suspects = (_by_folds if _needs_folds(model, corpus) else _by_model)(model, corpus)
    return sorted(_findings(corpus, tags, suspects, threshold), key=lambda finding: -finding.score)


def _needs_folds(model: KeyGen2VecModel, corpus: Corpus) -> bool:
    if not has_learnt(model, corpus.texts):
        return False
    learnt = int(model.suggester.words.documents) if isinstance(model.suggester, TagSuggester) else np.inf
    if len(corpus) >= min(ENOUGH_FOR_FOLDS, learnt / 2) and folds(corpus.texts):
        return True
    logger.warning(
        f"The model may have learnt from these documents and their mistakes, and {len(corpus):,} are too few to "
        "judge one another. Audit the whole corpus to find more."
    )
    return False


def _by_folds(model: KeyGen2VecModel, corpus: Corpus) -> tuple[list[str], Suspects]:
    tags = list(count_uses(corpus.tags))
    tagged = tag_matrix(corpus.tags, tags)
    texts = list(map(visible_text, corpus.texts))
    unpredictable = tag_predictability(texts, tagged).unpredictable
    if skipped := [tags[number] for number in np.flatnonzero(unpredictable)]:
        logger.info(
            f"Skipped {len(skipped):,} tags that text cannot predict, such as {', '.join(map(repr, skipped[:5]))}."
        )
    suspects = judge_by_folds(model, texts, tagged, tags)
    judged = ~unpredictable & (tagged.sum(0) > 1)  # nothing is known of a tag that no other document has
    return tags, Suspects(*(values[judged[suspects.tags]] for values in suspects))


def _by_model(model: KeyGen2VecModel, corpus: Corpus) -> tuple[list[str], Suspects]:
    """A tag that text cannot predict stays near its usual share, so it does not look wrong."""
    tags, known = model.all_tags, {tag.casefold() for tag in model.all_tags}
    if unknown := [tag for tag in count_uses(corpus.tags) if tag.casefold() not in known]:
        logger.warning(
            f"The model does not know {len(unknown):,} of the tags, such as {unknown[0]!r}, and cannot judge them."
        )
    tagged = tag_matrix(corpus.tags, tags)
    shares = (tagged.sum(0) + 1) / (len(corpus) + len(tags))
    parts = []
    for start in range(0, len(corpus), BATCH_SIZE):
        ranked = model.rank_tags(corpus.texts[start : start + BATCH_SIZE], RANKED)
        chances = np.repeat(ranked.probabilities[:, -1:], len(tags), 1)
        np.put_along_axis(chances, ranked.numbers, ranked.probabilities, 1)
        rows, numbers = np.nonzero(tagged[start : start + BATCH_SIZE].toarray() * chances)
        parts.append((start + rows, numbers, shares[numbers] / chances[rows, numbers].astype(float)))
    return tags, Suspects(*map(np.concatenate, zip(*parts, strict=True)))


def _findings(corpus: Corpus, tags: list[str], suspects: Suspects, threshold: float) -> Iterator[TagFinding]:
    scores = suspects.odds / (suspects.odds + WRONG_ODDS)
    for place in np.flatnonzero(scores >= threshold):
        row, tag = suspects.rows[place], tags[suspects.tags[place]]
        spelt = next(own for own in corpus.tags[row] if own.casefold() == tag.casefold())
        yield TagFinding(
            corpus.ids[row], "wrong", spelt, round(float(scores[place]), 4), corpus.texts[row], corpus.tags[row]
        )
