"""fastText, supervised on the tags."""

from pathlib import Path

import numpy as np
from datasets import Dataset
from sklearn.preprocessing import normalize

from ...data.pairs import count_tags
from ...text.words import split_words
from .method import SUGGESTIONS, Method, Suggestions, passes, peer_library

LABEL = "__label__"
SETTINGS = {"loss": "hs", "dim": 100, "lr": 0.25, "minCountLabel": 3}
# In fastText 0.9.3 each thread initialises a tenth of the table. With fewer, it may train on stray memory and hit NaN.
THREADS = 11


def as_line(text: str) -> str:
    return " ".join(split_words(text))


def write_examples(documents: Dataset, path: Path) -> list[str]:
    """Write fastText's training file, and return the tags. Its labels are their numbers, as a tag may hold spaces."""
    known = list(count_tags(documents))
    labels = {tag.casefold(): f"{LABEL}{number}" for number, tag in enumerate(known)}
    with path.open("w", encoding="utf-8") as file:
        for rows in documents.iter(10_000):
            for text, tags in zip(rows["text"], rows["keywords"], strict=True):
                print(*(labels[tag.casefold()] for tag in tags), as_line(text), file=file)
    return known


class FastText(Method):
    def fit(self, documents: Dataset) -> None:
        path = self.setup.folder / "train.txt"
        self.tags = write_examples(documents, path)
        self.model = peer_library("fasttext").train_supervised(
            str(path),
            epoch=passes(len(documents), usual=25, examples=250_000),
            thread=THREADS,
            seed=self.setup.seed,
            verbose=0,
            **SETTINGS,
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return normalize(np.stack([self.model.get_sentence_vector(as_line(text)) for text in texts]))

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        found = self.model.predict([as_line(text) for text in texts], k=SUGGESTIONS)
        return [
            [(self.tags[int(label.removeprefix(LABEL))], float(score)) for label, score in zip(*row, strict=True)]
            for row in zip(*found, strict=True)
        ]
