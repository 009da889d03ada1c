"""Titles with no bodies cannot teach the vector for detail, so the model's backbone does, on a sample of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..utils.linalg import unit
from .detail import DetailEncoder, idf

logger = logging.getLogger(__name__)

FEWEST_TEXTS, MOST_TOKENS = 300, 60_000
RIDGE = 0.3


@dataclass
class BackboneTeacher:
    name: str
    was_unavailable: bool = False

    def __call__(self, start: DetailEncoder, tokens: sparse.csr_array, texts: Sequence[str]) -> DetailEncoder:
        from ..utils.backbone import BackboneUnavailable

        try:
            return _teach(self.name, start, tokens, texts)
        except BackboneUnavailable:
            logger.warning(
                f"The backbone {self.name} cannot be fetched, so texts that differ in wording are found less often."
            )
            self.was_unavailable = True
            return start


def backbone_teacher(model: Any) -> BackboneTeacher | None:
    """None for a model that did not start from a Hub encoder."""
    name = getattr(getattr(model, "config", None), "backbone_name", None)
    return BackboneTeacher(name) if name else None


def _teach(name: str, start: DetailEncoder, tokens: sparse.csr_array, texts: Sequence[str]) -> DetailEncoder:
    from ..utils.backbone import Backbone
    from ..utils.linalg import principal_components, procrustes_ridge, token_ridge

    lengths = np.diff(tokens.indptr)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(lengths))
    rows = rows[(lengths[rows] + 2).cumsum() <= MOST_TOKENS]
    if len(rows) < FEWEST_TEXTS or start.tokenizer is None:
        return start
    backbone = Backbone.load(name)
    logger.info(f"The texts have no bodies to learn from, so the backbone reads {len(rows):,} of them.")
    targets = unit(principal_components(unit(backbone.embed([texts[row] for row in rows])), start.table.shape[1]))
    used, table = np.unique(tokens[rows].indices), start.table.astype(np.float32)
    rarities = idf(np.bincount(tokens.indices, minlength=len(table)), len(texts))
    bags = tokens[rows][:, used] @ sparse.diags_array(rarities[used])
    bags = sparse.diags_array(1 / np.linalg.norm(bags @ table[used], axis=1)) @ bags  # so each text has length 1
    table = table @ procrustes_ridge(bags @ table[used], targets, RIDGE)
    table[used] += token_ridge(bags, targets - bags @ table[used], RIDGE)
    return replace(start, table=table.astype(np.float16))
