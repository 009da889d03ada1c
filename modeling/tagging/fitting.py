"""Fitting a model's tag suggester, and measuring it, on documents that its signals did not learn from."""

import logging
from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..evaluation.tagging import measure_thresholds, score_tagging
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_mixer import FEATURES, SHORTLIST, Signals, shortlist
from ..models.tag_suggester import OutOfDistribution, TagSuggester, name_features
from ..models.tag_terms import NameMatcher
from .evidence import carry_forward, record_evidence, sketch_texts
from .mixer import count_usage, find_centres, fit_by_name, fit_mixer, fit_shrinkage, named_in_titles
from .privacy import without_copies
from .tag_matrix import FOLDS, ages, folds, tag_matrix
from .word_model import fit_word_model, term_matrix

logger = logging.getLogger(__name__)

ENOUGH_DEV_DOCUMENTS = 1000  # to calibrate on, where the documents have no dates
ENOUGH_NEWEST = 100  # held-out documents, beside which older ones would only blur the picture of the future
MOST_CROSS_FITTED = 5000  # training documents
CROSS_FITTED = 2000  # the most documents that cross-fitting adds to the held-out ones
STAND_IN_SCALES = (8, 12, 18, 27)
LEAST_COVERED = 0.8  # of the tags of an earlier model with no calibration
BATCH_SIZE = 256
RANKS_KEPT = 10
CENTRE_SAMPLE, MOST_CENTRES_KEPT = 1500, 256
UNUSUAL_SHARE = 0.02  # of held-out documents, whose probabilities are lowered as those of strange texts are
NAMED_TAGS = 200


