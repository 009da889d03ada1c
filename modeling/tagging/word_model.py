"""Fitting the sparse word model: choose each term's few tags, then learn their weights with Adagrad."""

from copy import deepcopy

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional as F

from ..models.tag_terms import Found, HashedTexts, WordModel
from .privacy import FEWEST_DOCUMENTS, distinct_documents

TAGS_PER_TERM = 16
MOST_TERMS = 500_000
JITTER = 0.1  # of the second and last epoch's order, as a share of the texts
FEWEST_STEPS = 8  # an epoch
BATCH_SIZE = 256
SMALLEST_WEIGHT = 0.03
RATE, BIAS_RATE = 12.0, 0.2
DAMPING = 6.0  # Adagrad's first sum of squares: it keeps a term's first few documents from deciding its weights


def term_matrix(texts: list[str]) -> tuple[np.ndarray, sparse.csr_array]:
    """The sorted keys of the texts' terms, and which text has which: (texts, terms)."""
    keys, sizes = [], []
    for start in range(0, len(texts), BATCH_SIZE):
        batch = HashedTexts(texts[start : start + BATCH_SIZE])
        terms = batch.features
        keys.append(terms.keys)
        sizes.append(np.bincount(terms.rows, minlength=batch.count))
    distinct, columns = np.unique(np.concatenate(keys), return_inverse=True)
    starts = np.append(0, np.concatenate(sizes).cumsum())
    return distinct, sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(texts), len(distinct)))


def common_terms(keys: np.ndarray, terms: sparse.csr_array, most: int = MOST_TERMS) -> np.ndarray:
    """The columns of `term_matrix` that a model may store, in order."""
    columns = np.flatnonzero(np.bincount(terms.indices, minlength=len(keys)) >= FEWEST_DOCUMENTS)
    documents = distinct_documents(keys, terms, terms[:, columns])
    commonest = np.argsort(-documents, kind="stable")[: min(most, (documents >= FEWEST_DOCUMENTS).sum())]
    return np.sort(columns[commonest])


def fit_word_model(
    keys: np.ndarray,
    terms: sparse.csr_array,
    tagged: sparse.csr_array,
    earlier: WordModel | None = None,
    ages: np.ndarray | None = None,
    caution: float = 0.0,
) -> WordModel:
    """`keys` and `terms` are `term_matrix`'s, and `tagged` is (texts, tags). `earlier`'s weights are the start.

    With `ages`, the last epoch runs roughly from the oldest text to the newest, so that today's habits count most.
    With `caution`, the earlier tags' weights move less, those of common terms least of all. Infinity fixes them.
    """
    earlier = _without_rare_terms(earlier) if earlier else WordModel(0)
    count, width = tagged.shape
    # New terms and counts change how all terms are weighed, so they come only from texts that a tag can learn from.
    teaching = tagged[:, len(earlier.bias) :].sum(1) > 0 if np.isinf(caution) else np.ones(count, bool)
    known = np.union1d(keys[common_terms(keys, terms[teaching])], earlier.keys.numpy())
    used = np.flatnonzero(np.isin(keys, known, assume_unique=True))
    terms = terms[:, used]
    terms = sparse.csr_array(
        (terms.data, known.searchsorted(keys[used])[terms.indices], terms.indptr), (count, len(known))
    )

    old_terms = known.searchsorted(earlier.keys.numpy())
    old_cells = np.repeat(old_terms, np.diff(earlier.starts.numpy())) * width + earlier.tags.numpy()
    cells = np.union1d(_telling_cells(terms, tagged), old_cells) if len(old_cells) else _telling_cells(terms, tagged)
    model = WordModel(width, len(known), len(cells))
    model.keys.copy_(torch.from_numpy(known))
    model.starts.copy_(torch.from_numpy(cells.searchsorted(np.arange(len(known) + 1) * width)))
    model.tags.copy_(torch.from_numpy(cells % width))
    model.weights[cells.searchsorted(old_cells)] = earlier.weights.float()
    model.frequencies.copy_(torch.from_numpy(np.bincount(terms[teaching].indices, minlength=len(known))))
    model.frequencies[old_terms] += earlier.frequencies
    model.documents += int(teaching.sum()) + earlier.documents
    model.bias.copy_(torch.from_numpy(tagged.sum(0) + 0.1).div(model.documents + 0.2).logit())
    model.bias[: len(earlier.bias)] = earlier.bias
    firmness = torch.zeros(len(known))
    firmness[old_terms] = earlier.frequencies.float()
    ages = np.zeros(count) if ages is None else ages
    _learn_weights(model, terms, tagged, len(earlier.bias), ages, caution * (1 + firmness))
    return model


def weight_matrix(model: WordModel) -> sparse.csr_array:
    """(terms, labels)."""
    parts = model.weights.float().numpy(), model.tags.numpy(), model.starts.numpy()
    return sparse.csr_array(parts, (len(model.keys), len(model.bias)))


def with_weights(model: WordModel, weights: sparse.csr_array) -> WordModel:
    model.starts, model.tags = torch.from_numpy(weights.indptr).int(), torch.from_numpy(weights.indices).int()
    model.weights = torch.from_numpy(weights.data).float()
    return model


