"""Fitting the ranking and its probabilities to known duplicates."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from .bags import owners
from .links import Links
from .ranking import Ranker
from .retrieval import Candidates, Snapshot
from .timeline import Filing

logger = logging.getLogger(__name__)

MOST_DUPLICATES, MOST_OTHERS = 2000, 2000  # queries; more are sampled
FEWEST_DUPLICATES = 20
CALIBRATED_RANKS = 3
HIGHEST_WEIGHT = 40
# Copies that are made on purpose get no link. Left free, they push the share so low that most tickets seem duplicates.
LOWEST_SHARE_LINKED = 0.15
PULL_TO_START = 0.5  # so that a few links move the weights only a little


@dataclass(frozen=True)
class Example:
    """One query's candidates, which of them are its duplicates, and how many queries it stands for."""

    candidates: Candidates
    right: np.ndarray
    is_duplicate: bool
    weight: float


def sample_queries(
    filings: Sequence[Filing], links: Links, most_others: int = MOST_OTHERS
) -> tuple[list[Filing], list[float]]:
    """The documents of the groups and a sample of the rest, with how many each stands for."""
    queries, weights = [], []
    for in_group, most in ((True, 2 * MOST_DUPLICATES), (False, most_others)):
        kind = [filing for filing in filings if bool(links.partners(filing.document.id)) == in_group]
        chosen = np.sort(np.random.default_rng(0).permutation(len(kind))[:most])
        queries += [kind[place] for place in chosen]
        weights += [len(kind) / max(len(chosen), 1)] * len(chosen)
    return queries, weights


def originals(now: Snapshot, query: Filing, links: Links) -> np.ndarray:
    """The rows of the query's group that can be offered to it. With no dates, only a link says which came second."""
    rows = np.fromiter(now.store.rows_of(links.partners(query.document.id)).values(), np.int64)
    return rows[now.offered_to(query)[0][rows]]


def example_of(now: Snapshot, query: Filing, found: Candidates, links: Links, weight: float) -> Example:
    rows = originals(now, query, links)
    is_duplicate = len(rows) > 0 and query.document.id in (links.named if found.dated else links.linked)
    return Example(found, np.isin(found.rows, rows), is_duplicate, weight)


def fit_to_links(now: Snapshot, filings: Sequence[Filing], links: Links) -> Ranker:
    """The index's ranker, moved toward what these links teach."""
    if len(links.linked) < FEWEST_DUPLICATES:
        logger.warning(f"Fitting needs {FEWEST_DUPLICATES} links, not {len(links.linked)}. The usual weights are kept.")
        return now.state.ranker
    examples = []
    for query, weight in zip(*sample_queries(filings, links), strict=True):
        found = now.match_own(query)
        examples.append(example_of(now, query, found, links, weight))
    return calibrate(fit_weights(now.state.ranker, examples), examples)


def fit_weights(start: Ranker, examples: Sequence[Example], pull: float = PULL_TO_START) -> Ranker:
    """Make each duplicate pick a member of its group among its candidates, by a softmax over their scores."""
    useful = [example for example in examples if example.is_duplicate and example.right.any()]
    if not useful:
        return start
    signals = np.vstack([example.candidates.signals for example in useful])
    right = np.concatenate([example.right for example in useful])
    queries = owners([len(example.right) for example in useful])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moved = np.exp(signals @ weights - weights.sum()), weights - start.weights  # no signal is over 1
        of_all, of_right = np.bincount(queries, odds), np.bincount(queries, odds * right)
        slopes = (odds / of_all[queries] - odds * right / of_right[queries]) @ signals
        return np.log(of_all / of_right).sum() + pull * moved @ moved, slopes + 2 * pull * moved

    found = minimize(loss, start.weights, jac=True, bounds=[(0, HIGHEST_WEIGHT)] * len(start.weights))
    return replace(start, weights=tuple(found.x.round(2).tolist()))


def calibrate(ranker: Ranker, examples: Sequence[Example], pull: float = PULL_TO_START) -> Ranker:
    """Logistic regression on each query's best matches, where only some share of real duplicates has a link.

    That share is fitted too, and shows in how often the surest matches have one (Elkan and Noto, 2008).
    """
    rows = [
        (evidence, example.candidates.identical[place], example.right[place], example.weight)
        for example in examples
        for places in [np.argsort(-example.candidates.scores(ranker))[:CALIBRATED_RANKS]]
        for place, evidence in zip(places, example.candidates.evidence(ranker)[places], strict=True)
    ]
    if not rows:
        return ranker
    evidence, identical, right, weights = map(np.array, zip(*rows, strict=True))

    def loss(values: np.ndarray) -> float:
        calibration, share_linked = values[:-1], values[-1]
        linked = (share_linked * np.where(identical, 1, expit(evidence @ calibration))).clip(1e-9, 1 - 1e-9)
        return pull * np.sum((calibration - ranker.calibration) ** 2) - weights @ np.log(
            np.where(right, linked, 1 - linked)
        )

    bounds = [*[(None, None)] * len(ranker.calibration), (LOWEST_SHARE_LINKED, 1)]
    found = minimize(loss, [*ranker.calibration, LOWEST_SHARE_LINKED], bounds=bounds)
    return replace(ranker, calibration=tuple(found.x[:-1].round(2).tolist()))


def first_match_figures(ranker: Ranker, examples: Sequence[Example], thresholds: Sequence[float]) -> np.ndarray:
    """(thresholds, 3): the share of queries whose first match is that probable, and its precision and recall."""
    weights = np.array([example.weight for example in examples])
    probabilities, right = np.zeros((2, len(examples)))
    for place, example in enumerate(examples):
        if len(example.right):
            first = example.candidates.scores(ranker).argmax()
            probabilities[place], right[place] = example.candidates.probabilities(ranker)[first], example.right[first]
    duplicates = weights * [example.is_duplicate for example in examples]
    flagged = probabilities >= np.array(thresholds)[:, None]
    precision = flagged @ (weights * right) / (flagged @ weights).clip(1e-9)
    recall = flagged @ (duplicates * right) / max(duplicates.sum(), 1e-9)
    return np.column_stack([flagged @ weights / weights.sum(), precision, recall])
