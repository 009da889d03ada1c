"""Fitting a `TitledWordModel` to one label of each text, by ridge regression."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from ..models.tag_terms import TitledWordModel, WordModel
from .word_model import common_terms, term_matrix, weight_matrix, with_labels, with_weights

PULL, STEPS = 2.2, 10
TITLE_WEIGHT = 0.7
MOST_TERMS, SMALLEST_WEIGHT = 60_000, 0.004
# How firmly earlier documents hold a weight: more than their count says, as terms that occur together move together.
FIRMNESS = 2.0


class TermMatrix(NamedTuple):
    keys: np.ndarray
    terms: sparse.csr_array


class TitledTerms:
    """The terms of some texts and of their titles, found once for many fits."""

    def __init__(self, texts: list[str]) -> None:
        self.texts, self.text = texts, TermMatrix(*term_matrix(texts))

    @cached_property
    def title(self) -> TermMatrix:
        return TermMatrix(*term_matrix([text.strip().partition("\n")[0] for text in self.texts]))


def fit_ridge(
    found: TitledTerms,
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    start: TitledWordModel,
    *,
    firmness: float = FIRMNESS,
    are_corrections: bool = False,
) -> TitledWordModel:
    """A model whose scores estimate each label's share. `labels` (rows, labels) holds ones, and `weights` is by row.

    Each weight stays at that of `start` the more firmly, the more documents had its term. Corrections are no fair
    sample, so they do not move the labels' usual shares.
    """
    model, scales = TitledWordModel(labels.shape[1], {}), (1.0, TITLE_WEIGHT)
    parts = [_Part(found.text, rows, start.text), _Part(found.title, rows, start.title)]
    features = sparse.hstack([scale * part.features for scale, part in zip(scales, parts, strict=True)], "csr")
    held = np.concatenate([scale**2 * part.held for scale, part in zip(scales, parts, strict=True)])
    errors = labels - start.text.bias.numpy() - sum(part.features @ part.start for part in parts)
    shift = np.average(errors, 0, weights)
    changes = _solve(features, (errors - shift).astype(np.float32), weights.astype(np.float32), PULL + firmness * held)
    model.text, model.title = (
        part.finished(scale * change)
        for scale, part, change in zip(scales, parts, np.split(changes, [len(parts[0].keys)]), strict=True)
    )
    new_share = 0 if are_corrections else len(rows) / int(model.text.documents)
    model.text.bias = (start.text.bias + torch.from_numpy(new_share * shift)).float()
    return model


def with_titled_labels(model: TitledWordModel, sources: list[list[int]]) -> TitledWordModel:
    """As `with_labels`."""
    changed = TitledWordModel(len(sources), {})
    changed.text, changed.title = with_labels(model.text, sources), with_labels(model.title, sources)
    return changed


class _Part:
    """One `WordModel`'s terms, old and new, and the rows' TF-IDF as it will weigh them."""

    def __init__(self, found: TermMatrix, rows: np.ndarray, start: WordModel) -> None:
        terms, old_keys = found.terms[rows], start.keys.numpy()
        self.keys = np.union1d(found.keys[common_terms(found.keys, terms, MOST_TERMS)], old_keys)
        used = np.flatnonzero(np.isin(found.keys, self.keys, assume_unique=True))
        terms = terms[:, used] @ _placing(found.keys[used], self.keys)
        old_frequencies = start.frequencies.numpy() @ _placing(old_keys, self.keys)
        self.frequencies, self.documents = terms.sum(0) + old_frequencies, len(rows) + int(start.documents)
        idf = np.log(self.documents / self.frequencies.clip(min=1), dtype=np.float32) + 1
        self.features = normalize(terms * idf).tocsr() if len(self.keys) else terms
        self.start = (_placing(old_keys, self.keys).T @ weight_matrix(start)).toarray()
        # The sum of each term's squared values in the earlier documents, had they all been of the usual length.
        self.held = old_frequencies * idf**2 * self.documents / max(1.0, self.frequencies @ idf**2)

    def finished(self, change: np.ndarray) -> WordModel:
        weights = self.start + change
        model = WordModel(weights.shape[1])
        model.keys, model.frequencies = torch.from_numpy(self.keys), torch.from_numpy(self.frequencies).int()
        model.documents += self.documents
        return with_weights(model, sparse.csr_array(weights * (np.abs(weights) >= SMALLEST_WEIGHT)))


def _placing(some: np.ndarray, keys: np.ndarray) -> sparse.csr_array:
    """(some, keys), with a one where they are equal."""
    ones = np.ones(len(some), np.float32)
    return sparse.csr_array((ones, keys.searchsorted(some), np.arange(len(some) + 1)), (len(some), len(keys)))


def _solve(features: sparse.csr_array, targets: np.ndarray, weights: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Conjugate gradients, for all targets at once. SciPy's take one at a time, and several times as long."""
    scale = (pull**-0.5).astype(np.float32)
    features = (features * scale).tocsr()
    weighed = (features.T * weights).tocsr()
    residual = weighed @ targets
    solution, direction, size = np.zeros_like(residual), residual.copy(), np.square(residual).sum(0) + 1e-20
    for _ in range(STEPS):
        image = weighed @ (features @ direction) + direction
        step = size / ((direction * image).sum(0) + 1e-20)
        solution += step * direction
        residual -= step * image
        size, before = np.square(residual).sum(0) + 1e-20, size
        direction = residual + size / before * direction
    return solution * scale[:, None]
