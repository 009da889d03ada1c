"""Fitting a model's tag suggester, and measuring it, on documents that its signals did not learn from."""

import logging
from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..data.fields import MOST_VALUES
from ..evaluation.tagging import score_tagging
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_mixer import SHORTLIST, probabilities_of
from ..models.tag_suggester import Evidence, OutOfDistribution, TagSuggester, name_features
from ..models.tag_terms import NameMatcher, TitledWordModel, WordModel
from .mixer import (
    Shortlists,
    count_usage,
    find_centres,
    first_mixer,
    fit_by_name,
    fit_mixer,
    fit_shrinkage,
    keep_usage,
    named_in_titles,
)
from .privacy import without_copies
from .record import RANKS_KEPT, Trial, extend_evidence, make_evidence
from .renewal import MOST_OF_THEM, TAGS, Comparison, are_corrections, note_comparison, restrain_new_tags
from .ridge import TitledTerms, fit_ridge, with_titled_labels
from .seen import is_judged, sketch_texts, unseen_rows
from .tag_matrix import FOLDS, ages, folds, tag_matrix
from .word_model import fit_word_model

logger = logging.getLogger(__name__)

ENOUGH_DEV_DOCUMENTS = 1000  # to calibrate on, where the documents have no dates
ENOUGH_NEWEST = 100  # held-out documents, beside which older ones would only blur the picture of the future
MOST_CROSS_FITTED = 5000  # training documents
CROSS_FITTED = 2000  # the most documents that cross-fitting adds to the held-out ones
STAND_IN_SCALES = (8, 12, 18, 27)
LEAST_COVERED = 0.8  # of the tags of an earlier model with no calibration
BATCH_SIZE = 256
MOST_EXAMINED = 2000  # new documents, to tell whether they are corrections
CORRECTING, KEEPING = 0.03, np.inf  # degrees of caution
CENTRE_SAMPLE, MOST_CENTRES_KEPT = 1500, 256
UNUSUAL_SHARE = 0.02  # of held-out documents, whose probabilities are lowered as those of strange texts are
NAMED_TAGS = 200
MOST_RIDGE_CELLS, RIDGE_HALF_LIFE = 20_000_000, 4000  # documents times tags; documents

Suggestions = list[list[tuple[str, float]]]


