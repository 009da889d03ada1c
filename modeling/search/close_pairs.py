"""Pairs of nearly equal vectors, without comparing all with all in a large corpus."""

from collections.abc import Iterator

import numpy as np
import torch
from tqdm.auto import tqdm

from ..neighbours import blocks, nearest, sample_rows
from ..topics.grouping import kmeans

EXACT_UP_TO = 50_000
CELL_SIZE = 1000
SAMPLE_PER_CELL = 40
PROBES = 8
# A vector keeps this many of its closest earlier rows and as many later ones, so a crowd of near copies stays
# connected through a number of pairs that grows with the crowd, not with its square.
PARTNERS = 3


def close_pairs(vectors: np.ndarray, threshold: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of (rows, their partners' rows, cosines of at least `threshold`). A pair may come in both orders."""
    table = torch.from_numpy(vectors)
    with tqdm(total=len(vectors), desc="Comparing", unit=" texts", disable=None, leave=False, delay=2) as progress:
        for visitors, members in _cells(vectors):
            member_vectors = table[members].T
            for block in blocks(len(visitors), len(members)):
                rows = visitors[block]
                yield from _best_partners(table[rows] @ member_vectors, rows, members, threshold)
            progress.update(len(members))


def _best_partners(
    cosines: torch.Tensor, rows: torch.Tensor, members: torch.Tensor, threshold: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    own_column = torch.searchsorted(members, rows).clamp(max=len(members) - 1)
    is_member = members[own_column] == rows
    cosines[is_member, own_column[is_member]] = -2
    has_partner = cosines.amax(dim=1) >= threshold
    cosines, rows = cosines[has_partner], rows[has_partner]
    earlier = members < rows[:, None]
    for other_side in (earlier, ~earlier):
        best = cosines.masked_fill(other_side, -2).topk(min(PARTNERS, len(members)))
        row, rank = (best.values >= threshold).nonzero(as_tuple=True)
        yield rows[row].numpy(), members[best.indices[row, rank]].numpy(), best.values[row, rank].numpy()


def _cells(vectors: np.ndarray) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """(visitors, members), both ascending. Each row is a member of its nearest k-means cell and visits a few."""
    if len(vectors) <= EXACT_UP_TO:
        yield torch.arange(len(vectors)), torch.arange(len(vectors))
        return
    count = len(vectors) // CELL_SIZE
    centres = kmeans(vectors[sample_rows(len(vectors), count * SAMPLE_PER_CELL)], count, seed=0, restarts=1)
    probed = nearest(vectors, centres, PROBES)[1]
    by_cell = np.argsort(probed, axis=None, kind="stable")
    for entries in np.split(by_cell, np.cumsum(np.bincount(probed.ravel()))[:-1]):
        rows, ranks = np.unravel_index(entries, probed.shape)
        if (ranks == 0).any():
            yield torch.from_numpy(rows.copy()), torch.from_numpy(rows[ranks == 0])
