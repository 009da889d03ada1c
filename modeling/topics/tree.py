"""Groups and their sub-groups as centres, and the rule that places a document among them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..utils.linalg import blocks, unit

NONE = -1
GROUP_WEIGHT = 0.5  # a sub-group's score is its own cosine, plus this much of its group's


@dataclass(frozen=True)
class Placement:
    """An entry for each document."""

    subgroups: np.ndarray
    groups: np.ndarray
    seconds: np.ndarray  # the next best group, or NONE
    similarities: np.ndarray  # the cosine to the group's centre
    fits: np.ndarray  # the cosine to the sub-group's centre


@dataclass(frozen=True)
class Tree:
    """A number is a row here, and is never used twice: a retired sub-group keeps its row, with the parent NONE."""

    centres: np.ndarray  # (sub-groups, width)
    parents: np.ndarray  # (sub-groups,)
    group_centres: np.ndarray  # (groups, width)

    @classmethod
    def of(cls, vectors: np.ndarray, subgroups: np.ndarray, parents: np.ndarray) -> "Tree":
        """From each vector's sub-group, and each sub-group's group."""
        zeros = np.zeros((len(parents), vectors.shape[1]), dtype=np.float32)
        return cls(zeros, parents, zeros[:0]).regrouped(parents).centred_on(sums_by(vectors, subgroups, len(parents)))

    @property
    def live_groups(self) -> np.ndarray:
        return np.unique(self.parents[self.parents != NONE])

    def children(self, group: int) -> np.ndarray:
        return np.flatnonzero(self.parents == group)

    def centred_on(self, sums: np.ndarray) -> "Tree":
        """With each centre moved to the sum of its members. One without members stays where it is."""
        live = self.parents != NONE
        group_sums = sums_by(sums[live], self.parents[live], len(self.group_centres))
        return replace(self, centres=_moved(self.centres, sums), group_centres=_moved(self.group_centres, group_sums))

    def regrouped(self, parents: np.ndarray) -> "Tree":
        """With other parents, which may be new groups. Follow it with `centred_on`."""
        extra = max(0, parents.max() + 1 - len(self.group_centres))
        return Tree(self.centres, parents, np.pad(self.group_centres, ((0, extra), (0, 0))))

    def with_subgroup(self, centre: np.ndarray, parent: int) -> "Tree":
        """With one more sub-group. If its parent is a new group, that starts at the same centre."""
        grown = replace(self, centres=np.vstack([self.centres, centre])).regrouped(np.append(self.parents, parent))
        if parent >= len(self.group_centres):
            grown.group_centres[parent] = centre
        return grown

    def place(
        self,
        vectors: np.ndarray,
        pinned: np.ndarray | None = None,
        previous: np.ndarray | None = None,
        hysteresis: float = 0.0,
    ) -> Placement:
        """Put each vector into its best sub-group.

        `pinned` is the group that a document must join, and `previous` the sub-group that it was in, or NONE. A
        document leaves that only for one that is `hysteresis` better, and leaves its group only for twice as much.
        """
        live = np.flatnonzero(self.parents != NONE)
        parents = self.parents[live]
        targets = self.centres[live] + GROUP_WEIGHT * self.group_centres[parents]
        best, seconds = np.empty((2, len(vectors)), dtype=np.int64)
        similarities, fits = np.empty((2, len(vectors)), dtype=np.float32)
        for block in blocks(len(vectors), max(targets.shape)):
            scores = vectors[block] @ targets.T
            if previous is not None:
                was = previous[block, None]
                scores += hysteresis * (was == live) + hysteresis * ((was != NONE) & (self.parents[was] == parents))
            if pinned is not None:
                scores += 10 * (pinned[block, None] == parents)
            chosen = scores.argmax(axis=1)
            scores[parents[chosen, None] == parents] = -np.inf
            best[block] = live[chosen]
            seconds[block] = np.where(np.isfinite(scores.max(axis=1)), parents[scores.argmax(axis=1)], NONE)
            similarities[block] = np.einsum("ij,ij->i", vectors[block], self.group_centres[parents[chosen]])
            fits[block] = np.einsum("ij,ij->i", vectors[block], self.centres[live[chosen]])
        return Placement(best, self.parents[best], seconds, similarities, fits)

    def largest_first(self, subgroups: np.ndarray) -> tuple["Tree", np.ndarray]:
        """Numbered anew by the sizes that `subgroups` gives, without the empty ones; and each group's old number."""
        sizes = np.bincount(subgroups, minlength=len(self.parents))
        group_sizes = np.bincount(self.parents[subgroups])
        groups = np.argsort(-group_sizes, kind="stable")[: np.count_nonzero(group_sizes)]
        kept = np.flatnonzero(sizes)
        parents = (self.parents[kept, None] == groups).argmax(axis=1)
        order = np.lexsort((-sizes[kept], parents))
        return Tree(self.centres[kept[order]], parents[order], self.group_centres[groups]), groups


def sums_by(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The sum of the vectors of each label from 0 to `count` - 1."""
    members = (np.ones(len(labels), dtype=np.float32), (labels, np.arange(len(labels))))
    return sparse.csr_array(members, shape=(count, len(labels))) @ vectors


def least_fit(fits: np.ndarray) -> float:
    """Tukey's lower fence. A document that is further than this from its sub-group fits no group."""
    lower, upper = np.quantile(fits, [0.25, 0.75])
    return float(lower - 1.5 * max(upper - lower, 0.01))


def _moved(centres: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.where(sums.any(axis=1, keepdims=True), unit(sums), centres)
