"""Where `evaluate.load` finds the clustering metric."""

from pathlib import Path


def metric_path() -> str:
    """The folder of the `evaluate` module for purity, NMI and pair-F1. It also holds the card and the Space's page."""
    return str(Path(__file__).resolve().with_name("clustering_quality"))
