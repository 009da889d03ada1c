"""Merging and splitting groups: as the user asks, or as the documents have come to show."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..utils.linalg import unit
from .kmeans import cheapest_merge, kmeans
from .tree import NONE, Tree, sums_by

LEAST_SPLIT_SHARE = 0.25
LEAST_SPLIT_SIZE = 10
# Closeness has to cross the whole gap between these, so that groups on the border do not come and go each week.
APART, AKIN = 0.25, 0.7


@dataclass(frozen=True)
class Closeness:
    """Cosines on a tree's own scale: 0 is as alike as neighbouring groups, 1 as a sub-group and its group."""

    between: float
    within: float

    @classmethod
    def of(cls, tree: Tree) -> "Closeness":
        live = tree.parents != NONE
        within = np.median(np.sum(tree.centres[live] * tree.group_centres[tree.parents[live]], axis=1))
        centres = tree.group_centres[tree.live_groups]
        cosines = centres @ centres.T
        np.fill_diagonal(cosines, 0)
        return cls(float(min(np.median(cosines.max(axis=1)), within - 0.05)), float(within))

    def __call__(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(unit(first) @ unit(second) - self.between) / (self.within - self.between)


def merge_groups(
    tree: Tree, sizes: np.ndarray, merges: Iterable[Sequence[int]], merged: dict[int, int]
) -> tuple[Tree, dict[int, int]]:
    """The others of each list join its first. `merged` says what each group was merged into, before and after."""
    before, parents = merged, tree.parents.copy()
    for merge in merges:
        target, *others = (merged.get(number, number) for number in merge)
        parents[np.isin(parents, others)] = target
        merged = {old: target if new in others else new for old, new in merged.items()}
        merged |= {other: target for other in others if other != target}
    if merged == before:
        return tree, merged
    return tree.regrouped(parents).centred_on(tree.centres * sizes[:, None]), merged


def split_off(tree: Tree, sizes: np.ndarray, subgroups: np.ndarray) -> Tree:
    """These sub-groups become a new group."""
    parents = tree.parents.copy()
    parents[subgroups] = len(tree.group_centres)
    return tree.regrouped(parents).centred_on(tree.centres * sizes[:, None])


def halves(tree: Tree, sizes: np.ndarray, group: int) -> tuple[np.ndarray, np.ndarray] | None:
    """A group's sub-groups in two parts, the larger first, or None if it has only one."""
    parts = [[child] for child in tree.children(group) if sizes[child]]
    if len(parts) < 2:
        return None
    while len(parts) > 2:
        kept, dropped = cheapest_merge(np.array([sizes[part] @ tree.centres[part] for part in parts]))
        parts[kept] += parts.pop(dropped)
    larger, smaller = sorted(map(np.array, parts), key=lambda part: -sizes[part].sum())
    return larger, smaller


def split_diverged(tree: Tree, sizes: np.ndarray, old: Tree, old_sizes: np.ndarray, keep: Collection[int]) -> Tree:
    """Split each group whose halves are now as unlike as two groups, if they were akin before or one was small."""
    now, before = Closeness.of(tree), Closeness.of(old)
    for group in np.setdiff1d(old.live_groups, list(keep)):
        if not (parts := halves(tree, sizes, group)):
            continue
        larger, smaller = (sizes[part].sum() for part in parts)
        if smaller < max(LEAST_SPLIT_SIZE, LEAST_SPLIT_SHARE * (larger + smaller)):
            continue
        known = [part[part < len(old_sizes)] for part in parts]
        counts = [old_sizes[part].sum() for part in known]
        was_small = min(counts) <= LEAST_SPLIT_SHARE / 2 * sum(counts)
        was_akin = before(*(old_sizes[part] @ old.centres[part] for part in known)) > AKIN
        if now(*(sizes[part] @ tree.centres[part] for part in parts)) < APART and (was_small or was_akin):
            tree = split_off(tree, sizes, parts[int(counts[1] <= counts[0])])  # the old majority keeps the number
    return tree


def converged(tree: Tree, sizes: np.ndarray, old: Tree, keep: Collection[int]) -> list[list[int]]:
    """Pairs of groups that were apart and are now akin, the larger first."""
    now, before = Closeness.of(tree), Closeness.of(old)
    groups = [int(group) for group in _by_size(tree, sizes) if group in old.live_groups and group not in keep]
    return [
        [first, second]
        for place, first in enumerate(groups)
        for second in groups[place + 1 :]
        if now(*tree.group_centres[[first, second]]) > AKIN and before(*old.group_centres[[first, second]]) < APART
    ]


def resize(
    tree: Tree, vectors: np.ndarray, subgroups: np.ndarray, count: int, merged: dict[int, int], keep: Collection[int]
) -> tuple[Tree, dict[int, int], np.ndarray]:
    """Merge the closest groups, or split the largest, until `count` of them have documents. `keep` are left alone."""
    sizes = np.bincount(subgroups, minlength=len(tree.parents))
    while len(groups := _by_size(tree, sizes)) > count and len(free := groups[~np.isin(groups, list(keep))]) > 1:
        sums = sums_by(vectors, tree.parents[subgroups], len(tree.group_centres))
        tree, merged = merge_groups(tree, sizes, [free[list(cheapest_merge(sums[free]))].tolist()], merged)
    for _ in range(count - len(groups)):
        for group in (group for group in _by_size(tree, sizes) if group not in keep):
            if parts := halves(tree, sizes, group):
                tree = split_off(tree, sizes, parts[1])
                break
            members = np.flatnonzero(tree.parents[subgroups] == group)
            sides = kmeans(vectors[members], 2, seed=0)
            if sides.any():
                leaving = members[sides != np.bincount(sides).argmax()]
                subgroups = subgroups.copy()
                subgroups[leaving] = len(tree.parents)
                tree = tree.with_subgroup(unit(vectors[leaving].sum(axis=0)), len(tree.group_centres))
                sizes = np.bincount(subgroups, minlength=len(tree.parents))
                tree = tree.centred_on(sums_by(vectors, subgroups, len(sizes)))
                break
    return tree, merged, subgroups


def _by_size(tree: Tree, sizes: np.ndarray) -> np.ndarray:
    """The groups that have documents, the largest first."""
    live = tree.parents != NONE
    totals = np.bincount(tree.parents[live], sizes[live])
    return np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