class SuggesterFit:
    """Make one before training, as cross-fitting needs the vectors of an encoder that has seen no document.

    Args:
        model: the model that is about to be trained.
        train: the tagged documents that it will learn from.
        dev: the tagged documents that are held out.
        earlier: the model that it goes on from, if any.
        dev_is_newest: whether `dev` is later than `train`.
    """

    def __init__(
        self,
        model: KeyGen2VecModel,
        train: Corpus,
        dev: Corpus,
        earlier: KeyGen2VecModel | None = None,
        *,
        dev_is_newest: bool = False,
    ) -> None:
        self.train, self.dev, self.earlier_model = train, dev, earlier
        self.earlier, self.is_possible = None, True
        self.unseen, self.is_fair = np.arange(len(train) + len(dev)), True
        self.caution = 0.0  # over 0, the earlier encoder stays too
        if earlier is not None and isinstance(earlier.suggester, TagSuggester):
            self.earlier = deepcopy(earlier.suggester).float().cpu()
        elif earlier is not None and earlier.config.tags:
            # The word model would learn from the new documents alone, and speak against every tag that they lack.
            self.is_possible = (tag_matrix(train.tags, earlier.config.tags).sum(0) > 0).mean() >= LEAST_COVERED
        if earlier is not None and earlier.config.tags:
            self._examine_new_documents(earlier)
        counts = np.array([len(tags) for tags in train.tags + dev.tags])
        self.is_exclusive = bool((counts == 1).all()) and (not self.earlier or self.earlier.is_exclusive)
        self.has_few_tags = len(model.config.tags) <= min(MOST_VALUES, MOST_RIDGE_CELLS / len(counts))
        if earlier is None:
            model.config.tags_per_document = float(counts.mean())
        enough = ENOUGH_NEWEST if dev_is_newest else ENOUGH_DEV_DOCUMENTS
        self.is_cross_fitted = earlier is None and len(dev) < enough and len(train) <= MOST_CROSS_FITTED
        if self.is_cross_fitted:
            self.start_vectors = model.encode_contexts(train.texts).cpu()
            self.start_names = model.name_vectors(dict.fromkeys(model.config.tags, "")).cpu()

    def _examine_new_documents(self, earlier: KeyGen2VecModel) -> None:
        corpus = self.train + self.dev
        self.unseen = unseen_rows(earlier, corpus)
        # Tickets that were learnt may come again, corrected. One whose tags are all new shows no mistake.
        is_whole = len(corpus) - len(self.unseen) >= MOST_OF_THEM * (
            int(self.earlier.words.documents) if self.earlier else 0
        )
        rows = self.unseen if is_whole else np.arange(len(corpus))
        known = rows[tag_matrix(corpus.tags, earlier.config.tags).sum(1)[rows] > 0]
        if len(known):
            trial = Trial.of(earlier, corpus.select(known[-MOST_EXAMINED:]))
            self.is_fair = not are_corrections(TAGS, trial.probabilities[:, 0], trial.right[:, 0])
        if not self.is_fair and not is_whole:
            self.caution = CORRECTING

    def calibrate(self, model: KeyGen2VecModel) -> dict[str, float]:
        """Give the trained `model` its suggester, and return its scores on the held-out documents that are new."""
        if not self.is_possible:
            logger.warning(
                "The earlier model has no calibration, and the new documents lack many of its tags, so this one "
                "has none either. For true probabilities, train anew on all the documents."
            )
            return {}
        model.config.tag_thresholds = []
        self.visible = list(map(model.reader.visible, self.train.texts + self.dev.texts))
        self.terms = TitledTerms(self.visible)
        test = self.dev.select(self.unseen[self.unseen >= len(self.train)] - len(self.train) if self.is_fair else [])
        suggested = self._calibrate(model, test)
        if not len(test):
            logger.info("No held-out document is a fair test of the tags, so there are no new figures for them.")
            return {}
        if self.earlier_model is not None and self.earlier:
            before, after = (
                _first_right(own, test) for own in (self.earlier_model.suggest_tags(test.texts), suggested)
            )
            note_comparison(model, comparison := Comparison(TAGS, len(test), before, after))
            if comparison.is_worse:
                self.caution = KEEPING
                suggested = self._calibrate(model, test)
        scores = score_tagging(suggested, test.tags)
        logger.info(f"The first suggested tag is right for {scores['precision_at_1']:.0%} of the held-out documents.")
        return scores

    @torch.no_grad()
    def refit(self, model: KeyGen2VecModel) -> None:
        """Fit the signals anew to all the documents, for a `model` that has now learnt the held-out ones too."""
        if not self.is_possible:
            return
        self._protect_earlier_tags(model)
        suggester = self._with_signals(model, self.train + self.dev)
        _take_calibration(suggester, self.calibrated.cpu())
        model.set_suggester(suggester)

    @torch.no_grad()
    def _calibrate(self, model: KeyGen2VecModel, test: Corpus) -> Suggestions:
        """Give a suggester to a model that has not seen the held-out documents. Returns its tags for `test`."""
        self._protect_earlier_tags(model)
        suggester, earlier = self._with_signals(model, self.train), self.earlier
        if earlier:
            _take_calibration(suggester, earlier)
        suggested: Suggestions = []
        if len(test) or not earlier:
            # With nothing else to fit to, documents that an ancestor may have learnt will do. They prove nothing.
            evidence, suggested = self._fit_mixer(model, suggester, test if len(test) else self.dev)
            if len(test):
                suggester.evidence = extend_evidence(suggester.evidence, evidence) if earlier else evidence
        model.set_suggester(suggester)
        self.calibrated = suggester
        return suggested

    def _fit_mixer(self, model: KeyGen2VecModel, suggester: TagSuggester, dev: Corpus) -> tuple[Evidence, Suggestions]:
        parts, vectors = [], []
        order: list[int] = []
        for rows, _, unit, own in model.own_scores(dev.texts, SHORTLIST, BATCH_SIZE):
            parts.append(shortlists_of(model, suggester, dev.select(rows), own.cpu()))
            vectors.append(unit.cpu())
            order += rows
        judged, unit = dev.select(order), torch.cat(vectors)
        before = int(self.earlier.evidence.totals[0]) if self.earlier else 0
        if not self.caution:
            bounds = _bounds(model, suggester.familiarity, unit)
            suggester.familiarity.bounds = bounds.lerp(suggester.familiarity.bounds, before / (before + len(dev)))
        if before < len(dev):
            suggester.by_name = fit_by_name(*_by_name_examples(model, judged, unit, self.train))
        is_counted = ~is_judged(self.earlier_model, judged) if self.earlier_model else np.ones(len(judged), bool)

        for fold, part in self._cross_fitted(model) if self.is_cross_fitted else ():
            parts.append(part)
            judged += fold
        lists = Shortlists(*map(torch.cat, zip(*parts, strict=True)))
        if not self.caution:
            is_alike = self.earlier is not None and self.earlier.is_exclusive == self.is_exclusive
            suggester.mixer = fit_mixer(suggester.mixer, lists, self.is_exclusive, before * is_alike)
        if not self.caution and not self.is_exclusive:
            features, right = lists.features[lists.offered], lists.right[lists.offered].float()
            logits, usual = suggester.mixer(features), suggester.usage.share_logits()
            suggester.doubts = fit_shrinkage(logits, usual, lists.tags[lists.offered], right, suggester.doubts)
        logits = suggester.logits(lists.tags, lists.features).masked_fill(~lists.offered, -torch.inf)
        chances = probabilities_of(logits, self.is_exclusive)
        chances[: len(unit)] *= suggester.assurance(unit, lists.tags[: len(unit)], lists.features[: len(unit)])
        chances, best = chances.topk(min(RANKS_KEPT, chances.shape[1]))
        tags, right = lists.tags.gather(1, best), lists.right.gather(1, best)

        rows = [*np.flatnonzero(is_counted).tolist(), *range(len(dev), len(judged))]
        evidence = make_evidence(tags[rows], chances[rows], right[rows], judged.select(rows).tags, model.config.tags)
        suggested = [
            [(model.config.tags[tag], chance) for tag, chance in zip(*row, strict=True)]
            for row in zip(tags.tolist(), chances.tolist(), strict=True)
        ]
        return evidence, [suggested[place] for place in np.argsort(order)]

    def _protect_earlier_tags(self, model: KeyGen2VecModel) -> None:
        """With caution, all that the earlier model's tag scores came from is put back. New tags keep their rows."""
        if self.caution and self.earlier_model is not None:
            weights = model.state_dict()
            for name, tensor in self.earlier_model.state_dict().items():
                if name.startswith(("encoder.", "attention.", "head.")):
                    weights[name][: len(tensor)] = tensor
        if self.earlier and (new := torch.arange(len(model.config.tags)) >= len(self.earlier.tags)).any():
            # The earlier documents are gone, so the centres of their groups stand for them.
            centres = self.earlier.familiarity.centres
            uses = torch.from_numpy(tag_matrix(self.train.tags + self.dev.tags, model.config.tags).sum(0))
            shares = uses / (uses.sum() + self.earlier.usage.uses[0].sum())
            restrain_new_tags(model, new, centres, len(centres) * shares)

    def _with_signals(self, model: KeyGen2VecModel, corpus: Corpus) -> TagSuggester:
        """A suggester with no mixer yet. `corpus` is the training documents, with or without the held-out ones."""
        suggester, tags, earlier = TagSuggester(model.config), model.config.tags, self.earlier
        tagged = tag_matrix(corpus.tags, tags)
        named = named_in_titles(self.visible[: len(corpus)], tags)
        suggester.is_exclusive, suggester.mixer = self.is_exclusive, first_mixer()
        suggester.words = self._word_model(np.arange(len(corpus)), tagged, ages(corpus))
        suggester.usage = count_usage(tagged, ages(corpus), earlier.usage if earlier else None, named)
        if earlier and self.caution:
            keep_usage(suggester.usage, earlier.usage)
        suggester.sketch = sketch_texts(corpus.texts, earlier.sketch if earlier else None)
        originals = without_copies(self.terms.text.keys, self.terms.text.terms[: len(corpus)])
        sample = corpus.select(originals[:: len(originals) // CENTRE_SAMPLE + 1])
        centres = find_centres(model.encode_contexts(sample.texts).cpu().numpy())
        kept = torch.cat([centres, earlier.familiarity.centres]) if earlier else centres
        suggester.familiarity.centres = kept[:MOST_CENTRES_KEPT].clone()
        return suggester

    def _word_model(self, rows: np.ndarray, tagged: sparse.csr_array, age: np.ndarray) -> WordModel | TitledWordModel:
        """Where each document has one of few tags, a ridge regression does best, and can be afforded."""
        start, width = self.earlier.words if self.earlier else None, tagged.shape[1]
        if start is None and self.has_few_tags and self.is_exclusive:
            start = TitledWordModel(0, {})
        if not isinstance(start, TitledWordModel):
            return fit_word_model(self.terms.text.keys, self.terms.text.terms[rows], tagged, start, age, self.caution)
        if np.isinf(self.caution) and width == len(start.text.bias):
            return start
        start = with_titled_labels(start, [[tag] * (tag < len(start.text.bias)) for tag in range(width)])
        recency = 0.5 ** (age / RIDGE_HALF_LIFE)
        weights = recency / recency.mean()
        return fit_ridge(self.terms, rows, tagged.toarray(), weights, start, are_corrections=self.caution > 0)

    def _cross_fitted(self, model: KeyGen2VecModel) -> Iterator[tuple[Corpus, Shortlists]]:
        """Folds of the training documents, each scored by the others.

        Training an encoder for each fold would take too long, so a stand-in gives the model's own score. It is the
        head as training starts it: each tag lies between its name and the mean of its documents.
        """
        suggester, train, tags = TagSuggester(model.config), self.train, model.config.tags
        suggester.mixer = first_mixer()
        tagged, named = tag_matrix(train.tags, tags), named_in_titles(self.visible[: len(train)], tags)
        for learnt, judged in folds(train.texts)[: 1 + FOLDS * CROSS_FITTED // len(train)]:
            suggester.words = self._word_model(learnt, tagged[learnt], np.zeros(len(learnt)))
            suggester.usage = count_usage(tagged[learnt], np.zeros(len(learnt)), named=named[learnt])
            means = F.normalize(torch.from_numpy(tagged[learnt].T @ self.start_vectors[learnt].numpy()))
            cosines = self.start_vectors[judged] @ F.normalize(self.start_names + 2 * means).T
            choices = ((scale * cosines + suggester.usage.uses[0].log1p()).log_softmax(1) for scale in STAND_IN_SCALES)
            own = max(choices, key=lambda scores: float(scores[tagged[judged].nonzero()].sum()))
            lists = shortlists_of(model, suggester, fold := train.select(judged), own)
            lists.features[..., suggester.mixer.names.index("stand_in")] = 1
            yield fold, lists


def _take_calibration(suggester: TagSuggester, source: TagSuggester) -> None:
    """`suggester` may have more tags."""
    suggester.mixer, suggester.by_name = source.mixer, source.by_name
    suggester.familiarity.bounds = source.familiarity.bounds
    suggester.doubts[: len(source.doubts)] = source.doubts
    suggester.evidence = deepcopy(source.evidence)
    suggester.evidence.support = F.pad(source.evidence.support, (0, len(suggester.tags) - len(source.tags)))


def _first_right(suggested: Suggestions, documents: Corpus) -> float:
    return score_tagging(suggested, documents.tags, ks=(1,))["precision_at_1"]


def shortlists_of(model: KeyGen2VecModel, suggester: TagSuggester, corpus: Corpus, own: torch.Tensor) -> Shortlists:
    hashed, seen = model.hashed(corpus.texts), suggester.usage.uses[0] > 0
    tags, features = suggester.shortlist(hashed, own.masked_fill(~seen, -1e4), SHORTLIST)
    right = torch.from_numpy(tag_matrix(corpus.tags, suggester.tags).toarray() > 0).gather(1, tags)
    return Shortlists(tags, features, right, seen[tags])


def _bounds(model: KeyGen2VecModel, detector: OutOfDistribution, held_out: torch.Tensor) -> torch.Tensor:
    tokens = torch.randint(model.config.vocab_size, (200, 4), generator=torch.Generator().manual_seed(0))
    nonsense = F.normalize(model.first_context(tokens.to(model.device), torch.ones_like(tokens).to(model.device)))
    # Among a few held-out documents the furthest one or two are chance, and would let nonsense through.
    high = detector.nearness(held_out).quantile(min(0.5, UNUSUAL_SHARE + 2 / len(held_out)))
    return torch.stack([detector.nearness(nonsense.float().cpu()).median().clamp(max=high - 0.1), high])


def _by_name_examples(
    model: KeyGen2VecModel, dev: Corpus, vectors: torch.Tensor, train: Corpus
) -> tuple[torch.Tensor, torch.Tensor]:
    """The commonest tags play tags with no example: only their names are compared with the held-out documents."""
    uses = tag_matrix(train.tags, model.config.tags).sum(0)
    tags = [model.config.tags[number] for number in np.argsort(-uses, kind="stable")[:NAMED_TAGS] if uses[number]]
    dev, vectors = dev.select(range(0, len(dev), step := len(dev) // 500 + 1)), vectors[::step]
    cosines = vectors @ model.name_vectors(dict.fromkeys(tags, "")).cpu().T
    features = name_features(cosines, *NameMatcher(tags)(model.hashed(dev.texts)))
    return features, torch.from_numpy(tag_matrix(dev.tags, tags).toarray())
