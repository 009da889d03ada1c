"""Groups that the user asks for by a name or a few words."""

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..text.words import space_words
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .kmeans import sums_by
from .tree import NONE, Tree

logger = logging.getLogger(__name__)

TITLE = 200
STAND_INS = 10  # the documents nearest to the words, where none has them
_WORD = re.compile(r"[^\s!\"$%&'’()*,\-./:;<=>?@\[\\\]^_`{|}~、。，：；！？]+")


def find_pins(
    texts: Sequence[str], tags: Sequence[Sequence[str]], seeds: Sequence[tuple[int, list[str]]]
) -> np.ndarray:
    """For each document, the first seeded group whose words are in its title or its tags, or else NONE."""
    pins = np.full(len(texts), NONE)
    wanted = [(group, _spaced(word)) for group, words in seeds for word in words if _WORD.search(word)]
    for row, (text, own) in enumerate(zip(texts, tags, strict=True) if seeds else ()):
        heading = "|".join(map(_spaced, [text[:TITLE].partition("\n")[0], *own]))
        pins[row] = next((group for group, word in wanted if word in heading), NONE)
    return pins


def plant_seed(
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


def _spaced(text: str) -> str:
    """Each word between spaces, so that `in` finds whole words in any script."""
    return f" {' '.join(_WORD.findall(space_words(unicodedata.normalize('NFKC', text).casefold())))} "
