"""The one record behind all trust: how a model's answers turned out, on documents that it had not learnt."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..data.fields import families_as_columns, field_values
from ..data.hidden_tag_changes import apply_tag_changes
from ..models.field_router import FieldRecord
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_suggester import Evidence, TagSuggester
from .seen import is_after, is_judged, newest_date, sketch_texts, sketches, unseen_rows
from .tag_matrix import tag_matrix

DOCUMENTS_KEPT, RANKS_KEPT = 3000, 10
LIKELY, KEPT_PROMISE = 500, 0.8  # in permille; and of the right answers that probabilities promise
CONFIDENCE = 1.28  # in standard deviations: each bound holds nine times of ten


class Records(NamedTuple):
    """The record of the tags, which a model with no calibration lacks, and that of each field."""

    tags: Evidence | None
    fields: dict[str, FieldRecord]

    @classmethod
    def of(cls, model: KeyGen2VecModel) -> "Records":
        tags = model.suggester.evidence if isinstance(model.suggester, TagSuggester) else None
        return cls(tags, {name: field.record for name, field in (model.router.items() if model.router else [])})

    def followed_by(self, newer: "Records") -> "Records":
        fields = {name: extend_field_record(own, newer.fields[name]) for name, own in self.fields.items()}
        return Records(self.tags and newer.tags and extend_evidence(self.tags, newer.tags), fields)


class FieldAnswers(NamedTuple):
    """For each document: the value that people gave, or "", the model's, its probability, and how that turned out."""

    given: np.ndarray
    suggested: np.ndarray
    probabilities: np.ndarray
    right: np.ndarray
    commonest_right: np.ndarray


@dataclass(frozen=True)
class Trial:
    """A model's answers for documents, oldest first, beside those that people gave. Arrays are (documents, ranks)."""

    model: KeyGen2VecModel
    corpus: Corpus
    numbers: np.ndarray
    probabilities: np.ndarray
    right: np.ndarray
    fields: dict[str, FieldAnswers]

    @classmethod
    def of(cls, model: KeyGen2VecModel, corpus: Corpus) -> "Trial":
        order = range(len(corpus)) if corpus.dates is None else np.argsort(corpus.dates.astype(np.int64), kind="stable")
        corpus = corpus.select(row for row in order if corpus.texts[row].strip())
        corpus = replace(corpus, tags=apply_tag_changes(model, corpus.tags))
        fields, corpus = _field_answers(model, corpus), families_as_columns(corpus, model.config.fields)
        numbers, chances = np.zeros((len(corpus), 0), np.int64), np.zeros((len(corpus), 0), np.float32)
        if model.config.tags and any(corpus.tags):
            numbers, chances, _ = model.rank_tags(corpus.texts, RANKS_KEPT)
            # Nobody has judged an untagged document, and an added tag has no place in the record.
            counts = (numbers < len(model.config.tags)) & np.array(list(map(bool, corpus.tags)))[:, None]
            numbers, chances = numbers * counts, chances * counts
        tagged = tag_matrix(corpus.tags, model.config.tags)
        cells = numbers + tagged.shape[1] * np.arange(len(corpus))[:, None]
        rows, tags = tagged.nonzero()
        right = np.isin(cells, rows * tagged.shape[1] + tags) & (chances > 0)
        return cls(model, corpus, numbers, chances, right, fields)

    def is_tagged(self) -> np.ndarray:
        return np.array(list(map(bool, self.corpus.tags)), bool)

    def is_labelled(self) -> np.ndarray:
        return np.any([self.is_tagged(), *(answers.given != "" for answers in self.fields.values())], axis=0)

    def records(self, counted: np.ndarray | bool = True) -> Records:
        """Of the documents that are `counted`."""
        rows = np.flatnonzero(self.is_tagged() & counted)
        numbers, chances, right = (
            torch.from_numpy(part[rows]) for part in (self.numbers, self.probabilities, self.right)
        )
        evidence = make_evidence(
            numbers, chances, right, [self.corpus.tags[row] for row in rows], self.model.config.tags
        )
        fields = {
            name: field_record(*(part[(answers.given != "") & counted] for part in answers[2:]))
            for name, answers in self.fields.items()
        }
        return Records(evidence, fields)


def _field_answers(model: KeyGen2VecModel, corpus: Corpus) -> dict[str, FieldAnswers]:
    probabilities, answers = model.field_probabilities(corpus.texts, corpus.authors), {}
    for name, field in model.router.items() if model.router else []:
        given = np.array(field_values(corpus, name), object)
        numbers = {value.casefold(): number for number, value in enumerate(field.values)}
        labels, best = np.array([numbers.get(value.casefold(), -1) for value in given]), probabilities[name].argmax(1)
        suggested, chances = np.array(field.values, object)[best], probabilities[name].max(1)
        answers[name] = FieldAnswers(given, suggested, chances, best == labels, labels == field.commonest_lately())
    return answers


