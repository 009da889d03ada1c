"""One score from all the signals, and the probability that a pair are duplicates."""

from dataclasses import dataclass

import numpy as np

from ..utils.linalg import unit
from .bags import overlaps
from .features import Features

SIMILARITIES = ("words", "word pairs", "title letters", "query covered", "copied", "static vectors", "dense vectors")
SIGNALS = (*SIMILARITIES, "closeness in time", "low hubness")
COVERED, COPIED, STATIC, DENSE, TIME = range(3, 8)
NEAR_IN_TIME, FAR_IN_TIME = 50, 20_000  # documents in between
DENSITY_NEIGHBOURS = 10
LIKELY = 0.3  # about the best F1 on recorded links
NEAR_COPY = 0.85
HIGHEST_PROBABILITY = 0.99  # for texts that are not identical


def compare(queries: Features, query_rows: np.ndarray, others: Features, gaps: np.ndarray | None = None) -> np.ndarray:
    """(others, SIGNALS), for each of `others` and its row of `queries`. `gaps` counts the documents dated between."""
    cosines = [
        np.einsum("ij,ij->i", unit(own)[query_rows], unit(theirs))
        for own, theirs in ((queries.static, others.static), (queries.dense, others.dense))
    ]
    far = np.log1p(FAR_IN_TIME / NEAR_IN_TIME)
    closeness = np.zeros(len(others)) if gaps is None else (1 - np.log1p(gaps / NEAR_IN_TIME) / far).clip(0)
    return np.column_stack([overlaps(queries.bags, query_rows, others.bags), *cosines, closeness, 1 - others.hubness])


@dataclass(frozen=True)
class Ranker:
    """The fitted numbers that order candidates and give them probabilities.

    Args:
        weights: Of each of SIGNALS, as log odds among the candidates of one query.
        calibration: A logistic regression's weights for the columns of `evidence`.
    """

    weights: tuple[float, ...]
    calibration: tuple[float, ...]

    def scores(self, signals: np.ndarray) -> np.ndarray:
        return signals @ self.weights / sum(self.weights)

    def similarities(self, signals: np.ndarray) -> np.ndarray:
        """The score of the texts alone: 1 for equal ones."""
        return signals[:, :TIME] @ self.weights[:TIME] / sum(self.weights[:TIME])

    def evidence(self, signals: np.ndarray, density: np.ndarray | float, dated: np.ndarray | bool) -> np.ndarray:
        """A pair is likelier duplicates if it stands out from the query's neighbour `density`, and is no copy."""
        columns = (self.similarities(signals), density, signals[:, COPIED], signals[:, TIME], dated, 1.0)
        return np.column_stack(np.broadcast_arrays(*columns))

    def probabilities(self, signals: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        fitted = 1 / (1 + np.exp(-evidence @ self.calibration))
        # In a flood of near copies none stands out, and yet each is a duplicate.
        return np.clip(fitted, 0.5 * (signals[:, COPIED] >= NEAR_COPY), HIGHEST_PROBABILITY)


def neighbour_density(similarities: np.ndarray) -> float:
    """How like the query its other close documents are."""
    others = np.sort(similarities)[::-1][1 : DENSITY_NEIGHBOURS + 1]
    return float(others.sum() / DENSITY_NEIGHBOURS)


def default_ranker(has_bodies: bool, with_transformer: bool) -> Ranker:
    return DEFAULTS[has_bodies, with_transformer]


# Printed by benchmarks/search_weights.py, from the links inside the train splits of two Jira trackers.
DEFAULTS = {
    (True, False): Ranker(
        (0.6, 0.0, 2.01, 2.58, 0.0, 11.62, 0.0, 4.79, 7.19), (11.2, -5.38, -1.81, 1.93, -0.79, -6.45)
    ),
    (True, True): Ranker((0.63, 0.0, 0.0, 2.7, 0.0, 8.65, 5.86, 4.77, 7.18), (12.09, -5.37, -1.79, 1.97, -0.85, -7.09)),
    (False, False): Ranker(
        (1.75, 0.0, 5.22, 1.92, 0.0, 7.09, 0.0, 5.04, 6.41), (8.87, -4.02, -0.31, 1.96, -0.83, -6.14)
    ),
    (False, True): Ranker(
        (0.65, 0.0, 0.92, 0.94, 0.0, 4.2, 10.56, 4.94, 5.29), (12.26, -4.46, -1.01, 2.18, -0.99, -8.26)
    ),
}
