"""Tags that are probably wrong or probably missing, judged by a model that did not learn from the document."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..data.tag_changes import change_tags
from ..data.tags import merge_cases
from ..errors import UserError, option
from ..models.modeling_keygen2vec import KeyGen2VecModel
from .audit_folds import ABSENT_TAGS, Suspects, judge_by_folds
from .examples import Examples
from .trust import has_learnt

logger = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4
BATCH_SIZE = 512
RANKED = 100  # tags for each document; one further down is as unlikely as the last of them
ENOUGH_FOR_FOLDS = 300  # documents, unless they are most of what the model learnt from
WRONG_ODDS = 15.0  # at which a tag scores 0.5 as wrong: few tags are, so it must look far more like a random one


@dataclass(frozen=True)
class TagFinding:
    """A tag that a document probably lacks, or should not have.

    Args:
        id: the document's id.
        problem: "missing" or "wrong".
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
    """Probably missing and probably wrong tags, the most suspect first.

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
    given = Corpus.of(documents, columns, split, model=model)
    given = given.select(given.rows_with_text())
    corpus = replace(given, tags=change_tags(given.tags, model.config.tag_changes))
    has_tags = np.array([bool(tags) for tags in corpus.tags])
    if not has_tags.any():
        raise UserError(f"No document has tags to audit. Name the tags' column with {option('keywords')}.")

    findings: list[TagFinding] = []
    everything = Examples(corpus.texts, corpus.tags)
    # Training skips untagged documents, so the model can always judge those.
    in_folds = has_tags & _needs_folds(model, everything.select(np.flatnonzero(has_tags)))
    for rows, judge in ((np.flatnonzero(in_folds), _by_folds), (np.flatnonzero(~in_folds), _by_model)):
        if len(rows):
            tags, suspects = judge(model, everything.select(rows))
            findings += _findings(corpus.select(rows), tags, suspects, threshold)
    return sorted(findings, key=lambda finding: -finding.score)


def _needs_folds(model: KeyGen2VecModel, examples: Examples) -> bool:
    if not has_learnt(model, examples):
        return False
    learnt = int(model.suggester.words.documents) if model.suggester else 2 * ENOUGH_FOR_FOLDS
    if len(examples) >= min(ENOUGH_FOR_FOLDS, learnt / 2) and len(set(examples.texts)) > 1:
        return True
    logger.warning(
        f"The model may have learnt from these documents and their mistakes, and {len(examples):,} are too few to "
        "judge one another. Audit the whole corpus to find more."
    )
    return False


def _by_folds(model: KeyGen2VecModel, examples: Examples) -> tuple[list[str], Suspects]:
    tags = list(merge_cases(Counter(tag for own in examples.keywords for tag in own)))
    suspects, unpredictable = judge_by_folds(model, examples, tags)
    if skipped := [tags[number] for number in np.flatnonzero(unpredictable)]:
        logger.info(
            f"Skipped {len(skipped):,} tags that text cannot predict, such as {', '.join(map(repr, skipped[:5]))}."
        )
    # Nothing is known of a tag that no other document has.
    judged = ~unpredictable & (examples.tagged(tags).sum(0) > 1)
    return tags, Suspects(*(values[judged[suspects.tags]] for values in suspects))


def _by_model(model: KeyGen2VecModel, examples: Examples) -> tuple[list[str], Suspects]:
    """A tag that text cannot predict stays near its usual share, so it looks neither wrong nor missing."""
    tags, known = model.all_tags, {tag.casefold() for tag in model.all_tags}
    if unknown := list({tag.casefold(): 0 for own in examples.keywords for tag in own if tag.casefold() not in known}):
        logger.warning(
            f"The model does not know {len(unknown):,} of the tags, such as {unknown[0]!r}, and cannot judge them."
        )
    tagged = examples.tagged(tags)
    shares = (tagged.sum(0) + 1) / (len(examples) + len(tags))
    parts = []
    for start in range(0, len(examples), BATCH_SIZE):
        ranked = model.rank_tags(examples.texts[start : start + BATCH_SIZE], RANKED)
        chances = np.repeat(ranked.probabilities[:, -1:], len(tags), 1)
        np.put_along_axis(chances, ranked.numbers, ranked.probabilities, 1)
        own, likely = tagged[start : start + BATCH_SIZE].toarray() > 0, np.zeros(chances.shape, bool)
        np.put_along_axis(likely, ranked.numbers[:, :ABSENT_TAGS], True, 1)
        rows, numbers = np.nonzero((own | likely) & (chances > 0))
        chance, is_own = chances[rows, numbers].astype(float).clip(max=0.9999), own[rows, numbers]
        parts.append((start + rows, numbers, is_own, np.where(is_own, shares[numbers] / chance, chance / (1 - chance))))
    return tags, Suspects(*map(np.concatenate, zip(*parts, strict=True)))


def _findings(corpus: Corpus, tags: list[str], suspects: Suspects, threshold: float) -> Iterator[TagFinding]:
    scores = suspects.odds / (suspects.odds + np.where(suspects.is_own, WRONG_ODDS, 1))
    for place in np.flatnonzero(scores >= threshold):
        row, tag = suspects.rows[place], tags[suspects.tags[place]]
        spelt = next((own for own in corpus.tags[row] if own.casefold() == tag.casefold()), tag)
        problem = "wrong" if suspects.is_own[place] else "missing"
        yield TagFinding(
            corpus.ids[row], problem, spelt, round(float(scores[place]), 4), corpus.texts[row], corpus.tags[row]
        )
