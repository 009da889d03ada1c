"""What the benchmark asks of a method, and what the methods share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ...data.corpus import Corpus
from ...errors import import_extra
from ...text.languages import ENGLISH_BACKBONE
from ...text.words import find_stop_words, split_words

Suggestions = list[list[tuple[str, float]]]
SUGGESTIONS = 5


@dataclass(frozen=True)
class Setup:
    """`folder` is this method's own. `backbone` replaces MiniLM wherever a method starts from it.

    `models` holds, by preset, those that a corpus's earlier trials have trained.
    """

    folder: Path
    seed: int = 0
    backbone: str = ENGLISH_BACKBONE
    word_vectors: Mapping[str, Path] = field(default_factory=dict)
    models: Path | None = None


@dataclass
class Method(ABC):
    """A method embeds, suggests tags, or both. It returns None for the one that it does not do."""

    setup: Setup

    @abstractmethod
    def fit(self, documents: Corpus) -> None:
        """`documents` has topics only for a method that is listed as reading them."""

    def encode(self, texts: list[str]) -> np.ndarray | sparse.spmatrix | None:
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


class Vocabulary:
    """The words that a corpus holds twice or more, commonest first."""

    def __init__(self, texts: Iterable[str], *, keep_stop_words: bool = True, limit: int = 50_000) -> None:
        counts = Counter(word for text in texts for word in split_words(text))
        self.stop_words = set() if keep_stop_words else find_stop_words(counts)
        self.use([word for word, count in counts.most_common() if count > 1 and word not in self.stop_words][:limit])

    def use(self, words: list[str]) -> None:
        self.words = words
        self.numbers = {word: number for number, word in enumerate(words)}

    def known(self, text: str) -> list[str]:
        return [word for word in split_words(text) if word in self.numbers]

    def ids(self, text: str) -> list[int]:
        return [self.numbers[word] for word in self.known(text)]
