"""Answering a query in two steps: words, vectors and dates each offer candidates, then all the signals rank them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..data.document import Document
from ..text.terms import Phrase, Query, terms_of
from .bags import term_keys
from .features import Features, Featurizer
from .filters import Filter
from .neighbours import Graph, Neighbours, open_graph
from .ranking import COVERED, UNKNOWN_GAP, Ranker, compare, crowd_of
from .records import seconds
from .store import Store
from .transformer import Transformer

PARTS_FOLDER = "parts"
CANDIDATES = 60  # from each source
DOCUMENTS_PER_CANDIDATE, DOCUMENTS_PER_POSTING = 2000, 50  # a large index needs more of both to find its best ten
RECENT_DOCUMENTS = 1000
# FTS5 scores every document that has any of the terms, so a query asks only for its rarest.
MOST_TERMS, MOST_POSTINGS = 40, 2500
ALL_WORDS_BONUS = 0.5
CODE_BONUS = 2.0  # for a query that is one code. No other signal can make up for it.


@dataclass(frozen=True)
class Learnt:
    """What an index learnt when it was built. It changes seldom, and is slow to load."""

    name: str
    featurizer: Featurizer
    ranker: Ranker
    transformer: Transformer | None

    @classmethod
    def load(cls, store: Store, settings: dict[str, Any]) -> "Learnt":
        featurizer = Featurizer.from_bytes(store.execute("SELECT saved FROM featurizer").fetchone()[0])
        transformer = settings["transformer"] and Transformer(store.folder / PARTS_FOLDER / settings["transformer"])
        return cls(settings["learnt"], featurizer, Ranker(**settings["ranker"]), transformer)

    def features(self, texts: list[str]) -> Features:
        features = self.featurizer(texts)
        if self.transformer is None:
            return features
        return features.with_meanings(self.transformer.read(texts, self.featurizer.cleaner))


@dataclass(frozen=True)
class Candidates:
    """Rows of the store, with their signals."""

    rows: np.ndarray
    signals: np.ndarray
    identical: np.ndarray
    dated: bool

    def scores(self, ranker: Ranker) -> np.ndarray:
        return np.where(self.identical, 1.0, ranker.scores(self.signals))

    def evidence(self, ranker: Ranker) -> np.ndarray:
        return ranker.evidence(self.signals, crowd_of(ranker.similarities(self.signals)), self.dated)

    def probabilities(self, ranker: Ranker) -> np.ndarray:
        return np.where(self.identical, 1.0, ranker.probabilities(self.signals, self.evidence(ranker)))


class Snapshot:
    """An index as it is between two writes. Use it inside a transaction of `store`."""

    def __init__(self, store: Store, settings: dict[str, Any], earlier: "Snapshot | None" = None) -> None:
        self.store, self.settings, self.size = store, settings, store.last_row() + 1
        unchanged = earlier and earlier.learnt.name == settings["learnt"]
        self.learnt: Learnt = earlier.learnt if earlier and unchanged else Learnt.load(store, settings)
        self._graph: Graph | None = earlier._graph if earlier and earlier.graph_path == self.graph_path else None

    @property
    def graph_path(self) -> Path | None:
        return self.settings["graph"] and self.store.folder / PARTS_FOLDER / self.settings["graph"]

    def allowed(self, only: Filter | None) -> np.ndarray | None:
        """A mask over all rows, or None for no filter."""
        masks = [self._mask(rows) for rows in only.row_sets(self.store, self.settings["other_columns"])] if only else []
        return np.logical_and.reduce(masks) if masks else None

    def search(self, query: Query, count: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Candidate rows and their scores."""
        features, count, held = self.learnt.features([query.text]), self._candidates(count), []
        for phrase in query.phrases:
            holders = self._holding(phrase, self.size, allowed)
            allowed, held = self._mask(holders), [holders[:count]]
        held += [self._holding(code, count, allowed) for code in query.codes]
        rows = np.unique(np.concatenate([*self._offers(query.text, features, count, allowed), *held]))
        texts = self.store.texts(rows) if query.codes else []
        return rows, search_scores(self.learnt.ranker, self._compare(features, rows, None), query, texts)

    def match(
        self, query: Document, features: Features, count: int, allowed: np.ndarray | None, own_row: int | None
    ) -> Candidates:
        """What `query` may duplicate. `own_row` is its place in the index, if it has one."""
        allowed, gaps = self.offered_to(query, own_row, allowed), None
        allowed &= bool(query.text.strip())
        count, copies = self._candidates(count), self.store.rows_with_text(query.text)
        offers = [*self._offers(query.text, features, count, allowed), copies[allowed[copies]][:count]]
        if (place := self._place_in_time(query, own_row)) is not None:
            recent = self._mask(self._timeline[0][max(0, place - RECENT_DOCUMENTS) : place]) & allowed
            offers.append(self.neighbours.nearest(features.details[0], count // 2, recent))
        rows = np.unique(np.concatenate(offers))
        if place is not None:
            places = self._timeline[2][rows]
            gaps = np.where(places < 0, UNKNOWN_GAP, place - 1 - places)
        signals = self._compare(features, rows, gaps)
        return Candidates(rows, signals, np.isin(rows, copies), place is not None)

    def row_of(self, query: Document, has_id: bool) -> int | None:
        """An id that is only a row number may be another document's, so then the text must agree too."""
        row = self.store.rows_of([query.id]).get(query.id)
        return row if has_id or row in self.store.rows_with_text(query.text).tolist() else None

    def offered_to(self, query: Document, own_row: int | None, allowed: np.ndarray | None = None) -> np.ndarray:
        """A mask without the query itself and what is newer."""
        allowed = np.ones(self.size, bool) if allowed is None else allowed.copy()
        if own_row is not None:
            allowed[own_row] = False
        if (place := self._place_in_time(query, own_row)) is not None:
            allowed[self._timeline[0][place:]] = False
        return allowed

    def _place_in_time(self, query: Document, own_row: int | None) -> int | None:
        """How many dated documents are older. Of those with the same date, these are the ones that came in earlier."""
        if (date := seconds(query.date)) is None or not len(self._timeline[0]):
            return None
        rows, dates, _ = self._timeline
        first, last = np.searchsorted(dates, [date, date + 1])
        return int(first + np.searchsorted(rows[first:last], own_row or self.size))

    @cached_property
    def _timeline(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The dated rows from the oldest, their dates, and each row's place among them or -1."""
        found = self.store.execute("SELECT row, date FROM documents WHERE date IS NOT NULL ORDER BY date, row")
        rows, dates = np.array(found.fetchall(), np.int64).reshape(-1, 2).T.copy()
        places = np.full(self.size, -1)
        places[rows] = np.arange(len(rows))
        return rows, dates, places

    @cached_property
    def neighbours(self) -> Neighbours:
        if self._graph is None and self.graph_path:
            self._graph = open_graph(self.graph_path, view=True)
        return Neighbours(self.store, self._graph, self.settings["graph_end"])

    def _candidates(self, wanted: int) -> int:
        return max(CANDIDATES, 2 * wanted, self.size // DOCUMENTS_PER_CANDIDATE)

    def _offers(self, text: str, features: Features, count: int, allowed: np.ndarray | None) -> list[np.ndarray]:
        featurizer = self.learnt.featurizer
        terms = np.array(list(dict.fromkeys(terms_of(featurizer.cleaner.strip(text)))), object)
        keys = term_keys(terms)
        frequencies = featurizer.frequency(keys)
        weights = features.bags.data[np.searchsorted(features.bags.indices, keys)]
        order = np.argsort(-weights / np.sqrt(frequencies), kind="stable")
        budget = max(MOST_POSTINGS, self.size / DOCUMENTS_PER_POSTING)
        budget *= 1 if allowed is None else self.size / (1 + int(np.count_nonzero(allowed)))
        chosen = order[np.cumsum(frequencies[order]) <= budget][:MOST_TERMS]
        by_words = self._by_words(terms[chosen if len(chosen) else order[:1]].tolist(), "OR", allowed)
        offers = [np.fromiter(islice(by_words, count), np.int64)]
        return (
            [*offers, self.neighbours.nearest(features.details[0], count, allowed)]
            if features.details.any()
            else offers
        )

    def _by_words(self, terms: list[str], joint: str, allowed: np.ndarray | None) -> Iterator[int]:
        """Rows by BM25, best first. A term holds no quote mark, so quoting keeps it from being FTS5's syntax."""
        expression = f" {joint} ".join(f'"{term}"' for term in terms) or '""'
        found = self.store.execute("SELECT rowid FROM words(?) ORDER BY rank", [expression])
        try:
            yield from (row for (row,) in found if allowed is None or allowed[row])
        finally:
            found.close()

    def _holding(self, phrase: Phrase, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """At least `count` of the rows whose text has `phrase`, or else all."""
        if phrase.terms:
            rows = self._by_words(phrase.terms, "AND", allowed)
        else:
            rows = (row for row in self.store.rows("SELECT row FROM vectors") if allowed is None or allowed[row])
        held: list[int] = []
        while len(held) < count and (batch := list(islice(rows, min(count, 5000)))):
            held += compress(batch, map(phrase.occurs_in, self.store.texts(np.array(batch))))
        return np.array(held, np.int64)

    def _compare(self, features: Features, rows: np.ndarray, gaps: np.ndarray | None) -> np.ndarray:
        others = self.store.features(rows) if len(rows) else features[:0]
        return compare(features, np.zeros(len(rows), np.int64), others, gaps)

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask


def search_scores(ranker: Ranker, signals: np.ndarray, query: Query, texts: list[str]) -> np.ndarray:
    """Who types a few words wants the texts that have them all, however deep inside. `texts` are for the codes."""
    scores = ranker.similarities(signals) + ALL_WORDS_BONUS * signals[:, COVERED] ** 4
    bonus = CODE_BONUS * query.code_share
    for code in query.codes:
        scores += bonus * np.array([code.occurs_in(text) for text in texts])
    return scores / (1 + ALL_WORDS_BONUS + bonus * len(query.codes))
