"""One score from all the signals, and the probability that a pair are duplicates."""

from dataclasses import dataclass

import numpy as np

from .bags import overlaps
from .detail import unit
from .features import Features

SIGNALS = (
    "words",
    "word pairs",
    "title letters",
    "query covered",
    "copied",
    "detail",
    "transformer",
    "closeness in time",
)
COPIED, DETAIL, TRANSFORMER, TIME = range(4, 8)
NEAR_IN_TIME, FAR_IN_TIME = 50, 20_000  # documents in between
UNKNOWN_GAP = 2000
CROWD = 10
NEAR_COPY = 0.85
HIGHEST_PROBABILITY = 0.99  # for texts that are not identical


def compare(queries: Features, query_rows: np.ndarray, others: Features, gaps: np.ndarray | None = None) -> np.ndarray:
    """(others, SIGNALS), for each of `others` and its row of `queries`. `gaps` counts the documents dated between."""
    cosines = [
        np.einsum("ij,ij->i", unit(own)[query_rows], unit(theirs))
        for own, theirs in ((queries.details, others.details), (queries.meanings, others.meanings))
    ]
    far = np.log1p(FAR_IN_TIME / NEAR_IN_TIME)
    closeness = np.zeros(len(others)) if gaps is None else (1 - np.log1p(gaps / NEAR_IN_TIME) / far).clip(0)
    return np.column_stack([overlaps(queries.bags, query_rows, others.bags), *cosines, closeness])


@dataclass(frozen=True)
class Ranker:
    """
    Args:
        weights: Of each of SIGNALS, as log odds among the candidates of one query.
        calibration: A logistic regression's weights for the columns of `evidence`.
        likely: The probability from which a match is worth a look.
    """

    weights: tuple[float, ...]
    calibration: tuple[float, ...]
    likely: float

    def scores(self, signals: np.ndarray) -> np.ndarray:
        return signals @ self.weights / sum(self.weights)

    def similarities(self, signals: np.ndarray) -> np.ndarray:
        """The score of the texts alone: 1 for equal ones."""
        return signals[:, :TIME] @ self.weights[:TIME] / sum(self.weights[:TIME])

    def evidence(
        self, signals: np.ndarray, crowd: np.ndarray | float, size: np.ndarray | int, dated: bool
    ) -> np.ndarray:
        """A pair is likelier duplicates if it stands out from the query's `crowd`, and shares more than a few words."""
        columns = (signals @ self.weights / sum(self.weights[:TIME]), crowd, np.log1p(size), dated, 1.0)
        return np.column_stack(np.broadcast_arrays(*columns))

    def probabilities(self, signals: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        fitted = 1 / (1 + np.exp(-evidence @ self.calibration))
        # People seldom link each of a flood of near copies, so links make those look less likely than they are.
        return np.clip(fitted, 0.5 * (signals[:, COPIED] >= NEAR_COPY), HIGHEST_PROBABILITY)


def crowd_of(similarities: np.ndarray) -> float:
    """How like the query its other close documents are."""
    others = np.sort(similarities)[::-1][1 : CROWD + 1]
    return float(others.sum() / CROWD)


# Printed by benchmarks/search_weights.py, from the links inside the train splits of two Jira trackers.
DEFAULT = Ranker((4, 2, 3, 4, 0, 12, 0, 5), (12, -6, 0, -1, -6), 0.2)
WITH_TRANSFORMER = Ranker((4, 2, 3, 4, 0, 9, 6, 5), (12, -6, 0, -1, -6), 0.2)
