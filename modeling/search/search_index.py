"""Searching documents in memory, with the ranking of `Index` and no folder."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..text.coverage import report_unread
from ..text.terms import Phrase, Query
from ..utils.cache import encode_cached
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from . import ranking
from .bags import HASH_BITS, PAIRS, term_keys
from .cache import learn_cached
from .cleaning import whole_characters
from .explanation import explain
from .neighbours import best
from .retrieval import CANDIDATES, search_scores
from .session import check_top_k


@dataclass(frozen=True)
class SearchHit:
    """A document that `SearchIndex` found.

    Args:
        id: Its id.
        score: The cosine of the model's vectors for it and for the query. The hits are not in this order.
        text: Its text.
        keywords: Its tags.
        relevance: The ranking's figure, from about 0 to 1, by which the hits are ordered.
        shared: The rarest of the query's words that it has.
        preview: Its title, without boilerplate.
    """

    id: str
    score: float
    text: str
    keywords: list[str]
    relevance: float = 0.0
    shared: list[str] = field(default_factory=list)
    preview: str = ""


class SearchIndex:
    """Learns from documents once, and then answers any number of queries. To keep it on the disk, see `build_index`.

    Args:
        model: A trained model, or any object with `encode` and `fingerprint`.
        documents: Texts, or any source that `load_documents` takes.
        keep_boilerplate: Whether the lines of forms, signatures and notices count in the ranking.
        columns: Which columns to read.
        split: The split to read, or several, as in "train+test".
    """

    def __init__(
        self,
        model: Encoder,
        documents: Documents,
        *,
        keep_boilerplate: bool = False,
        columns: Columns | None = None,
        split: str | None = None,
    ) -> None:
        corpus = Corpus.of(documents, columns, split, model=model)
        self._model, self._corpus = model, corpus.select(corpus.rows_with_text())
        self._featurizer, self._features = learn_cached(model, self._corpus.texts, keep_boilerplate)
        # An encoder with no token vectors to start from gives its knowledge through its own vectors.
        self._uses_model = self._featurizer.detail.tokenizer is None
        if self._uses_model:
            self._features = self._features.with_meanings(encode_cached(model, self._corpus.texts))
        else:
            report_unread(model, self._corpus.texts, cuts=False)
        self._vectors = unit(self._features.meanings if self._uses_model else self._features.details)
        words = self._features.bags[:, : PAIRS << HASH_BITS]
        self._keys, places = np.unique(words.indices, return_inverse=True)
        self._words = sparse.csr_array((words.data, places, words.indptr), (words.shape[0], len(self._keys))).tocsc()

    def search(self, query: str, *, top_k: int = 10) -> list[SearchHit]:
        """The best documents, best first.

        Args:
            query: Words, codes such as E0308, whose documents come first, and "quoted phrases", which must occur.
            top_k: The most to return.
        """
        parsed, corpus = Query.parse(whole_characters(query)), self._corpus
        check_top_k(top_k)
        features, vector = self._featurizer([parsed.text]), self._model.encode([parsed.text])
        features = features.with_meanings(vector) if self._uses_model else features
        _, columns, places = np.intersect1d(self._keys, features.bags.indices, True, return_indices=True)
        by_words = self._words[:, columns] @ features.bags.data[places]
        by_vector = self._vectors @ unit(features.meanings if self._uses_model else features.details)[0]

        allowed, count = np.arange(len(corpus.ids)), max(CANDIDATES, 2 * top_k)
        for phrase in parsed.phrases:
            allowed = self._holding(phrase, allowed)
        sources = [(allowed, by_words), (allowed, by_vector)]
        sources += [(self._holding(code, allowed), by_words) for code in parsed.codes]
        rows = np.unique(np.concatenate([among[best(scores[among], count)] for among, scores in sources]))
        if not len(rows):
            return []
        signals = ranking.compare(features, np.zeros(len(rows), np.int64), self._features[rows])
        ranker = ranking.default_ranker(self._featurizer.detail.has_bodies, self._uses_model)
        scores = search_scores(ranker, signals, parsed, [corpus.texts[row] for row in rows])
        order = np.argsort(-scores, kind="stable")[:top_k]
        cosines = self._model.encode([corpus.texts[row] for row in rows[order]]) @ vector[0]
        return [
            SearchHit(
                corpus.ids[row],
                round(cosine, 4),
                corpus.texts[row],
                corpus.tags[row],
                round(score, 4),
                explain(self._featurizer, parsed.text, [corpus.texts[row]])[0].shared,
                self._featurizer.cleaner.preview(corpus.texts[row]),
            )
            for row, cosine, score in zip(rows[order], cosines.tolist(), scores[order].tolist(), strict=True)
        ]

    def _holding(self, phrase: Phrase, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that have the phrase. One inside boilerplate is not found."""
        keys = np.unique(term_keys(phrase.terms))
        columns = np.intersect1d(self._keys, keys, True, return_indices=True)[1]
        held = np.bincount(self._words[:, columns].indices, minlength=len(self._corpus.ids))
        return np.array(
            [row for row in rows[held[rows] == len(keys)] if phrase.occurs_in(self._corpus.texts[row])], int
        )
