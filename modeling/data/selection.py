"""Chooses the documents to train on and those to hold out."""

import logging
from hashlib import blake2b

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from ..errors import UserError

logger = logging.getLogger(__name__)
FEWEST_DOCUMENTS = 4


def usable_for_training(documents: Dataset) -> Dataset:
    table = documents.with_format("arrow")[:]
    has_text = pc.binary_length(table["text"]).to_numpy() > 0
    usable = has_text & (pc.list_value_length(table["keywords"]).to_numpy() > 0)
    if usable.sum() < FEWEST_DOCUMENTS:
        raise UserError(f"Only {usable.sum()} rows have both a text and tags.")
    if not usable.all():
        logger.warning(f"Skipped {(~usable).sum():,} rows with no text or no tags.")
    return documents.select(np.flatnonzero(usable))


def hold_out(
    documents: Dataset, *, fraction: float = 0.05, limit: int = 2000, seed: int = 0
) -> tuple[Dataset, Dataset]:
    texts = (text for batch in documents.select_columns("text").iter(4096) for text in batch["text"])
    keys = np.fromiter(
        (int.from_bytes(blake2b(f"{seed} {text}".encode(), digest_size=8).digest()) for text in texts), np.uint64
    )
    held = keys <= np.sort(keys)[max(1, min(limit, round(fraction * len(keys)))) - 1]
    return documents.select(np.flatnonzero(~held)), documents.select(np.flatnonzero(held))
