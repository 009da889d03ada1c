"""Carrying an earlier run's groups over to more documents or another model, and saying what has changed."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from ..data.corpus import Corpus
from ..errors import UserError
from ..models.boilerplate import Boilerplate
from ..text.titles import title_of
from ..text.words import split_words
from ..utils.cache import encode_cached
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .kmeans import ROWS_TO_FIT_ON, kmeans, smooth, subgroup_size
from .merge_split import APART, Closeness, converged, merge_groups, resize, split_diverged
from .named_tree import NamedTree, TreeSettings
from .records import Cluster, ClusterChange
from .saved import TABLE_NAME, SavedClusters
from .tree import NONE, Placement, Tree, least_fit, sums_by

logger = logging.getLogger(__name__)

HYSTERESIS = 0.4  # of the usual distance from a document to its sub-group's centre
MEMBERS_TO_ENCODE = 300  # of each sub-group, to find its centre under another model
ROWS_TO_SEARCH = 12_000
LEAST_NEW = 8
# What a new sub-group leaves of its documents' distance from a centre.
MUCH_CLOSER, SOMEWHAT_CLOSER = 0.65, 0.92
GONE_SHARE = 0.1  # of a group's earlier share of the documents
LEAST_EXPECTED = 3  # a group is not gone if a batch is merely too small to show it


@dataclass(frozen=True)
class EarlierRun:
    """The run that is followed, as today's model and documents see it."""

    saved: SavedClusters
    same_model: bool
    tree: Tree  # in today's model's space
    previous: np.ndarray  # the sub-group that each of today's documents was in, or NONE

    @classmethod
    def of(cls, saved: SavedClusters, model: Encoder, documents: Corpus, boilerplate: Boilerplate) -> "EarlierRun":
        """`documents` are today's, with their texts as they came."""
        same_model, members = saved.is_made_by(model), saved.members()
        if not same_model and not members:
            raise UserError(f"{saved.path} was made with another model. To follow it, put its {TABLE_NAME} beside it.")
        tree = saved.tree() if same_model else _in_new_space(saved.tree(), members, model, boilerplate)
        previous = _recognise(members, documents)
        previous[tree.parents[previous] == NONE] = NONE
        return cls(saved, same_model, tree, previous)

    @property
    def least_fit(self) -> float | None:
        """Its limit for outliers, if that still holds. A small batch must not move it."""
        return self.saved.state.least_fit if self.same_model else None


def followed_tree(
    earlier: EarlierRun, model: Encoder, documents: Corpus, vectors: np.ndarray, settings: TreeSettings
) -> tuple[NamedTree, Placement, np.ndarray]:
    """Groups keep their numbers and names, and documents their groups, unless there is clear cause.

    The last value is the earlier group that each document was in or would have joined, and NONE if its subject is new.
    """
    saved, edits, old = earlier.saved, settings.edits, earlier.saved.tree()
    hysteresis = HYSTERESIS * (1 - float(np.median(earlier.tree.place(vectors[:ROWS_TO_SEARCH]).fits)))
    earlier = _divide_grown_groups(earlier, vectors, hysteresis, settings)
    tree, subgroups, origins = _move_tree(earlier, vectors, hysteresis, settings.random_seed)
    named = replace(NamedTree.of(saved), tree=tree)
    subgroups = named.plant(edits, model, documents, vectors, subgroups)
    sizes = named.sizes(subgroups)
    named.edit(edits, sizes)

    by_hand = named.after_merges([*named.seeds, *(group for merge in edits.rules.merge for group in merge)])
    tree, merged = merge_groups(named.tree, sizes, converged(named.tree, sizes, old, by_hand), named.merged_into)
    just_divided = earlier.tree.parents[len(old.parents) :].tolist()  # nothing says how their halves lay before
    tree = split_diverged(tree, sizes, old, saved.sizes(), {*by_hand, *merged.values(), *just_divided})
    if settings.count:
        tree, merged, subgroups = resize(tree, vectors, subgroups, settings.count, merged, by_hand)
    named.tree, named.merged_into = tree, merged

    founders = subgroups >= len(old.parents)
    held_in = np.where(founders | (earlier.previous != NONE), subgroups, NONE)
    return named, named.place(documents, vectors, held_in, hysteresis), origins


