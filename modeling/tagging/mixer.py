"""Fitting the small parts of the tag suggester: the mixer, the tags' usage, and the corpus's centres."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from torch import nn
from torch.nn import functional as F

from ..models.tag_mixer import FEATURES, HALF_LIVES, NAMED, PARTNERS, Mixer, Usage
from ..models.tag_suggester import NAME_FEATURES
from ..models.tag_terms import HashedTexts, NameMatcher
from ..text.titles import title_of
from .privacy import FEWEST_DOCUMENTS

# Where a fit starts, and stays if there is little evidence: the weights, then the bias.
PRIOR_WEIGHTS = {
    **{"own": 1.7, "words": 2.0, "name": 1.2, "title": 0.8, "implied": 2.0, "naming_precision": 0.4},
    **{"share": -0.2, "latest_trend": 0.8, "rareness": 1.5, "silence": -1.5},
}
PRIOR_BIAS = 1.0
NAME_PRIOR = [2.0, 1.0, 1.0, 1.0], -7.0
LINEAR_PULL, HIDDEN_PULL = 1.0, 2.0
PULL_PER_EARLIER_DOCUMENT = 0.05
SHRINKAGES, CLEAR_GAIN = (0.0, 0.3, 0.6, 0.8, 1.0), 6.0  # the gain is in log likelihood
MOST_CENTRES, DOCUMENTS_PER_CENTRE = 96, 12
TITLES_AT_ONCE = 1024


class Shortlists(NamedTuple):
    """(documents, SHORTLIST, ...). `offered` is false for a tag that had no example when it was scored."""

    tags: torch.Tensor
    features: torch.Tensor
    right: torch.Tensor
    offered: torch.Tensor


def first_mixer(names: Sequence[str] = FEATURES) -> Mixer:
    mixer = Mixer(names).requires_grad_(False)
    mixer.linear.weight[0] = torch.tensor([PRIOR_WEIGHTS.get(name, 0.0) for name in names])
    mixer.linear.bias.fill_(PRIOR_BIAS)
    mixer.hidden.weight.normal_(std=0.2, generator=torch.Generator().manual_seed(0))
    mixer.hidden.bias.zero_()
    mixer.correction.weight.zero_()
    return mixer


def fit_mixer(start: Mixer, lists: Shortlists, is_exclusive: bool, documents: int = 0) -> Mixer:
    """`start` was fitted on as many `documents`, and new evidence moves it only in proportion."""
    mixer, right = deepcopy(start), (lists.right & lists.offered).float()
    held = mixer if documents else mixer.linear
    free = [] if documents else [*mixer.hidden.parameters(), mixer.correction.weight]
    pull = _pull_to(held, HIDDEN_PULL + PULL_PER_EARLIER_DOCUMENT * documents if documents else LINEAR_PULL)

    def loss() -> torch.Tensor:
        logits = mixer(lists.features).masked_fill(~lists.offered, -30)
        if is_exclusive:
            misfit = F.pad(logits, (0, 1)).logsumexp(1).sum() - (logits * right).sum()
        else:
            misfit = F.binary_cross_entropy_with_logits(logits, right, reduction="sum")
        return (misfit + pull() + HIDDEN_PULL * sum(weights.square().sum() for weights in free)) / right.numel()

    minimise(list(mixer.parameters()), loss)
    return mixer


def fit_shrinkage(
    logits: torch.Tensor, usual: torch.Tensor, tags: torch.Tensor, right: torch.Tensor, start: torch.Tensor
) -> torch.Tensor:
    """How far to draw each tag's `logits` toward its `usual` one. It stays at `start` unless the evidence is clear."""
    choices = torch.stack([start, *(torch.full_like(start, share) for share in SHRINKAGES)])  # (choices, tags)
    drawn = logits.lerp(usual[tags], choices[:, tags])
    losses = F.binary_cross_entropy_with_logits(drawn, right.expand_as(drawn), reduction="none")
    totals = torch.zeros_like(choices).index_add_(1, tags, losses)
    totals[0] -= CLEAR_GAIN
    return choices.gather(0, totals.argmin(0, keepdim=True))[0]


def fit_by_name(features: torch.Tensor, right: torch.Tensor) -> nn.Linear:
    layer = nn.Linear(NAME_FEATURES, 1)
    layer.load_state_dict({"weight": torch.tensor([NAME_PRIOR[0]]), "bias": torch.tensor([NAME_PRIOR[1]])})
    pull = _pull_to(layer, LINEAR_PULL)

    def loss() -> torch.Tensor:
        return (F.binary_cross_entropy_with_logits(layer(features)[..., 0], right, reduction="sum") + pull()) / len(
            right
        )

    minimise(list(layer.parameters()), loss)
    return layer


def _pull_to(module: nn.Module, strength: float) -> Callable[[], torch.Tensor]:
    """A Gaussian prior around the module's present weights."""
    start = nn.utils.parameters_to_vector(module.parameters()).detach()
    return lambda: strength * (nn.utils.parameters_to_vector(module.parameters()) - start).square().sum()


