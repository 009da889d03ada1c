"""The report on how far each tag can be trusted."""

import logging
from dataclasses import dataclass

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..data.tag_changes import change_tags
from ..errors import UserError
from ..models.modeling_keygen2vec import KeyGen2VecModel
from .examples import Examples
from .sketch import has_sketched
from .tag_trust import DEFAULT_PRECISION, Record, TagTrust, choose_thresholds, judge_tags
from .thresholds import checked_precision, outcome, totals

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TagReport:
    """How a model's tags do at the thresholds that promise a precision.

    Args:
        promised: that precision.
        measured_on: "your documents", or "held-out documents" if training's own measurement is all there is.
        documents: how many those were.
        precision, recall: of all tags together. The precision is None if no tag reached its threshold.
        tags: a row for each tag that occurred or was suggested, the commonest first.
    """

    promised: float
    measured_on: str
    documents: int
    precision: float | None
    recall: float
    tags: list[TagTrust]

    def summary(self) -> str:
        """The totals, in words."""
        safe = sum(tag.safe == "yes" for tag in self.tags)
        result = outcome(self.precision, self.recall, "the tags that reached their thresholds")
        return (
            f"Tags that are safe to automate at a precision of {self.promised:g}: {safe:,} of {len(self.tags):,}. "
            f"On {self.measured_on} ({self.documents:,}), {result}."
        )


def report_tags(
    model: KeyGen2VecModel,
    documents: "Documents | None" = None,
    *,
    precision: float = DEFAULT_PRECISION,
    top_k: int = 5,
    columns: Columns | None = None,
    split: str | None = None,
) -> TagReport:
    """Each tag's support, threshold, precision and recall, and whether it is safe to automate.

    Args:
        model: a model from `train`.
        documents: tagged documents to measure on, best of all later ones. If there are none, or the model has learnt
            from them, the report gives what training measured on held-out documents.
        precision: what the thresholds promise.
        top_k: the most tags that a text will get.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    if model.suggester is None:
        raise UserError("This model has no calibration, so it has no record of each tag. Train it anew.")
    record, measured_on = Record.held_out(model, top_k), "held-out documents"
    thresholds = choose_thresholds(record, checked_precision(precision))
    if documents is not None:
        examples = tagged_examples(model, Corpus.of(documents, columns, split, model=model))
        if not len(examples):
            logger.info("The documents have no tags to measure against, so the report is from training.")
        elif has_learnt(model, examples):
            logger.warning("The model has learnt from many of these documents, so the report is from training.")
        else:
            record, measured_on = _measure(model, examples, top_k), "your documents"
    rows = judge_tags(record, thresholds, precision)
    return TagReport(precision, measured_on, record.documents, *totals(record, thresholds), rows)


def tagged_examples(model: KeyGen2VecModel, corpus: Corpus) -> Examples:
    """The documents that have a text and tags, renamed and dropped as in training."""
    tags = change_tags(corpus.tags, model.config.tag_changes)
    rows = [row for row, text in enumerate(corpus.texts) if text.strip() and tags[row]]
    return (
        Examples(corpus.texts, tags) if corpus.dates is None else Examples(corpus.texts, tags, corpus.dates)
    ).select(rows)


def has_learnt(model: KeyGen2VecModel, examples: Examples) -> bool:
    """A model with no calibration cannot tell, and is taken to have."""
    return model.suggester is None or has_sketched(model.suggester.sketch, examples.texts)


def _measure(model: KeyGen2VecModel, examples: Examples, top_k: int) -> Record:
    ranked, tagged = model.rank_tags(examples.texts, top_k), examples.tagged(model.config.tags)
    rows, ranks = np.nonzero((ranked.numbers < len(model.config.tags)) & (ranked.probabilities > 0))
    numbers, uses = ranked.numbers[rows, ranks], sum(map(len, examples.keywords))
    right = np.isin(rows * tagged.shape[1] + numbers, np.ravel_multi_index(tagged.nonzero(), tagged.shape))
    return Record(
        model.config.tags, numbers, ranked.probabilities[rows, ranks], right, tagged.sum(0), len(examples), uses
    )
