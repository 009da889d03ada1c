"""Fitting each field. The newest tickets are judged before they are learnt, a block at a time, as in use."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..data.fields import MOST_VALUES, field_values
from ..data.limits import FEWEST_DOCUMENTS
from ..data.selection import text_key
from ..data.tags import merge_cases
from ..models.field_router import (
    AUTHOR_HALF_LIFE,
    AUTHOR_SIGNALS,
    HALF_LIVES,
    FieldModel,
    FieldRecord,
    Tickets,
    person_keys,
)
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_terms import HashedTexts
from .mixer import minimise
from .record import extend_field_record, field_record
from .renewal import MOST_OF_THEM, Comparison, are_corrections, note_comparison
from .ridge import FIRMNESS, TitledTerms, fit_ridge, with_titled_labels
from .seen import is_judged, sketch_texts, unseen_rows
from .tag_matrix import FOLDS, ages, tag_matrix
from .trust import judge_field

logger = logging.getLogger(__name__)

MOST_TICKETS = 20_000  # the newest of a field
FEW_TICKETS = 1000  # from which on the search vector adds nothing to the words
DISUSED, MISSED_USES = 1500, 20  # a value is out of use after so many tickets, or as many as gave it so many uses
HELD_OUT_SHARE, FEWEST_HELD_OUT, MOST_HELD_OUT, BLOCKS = 0.2, 300, 2000, 2
HELD_OUT_HALF_LIFE = 800
# Of SIGNALS: where a fit starts, and stays with little evidence.
PRIOR_WEIGHTS = (1.0, 0.5, 1.0, -0.3, 0.2, 0.2, 0.5, 0.0)
SMALLER_STEP = 10  # times as firm, for a second try where new tickets made a field worse
PULL, PULL_PER_EARLIER_TICKET = 2.0, 0.05


@torch.no_grad()
def fit_fields(model: KeyGen2VecModel, corpus: Corpus, names: Sequence[str], earlier: KeyGen2VecModel | None) -> None:
    """Give `model` the fields of these `names`, which include those of `earlier`."""
    before = earlier.router if earlier else None
    fields = {name: deepcopy(field).float().cpu() for name, field in before.items()} if before else {}
    if not names:
        return
    values = {name: np.array(field_values(corpus, name), object) for name in names}
    order, is_dated = _oldest_first(corpus)
    chosen = {name: order[own[order] != ""][-MOST_TICKETS:] for name, own in values.items()}
    rows = order[np.isin(order, np.concatenate(list(chosen.values())))]
    corpus = corpus.select(rows)
    history = _History.of(corpus, model, earlier, is_dated) if len(rows) else None
    for name, own in values.items():
        if history and len(chosen[name]):
            fit = _FieldFit(history, np.where(np.isin(rows, chosen[name]), own[rows], ""), fields.get(name))
            fields[name] = fit.renewed(name, model) if name in fields else fit.new()
        logger.info(f"{name}: {judge_field(name, fields[name].record).accuracy_in_words()}")
    model.set_fields(fields, sketch_texts(corpus.texts, before.sketch.cpu() if before else None))


def _oldest_first(corpus: Corpus) -> tuple[np.ndarray, bool]:
    """The rows that have a text, and whether dates gave their order. Else equal texts lie together, at random."""
    age = ages(corpus)
    is_dated = bool(np.quantile(age, HELD_OUT_SHARE / 2) < np.median(age))  # not so with the date of an export
    keys = np.fromiter(map(text_key, corpus.texts), np.uint64, len(corpus))
    order = np.lexsort((keys, -age * is_dated))
    return order[[bool(corpus.texts[row].strip()) for row in order]], is_dated


class _History(NamedTuple):
    texts: list[str]
    authors: list[str]
    terms: TitledTerms
    vectors_of: Callable[[np.ndarray], torch.Tensor] | None  # the rows' search vectors, if the model has those
    is_dated: bool
    is_unseen: np.ndarray  # by the earlier model
    is_judged: np.ndarray  # in its record

    @classmethod
    def of(cls, corpus: Corpus, model: KeyGen2VecModel, earlier: KeyGen2VecModel | None, is_dated: bool) -> "_History":
        texts, unseen, judged = list(map(model.reader.visible, corpus.texts)), *np.zeros((2, len(corpus)), bool)
        if earlier is not None:
            unseen[unseen_rows(earlier, corpus)], judged = True, is_judged(earlier, corpus)
        vectors = cache(lambda: torch.from_numpy(model.encode(corpus.texts, task="search")))
        vectors_of = (lambda rows: vectors()[rows]) if model.has_search_vector else None
        return cls(
            texts, corpus.authors or [""] * len(corpus), TitledTerms(texts), vectors_of, is_dated, unseen, judged
        )

    def tickets(self, rows: np.ndarray, field: FieldModel) -> Tickets:
        vectors = self.vectors_of(rows) if self.vectors_of and len(field.meaning) else None
        return Tickets(HashedTexts([self.texts[row] for row in rows]), [self.authors[row] for row in rows], vectors)


class _Block(NamedTuple):
    """Held-out rows, and a model that has not learnt them. A label is -1 for a value that the model lacks."""

    rows: np.ndarray
    model: FieldModel
    signals: torch.Tensor
    labels: torch.Tensor


class _FieldFit:
    """`values` has one for each ticket of the `history`, or "" for an unknown one."""

    def __init__(self, history: _History, values: np.ndarray, earlier: FieldModel | None) -> None:
        self.history, self.values, self.rows = history, values, np.flatnonzero(values != "")
        self.firmness = FIRMNESS
        self.earlier = self.start = FieldModel([], {})
        self.start.weights += torch.tensor(PRIOR_WEIGHTS)
        self.start.weights[0, -AUTHOR_SIGNALS:] = 0
        if earlier is not None:
            self.earlier, given_again = earlier, (~history.is_unseen[self.rows]).sum()
            if given_again < MOST_OF_THEM * min(int(earlier.words.documents), MOST_TICKETS / 2):
                self.start = earlier

    def new(self) -> FieldModel:
        field, blocks = self._learnt(self.rows), self._blocks(self.rows)
        self._calibrate(field, blocks)
        field.record = self._record(blocks)
        return field

    def renewed(self, name: str, model: KeyGen2VecModel) -> FieldModel:
        new = self.rows[self.history.is_unseen[self.rows]]
        examined = self.rows if self.start is self.earlier else new  # tickets may come again, corrected
        if len(examined) and are_corrections(name, *self._outcomes([self._block(examined, self.earlier)])[:2]):
            return self._learnt(self.rows, are_corrections=self.start is self.earlier)
        if not (blocks := self._blocks(new)):
            return self._learnt(self.rows)
        before = [self._block(np.concatenate([block.rows for block in blocks]), self.earlier)]
        if self._accuracy(blocks) < self._accuracy(before) and self.start is self.earlier:
            self.firmness *= SMALLER_STEP
            blocks = self._blocks(new)
        comparison = Comparison(name, len(before[0].rows), self._accuracy(before), self._accuracy(blocks))
        note_comparison(model, comparison)
        if comparison.is_worse:
            field, blocks = self.earlier, before
        else:
            self._calibrate(field := self._learnt(self.rows), blocks)
        field.record = extend_field_record(field.record, self._record(blocks))
        return field

    def _blocks(self, candidates: np.ndarray) -> list[_Block]:
        """Of the newest `candidates`. Where a new model has few tickets and no dates, of all of them, in folds."""
        is_new, count = not self.earlier.values, len(self.rows)
        if is_new and not self.history.is_dated and count < MOST_HELD_OUT:
            parts = [(part, np.setdiff1d(self.rows, part)) for part in self._split(self.rows, FOLDS)]
        else:
            size = min(MOST_HELD_OUT, max(int(HELD_OUT_SHARE * count), min(FEWEST_HELD_OUT, count // 2)))
            newest = candidates[max(0, len(candidates) - size) :]
            parts = [(part, self.rows[self.rows < part[0]]) for part in self._split(newest, BLOCKS)]
        return [self._block(part, self._learnt(learnt)) for part, learnt in parts if len(learnt)]

    def _split(self, rows: np.ndarray, count: int) -> list[np.ndarray]:
        """Runs of about equal length. Equal texts that follow one another stay in one."""
        keys = np.array([text_key(self.history.texts[row]) for row in rows], np.uint64)
        starts = np.flatnonzero(keys[1:] != keys[:-1]) + 1
        cuts = starts[np.arange(1, count) * len(starts) // count] if len(starts) else starts
        return [part for part in np.split(rows, cuts) if len(part)]

    def _block(self, rows: np.ndarray, field: FieldModel) -> _Block:
        numbers = {value.casefold(): number for number, value in enumerate(field.values)}
        labels = torch.tensor([numbers.get(value.casefold(), -1) for value in self.values[rows]])
        return _Block(rows, field, field.signals(self.history.tickets(rows, field)), labels)

    def _outcomes(self, blocks: list[_Block]) -> list[np.ndarray]:
        """Each ticket's best probability, whether that value was right, and whether the commonest lately was."""
        parts = []
        for rows, field, signals, labels in blocks:
            chances, best = field.mix(signals, [self.history.authors[row] for row in rows]).max(1)
            parts.append((chances, best == labels, labels == field.commonest_lately()))
        return [torch.cat(part).numpy() for part in zip(*parts, strict=True)]

    def _accuracy(self, blocks: list[_Block]) -> float:
        return float(self._outcomes(blocks)[1].mean())

    def _record(self, blocks: list[_Block]) -> FieldRecord:
        if not blocks:
            return FieldRecord()
        is_new = ~self.history.is_judged[np.concatenate([block.rows for block in blocks])]
        return field_record(*(part[is_new] for part in self._outcomes(blocks)))

    def _calibrate(self, field: FieldModel, blocks: list[_Block]) -> None:
        """Fit the signals' weights to the blocks, for `field` and the blocks' own models."""
        if not blocks:
            return
        start, earlier_tickets = self.earlier.weights, len(self.earlier.record.right)
        labels = torch.cat([block.labels for block in blocks])
        recency = 0.5 ** (torch.arange(len(labels)).flip(0) * self.history.is_dated / HELD_OUT_HALF_LIFE)
        authored = torch.tensor([bool(self.history.authors[row]) for block in blocks for row in block.rows])
        weights, counted = start.clone(), torch.stack([recency, recency * authored])
        is_read = torch.ones_like(start)
        is_read[0, -AUTHOR_SIGNALS:] = 0

        def loss() -> torch.Tensor:
            logits = (block.signals @ (weights * is_read).T for block in blocks)  # each (tickets, values, 2)
            pairs = (block.labels[:, None].expand(-1, 2) for block in blocks)
            losses = [
                F.cross_entropy(*both, ignore_index=-1, reduction="none") for both in zip(logits, pairs, strict=True)
            ]
            pull = (PULL + PULL_PER_EARLIER_TICKET * earlier_tickets) * (weights - start).square().sum()
            return ((torch.cat(losses).T * counted).sum() + pull) / len(labels)

        minimise([weights], loss)
        if not authored.any():  # a model that has met no author must not lean on one
            weights[1] = weights[0] if not earlier_tickets else start[1]
        past = min(earlier_tickets, HELD_OUT_HALF_LIFE)
        known = (recency @ (labels >= 0).float() + past * self.earlier.known_share) / (recency.sum() + past)
        for model in (field, *(block.model for block in blocks)):
            model.weights, model.known_share = weights.detach().clone(), known.clamp(min=0.01)

    def _learnt(self, rows: np.ndarray, *, are_corrections: bool = False) -> FieldModel:
        """The start, once it has learnt `rows`. Values that are out of use are gone."""
        earlier, is_dated = self.start, self.history.is_dated
        known = {value.casefold() for value in earlier.values}
        spellings = merge_cases(Counter(self.values[rows]))
        values = earlier.values + [value for value in spellings if value.casefold() not in known]
        labels = tag_matrix(([value] for value in self.values[rows]), values)
        passed = len(rows) if is_dated and not are_corrections else 0
        age = np.arange(len(rows))[::-1] * bool(passed)

        quiet = np.append(earlier.quiet.numpy() + passed, np.full(len(values) - len(known), len(rows)))
        np.minimum.at(quiet, labels.indices, age)
        half_lives, width = np.array(HALF_LIVES)[:, None], (0, len(values) - len(known))
        added = 0.5 ** (age / half_lives) @ labels
        if are_corrections:  # they tell nothing of how common a known value is
            added[:, : len(known)] = 0
        uses = F.pad(earlier.uses, width).numpy() * 0.5 ** (passed / half_lives) + added
        commonest, missed = np.argsort(-uses[0], kind="stable"), quiet * uses[0] / uses[0].sum()
        kept = np.sort(commonest[((quiet < DISUSED) & (missed < MISSED_USES))[commonest]][:MOST_VALUES])

        field, old_places = FieldModel([values[n] for n in kept], {}), [[n] if n < len(known) else [] for n in kept]
        field.uses, field.quiet = torch.from_numpy(uses[:, kept]).float(), torch.from_numpy(quiet[kept]).int()
        field.weights, field.known_share, field.record = (
            self.earlier.weights,
            self.earlier.known_share,
            self.earlier.record,
        )
        start, recency = with_titled_labels(earlier.words, old_places), 0.5 ** (age / HALF_LIVES[0])
        dense = labels[:, kept].toarray()
        field.words = fit_ridge(
            self.history.terms,
            rows,
            dense,
            recency / recency.mean(),
            start,
            firmness=self.firmness,
            are_corrections=are_corrections,
        )
        field.meaning = self._meaning(rows, torch.from_numpy(dense), F.pad(earlier.meaning, width)[:, kept])
        past = F.pad(earlier.filed, width)[:, kept] * 0.5 ** (passed / AUTHOR_HALF_LIFE)
        counted = dense * 0.5 ** (age[:, None] / AUTHOR_HALF_LIFE) * (not are_corrections)
        self._count_authors(field, person_keys([self.history.authors[row] for row in rows]), counted, past)
        return field

    def _meaning(self, rows: np.ndarray, labels: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
        """A ridge regression on the search vector. A field that goes on from one keeps it, however many its tickets."""
        is_wanted = len(start) if self.start is self.earlier and self.earlier.values else len(self.rows) < FEW_TICKETS
        if self.history.vectors_of is None or not is_wanted:
            return start[:0]
        vectors = self.history.vectors_of(rows)
        width = vectors.shape[1]
        start = start if len(start) else torch.zeros(width, labels.shape[1])
        pull = 1 + self.firmness * int(self.start.words.documents) / width
        centred = vectors - vectors.mean(0)
        errors = labels - vectors @ start
        return start + torch.linalg.solve(centred.T @ centred + pull * torch.eye(width), centred.T @ errors)

    def _count_authors(self, field: FieldModel, keys: torch.Tensor, counted: np.ndarray, past: torch.Tensor) -> None:
        authors, tickets = keys[keys > 0].unique(return_counts=True)
        field.authors = torch.cat([authors[tickets >= FEWEST_DOCUMENTS], self.start.authors]).unique()
        field.filed = torch.zeros(len(field.authors) + 1, len(field.values))
        field.filed.index_add_(0, field.author_rows(keys), torch.from_numpy(counted).float())
        field.filed.index_add_(0, field.author_rows(F.pad(self.start.authors, (0, 1))), past)
