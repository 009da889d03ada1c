"""A tree with its names, merges and seeds: how the user's edits act on the groups."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import regex

from ..data.corpus import Corpus
from ..text.titles import title_of
from ..text.words import space_words
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .edits import Edits
from .kmeans import grow_tree
from .merge_split import merge_groups, resize
from .saved import SavedClusters
from .tree import NONE, Placement, Tree, sums_by

logger = logging.getLogger(__name__)

STAND_INS = 10  # the documents nearest to a seed's words, where none has them
_GAP = r"(?:[^\w+#\n]|_)+"  # what may stand between the words of a seed's phrase


@dataclass(frozen=True)
class TreeSettings:
    """What the user asks of the groups."""

    count: int | None
    edits: Edits
    random_seed: int


@dataclass
class NamedTree:
    """A tree, and what is already known about its groups."""

    tree: Tree
    names: dict[int, str] = field(default_factory=dict)
    subnames: dict[int, str] = field(default_factory=dict)
    merged_into: dict[int, int] = field(default_factory=dict)
    seeds: dict[int, dict[str, list[str]]] = field(default_factory=dict)  # as edits.yaml gives them, by group

    @classmethod
    def of(cls, saved: SavedClusters) -> "NamedTree":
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
        self.tree, self.merged_into = merge_groups(self.tree, sizes, edits.rules.merge, self.merged_into)

    def after_merges(self, groups: Iterable[int]) -> set[int]:
        return {self.merged_into.get(group, group) for group in groups}

    def plant(
        self, edits: Edits, model: Encoder, documents: Corpus, vectors: np.ndarray, subgroups: np.ndarray
    ) -> np.ndarray:
        """Give each new seed a group, and each known one its present words. Returns the documents' sub-groups."""
        known = {name: group for group, seed in self.seeds.items() for name in seed}
        self.seeds = {}
        for name, given in edits.rules.seed.items():
            words, group = given or [name], known.get(name, len(self.tree.group_centres))
            if name not in known or not self.after_merges([group]) & set(self.tree.live_groups):
                group = len(self.tree.group_centres)
                marked = _find_pins(documents, [(group, words)]) == group
                self.tree, subgroups = _plant_seed(self.tree, model, vectors, subgroups, words, marked)
                self.names[group] = name
            self.seeds[group] = {name: words}
        return subgroups

    def place(
        self, documents: Corpus, vectors: np.ndarray, previous: np.ndarray | None = None, hysteresis: float = 0.0
    ) -> Placement:
        """As `Tree.place`, but a document with a seed's words joins that seed's group."""
        seeds = [
            (self.merged_into.get(group, group), words) for group, seed in self.seeds.items() for words in seed.values()
        ]
        return self.tree.place(vectors, _find_pins(documents, seeds) if seeds else None, previous, hysteresis)

    def sizes(self, subgroups: np.ndarray) -> np.ndarray:
        return np.bincount(subgroups, minlength=len(self.tree.parents))


def first_tree(
    model: Encoder, documents: Corpus, vectors: np.ndarray, settings: TreeSettings
) -> tuple[NamedTree, Placement]:
    """The groups of a run that follows none, numbered by size and then edited."""
    count, edits = settings.count, settings.edits
    named = NamedTree(grow_tree(vectors, count, settings.random_seed))
    subgroups = named.place(documents, vectors).subgroups
    if edits.rules.seed:
        named.plant(edits, model, documents, vectors, subgroups)
        subgroups = named.place(documents, vectors).subgroups
    if count and len(np.unique(named.tree.parents[subgroups])) != count:
        named.tree, _, _ = resize(named.tree, vectors, subgroups, count, {}, named.seeds)
        subgroups = named.place(documents, vectors).subgroups

    tree, old_numbers = named.tree.largest_first(subgroups)
    seeded = {new: old for new, old in enumerate(old_numbers.tolist()) if old in named.seeds}
    names = {new: named.names[old] for new, old in seeded.items()}
    named = NamedTree(tree, names, seeds={new: named.seeds[old] for new, old in seeded.items()})
    placement = named.place(documents, vectors)
    named.edit(edits, named.sizes(placement.subgroups))
    return named, named.place(documents, vectors) if named.merged_into else placement


def _find_pins(documents: Corpus, seeds: Sequence[tuple[int, list[str]]]) -> np.ndarray:
    """For each document, the first seeded group whose words are in its title or its tags, or else NONE."""
    wanted = [(group, pattern) for group, phrases in seeds for phrase in phrases if (pattern := _whole_phrase(phrase))]
    pins = np.full(len(documents), NONE)
    for row, (text, tags) in enumerate(zip(documents.texts, documents.tags, strict=True)):
        heading = _folded("\n".join([title_of(text), *tags]))
        pins[row] = next((group for group, pattern in wanted if pattern.search(heading)), NONE)
    return pins


def _whole_phrase(phrase: str) -> regex.Pattern[str] | None:
    """Finds `night theme` in `Night-Theme`, but not `c` in `c++`."""
    words = _GAP.join(regex.escape(word) for word in regex.split(_GAP, _folded(phrase)) if word)
    return regex.compile(rf"(?<![^\W_]){words}(?![^\W_]|[+#])") if words else None


def _folded(text: str) -> str:
    return space_words(unicodedata.normalize("NFKC", text).casefold())


def _plant_seed(
    tree: Tree, model: Encoder, vectors: np.ndarray, subgroups: np.ndarray, words: Sequence[str], marked: np.ndarray
) -> tuple[Tree, np.ndarray]:
    """A new group for the `marked` documents. It takes over the sub-groups that are mostly theirs."""
    group, spoken = len(tree.group_centres), unit(model.encode(list(words)).sum(axis=0))
    if not marked.any():
        logger.warning(f"No title or tag has {' or '.join(map(repr, words))}. Its group starts from the nearest texts.")
        closest = np.argsort(-(vectors @ spoken), kind="stable")[: min(STAND_INS, max(1, len(vectors) // 10))]
        marked = np.isin(np.arange(len(vectors)), closest)
    sizes = np.bincount(subgroups, minlength=len(tree.parents))
    taken = np.bincount(subgroups[marked], minlength=len(sizes)) > sizes / 2
    strays = marked & ~taken[subgroups]
    if taken.any():
        tree = tree.regrouped(np.where(taken, group, tree.parents))
    if strays.sum() >= STAND_INS or not taken.any():
        subgroups = np.where(strays, len(tree.parents), subgroups)
        tree = tree.with_subgroup(unit(vectors[strays].sum(axis=0)), group)
    return tree.centred_on(sums_by(vectors, subgroups, len(tree.parents))), subgroups
