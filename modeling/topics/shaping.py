"""From documents to a finished tree: grown anew or carried over, and then edited as the user asked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..utils.protocols import Encoder
from .edits import Edits
from .following import carry_over
from .grouping import grow_tree
from .prepared import Prepared
from .reshaping import converged, merge_groups, resize, split_diverged
from .saved_clusters import SavedClusters
from .seeds import find_pins, plant_seed
from .tree import NONE, Placement, Tree


@dataclass
class Shape:
    """A tree, and what is already known about its groups."""

    tree: Tree
    names: dict[int, str] = field(default_factory=dict)
    subnames: dict[int, str] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)  # each retired group's heir
    seeds: dict[int, dict[str, list[str]]] = field(default_factory=dict)  # as edits.yaml gives them, by group

    @classmethod
    def of(cls, saved: SavedClusters) -> "Shape":
        return cls(
            saved.tree(),
            {group.id: group.name for group in saved.clusters},
            {sub.id: sub.name for sub in saved.subclusters},
            {group.id: group.merged_into for group in saved.clusters if group.merged_into is not None},
            {group.id: group.seed for group in saved.clusters if group.seed},
        )

    def edit(self, edits: Edits, sizes: np.ndarray) -> None:
        """Rename and merge. `sizes` are the sub-groups'."""
        edits.check_numbers(len(self.tree.group_centres), len(self.tree.parents))
        for group, name in edits.rules.rename.items():
            children = self.tree.children(group).tolist()
            if len(children) == 1 and self.subnames.get(children[0]) == self.names.get(group):
                self.subnames[children[0]] = name  # a lone sub-group goes by its group's name
        self.names |= edits.rules.rename
        self.subnames |= edits.rules.rename_subgroups
        self.tree, self.merged = merge_groups(self.tree, sizes, edits.rules.merge, self.merged)

    def heirs(self, groups: Iterable[int]) -> set[int]:
        return {self.merged.get(group, group) for group in groups}

    def pins(self, texts: Sequence[str], tags: Sequence[Sequence[str]]) -> np.ndarray:
        """The group that a seed's words send each document to, or NONE."""
        seeds = [
            (self.merged.get(group, group), words) for group, seed in self.seeds.items() for words in seed.values()
        ]
        return find_pins(texts, tags, seeds)

    def plant(self, edits: Edits, model: Encoder, documents: Prepared, subgroups: np.ndarray) -> np.ndarray:
        """Give each new seed a group, and each known one its present words. Returns the documents' sub-groups."""
        known = {name: group for group, seed in self.seeds.items() for name in seed}
        self.seeds = {}
        for name, given in edits.rules.seed.items():
            words, group = given or [name], known.get(name, len(self.tree.group_centres))
            if name not in known or not self.heirs([group]) & set(self.tree.live_groups):
                group = len(self.tree.group_centres)
                marked = find_pins(documents.texts, documents.tags, [(group, words)]) == group
                self.tree, subgroups = plant_seed(self.tree, model, documents.vectors, subgroups, words, marked)
                self.names[group] = name
            self.seeds[group] = {name: words}
        return subgroups

    def place(self, documents: Prepared, previous: np.ndarray | None = None, loyalty: float = 0.0) -> Placement:
        pins = self.pins(documents.texts, documents.tags) if self.seeds else None
        return self.tree.place(documents.vectors, pins, previous, loyalty)

    def sizes(self, subgroups: np.ndarray) -> np.ndarray:
        return np.bincount(subgroups, minlength=len(self.tree.parents))


def shape_anew(
    model: Encoder, documents: Prepared, edits: Edits, count: int | None, seed: int
) -> tuple[Shape, Placement]:
    shape = Shape(grow_tree(documents.vectors, count, seed))
    subgroups = shape.place(documents).subgroups
    if edits.rules.seed:
        shape.plant(edits, model, documents, subgroups)
        subgroups = shape.place(documents).subgroups
    if count and len(np.unique(shape.tree.parents[subgroups])) != count:
        shape.tree, _, _ = resize(shape.tree, documents.vectors, subgroups, count, {}, shape.seeds)
        subgroups = shape.place(documents).subgroups

    tree, old_numbers = shape.tree.largest_first(subgroups)
    seeded = {new: old for new, old in enumerate(old_numbers.tolist()) if old in shape.seeds}
    names = {new: shape.names[old] for new, old in seeded.items()}
    shape = Shape(tree, names, seeds={new: shape.seeds[old] for new, old in seeded.items()})
    placement = shape.place(documents)
    shape.edit(edits, shape.sizes(placement.subgroups))
    return shape, shape.place(documents) if shape.merged else placement


def shape_after(
    saved: SavedClusters, model: Encoder, documents: Prepared, edits: Edits, count: int | None, seed: int
) -> tuple[Shape, Placement, np.ndarray]:
    """Groups keep their numbers and names, and documents their groups, unless there is clear cause.

    The last value is the earlier group that each document was in or would have joined, and NONE if its subject is new.
    """
    carried, old = carry_over(saved, model, documents, seed), saved.tree()
    shape = replace(Shape.of(saved), tree=carried.tree)
    subgroups = shape.plant(edits, model, documents, carried.subgroups)
    sizes = shape.sizes(subgroups)
    shape.edit(edits, sizes)

    by_hand = shape.heirs([*shape.seeds, *(group for merge in edits.rules.merge for group in merge)])
    shape.tree, shape.merged = merge_groups(shape.tree, sizes, converged(shape.tree, sizes, old, by_hand), shape.merged)
    if not saved.is_flat:  # it had no halves to compare with
        shape.tree = split_diverged(shape.tree, sizes, old, saved.sizes(), {*by_hand, *shape.merged.values()})
    if count:
        shape.tree, shape.merged, subgroups = resize(
            shape.tree, documents.vectors, subgroups, count, shape.merged, by_hand
        )

    founders = subgroups >= len(old.parents)
    loyal_to = np.where(founders | (carried.previous != NONE), subgroups, NONE)
    return shape, shape.place(documents, loyal_to, carried.loyalty), carried.origins
