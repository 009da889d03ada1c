"""Groups of documents that say the same thing."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ..data.corpus import Corpus, Documents, Encoder
from ..data.words import split_words
from ..errors import UserError
from ..vectors import encode_cached
from .close_pairs import close_pairs

DEFAULT_THRESHOLD = 0.96
# Texts this close with no word in common are texts that the model could not read, such as two in an unknown script.
TOO_CLOSE_FOR_A_PARAPHRASE = 0.99
ROUNDING = 1e-6


@dataclass(frozen=True)
class DuplicateGroup:
    """In input order. `scores` holds each document's cosine to its closest other member."""

    ids: list[str]
    texts: list[str]
    scores: list[float]


def find_duplicates(
    model: Encoder, documents: Documents, *, threshold: float = DEFAULT_THRESHOLD
) -> list[DuplicateGroup]:
    """Documents joined by cosines of at least `threshold`, the surest group first.

    Texts that differ only in case and spacing always count. Over 50,000 distinct texts, a few other pairs are missed.
    """
    if not 0 < threshold <= 1:
        raise UserError(f"The threshold is a cosine above 0 and up to 1, such as {DEFAULT_THRESHOLD}, not {threshold}.")
    corpus = Corpus.of(documents)
    corpus = corpus.select(corpus.rows_with_text())
    seen: dict[str, int] = {}
    originals = [seen.setdefault(" ".join(text.casefold().split()), row) for row, text in enumerate(corpus.texts)]
    distinct = list(seen.values())
    del seen

    linked = DisjointSet()
    scores: dict[int, float] = {}

    def link(row: int, partner: int, cosine: float) -> None:
        for end in (row, partner):
            linked.add(end)
            scores[end] = max(cosine, scores.get(end, 0.0))
        linked.merge(row, partner)

    for row, original in enumerate(originals):
        if row != original:
            link(row, original, 1.0)
    vectors = encode_cached(model, [corpus.texts[row] for row in distinct])
    for batch in close_pairs(vectors, threshold - ROUNDING):
        for a, b, cosine in zip(*map(np.ndarray.tolist, batch), strict=True):
            row, partner = distinct[a], distinct[b]
            if cosine < TOO_CLOSE_FOR_A_PARAPHRASE or _look_alike(corpus.texts[row], corpus.texts[partner]):
                link(row, partner, round(cosine, 4))

    groups = sorted(
        map(sorted, linked.subsets()), key=lambda rows: (-min(map(scores.__getitem__, rows)), -len(rows), rows[0])
    )
    return [
        DuplicateGroup([corpus.ids[r] for r in rows], [corpus.texts[r] for r in rows], [scores[r] for r in rows])
        for rows in groups
    ]


def _look_alike(text: str, other: str) -> bool:
    return not {*split_words(text), *text.split()}.isdisjoint([*split_words(other), *other.split()])
