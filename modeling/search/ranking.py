"""One score from all the signals, and the probability that a pair are duplicates."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..utils.linalg import unit
from .bags import overlaps
from .features import Features
from .relations import Pattern

OVERLAPS = ("words", "word pairs", "title letters", "query covered", "copied")
SIMILARITIES = (*OVERLAPS, "static vectors", "dense vectors")
NEAR_IN_TIME, FAR_IN_TIME = 50, 20_000  # documents in between
DENSITY_NEIGHBOURS, CLOSEST = 10, 5
LIKELY = 0.3
NEAR_COPY = 0.85
HIGHEST_PROBABILITY = 0.99  # for texts that are not identical
DEFAULTS_FILE = Path(__file__).with_name("default_rankers.json")

Signals = dict[str, np.ndarray]  # by name, a value for each candidate


def compare(queries: Features, query_rows: np.ndarray, others: Features) -> Signals:
    """SIMILARITIES, for each of `others` and its row of `queries`."""
    cosines = [
        np.einsum("ij,ij->i", unit(own)[query_rows], unit(theirs))
        for own, theirs in ((queries.static, others.static), (queries.dense, others.dense))
    ]
    return dict(zip(SIMILARITIES, [*overlaps(queries.bags, query_rows, others.bags).T, *cosines], strict=True))


def closeness_in_time(gaps: np.ndarray) -> np.ndarray:
    """`gaps` counts the documents that are dated between."""
    return (1 - np.log1p(gaps / NEAR_IN_TIME) / np.log1p(FAR_IN_TIME / NEAR_IN_TIME)).clip(0)


@dataclass(frozen=True)
class Candidates:
    """What one query may duplicate.

    Args:
        rows: Of the store.
        originals: The row of each one's original, which is its own unless it is a known duplicate.
        signals: How each stands to the query.
        patterns: The pattern that each follows.
        facts: What is known of the query itself.
    """

    rows: np.ndarray
    originals: np.ndarray
    signals: Signals
    patterns: list[Pattern]
    facts: dict[str, float]


class Shortlist(NamedTuple):
    """Groups of candidates, best first: the place of each one's best member, and what its probability rests on."""

    places: np.ndarray
    scores: np.ndarray
    evidence: Signals


@dataclass(frozen=True)
class Ranker:
    """The fitted numbers that order candidates and give them probabilities.

    Args:
        weights: Of each signal, as log odds among the candidates of one query.
        calibration: A logistic regression's weights for a shortlist's evidence.
        floors: The least probability of a kind of pair that is too rare for the regression to learn.
    """

    weights: dict[str, float]
    calibration: dict[str, float]
    floors: dict[str, float]

    def similarities(self, signals: Signals) -> np.ndarray:
        """The score of the texts alone: 1 for equal ones."""
        weights = {name: self.weights[name] for name in SIMILARITIES}
        return weighted_sum(weights, signals) / sum(weights.values())

    def shortlist(self, found: Candidates) -> Shortlist:
        """A group of known duplicates is listed once, with the odds of all its members. An identical text is first."""
        signals, log_odds = found.signals, weighted_sum(self.weights, found.signals)
        groups = np.unique(found.originals, return_inverse=True)[1]
        odds = np.bincount(groups, np.exp(log_odds))[groups]
        scores = np.log(odds) / sum(weight for weight in self.weights.values() if weight > 0)
        scores = np.where(signals["identical"], 1, scores.clip(0, 1))
        order = np.lexsort((-log_odds, -odds, ~signals["identical"]))
        places = order[np.sort(np.unique(groups[order], return_index=True)[1])]

        own = {name: values[places] for name, values in signals.items()}
        own |= {
            "similarity": self.similarities(own),
            "near copy": own["copied"] >= NEAR_COPY,
            "share of the odds": np.log(odds[places] / np.exp(log_odds).sum()),
        }
        own["planned, by similarity"] = (own["swapped word"] | own["batch"] | own["recurring"]) * own["similarity"]
        facts = found.facts | {
            "density": np.sort(own["similarity"])[::-1][1 : DENSITY_NEIGHBOURS + 1].sum() / DENSITY_NEIGHBOURS,
            "author's share of the closest": own["same author"][:CLOSEST].sum() / CLOSEST,
            "duplicates of the closest": own["duplicates drawn"][:CLOSEST].sum() / CLOSEST,
            "bias": 1.0,
        }
        return Shortlist(places, scores[places], own | {name: np.full(len(places), facts[name]) for name in facts})

    def probabilities(self, evidence: Signals) -> np.ndarray:
        fitted = expit(weighted_sum(self.calibration, evidence)).clip(max=HIGHEST_PROBABILITY)
        return np.maximum.reduce([fitted, *(floor * evidence[name] for name, floor in self.floors.items())])


def weighted_sum(weights: dict[str, float], signals: Signals) -> np.ndarray:
    return np.array(list(weights.values())) @ np.array([signals[name] for name in weights], float)


def ranker_name(has_bodies: bool, has_dense: bool) -> str:
    return f"{'texts' if has_bodies else 'titles'}{', with a transformer' * has_dense}"


@cache
def default_ranker(has_bodies: bool, has_dense: bool) -> Ranker:
    """benchmarks/search_weights.py fits these to the links inside the train splits of three trackers."""
    return Ranker(**json.loads(DEFAULTS_FILE.read_bytes())[ranker_name(has_bodies, has_dense)])
