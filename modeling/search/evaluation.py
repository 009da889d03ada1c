"""How well an index finds the duplicates that people have recorded, beside BM25."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ..data import Columns
from ..data.corpus import Documents
from ..errors import UserError
from ..text.terms import terms_of
from ..utils.progress import progress_bar
from .fitting import MOST_DUPLICATES, MOST_OTHERS, sample
from .index import Index
from .links import Links
from .matching import Match
from .ranking import Candidates, Ranker
from .writing import distinct_filings

logger = logging.getLogger(__name__)

DEEPEST_RANK = 30
BINS = 10
THRESHOLDS = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
K1, B = 1.2, 0.75


@dataclass(frozen=True)
class IndexEvaluation:
    """What `evaluate_index` measured.

    Args:
        duplicates: How many documents were searched for their originals. A hit is any member of the group.
        rankings: For "index" and "bm25": `recall_at_1`, `recall_at_5`, `recall_at_10`, and `mrr` over the first 30.
        thresholds: For each `probability`: the share of all documents that are `flagged` because their first match
            reaches it, the `precision` of those matches, and their `recall` of the duplicates.
        calibration_error: The mean gap between the first matches' probability and their share that is right, in ten
            bins of probability.
    """

    duplicates: int
    rankings: dict[str, dict[str, float]]
    thresholds: list[dict[str, float]]
    calibration_error: float


class Outcome(NamedTuple):
    """Of one query: where its group ranks, its first match's probability, and how many queries it stands for."""

    is_duplicate: bool
    rank: float
    probability: float
    weight: float

    @classmethod
    def of(cls, ranker: Ranker, found: Candidates, right: np.ndarray, is_duplicate: bool, weight: float) -> "Outcome":
        places, _, evidence = ranker.shortlist(found)
        ranks = (1 + np.flatnonzero(right[places])).tolist()
        return cls(is_duplicate, min(ranks, default=np.inf), ranker.probabilities(evidence)[:1].sum(), weight)


def evaluate_index(
    index: Index,
    documents: Documents,
    duplicate_of: str | None = None,
    *,
    columns: Columns | None = None,
    split: str | None = None,
) -> IndexEvaluation:
    """Match documents against an index, and score the result by their known links.

    Args:
        index: It may hold the documents themselves, as none is matched with itself or with a newer one.
        documents: Any source that `load_documents` takes.
        duplicate_of: The column with the id of the document that each one duplicates, if it has no usual name.
        columns: Which columns to read, if not those that the index was built from.
        split: The split to read.
    """
    asked = distinct_filings(index.read(documents, columns, split))
    with index.session.reading() as now:
        rows = now.store.rows()
        held, ranker, fitted_to = now.store.documents(rows), now.state.ranker, now.settings["fitted_to"]
    links = Links([query.document for query in asked], duplicate_of, held)
    if not held:
        raise UserError(f"{index.folder} holds no documents.")
    bm25, peer_ranks = bm25_scorer([document.text for document in held]), []
    in_group = np.array([bool(links.partners(query.document.id)) for query in asked])
    sampled = sample(np.flatnonzero(in_group), 4 * MOST_DUPLICATES) | sample(np.flatnonzero(~in_group), MOST_OTHERS)
    weights = {asked[place].document.id: weight for place, weight in sampled.items()}

    def judge(match: Match, found: Candidates) -> Outcome:
        query = match.filing.document
        partners = list(match.now.store.rows_of(links.partners(query.id)).values())
        # With no dates, only a link says which came second.
        is_later = query.id in (links.named if found.facts["dated"] else links.linked)
        if is_duplicate := bool(is_later and match.offered[partners].any()):
            offered = match.offered[rows]
            peer_ranks.append(rank_of(bm25(query.text)[offered], np.isin(rows[offered], partners)))
        return Outcome.of(ranker, found, np.isin(found.rows, partners), is_duplicate, weights[query.id])

    found = index.session.map_candidates(judge, [asked[place] for place in sampled], DEEPEST_RANK)
    outcomes = list(progress_bar(found, "Matching", total=len(sampled)))
    if not peer_ranks:
        raise UserError(f"No link leads to an older document of {index.folder}.")
    if set(fitted_to) & {query.document.id for query in asked}:
        logger.warning("The index was fitted to some of these links, which flatters it. Newer ones are a fair test.")
    result = summarize(outcomes)
    return replace(result, rankings=result.rankings | {"bm25": summarize_ranks(peer_ranks)})


def summarize(outcomes: Sequence[Outcome]) -> IndexEvaluation:
    is_duplicate, ranks, probabilities, weights = np.array(outcomes, float).T
    right, duplicates, thresholds = ranks == 1, weights * is_duplicate, []
    for threshold in THRESHOLDS:
        flagged = probabilities >= threshold
        figures = {
            "flagged": flagged @ weights / weights.sum(),
            "precision": flagged @ (weights * right) / max(flagged @ weights, 1e-9),
            "recall": flagged @ (duplicates * right) / duplicates.sum(),
        }
        thresholds.append({"probability": threshold} | {name: round(float(figures[name]), 4) for name in figures})
    gaps = np.bincount((probabilities * BINS).astype(int).clip(max=BINS - 1), weights * (probabilities - right))
    error = round(float(abs(gaps).sum() / weights.sum()), 4)
    return IndexEvaluation(
        int(is_duplicate.sum()), {"index": summarize_ranks(ranks[is_duplicate > 0])}, thresholds, error
    )


def bm25_scorer(texts: Iterable[str], analyzer: Callable[[str], list[str]] = terms_of) -> Callable[[str], np.ndarray]:
    """Okapi BM25 with Lucene's IDF, of a query against every text. Each of the query's terms counts once."""
    vectorizer = CountVectorizer(analyzer=analyzer, dtype=np.float32)
    weights = vectorizer.fit_transform(texts).tocsc()
    lengths, frequencies = np.ravel(weights.sum(1)), np.diff(weights.indptr)
    idfs = np.log1p((len(lengths) - frequencies + 0.5) / (frequencies + 0.5))
    weights.data *= (K1 + 1) / (weights.data + K1 * (1 - B + B * lengths / lengths.mean())[weights.indices])

    def scores(query: str) -> np.ndarray:
        terms = vectorizer.transform([query]).indices
        return weights[:, terms] @ idfs[terms]

    return scores


def rank_of(scores: np.ndarray, right: np.ndarray) -> float:
    """The place of the first right one, from 1. Ties go to the earlier."""
    if not np.isfinite(scores[right]).any():
        return np.inf
    first = np.where(right, scores, -np.inf).argmax()
    return 1 + int((scores[:first] >= scores[first]).sum() + (scores[first:] > scores[first]).sum())


def summarize_ranks(ranks: Sequence[float] | np.ndarray) -> dict[str, float]:
    places = np.array(ranks, float)
    figures = {f"recall_at_{k}": places <= k for k in (1, 5, 10)} | {"mrr": (places <= DEEPEST_RANK) / places}
    return {name: round(float(values.mean()), 4) for name, values in figures.items()}
