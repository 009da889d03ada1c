"""The report on what can be left to a model: as text, as a table, and as a page."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, DataSource, Documents
from ..data.writers import claim_table, write_table
from ..errors import UserError
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..text.titles import preview_of
from ..utils.outputs import claim_output, staged_file
from ..utils.pages import percent, render
from .record import Records, Trial
from .seen import is_judged, unseen_rows
from .trust import (
    DEFAULT_PRECISION,
    NO_RECORD,
    FieldTrust,
    TagRecord,
    TagTrust,
    Trust,
    has_only_scores,
    judge,
    judge_records,
    outcome,
)

logger = logging.getLogger(__name__)

CARD_ROWS, EXAMPLES, SEARCHED_FOR_EXAMPLES = 15, 3, 3000


@dataclass(frozen=True)
class Mistake:
    """A document on which a model and people differ.

    Args:
        id, title: the document's.
        suggested: the model's tag or value. None if it missed the tag.
        probability: the model's, for that.
        given: the tags or the value that people gave.
    """

    id: str
    title: str
    suggested: str | None
    probability: float | None
    given: list[str]


@dataclass(frozen=True)
class TagReport:
    """What can be left to a model at a promised precision. Newer documents count toward the verdicts.

    Args:
        promised: that precision.
        measured_on: "your documents", or "held-out documents" if the model's record is all there is.
        documents: how many those were.
        precision, recall: of all the tags that the model applies as it is saved. With none, the precision is None.
        tags: a row for each tag that occurred or was suggested, the commonest first.
        fields: one for each field.
        covered: the share of the tagged documents that get a safe tag. From the model's record, it is at least this.
        wrong: the share of those tags that are wrong, or None.
        changed: the tags and fields that your documents have made safe, or no longer so.
        tag_mistakes, field_mistakes: a few of your documents for each tag and field, learnt ones if none is new.
    """

    promised: float
    measured_on: str
    documents: int
    precision: float | None
    recall: float
    tags: list[TagTrust]
    fields: list[FieldTrust] = field(default_factory=list)
    covered: float = 0.0
    wrong: float | None = None
    changed: list[str] = field(default_factory=list)
    tag_mistakes: dict[str, list[Mistake]] = field(default_factory=dict)
    field_mistakes: dict[str, list[Mistake]] = field(default_factory=dict)

    def summary(self) -> str:
        """The totals, in words."""
        if not self.documents:
            return f"{NO_RECORD}, so nothing is safe to automate."
        lines = []
        if self.fields:
            routed = [f"{row.field} ({percent(row.covered)} of tickets)" for row in self.fields if row.safe == "yes"]
            lines += [
                f"Fields that are safe to automate at a precision of {self.promised:g}: {', '.join(routed) or 'none'}."
            ]
        if self.tags:
            safe = sum(tag.safe == "yes" for tag in self.tags)
            result = outcome(self.precision, self.recall, "the tags that reached their thresholds")
            lines += [
                f"Tags that are safe to automate at a precision of {self.promised:g}: {safe:,} of {len(self.tags):,}.",
                f"On {self.measured_on} ({self.documents:,}), {result}.",
            ]
        return " ".join(lines)


def report_tags(
    model: KeyGen2VecModel,
    documents: "Documents | None" = None,
    *,
    precision: float = DEFAULT_PRECISION,
    top_k: int = 5,
    columns: Columns | None = None,
    split: str | None = None,
) -> TagReport:
    """For each tag and field, its figures, whether it is safe to automate, and why. The model is not changed.

    Args:
        model: a model from `train`.
        documents: labelled documents to measure on, best of all later ones. Those that the model has learnt are left
            out. With none, the report gives the model's own record.
        precision: what the thresholds promise.
        top_k: the most tags that a text will get.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    if has_only_scores(model):
        raise UserError("This model has no calibration, so it has no record of each tag. Train it anew.")
    stored, records = judge(model, precision, top_k=top_k), Records.of(model)
    corpus = None if documents is None else with_all_columns(documents, model, columns, split)
    if corpus is None or (trial := _try_on(model, corpus)) is None:
        record = TagRecord.of(model.config.tags, records.tags, top_k)
        right, recall = record.totals(stored.tag_thresholds)
        covered = np.bincount(record.ranks[record.applied(stored.tag_thresholds)], minlength=1).max()
        figures = (stored.tags, stored.fields, float(covered / max(1, record.documents)), _rest(right))
        report = TagReport(precision, "held-out documents", stored.documents, right, recall, *figures)
        return report if corpus is None else with_mistakes(report, model, corpus, top_k)

    updated, measured = records.followed_by(trial.records(~is_judged(model, trial.corpus))), trial.records()
    trust = judge_records(model.config.tags, updated, measured, precision, top_k)
    record = TagRecord.of(model.config.tags, measured.tags, top_k)
    thresholds = np.array([trust.tag_thresholds.get(tag, np.inf) for tag in model.config.tags])
    applied = (trial.probabilities >= thresholds[trial.numbers])[:, :top_k]
    return TagReport(
        precision,
        "your documents",
        int(trial.is_labelled().sum()),
        *record.totals(stored.tag_thresholds),
        trust.tags,
        trust.fields,
        covered=float(applied.any(1).sum() / max(1, record.documents)),
        wrong=_rest(record.totals(trust.tag_thresholds)[0]),
        changed=sorted(_applied(stored) ^ _applied(trust)),
        tag_mistakes=_tag_mistakes(trial, top_k),
        field_mistakes=_field_mistakes(trial),
    )


