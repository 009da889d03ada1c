"""A saved clustering, opened once to place one text after another."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import UserError, option
from ..utils.protocols import Encoder
from .edits import Edits, edits_beside
from .prepared import made_by, unreadable
from .records import ClusterAssignment
from .saved_clusters import Memory, read_clusters
from .shaping import Shape

logger = logging.getLogger(__name__)


class ClusterAssigner:
    """Places texts in saved groups. It writes nothing and never changes, so threads may share one.

    Args:
        model: The model that made the groups.
        saved: The folder that a clustering was saved in, or its clusters.json.
    """

    def __init__(self, model: Encoder, saved: str | Path) -> None:
        self._model = model
        self._shape, self._memory, _ = open_as_saved(model, Path(saved))

    def assign(self, texts: Sequence[str]) -> list[ClusterAssignment]:
        """Where each text belongs, as `assign_documents` would find.

        Args:
            texts: The documents' texts.
        """
        if isinstance(texts, str):
            raise UserError("Got one string as the texts. Give a list of texts.")
        results = [ClusterAssignment()] * len(texts)
        rows = np.flatnonzero(~unreadable(self._model, texts)).tolist()
        if not rows:
            return results
        shape, cleaned = self._shape, [self._memory.boilerplate.strip(texts[row]) for row in rows]
        placed = shape.tree.place(self._model.encode(cleaned), shape.pins(cleaned, [()] * len(cleaned)))
        columns = (placed.groups, placed.similarities, placed.subgroups, placed.seconds)
        outliers = self._memory.is_outlier(placed.fits).tolist()
        for row, group, cosine, sub, second, outlier in zip(
            rows, *(c.tolist() for c in columns), outliers, strict=True
        ):
            names = shape.names
            results[row] = ClusterAssignment(
                group, names[group], cosine, sub, shape.subnames[sub], second, names.get(second, ""), outlier
            )
        return results


def open_as_saved(model: Encoder, path: Path) -> tuple[Shape, Memory, Edits]:
    """A clustering that this model made, with the names and merges of its edits.yaml."""
    saved = read_clusters(path)
    if not made_by(model, saved.model):
        raise UserError(
            f"{saved.path} was made with another model, whose vectors differ. "
            f"To carry its groups over to this one, cluster with {option('follow', str(saved.path.parent))}."
        )
    shape, edits = Shape.of(saved), edits_beside(saved.path)
    if shape.tree.centres.shape[1] != model.encode([""]).shape[1]:
        raise UserError(f"{saved.path} is not a whole saved clustering (its centres are cut). Cluster anew.")
    names, subnames = dict(shape.names), dict(shape.subnames)
    shape.edit(edits, saved.sizes())
    # Only a run that follows can name a group afresh.
    shape.names = {group: name or names[group] for group, name in shape.names.items()}
    shape.subnames = {sub: shape.subnames[sub] or name for sub, name in subnames.items()}
    if edits.rules.seed.keys() - {name for seed in shape.seeds.values() for name in seed}:
        logger.warning(f"The new seeds in {edits.path} have no group until you cluster with {option('follow')}.")
    return shape, saved.memory, edits