def find_changes(
    saved: SavedClusters, clusters: list[Cluster], placement: Placement, origins: np.ndarray
) -> Iterator[ClusterChange]:
    """`origins` is each document's earlier group, or NONE if its subject is new."""
    groups = placement.groups
    scale = len(groups) / max(sum(old.size for old in saved.clusters), 1)

    def called(number: int) -> str:
        return f"{number} “{clusters[number].name}”"

    for old, group in zip(saved.clusters, clusters, strict=False):
        target = group.merged_into if old.merged_into is None else None
        was_here = groups[origins == old.id]
        if target is None and len(was_here) and np.mean(was_here == old.id) < GONE_SHARE:
            target = int(np.bincount(was_here).argmax())
        if target is not None:
            yield ClusterChange("merged", old.id, target, None, f"Merged: {called(old.id)} into {called(target)}")
        elif old.size * scale >= LEAST_EXPECTED and group.size < GONE_SHARE * old.size * min(scale, 1):
            text = f"Gone: {called(old.id)} went from {old.size:,} documents to {group.size:,}"
            yield ClusterChange("gone", old.id, None, None, text)
        for sub in group.subclusters:
            is_new = sub.id >= saved.state.next_subcluster
            if is_new and np.sum(origins[placement.subgroups == sub.id] == NONE) > sub.size / 3:
                text = f"New: sub-group {sub.id} “{sub.name}” in {called(group.id)}, with {sub.size:,} documents"
                yield ClusterChange("new", group.id, None, sub.id, text)

    for group in (group for group in clusters[len(saved.clusters) :] if group.size):
        sources, counts = np.unique(origins[groups == group.id], return_counts=True)
        source, size = int(sources[counts.argmax()]), f"with {group.size:,} documents"
        if source == NONE or group.seed or counts.max() < group.size / 2:
            yield ClusterChange("new", group.id, None, None, f"New: {called(group.id)}, {size}")
        else:
            text = f"Split: {called(group.id)} from {called(source)}, {size}"
            yield ClusterChange("split", group.id, source, None, text)


def _recognise(members: list[tuple[str, str, int]], documents: Corpus) -> np.ndarray:
    """Each document's earlier sub-group: by its id or, if that is made up, unknown or used anew, by its text."""

    def unguarded(text: str) -> str:
        return text.replace("'", "").strip()  # the table guards formulas with apostrophes

    by_text = {unguarded(text): number for _, text, number in members}
    by_id = {unguarded(name): (unguarded(text), number) for name, text, number in members}
    found = []
    for name, text, made_up in zip(documents.ids, map(unguarded, documents.texts), documents.made_up, strict=True):
        same_id = None if made_up else by_id.get(unguarded(name))
        found.append(same_id[1] if same_id and _is_version_of(same_id[0], text) else by_text.get(text, NONE))
    return np.array(found)


def _is_version_of(old: str, new: str) -> bool:
    """Whether one text may be the other after an edit. Another project's export may use the same ids."""
    if title_of(old) == title_of(new):
        return True
    before, after = set(split_words(old)), set(split_words(new))
    return len(before & after) > min(len(before), len(after)) / 2


def _in_new_space(old: Tree, members: list[tuple[str, str, int]], model: Encoder, boilerplate: Boilerplate) -> Tree:
    """Each centre is found again from its members. A sub-group that had none is retired."""
    logger.info("The model has changed, so the earlier groups are found again from their documents.")
    labels = np.array([number for _, _, number in members])
    shuffled = np.argsort([crc32(text.encode(errors="replace")) for _, text, _ in members], kind="stable")
    rows = np.concatenate([shuffled[labels[shuffled] == number][:MEMBERS_TO_ENCODE] for number in np.unique(labels)])
    vectors = encode_cached(model, [boilerplate.strip(members[row][1]) for row in rows])
    sizes = np.bincount(labels, minlength=len(old.parents))
    centres = unit(sums_by(vectors, labels[rows], len(sizes)))
    group_centres = np.zeros((len(old.group_centres), vectors.shape[1]), dtype=np.float32)
    return Tree(centres, np.where(sizes, old.parents, NONE), group_centres).centred_on(centres * sizes[:, None])