def update_trust(model: KeyGen2VecModel, corpus: Corpus) -> int:
    """Add newer documents to a model's record of what it can be trusted with. Nothing is trained; saving keeps it.

    Args:
        model: a model from `train`, which is changed.
        corpus: a fair sample of what people have labelled, not only corrections. Documents that the model has learnt,
            or has been judged on, are left out.

    Returns:
        How many documents were added.
    """
    corpus = corpus.select(unseen_rows(model, corpus))
    trial = Trial.of(model, corpus.select(np.flatnonzero(~is_judged(model, corpus))))
    records = Records.of(model).followed_by(trial.records())
    judged = trial.corpus.select(np.flatnonzero(trial.is_labelled()))
    undated = judged.select(np.flatnonzero(~is_after(judged, model.config.learnt_until)))
    for sketch in sketches(model):  # or they could be counted again
        sketch.copy_(sketch_texts(undated.texts, sketch.cpu(), may_grow=False))
    model.config.judged_until = newest_date(judged, model.config.judged_until)
    if isinstance(model.suggester, TagSuggester) and records.tags:
        model.suggester.evidence = records.tags
        model.set_suggester(model.suggester)
    if model.router:
        for name, field in model.router.items():
            field.record = records.fields[name]
        model.set_fields(dict(model.router.items()), model.router.sketch)
    return len(judged)


def make_evidence(
    numbers: torch.Tensor, chances: torch.Tensor, right: torch.Tensor, given: list[list[str]], names: list[str]
) -> Evidence:
    """From (documents, ranks) suggestions, and the tags that people gave each document."""
    evidence, ranks = Evidence(len(names), 0), torch.arange(numbers.shape[1]).expand_as(numbers)
    permilles, kept = (1000 * chances).floor(), chances > 0
    order = (numbers * 1001 + permilles.long())[kept].argsort(stable=True)  # which undoes the grouping by document
    for name, values in zip(Evidence.SUGGESTIONS, (numbers, ranks, permilles, right), strict=True):
        setattr(evidence, name, values[kept][order].to(getattr(evidence, name).dtype))
    evidence.support.copy_(torch.from_numpy(tag_matrix(given, names).sum(0)))
    evidence.totals.copy_(torch.tensor([len(given), sum(map(len, given))]))
    return evidence


def extend_evidence(older: Evidence, newer: Evidence) -> Evidence:
    """`newer`, filled up with a sample of `older`. A tag that now falls short of its probabilities loses its past."""
    old = {name: tensor.cpu() for name, tensor in older.named_buffers()}
    width, evidence = len(newer.support), Evidence(len(newer.support), 0)

    sure = newer.permilles >= LIKELY
    right, total, expected = (
        np.bincount(newer.tags[sure], own[sure], width) for own in (newer.right, sure, newer.permilles / 1000)
    )
    stays = torch.from_numpy(~falls_short(right, total, expected, KEPT_PROMISE))
    share = float(np.clip((DOCUMENTS_KEPT - int(newer.totals[0])) / max(1, int(old["totals"][0])), 0, 1))
    kept = (torch.rand(len(old["tags"]), generator=torch.Generator().manual_seed(0)) < share) & stays[
        old["tags"].long()
    ]
    for name in Evidence.SUGGESTIONS:
        setattr(evidence, name, torch.cat([old[name][kept], getattr(newer, name)]))
    support = newer.support + (share * F.pad(old["support"], (0, width - len(old["support"])))).round() * stays
    evidence.support = torch.maximum(support, torch.bincount(evidence.tags[evidence.right], minlength=width)).int()
    evidence.totals = newer.totals + (share * old["totals"]).round().long()
    return evidence


def field_record(probabilities: np.ndarray, right: np.ndarray, commonest_right: np.ndarray) -> FieldRecord:
    record = FieldRecord()
    record.permilles = torch.from_numpy(1000 * probabilities).short()
    record.right, record.commonest_right = torch.from_numpy(right), torch.from_numpy(commonest_right)
    return record


def extend_field_record(older: FieldRecord, newer: FieldRecord) -> FieldRecord:
    """The latest of both, or `newer` alone if the field now falls short of its probabilities."""
    sure = newer.permilles >= LIKELY
    right, total, expected = (own[sure].sum().numpy() for own in (newer.right, sure, newer.permilles / 1000))
    if falls_short(right, total, expected, KEPT_PROMISE):
        return newer
    record = FieldRecord()
    for name, before in older.named_buffers():
        setattr(record, name, torch.cat([before.cpu(), getattr(newer, name)])[-DOCUMENTS_KEPT:].clone())
    return record


def falls_short(right: np.ndarray, total: np.ndarray, expected: np.ndarray, share: float) -> np.ndarray:
    """Whether clearly fewer answers were right than that `share` of what their probabilities made `expected`."""
    return bounds(right, total)[1] * total < share * expected


def bounds(right: np.ndarray, total: np.ndarray, deviations: float = CONFIDENCE) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) interval for a share. With no trials it runs from 0 to 1."""
    spread = deviations * np.sqrt(right * (total - right) / np.maximum(total, 1) + deviations**2 / 4)
    middle, scale = right + deviations**2 / 2, total + deviations**2
    return ((middle - spread) / scale).clip(0, 1), ((middle + spread) / scale).clip(0, 1)