def with_mistakes(report: TagReport, model: KeyGen2VecModel, learnt: Corpus, top_k: int = 5) -> TagReport:
    """The record keeps no texts, so its examples are the latest documents that stay wrong though they were learnt."""
    order = np.arange(len(learnt)) if learnt.dates is None else np.argsort(learnt.dates.astype(np.int64), kind="stable")
    trial = Trial.of(model, learnt.select(order[-SEARCHED_FOR_EXAMPLES:]))
    return replace(report, tag_mistakes=_tag_mistakes(trial, top_k), field_mistakes=_field_mistakes(trial))


def with_all_columns(
    documents: Documents, model: KeyGen2VecModel, columns: Columns | None, split: str | None
) -> Corpus:
    """`Corpus.of`, for fields: one column may hold both a field and the tags."""
    if model.config.fields and not isinstance(documents, Corpus | DataSource):
        documents = DataSource(documents, (columns or Columns()).remembering(model), split, other_columns="all")
    return Corpus.of(documents, columns, split, model=model)


def _try_on(model: KeyGen2VecModel, corpus: Corpus) -> Trial | None:
    unseen = unseen_rows(model, corpus)
    if len(unseen) < len(corpus):
        logger.warning(
            f"Left out {len(corpus) - len(unseen):,} of {len(corpus):,} documents, which the model may know."
        )
    trial = Trial.of(model, corpus.select(unseen))
    if trial.is_labelled().any():
        return trial
    logger.info("No labelled document is new to the model, so the report is from its own record.")
    return None


def _applied(trust: Trust) -> set[str]:
    return {*trust.tag_thresholds, *trust.field_thresholds}


def _rest(share: float | None) -> float | None:
    return None if share is None else 1 - share


def _mistake(corpus: Corpus, row: int, suggested: str | None, probability: float | None, given: list[str]) -> Mistake:
    return Mistake(corpus.ids[row], preview_of(corpus.texts[row]), suggested, probability, given)


