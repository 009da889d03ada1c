"""Answering a query in two steps: words, vectors and dates each offer candidates, then all the signals rank them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError, option
from ..text.terms import terms_of
from ..text.titles import preview_of
from ..utils.linalg import unit
from ..utils.protocols import Encoder
from .bags import term_keys
from .features import Features, Featurizer, TitleEncoder
from .filters import Filter
from .history import History
from .hits import Hit, explain
from .neighbours import Graph, Neighbours, best, open_graph
from .query import Phrase, Query
from .ranking import Ranker, Signals, compare
from .store import PARTS_FOLDER, Store
from .timeline import Filing, Timeline

CANDIDATES = 60  # from each source
DOCUMENTS_PER_CANDIDATE, DOCUMENTS_PER_POSTING = 2000, 50  # a large index needs more of both to find its best ten
# FTS5 scores every document that has any of the terms, so a query asks only for its rarest.
MOST_TERMS, MOST_POSTINGS = 40, 2500
ALL_WORDS_BONUS = 0.5
CODE_BONUS = 2.0  # for a query that is one code. No other signal can make up for it.


@dataclass(frozen=True)
class IndexState:
    """What was fitted when an index was built. It changes seldom, and is slow to load.

    `dense` is the encoder of `--transformer` or, in memory, a model that has no token vectors to give.
    """

    name: str
    featurizer: Featurizer
    ranker: Ranker
    dense: Encoder | None

    @classmethod
    def load(cls, store: Store, settings: dict[str, Any]) -> "IndexState":
        featurizer = Featurizer.from_bytes(store.execute("SELECT saved FROM featurizer").fetchone()[0])
        dense = settings["transformer"] and TitleEncoder(store.folder / PARTS_FOLDER / settings["transformer"])
        return cls(settings["learnt"], featurizer, Ranker(**settings["ranker"]), dense)

    def features(self, texts: Sequence[str]) -> Features:
        """Of texts as `featurizer.read` gives them."""
        features = self.featurizer(texts)
        if isinstance(self.dense, TitleEncoder):
            return features.with_dense(self.dense.vectors(texts))
        return features.with_dense(self.dense.encode(list(texts))) if self.dense else features


class Snapshot:
    """An index as it is between two writes. Use one on the disk inside a transaction of `store`.

    Args:
        store: The index.
        state: Saves loading it, if it is still the store's.
    """

    def __init__(self, store: Store, state: IndexState | None = None) -> None:
        self.store, self.settings, self.size = store, store.settings(), store.last_row() + 1
        is_current = state and state.name == self.settings["learnt"]
        self.state = state if state and is_current else IndexState.load(store, self.settings)
        self.read = self.state.featurizer.read
        self.graph: Graph | None = None

    @property
    def graph_path(self) -> Path | None:
        return self.settings["graph"] and self.store.folder / PARTS_FOLDER / self.settings["graph"]

    def allowed(self, only: Filter | None) -> np.ndarray | None:
        """A mask over all rows, or None for no filter."""
        masks = [self.mask(rows) for rows in only.row_sets(self.store, self.settings)] if only else []
        return np.logical_and.reduce(masks) if masks else None

    def search(self, query: Query, top_k: int, only: Filter | None) -> list[Hit]:
        """The best documents for a query."""
        check_top_k(top_k)
        text, count, allowed, held = self.read(query.text), self.candidate_count(top_k), self.allowed(only), []
        features, named = self.state.features([text]), self._named(query, allowed)
        for phrase in query.phrases:
            holders = self._holding(phrase, self.size, allowed)
            allowed, held = self.mask(holders), [holders[:count]]
            if not len(holders):
                break
        held += [self._holding(code, count, allowed) for code in query.codes]
        rows = np.unique(np.concatenate([*self.offers(text, features, count, allowed), *held, named]))
        texts = self.store.texts(rows) if query.codes else []
        signals = compare(
            features, np.zeros(len(rows), np.int64), self.store.features(rows) if len(rows) else features[:0]
        )
        scores = np.where(np.isin(rows, named), 1.0, search_scores(self.state.ranker, signals, query, texts))
        places = np.argsort(-scores, kind="stable")[:top_k]
        return self.hits(text, rows[places], scores[places])

    def hits(self, text: str, rows: np.ndarray, scores: np.ndarray) -> list[Hit]:
        """These rows, with the words that each shares with `text` and those that differ."""
        documents = self.store.documents(rows)
        texts = [self.read(document.text) for document in documents]
        reasons = explain(self.state.featurizer, text, texts)
        return [
            Hit(**vars(document), score=round(float(score), 4), preview=preview_of(own), **why._asdict())
            for document, score, own, why in zip(documents, scores, texts, reasons, strict=True)
        ]

    def row_of(self, filing: Filing) -> int | None:
        """A query's own row. An id that was made up may be another document's, so then text and date must agree too."""
        query = filing.document
        if (row := self.store.rows_of([query.id]).get(query.id)) is None:
            return None
        if not (filing.made_up or self.store.origins([row])[0].made_up):
            return row
        is_same = row in self.store.rows_with_text(query.text) and self.store.documents([row])[0].date == query.date
        return row if is_same else None

    def candidate_count(self, wanted: int) -> int:
        return max(CANDIDATES, 2 * min(wanted, self.size), self.size // DOCUMENTS_PER_CANDIDATE)

    def offers(self, text: str, features: Features, count: int, allowed: np.ndarray | None) -> list[np.ndarray]:
        """Candidates by the query's rarest words, and by its vectors."""
        terms = np.array(list(dict.fromkeys(terms_of(text))), object)
        keys = term_keys(terms)
        frequencies = self.state.featurizer.frequency(keys)
        weights = features.bags.data[np.searchsorted(features.bags.indices, keys)]
        order = np.argsort(-weights / np.sqrt(frequencies), kind="stable")
        budget = max(MOST_POSTINGS, self.size / DOCUMENTS_PER_POSTING)
        budget *= 1 if allowed is None else self.size / (1 + int(np.count_nonzero(allowed)))
        chosen = order[np.cumsum(frequencies[order]) <= budget][:MOST_TERMS]
        by_words = self._by_words(terms[chosen if len(chosen) else order[:1]].tolist(), "OR", allowed)
        offers = [np.fromiter(islice(by_words, count), np.int64)]
        if features.static.any():
            offers.append(self.neighbours.nearest(features.static[0], count, allowed))
        if self.state.dense and not isinstance(self.state.dense, TitleEncoder):
            rows, vectors = self._dense
            places = np.arange(len(rows)) if allowed is None else np.flatnonzero(allowed[rows])
            offers.append(rows[places[best((vectors @ unit(features.dense[0]))[places], count)]])
        return offers

    def mask(self, rows: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.store, self.size)

    @cached_property
    def history(self) -> History:
        return History(self.store, self.timeline)

    @cached_property
    def neighbours(self) -> Neighbours:
        if self.graph is None and self.graph_path:
            self.graph = open_graph(self.graph_path, view=True)
        return Neighbours(self.store, self.graph, self.settings["graph_end"])

    @cached_property
    def _dense(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.store.rows()
        return rows, unit(self.store.features(rows).dense)

    def _named(self, query: Query, allowed: np.ndarray | None) -> np.ndarray:
        """The row whose id is the whole query. A row number is no name."""
        name = query.text.strip()
        rows = list(self.store.rows_of([name, name.upper(), name.removeprefix("#")]).values())[:1]
        if rows and (name.isdecimal() and self.store.origins(rows)[0].made_up):
            rows = []
        return np.array([row for row in rows if allowed is None or allowed[row]], np.int64)

    def _by_words(self, terms: list[str], joint: str, allowed: np.ndarray | None) -> Iterator[int]:
        """Rows by BM25, best first. A term holds no quote mark, so quoting keeps it from being FTS5's syntax."""
        expression = f" {joint} ".join(f'"{term}"' for term in terms) or '""'
        end = self.size if allowed is None else self.size - int(allowed[::-1].argmax())  # saves scoring the newer ones
        found = self.store.execute("SELECT rowid FROM words(?) WHERE rowid < ? ORDER BY bm25(words)", [expression, end])
        try:
            yield from (row for (row,) in found if allowed is None or allowed[row])
        finally:
            found.close()

    def _holding(self, phrase: Phrase, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """At least `count` of the rows whose text has `phrase`, or else all."""
        if phrase.terms:
            rows = self._by_words(phrase.terms, "AND", allowed)
        else:
            rows = (row for row in self.store.rows().tolist() if allowed is None or allowed[row])
        held: list[int] = []
        while len(held) < count and (batch := list(islice(rows, min(count, 5000)))):
            held += compress(batch, map(phrase.occurs_in, self.store.texts(batch)))
        return np.array(held, np.int64)


def search_scores(ranker: Ranker, signals: Signals, query: Query, texts: list[str]) -> np.ndarray:
    """Who types a few words wants the texts that have them all, however deep inside. `texts` are for the codes."""
    scores = ranker.similarities(signals) + ALL_WORDS_BONUS * signals["query covered"] ** 4
    bonus = CODE_BONUS * query.code_share
    for code in query.codes:
        scores += bonus * np.array([code.occurs_in(text) for text in texts])
    return scores / (1 + ALL_WORDS_BONUS + bonus * len(query.codes))


def check_top_k(top_k: int) -> None:
    if top_k < 1:
        raise UserError(f"{option('top_k')} must be 1 or more, not {top_k}.")
