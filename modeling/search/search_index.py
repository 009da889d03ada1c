"""The documents closest in meaning to a query."""

from dataclasses import dataclass

import numpy as np

from ..data.corpus import Corpus, Documents, Encoder
from ..errors import UserError
from ..vectors import encode_cached


@dataclass(frozen=True)
class SearchHit:
    id: str
    score: float
    text: str
    keywords: list[str]


class SearchIndex:
    """Encodes the documents once, or reads their vectors from the cache, and then answers any number of queries."""

    def __init__(self, model: Encoder, documents: Documents) -> None:
        corpus = Corpus.of(documents)
        self._model = model
        self._corpus = corpus.select(corpus.rows_with_text())
        self._vectors = encode_cached(model, self._corpus.texts)

    def search(self, query: str, *, top_k: int = 10) -> list[SearchHit]:
        """The best matches by cosine, best first. The search is exact."""
        check_query(query)
        if top_k < 1:
            raise UserError(f"top_k must be 1 or more, not {top_k}.")
        scores = self._vectors @ self._model.encode([query])[0]
        cutoff = np.partition(scores, -min(top_k, len(scores)))[-min(top_k, len(scores))]
        contenders = np.flatnonzero(scores >= cutoff)
        best = contenders[np.argsort(-scores[contenders], kind="stable")[:top_k]]
        corpus = self._corpus
        return [SearchHit(corpus.ids[r], round(float(scores[r]), 4), corpus.texts[r], corpus.tags[r]) for r in best]


def check_query(query: str) -> None:
    if not query.strip():
        raise UserError("The query is empty. Give some words to search for.")
