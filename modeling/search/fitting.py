"""Fitting the ranking and its probabilities to known duplicates."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..utils.progress import progress_bar
from .bags import owners
from .matching import Match
from .ranking import SIMILARITIES, Candidates, Ranker
from .retrieval import Snapshot

logger = logging.getLogger(__name__)

MOST_DUPLICATES, MOST_OTHERS = 1000, 1500  # queries
FEWEST_LINKS, FEWEST_REFUSALS = 20, 5
CALIBRATED_RANKS = 3
HIGHEST_WEIGHT = 40
PULL_TO_START = 0.5  # so that a few links move the numbers only a little
FLOOR_PRIOR = 3  # pairs that a floor's starting value counts as


@dataclass(frozen=True)
class Example:
    """One query's candidates.

    Args:
        candidates: As the query saw them.
        right: Which of them it duplicates.
        judged: Of which that is known.
        weight: How many queries it stands for.
    """

    candidates: Candidates
    right: np.ndarray
    judged: np.ndarray
    weight: float = 1.0


def sample(rows: np.ndarray, most: int) -> dict[int, float]:
    """Some of `rows`, with how many each stands for."""
    chosen = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    return dict.fromkeys(chosen.tolist(), len(rows) / max(len(chosen), 1))


def examples_of(now: Snapshot, most_duplicates: int = MOST_DUPLICATES, most_others: int = MOST_OTHERS) -> list[Example]:
    """The index's own documents as queries, each as it was filed.

    While a tracker recorded links, a pair with none is wrong. Elsewhere only the pairs that a person decided count.
    """
    history, rows = now.history, now.store.rows()
    groups, places = history.originals(), now.timeline.places if len(now.timeline.order) else np.arange(now.size)
    later = np.where(places[history.duplicates] > places[history.targets], history.duplicates, history.targets)
    recorded, weights = np.unique(later[~history.by_hand]), {}
    if len(recorded) >= FEWEST_LINKS:
        span = np.sort(places[recorded])[-most_duplicates:]
        rows = rows[(span[0] <= places[rows]) & (places[rows] <= span[-1])]
        is_duplicate = np.isin(rows, later)
        weights = sample(rows[~is_duplicate], most_others) | dict.fromkeys(rows[is_duplicate].tolist(), 1.0)
    decided = [row for row, *_ in history.decisions[-most_duplicates:]]
    has_refusals = sum(not confirmed for _, _, confirmed, _ in history.decisions) >= FEWEST_REFUSALS

    examples = []
    for row in progress_bar(sorted({*weights, *decided}), "Learning from links"):
        found = Match.of_row(now, row).candidates()
        right = groups[found.rows] == groups[row]
        judged = right | np.isin(groups[found.rows], groups[history.decided_with(row, False)])
        examples.append(Example(found, right, (judged & has_refusals) | (row in weights), weights.get(row, 1.0)))
    return examples


def fit(start: Ranker, examples: Sequence[Example], pull: float = PULL_TO_START) -> Ranker:
    return calibrate(fit_weights(start, examples, pull), examples, pull)


def fit_weights(start: Ranker, examples: Sequence[Example], pull: float) -> Ranker:
    """Make each duplicate pick a member of its group among its candidates, by a softmax over their scores."""
    useful = [example for example in examples if example.right.any()]
    if not useful:
        return start
    names, before = list(start.weights), np.array(list(start.weights.values()))
    signals = np.hstack([[example.candidates.signals[name] for name in names] for example in useful]).T
    right = np.concatenate([example.right for example in useful])
    queries = owners([len(example.right) for example in useful])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moved = np.exp(signals @ weights), weights - before
        of_all, of_right = np.bincount(queries, odds), np.bincount(queries, odds * right)
        slopes = (odds / of_all[queries] - odds * right / of_right[queries]) @ signals
        return np.log(of_all / of_right).sum() + pull * moved @ moved, slopes + 2 * pull * moved

    # A search uses the similarities' weights too, and no likeness may count against a text.
    bounds = [(0 if name in SIMILARITIES else -HIGHEST_WEIGHT, HIGHEST_WEIGHT) for name in names]
    found = minimize(loss, before, jac=True, bounds=bounds)
    return replace(start, weights=dict(zip(names, found.x.round(2).tolist(), strict=True)))


def calibrate(ranker: Ranker, examples: Sequence[Example], pull: float) -> Ranker:
    """Logistic regression on each query's best matches. A floor moves to the share of its kind that are linked."""
    names, before = [*ranker.calibration, *ranker.floors], np.array(list(ranker.calibration.values()))
    rows = []
    for example in examples:
        places, _, evidence = ranker.shortlist(example.candidates)
        for rank in np.flatnonzero(example.judged[places[:CALIBRATED_RANKS]]):
            rows.append([example.right[places[rank]], example.weight, *(evidence[name][rank] for name in names)])
    if not rows:
        return ranker
    right, weights, *columns = np.array(rows, float).T
    inputs, kinds = np.array(columns[: len(before)]).T, columns[len(before) :]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, moved = inputs @ values, values - before
        slopes = (weights * (expit(log_odds) - right)) @ inputs
        return weights @ (
            np.logaddexp(0, log_odds) - right * log_odds
        ) + pull * moved @ moved, slopes + 2 * pull * moved

    found = minimize(loss, before, jac=True, method="L-BFGS-B").x.round(2).tolist()
    floors = {
        name: round(float((weights @ (kind * right) + FLOOR_PRIOR * floor) / (weights @ kind + FLOOR_PRIOR)), 2)
        for (name, floor), kind in zip(ranker.floors.items(), kinds, strict=True)
    }
    return Ranker(ranker.weights, dict(zip(ranker.calibration, found, strict=True)), floors)
