"""Fitting a model's tag suggester, and measuring it, on documents that its signals did not learn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_mixer import SHORTLIST, STAND_IN, Signals, shortlist
from ..models.tag_suggester import Familiarity, TagSuggester, name_features
from ..models.tag_tables import NameMatcher
from ..models.tag_terms import HashedTexts
from .evidence import carry_forward, record_evidence
from .examples import Examples
from .mixing import count_usage, find_centres, fit_by_name, fit_doubts, fit_mixer
from .sketch import sketch_texts
from .word_model import fit_word_model

BATCH_SIZE = 256
FOLDS = 5
CROSS_FITTED = 2000  # the most documents that cross-fitting adds to the held-out ones
STAND_IN_SCALES = (8, 12, 18, 27)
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


class StartVectors(NamedTuple):
    """The training documents and the tags' names, as the encoder saw them before it learnt from any."""

    documents: torch.Tensor
    names: torch.Tensor

    @classmethod
    def of(cls, model: KeyGen2VecModel, texts: list[str]) -> "StartVectors":
        return cls(
            torch.from_numpy(model.encode(texts)), model.name_vectors(dict.fromkeys(model.config.tags, "")).cpu()
        )


@torch.no_grad()
def calibrate(
    model: KeyGen2VecModel, train: Examples, dev: Examples, start: StartVectors | None, earlier: TagSuggester | None
) -> tuple[TagSuggester, list[list[tuple[str, float]]]]:
    """The suggester for a model that has not seen `dev`, and its suggestions for `dev`.

    With `start`, the training documents are scored too, each by the folds that it is not in.
    """
    suggester = _with_signals(model, train, earlier)
    parts, vectors = [], []
    order: list[int] = []
    for rows, input_ids, mask in model.token_batches(dev.texts, BATCH_SIZE):
        unit, own = (found.cpu() for found in model.own_scores(input_ids, mask, SHORTLIST))
        parts.append(_shortlists(suggester, dev.select(rows), own))
        vectors.append(unit)
        order += rows
    judged, unit = dev.select(order), torch.cat(vectors)
    suggester.familiarity.bounds = _bounds(model, suggester.familiarity, unit)
    weights = suggester.familiarity(unit)
    suggester.by_name = fit_by_name(*_by_name_examples(model, judged, unit, train))

    if start is not None:
        for rows, part in _cross_fitted(model, train, start):
            parts.append(part)
            judged += train.select(rows)
    lists = Shortlists(*map(torch.cat, zip(*parts, strict=True)))
    before = int(earlier.evidence.totals[0]) if earlier else 0
    features, right = lists.features[lists.offered], lists.right[lists.offered].float()
    suggester.mixer = fit_mixer(features, right, earlier.mixer if earlier else None, before)
    if earlier:
        suggester.doubts[: len(earlier.doubts)] = earlier.doubts
    usual = suggester.usage.share_logits()
    suggester.doubts = fit_doubts(suggester.mixer(features), usual, lists.tags[lists.offered], right, suggester.doubts)
    chances = suggester.logits(lists.tags, lists.features).sigmoid() * lists.offered
    chances[: len(weights)] *= weights[:, None]
    chances, best = chances.topk(min(RANKS_KEPT, chances.shape[1]))
    tags, right = lists.tags.gather(1, best), lists.right.gather(1, best)
    record_evidence(suggester.evidence, tags, chances, right, judged, model.config.tags)
    if earlier:
        carry_forward(suggester, earlier, dev)

    suggested = [
        [(model.config.tags[t], p) for t, p in zip(*row, strict=True)]
        for row in zip(tags.tolist(), chances.tolist(), strict=True)
    ]
    return suggester, [suggested[place] for place in np.argsort(order)]


@torch.no_grad()
def after_catching_up(
    model: KeyGen2VecModel, examples: Examples, calibrated: TagSuggester, earlier: TagSuggester | None
) -> TagSuggester:
    """`calibrated` with its signals fitted anew to all the `examples`, for the model that has learnt from them all."""
    suggester = _with_signals(model, examples, earlier)
    suggester.mixer, suggester.by_name, suggester.evidence = calibrated.mixer, calibrated.by_name, calibrated.evidence
    suggester.familiarity.bounds = calibrated.familiarity.bounds
    suggester.doubts[: len(calibrated.doubts)] = calibrated.doubts
    support = suggester.evidence.support
    suggester.evidence.support = F.pad(support, (0, len(model.config.tags) - len(support)))
    return suggester


