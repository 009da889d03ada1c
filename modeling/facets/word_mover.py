"""Word mover's similarity. It needs a transport library, so it is no part of the model's own files."""

from collections.abc import Iterable

import numpy as np

from ..errors import UserError, import_extra
from ..models.facet_scores import word_weights
from ..models.modeling_multifacet import PAIRS_AT_ONCE, MultiFacetModel, read_words, weighed_words
from ..models.text_model import as_texts

METHODS = ("wmd", "prob_wmd")


def word_mover_similarity(
    model: MultiFacetModel,
    texts_a: str | Iterable[str],
    texts_b: str | Iterable[str],
    method: str = "wmd",
    *,
    importance: bool = False,
) -> np.ndarray:
    """Row by row, one minus the least cost of moving one text's words onto the other's, at 1 - cosine a word.

    A pair scores 0 if one side has no known word.

    Args:
        model: a multi-facet model, whose word space is used.
        texts_a, texts_b: the texts to compare, as many of each.
        method: "wmd", or "prob_wmd" to weigh words by their inverse frequency.
        importance: also weigh each word by its `word_importance`.
    """
    transport = import_extra("ot", "facets")
    first, second = as_texts(texts_a), as_texts(texts_b)
    if len(first) != len(second):
        raise UserError(f"Texts are compared row by row, but there are {len(first)} and {len(second)} of them.")
    if method not in METHODS:
        raise UserError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    scores = np.zeros(len(first), dtype=np.float32)
    for start in range(0, len(first), PAIRS_AT_ONCE):
        sides = (
            _distributions(model, texts[start : start + PAIRS_AT_ONCE], method, importance) for texts in (first, second)
        )
        for row, ((words_a, mass_a), (words_b, mass_b)) in enumerate(zip(*sides, strict=True), start):
            if len(mass_a) and len(mass_b):
                scores[row] = 1 - transport.emd2(mass_a, mass_b, 1 - words_a @ words_b.T, numItermax=10**8)
    return scores


def _distributions(
    model: MultiFacetModel, texts: list[str], method: str, importance: bool
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each text, the unit vectors of its distinct known words, and their masses, which sum to 1."""
    read, importances = weighed_words(model, texts) if importance else (read_words(model, texts), [None] * len(texts))
    piles = []
    for words, own in zip(read, importances, strict=True):
        weights = (
            (word_weights(words, use_sif=method == "prob_wmd", importance=own) * words.vectors.any(1)).cpu().numpy()
        )
        kept = np.flatnonzero(weights > 0)
        _, first, owner = np.unique([words.spellings[place] for place in kept], return_index=True, return_inverse=True)
        mass = np.bincount(owner, weights[kept])
        piles.append((words.unit_vectors.cpu().double().numpy()[kept[first]], mass / mass.sum()))
    return piles
