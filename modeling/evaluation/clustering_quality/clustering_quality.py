"""Purity, NMI and pair-F1 of a clustering. This file travels to the Hub, so it stands alone."""

from typing import Any

import datasets
import evaluate
import numpy as np

DESCRIPTION = "How well clusters recreate known classes: purity, normalised mutual information and pair-counting F1."
INPUTS = """
Args:
    predictions: the cluster of each item, as strings or numbers.
    references: the true class of each item, as strings or numbers.
Returns:
    purity, nmi and pair_f1, each from 0 to 1. Higher is better.
"""
CITATION = """@book{manning2008introduction,
  title={Introduction to Information Retrieval},
  author={Manning, Christopher D. and Raghavan, Prabhakar and Sch{\\"u}tze, Hinrich},
  publisher={Cambridge University Press},
  year={2008}
}"""


def compare_partitions(predictions: Any, references: Any) -> dict[str, float]:
    """All three measures, from the non-empty cells of the contingency table."""
    if len(predictions) != len(references) or len(predictions) == 0:
        raise ValueError(
            f"Got {len(predictions)} predictions and {len(references)} references. "
            "Give one of each for every item, and at least one item."
        )
    clusters, classes = _number(predictions), _number(references)
    cluster_sizes, class_sizes = np.bincount(clusters), np.bincount(classes)
    cells, cell_sizes = np.unique(clusters * len(class_sizes) + classes, return_counts=True)

    majorities = np.zeros_like(cluster_sizes)
    np.maximum.at(majorities, cells // len(class_sizes), cell_sizes)

    entropies = _entropy(cluster_sizes) + _entropy(class_sizes)
    information = entropies - _entropy(cell_sizes)
    pairs = _pairs(cluster_sizes) + _pairs(class_sizes)  # 2 TP + FP + FN

    # A denominator is zero only when both sides are one group, or both all singletons: they agree.
    return {
        "purity": float(majorities.sum() / len(clusters)),
        "nmi": min(1.0, max(0.0, 2 * information / entropies)) if entropies else 1.0,
        "pair_f1": 2 * _pairs(cell_sizes) / pairs if pairs else 1.0,
    }


def _number(labels: Any) -> np.ndarray:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in _as_list(labels)], dtype=np.int64)


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(sizes: np.ndarray) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _as_list(labels: Any) -> list[Any]:
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def _as_text(label: Any) -> str:
    """Labels are stored as text: a numeric feature would merge "007" with "7", or 1.2 with 1.7."""
    label = label.tolist() if hasattr(label, "tolist") else label
    if not isinstance(label, str | int | float) or label != label:
        raise ValueError(f"A label must be a string or a number, not {label!r}. Leave out items that have none.")
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


class ClusteringQuality(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=DESCRIPTION,
            citation=CITATION,
            inputs_description=INPUTS,
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add the clusters and classes of several items."""
        super().add_batch(
            predictions=[_as_text(label) for label in _as_list(predictions)],
            references=[_as_text(label) for label in _as_list(references)],
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
        """Add the cluster and class of one item. `evaluate.combine` names them in the plural."""
        item = {"predictions": prediction, "references": reference} | plural
        super().add(**{name: _as_text(label) for name, label in item.items()})

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        # Slicing reads a whole Arrow column at once, far faster than iterating over it.
        return compare_partitions(predictions[:], references[:])
