"""What the benchmark asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from ...errors import import_extra

Suggestions = list[list[tuple[str, float]]]
SUGGESTIONS = 5


@dataclass(frozen=True)
class Setup:
    """`folder` is this method's own. `backbone` replaces MiniLM wherever a method starts from it."""

    folder: Path
    seed: int = 0
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    word_vectors: Mapping[str, Path] = field(default_factory=dict)


@dataclass
class Method(ABC):
    """A method embeds, suggests tags, or both. It returns None for the one that it does not do."""

    setup: Setup

    @abstractmethod
    def fit(self, documents: Dataset) -> None:
        """`documents` has `text` and `keywords`, and `topic` only for a method that is listed as reading it."""

    def encode(self, texts: list[str]) -> Any:
        """A dense or sparse matrix with a row for each text."""
        return None

    def generate_keywords(self, texts: list[str]) -> Suggestions | None:
        """Each text's five likeliest tags, best first, with their scores."""
        return None


def peer_library(name: str) -> Any:
    return import_extra(name, "benchmark")


def threads() -> int:
    """Methods get the threads that torch would use, so OMP_NUM_THREADS limits them. fastText is the exception."""
    return torch.get_num_threads()


def passes(documents: int, *, usual: int, examples: int) -> int:
    """The `usual` number of passes, or more on a small corpus, until `examples` have been seen."""
    return max(usual, min(examples // documents, 10 * usual))


def top_labels(scores: np.ndarray, labels: Sequence[str]) -> Suggestions:
    """The best labels for each row of `scores` (texts, labels)."""
    best, columns = torch.from_numpy(scores).topk(min(SUGGESTIONS, len(labels)))
    return [
        [(labels[column], score) for column, score in zip(*row, strict=True)]
        for row in zip(columns.tolist(), best.tolist(), strict=True)
    ]
