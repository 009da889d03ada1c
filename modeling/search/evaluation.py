"""How well an index finds the duplicates that people have recorded, beside BM25."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ..data import Columns
from ..data.corpus import Documents
from ..errors import UserError
from ..text.terms import terms_of
from ..utils.progress import progress_bar
from .fitting import Example, example_of, first_match_figures, originals, sample_queries
from .index import Index
from .links import Links
from .retrieval import Candidates, Snapshot
from .timeline import Filing
from .writing import distinct_filings

logger = logging.getLogger(__name__)

DEEPEST_RANK = 30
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
    """

    duplicates: int
    rankings: dict[str, dict[str, float]]
    thresholds: list[dict[str, float]]


def evaluate_index(
    index: Index, documents: Documents, duplicate_of: str, *, columns: Columns | None = None, split: str | None = None
) -> IndexEvaluation:
    """Match documents against an index, and score the result by their known links.

    Args:
        index: It may hold the documents themselves, as none is matched with itself or with a newer one.
        documents: Any source that `load_documents` takes.
        duplicate_of: The column with the id of the document that each one duplicates.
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
    queries, weights = sample_queries(asked, links)
    weight_of = {query.document.id: weight for query, weight in zip(queries, weights, strict=True)}

    def judge(now: Snapshot, query: Filing, _: str, found: Candidates) -> Example:
        example = example_of(now, query, found, links, weight_of[query.document.id])
        if example.is_duplicate:
            offered = now.offered_to(query)[0][rows]
            peer_ranks.append(
                rank_of(bm25(query.document.text)[offered], np.isin(rows[offered], originals(now, query, links)))
            )
        return example

    found = index.session.map_candidates(judge, queries, DEEPEST_RANK)
    examples = list(progress_bar(found, "Matching", total=len(queries)))
    ranks = [rank_of(each.candidates.scores(ranker), each.right) for each in examples if each.is_duplicate]
    if not ranks:
        raise UserError(f'No link in "{duplicate_of}" leads to an older document of {index.folder}.')
    if set(fitted_to) & {query.document.id for query in asked}:
        logger.warning("The index was fitted to some of these links, which flatters it. Newer ones are a fair test.")
    figures = first_match_figures(ranker, examples, THRESHOLDS).round(4).tolist()
    names = ("probability", "flagged", "precision", "recall")
    return IndexEvaluation(
        len(ranks),
        {"index": summarize_ranks(ranks), "bm25": summarize_ranks(peer_ranks)},
        [dict(zip(names, (threshold, *row), strict=True)) for threshold, row in zip(THRESHOLDS, figures, strict=True)],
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


def summarize_ranks(ranks: Sequence[float]) -> dict[str, float]:
    places = np.array(ranks, float)
    figures = {f"recall_at_{k}": places <= k for k in (1, 5, 10)} | {"mrr": (places <= DEEPEST_RANK) / places}
    return {name: round(float(values.mean()), 4) for name, values in figures.items()}
