"""The documents that can be grouped, cleaned and encoded, in an order that does not depend on the input's."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from ..data.corpus import Corpus
from ..errors import UserError
from ..models.boilerplate import Boilerplate
from ..models.text_model import TextModel
from ..text.boilerplate import find_boilerplate
from ..text.coverage import report_unread
from ..utils.cache import encode_cached
from ..utils.protocols import Encoder

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """The order is that of the texts' hashes: the same for any order of rows, and random enough to sample by."""

    corpus: Corpus  # as it came
    rows: np.ndarray  # each document's row in it
    texts: list[str]  # without boilerplate
    tags: list[list[str]]
    vectors: np.ndarray
    boilerplate: Boilerplate


def usable_rows(model: Encoder, corpus: Corpus) -> np.ndarray:
    """The rows whose text the model can read, in the order of `Prepared`."""
    rows = corpus.rows_with_text()
    lost = unreadable(model, [corpus.texts[row] for row in rows])
    if lost.all():
        raise UserError("The model can read none of these texts. Train one on them, or use one made for their script.")
    if lost.any():
        logger.warning(f"Left out {lost.sum():,} of {len(corpus.texts):,} documents, which the model cannot read.")
    rows = rows[~lost]
    digests = (blake2b(corpus.texts[row].encode(errors="replace"), digest_size=8).digest() for row in rows)
    keys = [
        np.array([",".join(corpus.tags[row]) for row in rows], dtype=object),
        np.frombuffer(b"".join(digests), ">u8"),
    ]
    return rows[np.lexsort(keys if corpus.dates is None else [corpus.dates[rows], *keys])]


def prepare(model: Encoder, corpus: Corpus, rows: np.ndarray, known: Boilerplate, *, find_more: bool) -> Prepared:
    texts = [corpus.texts[row] for row in rows]
    boilerplate = known | find_boilerplate(texts) if find_more else known
    texts = list(map(boilerplate.strip, texts))
    report_unread(model, texts)
    return Prepared(corpus, rows, texts, [corpus.tags[row] for row in rows], encode_cached(model, texts), boilerplate)


def unreadable(model: Encoder, texts: Sequence[str]) -> np.ndarray:
    """Whether each text is empty, or in a script that the model does not know."""
    lost = np.array([not text.strip() for text in texts], dtype=bool)
    foreign = [row for row, text in enumerate(texts) if not text.isascii()]  # spares tokenizing most texts twice
    if foreign and isinstance(model, TextModel):
        lost[foreign] = model.unreadable([texts[row] for row in foreign])
    return lost


def made_by(model: Encoder, fingerprint: str) -> bool:
    """Whether a stored fingerprint is this model's."""
    return model.has_fingerprint(fingerprint) if isinstance(model, TextModel) else fingerprint == model.fingerprint()