class Shortlists(NamedTuple):
    """(documents, SHORTLIST, ...). `offered` is false for a tag that had no example when it was scored."""

    tags: torch.Tensor
    features: torch.Tensor
    right: torch.Tensor
    offered: torch.Tensor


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
        self.train, self.dev = train, dev
        self.earlier, self.is_possible = None, True
        if earlier is not None and isinstance(earlier.suggester, TagSuggester):
            self.earlier = deepcopy(earlier.suggester).float().cpu()
        elif earlier is not None:
            # The word model would learn from the new documents alone, and speak against every tag that they lack.
            self.is_possible = (tag_matrix(train.tags, earlier.config.tags).sum(0) > 0).mean() >= LEAST_COVERED
        self.earlier_thresholds = earlier.config.tag_thresholds if earlier is not None else []
        enough = ENOUGH_NEWEST if dev_is_newest else ENOUGH_DEV_DOCUMENTS
        self.is_cross_fitted = earlier is None and len(dev) < enough and len(train) <= MOST_CROSS_FITTED
        if self.is_cross_fitted:
            self.start_vectors = model.encode_contexts(train.texts).cpu()
            self.start_names = model.name_vectors(dict.fromkeys(model.config.tags, "")).cpu()

    def calibrate(self, model: KeyGen2VecModel) -> dict[str, float]:
        """Give the trained `model` its suggester, and return its scores on the held-out documents."""
        suggested = model.generate_keywords(self.dev.texts)
        keeps_table = self.earlier_thresholds and len(self.dev) < ENOUGH_NEWEST
        model.config.tag_thresholds = (
            self.earlier_thresholds if keeps_table else measure_thresholds(suggested, self.dev.tags)
        )
        if self.is_possible:
            self.visible = list(map(model.reader.visible, self.train.texts + self.dev.texts))
            self.keys, self.terms = term_matrix(self.visible)  # found once, for every fit
            self.calibrated, suggested = self._calibrated(model)
            model.set_suggester(self.calibrated)
        else:
            logger.warning(
                "The earlier model has no calibration, and the new documents lack many of its tags, so this one "
                "has none either. For true probabilities, train anew on all the documents."
            )
        scores = score_tagging(suggested, self.dev.tags)
        logger.info(f"The first suggested tag is right for {scores['precision_at_1']:.0%} of the held-out documents.")
        return scores

    @torch.no_grad()
    def refit(self, model: KeyGen2VecModel) -> None:
        """Fit the signals anew to all the documents, for a `model` that has now learnt the held-out ones too."""
        if not self.is_possible:
            return
        suggester, calibrated = self._with_signals(model, self.train + self.dev), self.calibrated.cpu()
        suggester.mixer, suggester.by_name = calibrated.mixer, calibrated.by_name
        suggester.familiarity.bounds = calibrated.familiarity.bounds
        suggester.doubts[: len(calibrated.doubts)] = calibrated.doubts
        suggester.evidence, support = calibrated.evidence, calibrated.evidence.support
        suggester.evidence.support = F.pad(support, (0, len(model.config.tags) - len(support)))
        model.set_suggester(suggester)

    @torch.no_grad()
    def _calibrated(self, model: KeyGen2VecModel) -> tuple[TagSuggester, list[list[tuple[str, float]]]]:
        """The suggester for a model that has not seen the held-out documents, and its suggestions for those."""
        suggester, earlier = self._with_signals(model, self.train), self.earlier
        parts, vectors = [], []
        order: list[int] = []
        for rows, input_ids, mask in model.token_batches(self.dev.texts, BATCH_SIZE):
            unit, own = (found.cpu() for found in model.own_scores(input_ids, mask, SHORTLIST))
            parts.append(_shortlists(model, suggester, self.dev.select(rows), own))
            vectors.append(unit)
            order += rows
        judged, unit = self.dev.select(order), torch.cat(vectors)
        suggester.familiarity.bounds = _bounds(model, suggester.familiarity, unit)
        suggester.by_name = fit_by_name(*_by_name_examples(model, judged, unit, self.train))

        for fold, part in self._cross_fitted(model) if self.is_cross_fitted else ():
            parts.append(part)
            judged += fold
        lists = Shortlists(*map(torch.cat, zip(*parts, strict=True)))
        before = int(earlier.evidence.totals[0]) if earlier else 0
        features, right = lists.features[lists.offered], lists.right[lists.offered].float()
        suggester.mixer = fit_mixer(features, right, earlier.mixer if earlier else None, before)
        if earlier:
            suggester.doubts[: len(earlier.doubts)] = earlier.doubts
        logits, usual = suggester.mixer(features), suggester.usage.share_logits()
        suggester.doubts = fit_shrinkage(logits, usual, lists.tags[lists.offered], right, suggester.doubts)
        chances = suggester.logits(lists.tags, lists.features).sigmoid() * lists.offered
        chances[: len(unit)] *= suggester.assurance(unit, lists.tags[: len(unit)], lists.features[: len(unit)])
        chances, best = chances.topk(min(RANKS_KEPT, chances.shape[1]))
        tags, right = lists.tags.gather(1, best), lists.right.gather(1, best)
        record_evidence(suggester.evidence, tags, chances, right, judged, model.config.tags)
        if earlier:
            carry_forward(suggester, earlier, self.dev)

        suggested = [
            [(model.config.tags[tag], chance) for tag, chance in zip(*row, strict=True)]
            for row in zip(tags.tolist(), chances.tolist(), strict=True)
        ]
        return suggester, [suggested[place] for place in np.argsort(order)]

    def _with_signals(self, model: KeyGen2VecModel, corpus: Corpus) -> TagSuggester:
        """A suggester with no mixer yet. `corpus` is the training documents, with or without the held-out ones."""
        suggester, tags, earlier = TagSuggester(model.config), model.config.tags, self.earlier
        tagged, terms = tag_matrix(corpus.tags, tags), self.terms[: len(corpus)]
        named = named_in_titles(self.visible[: len(corpus)], tags)
        suggester.words = fit_word_model(self.keys, terms, tagged, earlier.words if earlier else None, ages(corpus))
        suggester.usage = count_usage(tagged, ages(corpus), earlier.usage if earlier else None, named)
        suggester.sketch = sketch_texts(corpus.texts, earlier.sketch if earlier else None)
        originals = without_copies(self.keys, terms)
        sample = corpus.select(originals[:: len(originals) // CENTRE_SAMPLE + 1])
        centres = find_centres(model.encode_contexts(sample.texts).cpu().numpy())
        kept = torch.cat([centres, earlier.familiarity.centres]) if earlier else centres
        suggester.familiarity.centres = kept[:MOST_CENTRES_KEPT].clone()
        return suggester

    def _cross_fitted(self, model: KeyGen2VecModel) -> Iterator[tuple[Corpus, Shortlists]]:
        """Folds of the training documents, each scored by the others.

        Training an encoder for each fold would take too long, so a stand-in gives the model's own score. It is the
        head as training starts it: each tag lies between its name and the mean of its documents.
        """
        suggester, train, tags = TagSuggester(model.config), self.train, model.config.tags
        tagged, named = tag_matrix(train.tags, tags), named_in_titles(self.visible[: len(train)], tags)
        for learnt, judged in folds(train.texts)[: 1 + FOLDS * CROSS_FITTED // len(train)]:
            suggester.words = fit_word_model(self.keys, self.terms[learnt], tagged[learnt])
            suggester.usage = count_usage(tagged[learnt], np.zeros(len(learnt)), named=named[learnt])
            means = F.normalize(torch.from_numpy(tagged[learnt].T @ self.start_vectors[learnt].numpy()))
            cosines = self.start_vectors[judged] @ F.normalize(self.start_names + 2 * means).T
            choices = ((scale * cosines + suggester.usage.uses[0].log1p()).log_softmax(1) for scale in STAND_IN_SCALES)
            own = max(choices, key=lambda scores: float(scores[tagged[judged].nonzero()].sum()))
            lists = _shortlists(model, suggester, fold := train.select(judged), own)
            lists.features[..., FEATURES.index("stand_in")] = 1
            yield fold, lists


def _shortlists(model: KeyGen2VecModel, suggester: TagSuggester, corpus: Corpus, own: torch.Tensor) -> Shortlists:
    hashed, seen = model.hashed(corpus.texts), suggester.usage.uses[0] > 0
    signals = Signals(own.masked_fill(~seen, -1e4), suggester.words(hashed), *suggester.names(hashed))
    tags, features = shortlist(signals, suggester.usage, SHORTLIST)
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
