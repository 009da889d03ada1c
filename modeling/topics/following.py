"""Carrying an earlier run's groups over to more documents or another model."""

import logging
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from ..data import Columns, iter_documents
from ..errors import UserError
from ..utils.cache import encode_cached
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .grouping import ROWS_TO_FIT_ON, smooth, subdivide
from .kmeans import kmeans, sums_by
from .prepared import Prepared, made_by
from .reshaping import APART, Kinship
from .saved_clusters import SavedClusters
from .tree import NONE, Tree, least_fit

logger = logging.getLogger(__name__)

TABLE_NAME = "assignments.csv"
LOYALTY = 0.4  # of the usual distance from a document to its sub-group's centre
MEMBERS_TO_ENCODE = 300  # of each sub-group, to find its centre under another model
ROWS_TO_SEARCH = 12_000
LEAST_NEW = 8
# What a new sub-group leaves of its documents' distance from a centre.
MUCH_CLOSER, SOMEWHAT_CLOSER = 0.65, 0.92


@dataclass(frozen=True)
class Carried:
    tree: Tree
    subgroups: np.ndarray  # each document's now
    previous: np.ndarray  # each document's in the earlier run, or NONE
    origins: np.ndarray  # the earlier group that each was in or would have joined; NONE if its subject is new
    loyalty: float


def carry_over(saved: SavedClusters, model: Encoder, documents: Prepared, seed: int) -> Carried:
    """The earlier tree in this model's space, moved to these documents, with what is new in them added."""
    vectors, same_model = documents.vectors, made_by(model, saved.model)
    members = _read_members(saved, needed=not same_model)
    previous = _recognise(members, documents)
    tree = saved.tree() if same_model else _in_new_space(saved, members, model, documents)
    previous[tree.parents[previous] == NONE] = NONE
    # Earlier members that are not among these documents still hold their centres in place.
    absent = np.maximum(saved.sizes() - np.bincount(previous[previous != NONE], minlength=len(tree.parents)), 0)

    loyalty = LOYALTY * (1 - float(np.median(tree.place(vectors[:ROWS_TO_SEARCH]).fits)))
    placed = tree.place(vectors, previous=previous, loyalty=loyalty)
    if saved.is_flat:
        tree, previous = _with_subgroups(tree, vectors, placed.groups, previous != NONE, seed)
        absent, placed = np.zeros(len(tree.parents)), tree.place(vectors, previous=previous, loyalty=loyalty)

    subgroups, fits = placed.subgroups.copy(), placed.fits.copy()
    floor = saved.memory.least_fit if same_model and saved.memory.least_fit else least_fit(fits)
    for rows in [np.flatnonzero(previous == NONE)] + ([] if same_model else [np.arange(len(vectors))]):
        tree = _add_new_subgroups(tree, vectors, rows[:ROWS_TO_SEARCH], subgroups, fits, floor, seed)
    sums = sums_by(vectors, subgroups, len(tree.parents))
    sums[: len(absent)] += absent[:, None] * tree.centres[: len(absent)]
    origins = np.where(
        previous != NONE, tree.parents[previous], np.where(subgroups == placed.subgroups, placed.groups, NONE)
    )
    return Carried(tree.centred_on(sums), subgroups, previous, origins, loyalty)


def _read_members(saved: SavedClusters, *, needed: bool) -> list[tuple[str, str, int]]:
    """The id, text and sub-group of each document of the earlier run."""
    path = saved.path.with_name(TABLE_NAME)
    if not path.is_file():
        if needed:
            raise UserError(f"{saved.path} was made with another model. To follow it, put its {TABLE_NAME} beside it.")
        return []
    column = "cluster" if saved.is_flat else "subcluster"
    numbers = {str(sub.id): sub.id for sub in saved.subclusters}
    members = []
    for batch in iter_documents(path, Columns(text=("text",), id="id"), keywords="ignored", other_columns=True):
        if column not in batch:
            raise UserError(f"{path} has lost its column {column}, so its groups cannot be followed.")
        rows = zip(batch["id"], batch["text"], batch[column], strict=True)
        members += [(name, text, numbers[str(number)]) for name, text, number in rows if str(number) in numbers]
    if needed and not members:
        raise UserError(f"{path} has no document in a group of {saved.path}, so its groups cannot be followed.")
    return members


def _recognise(members: list[tuple[str, str, int]], documents: Prepared) -> np.ndarray:
    """Each document's earlier sub-group: by its text, or by its id and title if the rest was edited."""

    def plain(text: str) -> str:
        return text.replace("'", "").strip()  # the table guards formulas with apostrophes

    by_text = {plain(text): number for _, text, number in members}
    by_id = {(plain(name), plain(text).partition("\n")[0]): number for name, text, number in members}
    ids, texts = documents.corpus.ids, documents.corpus.texts
    found = []
    for row in documents.rows:
        text = plain(texts[row])
        found.append(by_text.get(text, by_id.get((plain(ids[row]), text.partition("\n")[0]), NONE)))
    return np.array(found)


def _in_new_space(
    saved: SavedClusters, members: list[tuple[str, str, int]], model: Encoder, documents: Prepared
) -> Tree:
    """Each centre is found again from its members. A sub-group that had none is retired."""
    logger.info("The model has changed, so the earlier groups are found again from their documents.")
    old, labels = saved.tree(), np.array([number for _, _, number in members])
    shuffled = np.argsort([crc32(text.encode(errors="replace")) for _, text, _ in members], kind="stable")
    rows = np.concatenate([shuffled[labels[shuffled] == number][:MEMBERS_TO_ENCODE] for number in np.unique(labels)])
    vectors = encode_cached(model, [documents.boilerplate.strip(members[row][1]) for row in rows])
    sizes = np.bincount(labels, minlength=len(old.parents))
    centres = unit(sums_by(vectors, labels[rows], len(sizes)))
    group_centres = np.zeros((len(old.group_centres), vectors.shape[1]), dtype=np.float32)
    return Tree(centres, np.where(sizes, old.parents, NONE), group_centres).centred_on(centres * sizes[:, None])


def _with_subgroups(
    tree: Tree, vectors: np.ndarray, groups: np.ndarray, known: np.ndarray, seed: int
) -> tuple[Tree, np.ndarray]:
    """Format 1's groups get sub-groups, found in their earlier documents if these are here."""
    rows = np.flatnonzero(known if known.mean() > 0.5 else np.ones_like(known))[:ROWS_TO_FIT_ON]
    found = subdivide(vectors[rows], smooth(vectors[rows])[0], groups[rows], seed)
    tree = tree.regrouped(np.where(np.isin(tree.parents, found.parents), NONE, tree.parents))
    for centre, parent in zip(found.centres, found.parents, strict=True):
        tree = tree.with_subgroup(centre, parent)
    return tree, np.where(known, tree.place(vectors, pinned=groups).subgroups, NONE)


def _add_new_subgroups(
    tree: Tree, vectors: np.ndarray, rows: np.ndarray, subgroups: np.ndarray, fits: np.ndarray, floor: float, seed: int
) -> Tree:
    """Cluster these rows, and keep the clusters that the tree has no place for. Updates `subgroups` and `fits`."""
    if len(rows) < LEAST_NEW:
        return tree
    kinship = Kinship.of(tree)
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
        akin = kinship(centre, tree.group_centres[closest])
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