def _divide_grown_groups(
    earlier: EarlierRun, vectors: np.ndarray, hysteresis: float, settings: TreeSettings
) -> EarlierRun:
    """A group that was one large sub-group gets several, unless the user has named that one."""
    tree, previous, sizes = earlier.tree, earlier.previous.copy(), earlier.saved.sizes()
    groups = tree.place(vectors, previous=previous, hysteresis=hysteresis).groups
    for group in tree.live_groups:
        only, *others = tree.children(group)
        large = sizes[only] >= 2 * subgroup_size(int(sizes.sum()), len(tree.live_groups))
        if others or not large or only in settings.edits.rules.rename_subgroups:
            continue
        # Its earlier documents decide, if they are here, so that a new subject still shows as new.
        members = np.flatnonzero(previous == only if np.sum(previous == only) > sizes[only] / 2 else groups == group)
        count = round(len(members) / subgroup_size(len(vectors), len(tree.live_groups)))
        if count < 2:
            continue
        members = members[:ROWS_TO_FIT_ON]
        labels = kmeans(smooth(vectors[members], count)[0], count, settings.random_seed)
        if not labels.any():
            continue
        tree = tree.regrouped(np.where(tree.parents == group, NONE, tree.parents))
        for centre in unit(sums_by(vectors[members], labels, labels.max() + 1)):
            tree = tree.with_subgroup(centre, group)
        moved = previous == only
        previous[moved] = tree.place(vectors[moved], pinned=np.full(moved.sum(), group)).subgroups
    return replace(earlier, tree=tree, previous=previous)


def _move_tree(
    earlier: EarlierRun, vectors: np.ndarray, hysteresis: float, seed: int
) -> tuple[Tree, np.ndarray, np.ndarray]:
    """The tree moved to these documents, with what is new in them added; their sub-groups; and their origins."""
    tree, previous = earlier.tree, earlier.previous
    placed = tree.place(vectors, previous=previous, hysteresis=hysteresis)
    subgroups, fits = placed.subgroups.copy(), placed.fits.copy()
    floor = earlier.least_fit or least_fit(fits)
    for rows in [np.flatnonzero(previous == NONE)] + ([] if earlier.same_model else [np.arange(len(vectors))]):
        tree = _add_new_subgroups(tree, vectors, rows[:ROWS_TO_SEARCH], subgroups, fits, floor, seed)

    # Earlier members that are not among these documents still hold their centres in place.
    sizes = earlier.saved.sizes()
    absent = np.maximum(sizes - np.bincount(previous[previous != NONE], minlength=len(sizes))[: len(sizes)], 0)
    sums = sums_by(vectors, subgroups, len(tree.parents))
    sums[: len(absent)] += absent[:, None] * tree.centres[: len(absent)]
    origins = np.where(
        previous != NONE, tree.parents[previous], np.where(subgroups == placed.subgroups, placed.groups, NONE)
    )
    return tree.centred_on(sums), subgroups, origins


def _add_new_subgroups(
    tree: Tree, vectors: np.ndarray, rows: np.ndarray, subgroups: np.ndarray, fits: np.ndarray, floor: float, seed: int
) -> Tree:
    """Cluster these rows, and keep the clusters that the tree has no place for. Updates `subgroups` and `fits`."""
    if len(rows) < LEAST_NEW:
        return tree
    closeness = Closeness.of(tree)
    labels = kmeans(vectors[rows], max(1, int(min(len(rows) ** 0.5 / 1.5, len(rows) / 20))), seed)
    for label in np.argsort(-np.bincount(labels), kind="stable"):
        cluster = rows[labels == label]
        own_fits = np.sum(vectors[cluster] * unit(vectors[cluster].sum(axis=0) - vectors[cluster]), axis=1)
        gains = own_fits > fits[cluster]  # each is held against the centre of the others
        members, own_fits = cluster[gains], own_fits[gains]
        if len(members) < max(LEAST_NEW, len(vectors) / 1000):
            continue
        centre, groups = unit(vectors[members].sum(axis=0)), tree.live_groups
        closest = groups[np.argmax(tree.group_centres[groups] @ centre)]
        akin = closeness(centre, tree.group_centres[closest])
        closer = np.mean(1 - own_fits) / max(np.mean(1 - fits[members]) - 1e-3, 1e-9)
        stands_apart = akin < APART and gains.mean() > 0.5 and closer < SOMEWHAT_CLOSER
        if closer < MUCH_CLOSER or stands_apart or np.mean(fits[members] < floor) > 0.5:
            # A small cluster has to be far stranger than a large one to become a group of its own.
            is_group = (
                akin < APART if len(members) >= len(vectors) / 200 else akin < -2 and len(members) > 1.5 * LEAST_NEW
            )
            subgroups[members], fits[members] = len(tree.parents), own_fits
            tree = tree.with_subgroup(centre, len(tree.group_centres) if is_group else closest)
    return tree