def _tag_mistakes(trial: Trial, top_k: int) -> dict[str, list[Mistake]]:
    """Each tag's surest wrong suggestions, and then documents on which it was missed."""
    corpus, names, chances = trial.corpus, trial.model.config.tags, trial.probabilities[:, :top_k]
    spellings, mistakes = {name.casefold(): name for name in names}, defaultdict[str, list[Mistake]](list)
    wrong = np.argwhere((chances >= 0.5) & ~trial.right[:, :top_k]).tolist()
    for row, rank in sorted(wrong, key=lambda cell: -chances[cell[0], cell[1]]):
        if len(own := mistakes[tag := names[trial.numbers[row, rank]]]) < EXAMPLES:
            own.append(_mistake(corpus, row, tag, float(chances[row, rank]), corpus.tags[row]))
    for row, given in enumerate(corpus.tags):
        found = {names[number] for number in trial.numbers[row, trial.probabilities[row] >= 0.5]}
        for tag in {spellings[tag] for tag in map(str.casefold, given) if tag in spellings} - found:
            if len(mistakes[tag]) < EXAMPLES:
                mistakes[tag].append(_mistake(corpus, row, None, None, given))
    return dict(mistakes)


def _field_mistakes(trial: Trial) -> dict[str, list[Mistake]]:
    """Each field's surest wrong values."""
    mistakes = {}
    for name, own in trial.fields.items():
        wrong = np.flatnonzero((own.given != "") & ~own.right)
        mistakes[name] = [
            _mistake(trial.corpus, row, own.suggested[row], float(own.probabilities[row]), [own.given[row]])
            for row in wrong[np.argsort(-own.probabilities[wrong], kind="stable")[:EXAMPLES]]
        ]
    return mistakes


def card_trust(model: KeyGen2VecModel) -> dict[str, object] | None:
    """The main rows of the report, for the model's card. None if the model has no record."""
    if not (trust := judge(model)).documents:
        return None
    totals = {"precision": DEFAULT_PRECISION, "documents": trust.documents, "safe": len(trust.tag_thresholds)}
    return totals | {"rows": trust.tags[:CARD_ROWS], "fields": trust.fields}


def tag_lines(rows: list[TagTrust]) -> Iterator[tuple[str, str]]:
    """A heading, and for each row aligned figures and the tag. One that is not safe has its reason."""
    yield f"{'safe':<8}{'support':>7}{'threshold':>11}{'precision':>11}{'recall':>8}{'right':>14}", "tag"
    for row in rows:
        threshold, precision, recall = map(_figure, (row.threshold, row.precision, row.recall))
        right, name = f"{row.right} of {row.suggested}", row.tag if row.safe == "yes" else f"{row.tag}: {row.reason}"
        yield f"{row.safe:<8}{row.support:>7}{threshold:>11}{precision:>11}{recall:>8}{right:>14}", name


def field_lines(rows: list[FieldTrust]) -> Iterator[tuple[str, str]]:
    yield f"{'safe':<8}{'right':>7}{'commonest':>11}{'routed':>11}{'rightly':>8}", "field"
    for row in rows:
        right, commonest, routed, rightly = map(_figure, (row.accuracy, row.commonest, row.covered, row.precision))
        name = row.field if row.safe == "yes" else f"{row.field}: {row.reason}"
        yield f"{row.safe:<8}{right:>7}{commonest:>11}{routed:>11}{rightly:>8}", name


def save_tag_report(report: TagReport, path: str | Path) -> None:
    """Write a report.

    Args:
        report: from `report_tags`.
        path: an .html file gets a page. A .csv, .xlsx or .parquet file gets a row for each tag, then for each field.
    """
    path = Path(path)
    with claim_report(path):
        if _is_page(path):
            with staged_file(path) as staged:
                staged.write_text(render_tag_report(report), encoding="utf-8")
            return
        rows = [*map(asdict, report.tags), *map(asdict, report.fields)]
        names = [column.name for column in fields(TagTrust) + fields(FieldTrust) * bool(report.fields)]
        write_table(path, [{name: [row.get(name) for row in rows] for name in names}])


def render_tag_report(report: TagReport) -> str:
    return render("tagging/report.html", report=report)


def claim_report(path: Path, inputs: Sequence[object] = ()) -> AbstractContextManager[None]:
    if _is_page(path):
        return claim_output(path, "tag report", inputs=inputs)
    return claim_table(path, "tag report", inputs=inputs)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
