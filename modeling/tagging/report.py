"""The report on how far each tag can be trusted: as text, as a table, and as a page with a picture."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..data.writers import claim_table, write_table
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import PassThrough
from ..utils.outputs import claim_output, staged_file
from ..utils.pages import render
from .evidence import has_learnt
from .tag_matrix import tag_matrix, tagged_documents
from .trust import (
    DEFAULT_PRECISION,
    Record,
    TagTrust,
    checked_precision,
    choose_thresholds,
    judge_tags,
    outcome,
    totals,
)

logger = logging.getLogger(__name__)

PICTURED, CARD_ROWS = 30, 15
COLUMNS = [field.name for field in fields(TagTrust)]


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
    record, measured_on = Record.held_out(model, top_k), "held-out documents"
    thresholds = choose_thresholds(record, checked_precision(precision))
    if documents is not None:
        corpus = tagged_documents(Corpus.of(documents, columns, split, model=model), model)
        if not len(corpus):
            logger.info("The documents have no tags to measure against, so the report is from training.")
        elif has_learnt(model, corpus.texts):
            logger.warning("The model has learnt from many of these documents, so the report is from training.")
        else:
            record, measured_on = _measure(model, corpus, top_k), "your documents"
    rows = judge_tags(record, thresholds, precision)
    return TagReport(precision, measured_on, record.documents, *totals(record, thresholds), rows)


def _measure(model: KeyGen2VecModel, corpus: Corpus, top_k: int) -> Record:
    ranked, tagged = model.rank_tags(corpus.texts, top_k), tag_matrix(corpus.tags, model.config.tags)
    rows, ranks = np.nonzero((ranked.numbers < len(model.config.tags)) & (ranked.probabilities > 0))
    numbers, uses = ranked.numbers[rows, ranks], sum(map(len, corpus.tags))
    right = np.isin(rows * tagged.shape[1] + numbers, np.ravel_multi_index(tagged.nonzero(), tagged.shape))
    return Record(
        model.config.tags, numbers, ranked.probabilities[rows, ranks], right, tagged.sum(0), len(corpus), uses
    )


def card_trust(model: KeyGen2VecModel) -> dict[str, object] | None:
    """The main rows of the report, for the model's card. None if the model has no calibration."""
    if isinstance(model.suggester, PassThrough):
        return None
    report = report_tags(model)
    safe = sum(row.safe == "yes" for row in report.tags)
    return {"precision": report.promised, "documents": report.documents, "safe": safe, "rows": report.tags[:CARD_ROWS]}


def report_lines(rows: list[TagTrust]) -> Iterator[tuple[str, str]]:
    """A heading and a line for each row, as aligned figures and the tag."""
    yield f"{'safe':<8}{'support':>7}{'threshold':>11}{'precision':>11}{'recall':>8}{'right':>14} ", "tag"
    for row in rows:
        threshold, precision, recall = map(_figure, (row.threshold, row.precision, row.recall))
        right = f"{row.right} of {row.suggested}"
        yield f"{row.safe:<8}{row.support:>7}{threshold:>11}{precision:>11}{recall:>8}{right:>14} ", row.tag


def save_tag_report(report: TagReport, path: str | Path) -> None:
    """Write a report.

    Args:
        report: from `report_tags`.
        path: an .html file gets a picture and the table, and a .csv, .xlsx or .parquet file the table alone.
    """
    path = Path(path)
    with claim_report(path):
        if not _is_page(path):
            rows = [asdict(row) for row in report.tags]
            write_table(path, [{name: [row[name] for row in rows] for name in COLUMNS}])
            return
        pictured = [row for row in report.tags if row.suggested][:PICTURED]
        with staged_file(path) as staged:
            staged.write_text(
                render("tagging/report.html", report=report, pictured=pictured, figure=_figure), encoding="utf-8"
            )


def claim_report(path: Path, inputs: Sequence[object] = ()) -> AbstractContextManager[None]:
    if _is_page(path):
        return claim_output(path, "tag report", inputs=inputs)
    return claim_table(path, "tag report", inputs=inputs)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