def with_labels(model: WordModel, sources: list[list[int]]) -> WordModel:
    """A copy whose labels each stand for any of their `sources` among the old ones. One with none has no weights."""
    old, changed = weight_matrix(model), deepcopy(model)
    weights = sparse.csr_array((len(model.keys), len(sources)), dtype=np.float32)
    changed.bias = torch.zeros(len(sources))
    for place in range(max(map(len, sources), default=0)):
        labels, before = np.array([(label, own[place]) for label, own in enumerate(sources) if place < len(own)]).T
        moved = old @ sparse.csr_array(
            (np.ones(len(labels), np.float32), (before, labels)), (old.shape[1], len(sources))
        )
        if place:  # what speaks for any source speaks for the label
            is_merged = sparse.diags_array(np.isin(np.arange(len(sources)), labels).astype(np.float32))
            weights = weights + (weights @ is_merged).maximum(moved) - weights @ is_merged
        else:
            weights, changed.bias[labels] = moved, model.bias[before].float()
    return with_weights(changed, weights)


def _without_rare_terms(model: WordModel) -> WordModel:
    """An earlier model may hold terms of fewer documents than a new one would, and must not pass them on."""
    kept, sizes = model.frequencies >= FEWEST_DOCUMENTS, model.starts.diff()
    entries, cut = kept.repeat_interleave(sizes), deepcopy(model)
    cut.keys, cut.frequencies, cut.starts = (
        model.keys[kept],
        model.frequencies[kept],
        F.pad(sizes[kept].cumsum(0), (1, 0)),
    )
    cut.tags, cut.weights = model.tags[entries], model.weights[entries]
    return cut


def _telling_cells(terms: sparse.csr_array, tagged: sparse.csr_array) -> np.ndarray:
    """term * tags + tag, sorted, for the tags whose share of a term's documents is furthest from chance."""
    together = (terms.T.tocsr() @ tagged).tocsr()
    rows = np.repeat(np.arange(together.shape[0]), np.diff(together.indptr))
    expected = terms.sum(0)[rows] * tagged.sum(0)[together.indices] / terms.shape[0]
    surprise = together.data * (np.abs(np.log(together.data / expected)) + 0.01)
    order = np.argsort(rows + 1 / (1 + surprise))
    kept = order[np.arange(len(rows)) - together.indptr[rows] < TAGS_PER_TERM]
    return np.sort(rows[kept] * tagged.shape[1] + together.indices[kept])


def _learn_weights(
    model: WordModel,
    terms: sparse.csr_array,
    tagged: sparse.csr_array,
    inherited: int,
    ages: np.ndarray,
    firmness: torch.Tensor,
) -> None:
    """The first `inherited` tags come from an earlier model, and resist by each term's `firmness`."""
    count, width = tagged.shape
    # Rows of one length are several times as quick to gather. Their padding points at a spare tag that never learns.
    sizes = model.starts.diff()
    real = torch.arange(int(sizes.max()) if len(sizes) else 0) < sizes[:, None]  # (terms, most tags of a term)
    tags = torch.full(real.shape, width).masked_scatter_(real, model.tags.long())
    weights, bias = torch.zeros(real.shape).masked_scatter_(real, model.weights), F.pad(model.bias, (0, 1))
    # An inherited tag that these documents lack would see negative examples only.
    learning = F.pad(torch.from_numpy((tagged.sum(0) > 0) | (np.arange(width) >= inherited)).float(), (0, 1))
    pace = min(1.0, count / int(model.documents)) ** 0.25  # a few new documents must not overturn an earlier model

    squares, bias_squares, random = torch.full_like(weights, DAMPING), torch.ones_like(bias), np.random.default_rng(0)
    squares += firmness[:, None].where(tags < inherited, 0)
    bias_squares[:inherited] += firmness.sum()
    for order in (random.permutation(count), np.argsort(random.normal(-ages, JITTER * count))):
        for rows in np.array_split(order, min(count, max(FEWEST_STEPS, count // BATCH_SIZE))):
            batch = terms[rows].tocoo()
            found = Found(*(torch.from_numpy(part).long() for part in (batch.row, batch.col, batch.data)))
            values = model.weigh(found, len(rows)).values[:, None]
            cells = tags.index_select(0, found.terms).add_(found.rows[:, None] * len(bias)).view(-1)
            shares = weights.index_select(0, found.terms).mul_(values)
            errors = bias.repeat(len(rows)).scatter_add_(0, cells, shares.view(-1)).sigmoid_().view(len(rows), -1)
            errors[tagged[rows].nonzero()] -= 1
            errors *= learning

            touched, places = found.terms.unique(return_inverse=True)
            summing = sparse.csc_array(
                (values[:, 0].numpy(), places.numpy(), np.arange(len(places) + 1)), (len(touched), len(places))
            )
            gradient = torch.from_numpy(summing @ errors.view(-1).index_select(0, cells).view_as(shares).numpy())
            seen = squares.index_select(0, touched).addcmul_(gradient, gradient)
            squares.index_copy_(0, touched, seen)
            weights.index_copy_(
                0, touched, weights.index_select(0, touched).addcdiv_(gradient, seen.sqrt(), value=-RATE * pace)
            )
            total = errors.sum(0)
            bias.addcdiv_(total, bias_squares.addcmul_(total, total).sqrt(), value=-BIAS_RATE * pace)

    kept = weights.abs() >= SMALLEST_WEIGHT
    model.tags, model.weights, model.bias = tags[kept].int(), weights[kept], bias[:width].clone()
    model.starts = F.pad(kept.sum(1).cumsum(0), (1, 0)).int()