def _with_signals(model: KeyGen2VecModel, examples: Examples, earlier: TagSuggester | None) -> TagSuggester:
    suggester, tagged = TagSuggester(model.config), examples.tagged(model.config.tags)
    suggester.words = fit_word_model(*examples.terms, tagged, earlier.words if earlier else None, examples.ages())
    suggester.usage = count_usage(
        tagged, examples.ages(), earlier.usage if earlier else None, examples.named(model.config.tags)
    )
    suggester.sketch = sketch_texts(examples.texts, earlier.sketch if earlier else None)
    centres = find_centres(model.encode(examples.texts[:: len(examples) // CENTRE_SAMPLE + 1]))
    kept = torch.cat([centres, earlier.familiarity.centres]) if earlier else centres
    suggester.familiarity.centres = kept[:MOST_CENTRES_KEPT].clone()
    return suggester


def _shortlists(suggester: TagSuggester, examples: Examples, own: torch.Tensor) -> Shortlists:
    hashed, seen = HashedTexts(examples.texts), suggester.usage.uses[0] > 0
    signals = Signals(own.masked_fill(~seen, -1e4), suggester.words(hashed), *suggester.names(hashed))
    tags, features = shortlist(signals, suggester.usage, SHORTLIST)
    right = torch.from_numpy(examples.tagged(suggester.tags).toarray() > 0).gather(1, tags)
    return Shortlists(tags, features, right, seen[tags])


def _cross_fitted(
    model: KeyGen2VecModel, train: Examples, start: StartVectors
) -> Iterator[tuple[list[int], Shortlists]]:
    """Training an encoder for each fold would take too long, so a stand-in gives the model's own score.

    It is the head as training starts it: each tag lies between its name and the mean of its documents.
    """
    suggester, tagged, folds = TagSuggester(model.config), train.tagged(model.config.tags), train.folds(FOLDS)
    (keys, terms), named = train.terms, train.named(model.config.tags)
    for fold in np.unique(folds)[: 1 + FOLDS * CROSS_FITTED // len(train)]:
        inside, outside = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if not len(inside):
            return
        suggester.words = fit_word_model(keys, terms[inside], tagged[inside])
        suggester.usage = count_usage(tagged[inside], np.zeros(len(inside)), named=named[inside])
        means = F.normalize(torch.from_numpy(tagged[inside].T @ start.documents[inside].numpy()))
        cosines = start.documents[outside] @ F.normalize(start.names + 2 * means).T
        choices = ((scale * cosines + suggester.usage.uses[0].log1p()).log_softmax(1) for scale in STAND_IN_SCALES)
        own = max(choices, key=lambda scores: float(scores[tagged[outside].nonzero()].sum()))
        lists = _shortlists(suggester, train.select(outside.tolist()), own)
        lists.features[..., STAND_IN] = 1
        yield outside.tolist(), lists


def _bounds(model: KeyGen2VecModel, familiarity: Familiarity, held_out: torch.Tensor) -> torch.Tensor:
    tokens = torch.randint(model.config.vocab_size, (200, 4), generator=torch.Generator().manual_seed(0))
    nonsense = F.normalize(model.first_context(tokens.to(model.device), torch.ones_like(tokens).to(model.device)))
    # Among a few held-out documents the furthest one or two are chance, and would let nonsense through.
    high = familiarity.nearness(held_out).quantile(min(0.5, UNUSUAL_SHARE + 2 / len(held_out)))
    return torch.stack([familiarity.nearness(nonsense.float().cpu()).median().clamp(max=high - 0.1), high])


def _by_name_examples(
    model: KeyGen2VecModel, dev: Examples, vectors: torch.Tensor, train: Examples
) -> tuple[torch.Tensor, torch.Tensor]:
    """The commonest tags play tags with no example: only their names are compared with the held-out documents."""
    uses = train.tagged(model.config.tags).sum(0)
    tags = [model.config.tags[number] for number in np.argsort(-uses, kind="stable")[:NAMED_TAGS] if uses[number]]
    dev, vectors = dev.select(range(0, len(dev), step := len(dev) // 500 + 1)), vectors[::step]
    cosines = vectors @ model.name_vectors(dict.fromkeys(tags, "")).cpu().T
    features = name_features(cosines, *NameMatcher(tags)(HashedTexts(dev.texts)))
    return features, torch.from_numpy(dev.tagged(tags).toarray())
