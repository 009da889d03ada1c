"""The paper's test of document vectors: does plain k-means find the topics? And where its metric lies."""

import warnings
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ..errors import UserError
from .clustering_quality.clustering_quality import compare_partitions


def papers_kmeans(clusters: int, seed: int) -> KMeans:
    return KMeans(clusters, init="random", n_init=10, max_iter=50, random_state=seed)


def score_clustering(
    vectors: np.ndarray, topics: Iterable[Hashable], *, runs: int = 10, seed: int = 0
) -> dict[str, float]:
    """The mean of purity, NMI and pair-F1 over `runs` runs, and the standard deviation of each as `NAME_std`."""
    topics = list(topics)
    topic_count = len(set(topics))
    if np.shape(vectors)[0] != len(topics):
        raise UserError(f"Got {np.shape(vectors)[0]} vectors and {len(topics)} topics. Give one topic for each vector.")
    if topic_count < 2:
        raise UserError(f"Scoring clusters needs at least two different topics, and the data has {topic_count}.")
    if runs < 1:
        raise UserError(f"runs must be 1 or more, not {runs}.")

    scores = []
    for run in range(runs):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal vectors just score low
            scores.append(compare_partitions(papers_kmeans(topic_count, seed + run).fit_predict(vectors), topics))
    values = {name: [score[name] for score in scores] for name in scores[0]}
    means = {name: float(np.mean(column)) for name, column in values.items()}
    return means | {f"{name}_std": float(np.std(column)) for name, column in values.items()}


def metric_path() -> str:
    """The folder of the `evaluate` module for purity, NMI and pair-F1. It also holds the card and the Space's page."""
    return str(Path(__file__).resolve().with_name("clustering_quality"))
