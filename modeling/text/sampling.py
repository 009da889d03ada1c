"""Uniform samples of texts, the same each time."""

import random
from collections.abc import Iterable, Sequence

import numpy as np


def sample_texts(texts: Sequence[str], size: int) -> list[str]:
    """At most `size` texts in their order. `texts` may be a Dataset's column."""
    if len(texts) <= size:
        return list(texts[:])
    rows = np.sort(np.random.default_rng(0).choice(len(texts), size, replace=False)).tolist()
    return [texts[row] for row in rows] if isinstance(texts, list | tuple) else list(texts[rows])


class TextSample:
    """At most `size` of the texts that pass by, in flat memory."""

    def __init__(self, size: int) -> None:
        self.size, self.seen, self._random = size, 0, random.Random(0)
        self.texts: list[str] = []

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.seen += 1
            if self.seen <= self.size:
                self.texts.append(text)
            elif (place := int(self._random.random() * self.seen)) < self.size:
                self.texts[place] = text
