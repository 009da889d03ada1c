"""Chooses the documents to train on and those to hold out."""

import logging
from hashlib import blake2b

import numpy as np

from ..errors import UserError, option
from .corpus import Corpus
from .inspection import Misreading

logger = logging.getLogger(__name__)
FEWEST_DOCUMENTS = 4
MOST_HELD_OUT = 2000
ENOUGH_HELD_OUT = 1000  # to calibrate on, where the documents have no dates
LEAST_HELD_OUT_SHARE, MOST_HELD_OUT_SHARE = 0.05, 0.2


def tagged_rows(corpus: Corpus) -> np.ndarray:
    """The rows that have both a text and tags."""
    return np.flatnonzero([bool(text and tags) for text, tags in zip(corpus.texts, corpus.tags, strict=True)])


def usable_for_training(corpus: Corpus) -> Corpus:
    """The documents that have both a text and tags, for a method that learns from nothing else."""
    check_trainable(corpus)
    require_tagged(corpus)
    return corpus.select(tagged_rows(corpus))


def has_enough_tags(corpus: Corpus) -> bool:
    return len(tagged_rows(corpus)) >= FEWEST_DOCUMENTS


def require_tagged(corpus: Corpus) -> None:
    if not has_enough_tags(corpus):
        raise UserError(
            f"This needs at least {FEWEST_DOCUMENTS} rows with both a text and tags, and found "
            f"{len(tagged_rows(corpus))}. Name the tags' column with {option('keywords')}, "
            f"or derive tags with {option('extract_keywords', True)}."
        )


def check_trainable(corpus: Corpus) -> None:
    """Refuse a corpus with too few texts. Warnings count the empty rows, and name signs of misreading."""
    if not (texts := sum(map(bool, corpus.texts))):
        raise UserError(f"No row has any text. Name the text's column with {option('text')}.")
    if texts < FEWEST_DOCUMENTS:
        raise UserError(f"Training needs at least {FEWEST_DOCUMENTS} texts, and found {texts}. Add more documents.")
    _check_tags(corpus)
    if texts < len(corpus):
        logger.warning(f"Skipped {len(corpus) - texts:,} of {len(corpus):,} rows for training, as they have no text.")


def _check_tags(corpus: Corpus) -> None:
    signs, first, differ = Misreading(), frozenset[str](), False
    for text, tags in zip(corpus.texts, corpus.tags, strict=True):
        signs.add(text, tags)
        if text and tags and not differ:
            first = first or frozenset(map(str.casefold, tags))
            differ = first != frozenset(map(str.casefold, tags))
    for warning in signs.warnings():
        logger.warning(warning)
    # One tag alone may be a new one for a trained model, so the trainer judges that.
    if len(first) > 1 and not differ and has_enough_tags(corpus):
        raise UserError(
            f"Every row has the same tags ({', '.join(sorted(first)[:5])}), so they cannot tell documents apart. "
            f"Name another column with {option('keywords')}, or try {option('extract_keywords', True)}."
        )


def calibration_rows(corpus: Corpus) -> tuple[np.ndarray, bool]:
    """The tagged rows to hold out, and whether they are the newest.

    They are if the documents have dates, since it is the future that gets tagged.
    """
    rows = tagged_rows(corpus)
    most = max(1, min(MOST_HELD_OUT, round(MOST_HELD_OUT_SHARE * len(rows))))
    if corpus.dates is not None:
        dates = corpus.dates[rows]
        order = np.argsort(dates.astype(np.int64), kind="stable")  # undated rows first
        # One date for nearly all, such as that of the export, tells no order.
        if dates[order[-most]] > dates[order[len(order) // 2]]:
            return np.sort(rows[order[-most:]]), True
    limit = min(most, max(ENOUGH_HELD_OUT, round(LEAST_HELD_OUT_SHARE * len(rows))))
    return rows[is_held_out([corpus.texts[row] for row in rows], MOST_HELD_OUT_SHARE, limit)], False


def hold_out(
    corpus: Corpus, *, fraction: float = LEAST_HELD_OUT_SHARE, limit: int = MOST_HELD_OUT, seed: int = 0
) -> tuple[Corpus, Corpus]:
    """Split into (train, dev), each in the given order, as `is_held_out` chooses."""
    held = is_held_out(corpus.texts, fraction, limit, seed)
    return corpus.select(np.flatnonzero(~held)), corpus.select(np.flatnonzero(held))


def is_held_out(texts: list[str], fraction: float, limit: int, seed: int = 0) -> np.ndarray:
    """True for `fraction` of the texts, but at most `limit`.

    Texts that are equal, case and spacing aside, stay on one side. The choice does not depend on their order.
    """
    keys = np.fromiter((text_key(text, seed) for text in texts), np.uint64, len(texts))
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    held = np.zeros(len(sizes), bool)
    if fraction and limit:
        if len(sizes) < 2:
            raise UserError(f"Every row has the same text, so none can be held out. Check {option('text')}.")
        room = max(sizes.min(), min(limit, round(fraction * len(texts)), len(texts) - 1))
        for group, size in enumerate(sizes):
            if size <= room:
                held[group], room = True, room - size
            if not room:
                break
    return held[groups]


def text_key(text: str, seed: int = 0) -> int:
    """A hash that ignores case and spacing."""
    return int.from_bytes(blake2b(f"{seed} {' '.join(text.casefold().split())}".encode(), digest_size=8).digest())