@torch.enable_grad()
def minimise(parameters: Sequence[torch.Tensor], loss: Callable[[], torch.Tensor]) -> None:
    free = [parameter.requires_grad_() for parameter in parameters]
    optimizer = torch.optim.LBFGS(free, max_iter=80, history_size=20, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        (total := loss()).backward()
        return total.detach()

    optimizer.step(step)
    optimizer.zero_grad()


def named_in_titles(texts: list[str], tags: list[str]) -> sparse.csr_array:
    """(documents, tags), with a one where a title holds most of a tag's name."""
    matcher, parts = NameMatcher(tags), []
    names = sparse.csr_array((matcher.weights, matcher.tags, matcher.starts), (len(matcher.keys), len(tags)))
    for start in range(0, len(texts), TITLES_AT_ONCE):
        titles = list(map(title_of, texts[start : start + TITLES_AT_ONCE]))
        rows, terms, ones = (part.numpy() for part in matcher.find(HashedTexts(titles).pieces()))
        shares = sparse.csr_array((ones, (rows, terms)), (len(titles), names.shape[0])) @ names
        shares.data[:] = shares.data > NAMED  # comparing the matrix itself would first sort it
        shares.eliminate_zeros()
        parts.append(shares.copy())
    return sparse.vstack(parts, "csr", np.float32)


def count_usage(
    tagged: sparse.csr_array, ages: np.ndarray, earlier: Usage | None = None, named: sparse.csr_array | None = None
) -> Usage:
    """`ages` says how many documents came after each. Without dates, all have the same age.

    `named` is like `tagged`, for the tags that each title names.
    """
    decay = 0.5 ** (1 / np.array(HALF_LIVES))[:, None]
    weights = decay**ages
    weights *= (decay ** np.arange(len(ages))).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    usage = Usage(tagged.shape[1])
    usage.uses += torch.from_numpy(weights @ tagged)
    usage.documents += torch.from_numpy(weights.sum(1, keepdims=True))
    usage.companions += torch.from_numpy(tagged.sum(1) @ tagged)
    quiet, (rows, tags) = np.full(tagged.shape[1], np.inf), tagged.nonzero()
    np.minimum.at(quiet, tags, ages[rows])
    usage.quiet += torch.from_numpy(quiet.clip(max=ages.max()))
    if named is not None:
        usage.named += torch.from_numpy(np.stack([named.sum(0), (named * tagged).sum(0)])).int()
    if earlier is not None:
        known, faded = len(earlier.companions), torch.from_numpy(decay ** len(ages))
        usage.uses[:, :known] += faded * earlier.uses
        usage.documents += faded * earlier.documents
        usage.quiet[:known] += earlier.quiet * torch.from_numpy(np.isinf(quiet[:known]))
        usage.named[:, :known] += earlier.named
        usage.companions[:known] += earlier.companions
    _keep_partners(usage, tagged.T @ tagged, earlier or Usage(0))
    return usage


def keep_usage(usage: Usage, earlier: Usage) -> None:
    """Put back what `earlier` knew, so that only the counts of new tags are new."""
    for name, before in earlier.named_buffers():
        getattr(usage, name)[tuple(map(slice, before.shape))] = before


def _keep_partners(usage: Usage, together: sparse.csr_array, earlier: Usage) -> None:
    cells = np.arange(earlier.partners.numel()) // PARTNERS, earlier.partners.flatten().numpy()
    together = together + sparse.csr_array((earlier.together.flatten().numpy(), cells), together.shape)
    pairs = together.tocoo()
    # A pair that few documents had says little, and too much about those documents.
    kept = np.flatnonzero((pairs.row != pairs.col) & (pairs.data >= FEWEST_DOCUMENTS))
    kept = kept[np.lexsort((-pairs.data[kept], pairs.row[kept]))]
    places = np.arange(len(kept)) - pairs.row[kept].searchsorted(pairs.row[kept])
    kept, places = kept[places < PARTNERS], places[places < PARTNERS]
    usage.partners.numpy()[pairs.row[kept], places] = pairs.col[kept]
    usage.together.numpy()[pairs.row[kept], places] = pairs.data[kept]


def find_centres(vectors: np.ndarray) -> torch.Tensor:
    """Unit means of groups of `vectors`. A small group is left out, as its mean would tell of its documents."""
    vectors = np.unique(vectors, axis=0)
    count = min(MOST_CENTRES, max(1, len(vectors) // DOCUMENTS_PER_CENTRE))
    groups = KMeans(count, n_init=1, max_iter=10, random_state=0).fit(vectors)
    sizes = np.bincount(groups.labels_, minlength=count)
    return F.normalize(torch.from_numpy(groups.cluster_centers_[sizes >= min(FEWEST_DOCUMENTS, sizes.max())]).float())
