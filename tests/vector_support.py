"""A stand-in model whose vectors a test can predict."""

from uuid import uuid4
from zlib import crc32

import numpy as np


class WordModel:
    """The mean of a fixed random vector for each word. It cannot read words outside ASCII, and records its work."""

    def __init__(self):
        self.name, self.encoded = uuid4().hex, []

    def fingerprint(self):
        return self.name

    def encode(self, texts):
        self.encoded += texts
        vectors = np.array([sum(map(self._word, text.lower().split() or [""])) for text in texts], dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @staticmethod
    def _word(word):
        return np.random.default_rng(crc32(word.encode()) if word.isascii() else 0).normal(size=64)


def themed(sizes):
    """Documents in themes of the given sizes. All carry the tag "common", and each theme has one of its own."""
    themes = [theme for theme, size in zip(THEMES, sizes, strict=False) for _ in range(size)]
    return {
        "id": [f"d{row}" for row in range(len(themes))],
        "text": [f"the {theme} {theme} item{row}" for row, theme in enumerate(themes)],
        "keywords": [["common", f"about {theme}"] for theme in themes],
    }


THEMES = ("espresso", "tulip", "violin", "glacier", "falcon", "denim", "oregano")
