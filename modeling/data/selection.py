"""Chooses the documents to train on and those to hold out."""

import logging
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UserError, option
from .inspection import Misreading

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)
FEWEST_DOCUMENTS = 4
BATCH_ROWS = 8192


def usable_for_training(documents: "Dataset") -> "Dataset":
    """The rows that have both a text and tags. Warnings count the others, and name signs of misreading."""
    import pyarrow.compute as pc

    has_text, has_tags = np.zeros((2, len(documents)), bool)
    for number, batch in enumerate(documents.with_format("arrow").iter(BATCH_ROWS)):
        rows = slice(number * BATCH_ROWS, (number + 1) * BATCH_ROWS)
        has_text[rows] = pc.binary_length(batch["text"]).to_numpy() > 0
        has_tags[rows] = pc.list_value_length(batch["keywords"]).to_numpy() > 0
    usable = has_text & has_tags
    counts = {"no text": (~has_text).sum(), "no tags": (has_text & ~has_tags).sum()}
    reasons = " and ".join(f"{count:,} with {lack}" for lack, count in counts.items() if count)
    if not has_text.any():
        raise UserError(f"No row has any text. Name the text's column with {option('text')}.")
    if not has_tags.any():
        raise UserError(
            f"No row has any tags. Name the tags' column with {option('keywords')}, "
            f"or derive tags with {option('extract_keywords', True)}."
        )
    if usable.sum() < FEWEST_DOCUMENTS:
        raise UserError(
            f"Training needs at least {FEWEST_DOCUMENTS} rows with both a text and tags, and found {usable.sum()}"
            f"{f' (besides {reasons})' if reasons else ''}. Add more tagged documents."
        )
    _check_tags(documents)
    if usable.all():
        return documents
    logger.warning(f"Skipped {(~usable).sum():,} of {len(documents):,} rows for training: {reasons}.")
    return documents.select(np.flatnonzero(usable), keep_in_memory=True)


def _check_tags(documents: "Dataset") -> None:
    signs, first, differ = Misreading(), frozenset[str](), False
    for batch in documents.select_columns(["text", "keywords"]).iter(BATCH_ROWS):
        for text, tags in zip(batch["text"], batch["keywords"], strict=True):
            signs.add(text, tags)
            if text and tags and not differ:
                first = first or frozenset(map(str.casefold, tags))
                differ = first != frozenset(map(str.casefold, tags))
    for warning in signs.warnings():
        logger.warning(warning)
    if len(first) > 1 and not differ:  # one tag alone may be a new one for a trained model, so the trainer judges that
        raise UserError(
            f"Every row has the same tags ({', '.join(sorted(first)[:5])}), so they cannot tell documents apart. "
            f"Name another column with {option('keywords')}, or try {option('extract_keywords', True)}."
        )


def hold_out(
    documents: "Dataset", *, fraction: float = 0.05, limit: int = 2000, seed: int = 0
) -> tuple["Dataset", "Dataset"]:
    """Split into (train, dev), each in the given order. Dev gets `fraction` of the rows, but at most `limit`.

    Texts that are equal, case and spacing aside, stay on one side. The choice does not depend on the rows' order.
    """
    if not 0 <= fraction < 1 or limit < 0:
        raise UserError(
            f"The held-out fraction must be from 0 to below 1, and its limit 0 or more, not {fraction} and {limit}."
        )
    texts = (text for batch in documents.with_format("arrow").iter(BATCH_ROWS) for text in batch["text"].to_pylist())
    keys = np.fromiter((text_key(text, seed) for text in texts), np.uint64, len(documents))
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    held = np.zeros(len(sizes), bool)
    if fraction and limit:
        if len(sizes) < 2:
            raise UserError(f"Every row has the same text, so none can be held out. Check {option('text')}.")
        room = max(sizes.min(), min(limit, round(fraction * len(documents)), len(documents) - 1))
        for group, size in enumerate(sizes):
            if size <= room:
                held[group], room = True, room - size
            if not room:
                break
    train, dev = (documents.select(np.flatnonzero(side), keep_in_memory=True) for side in (~held[groups], held[groups]))
    return train, dev


def text_key(text: str, seed: int = 0) -> int:
    """A hash that ignores case and spacing."""
    return int.from_bytes(blake2b(f"{seed} {' '.join(text.casefold().split())}".encode(), digest_size=8).digest())
