"""fastText, supervised on the tags."""

import numpy as np
from datasets import Dataset
from sklearn.preprocessing import normalize

from ..data.pairs import count_tags
from ..data.words import split_words
from .method import SUGGESTIONS, Method, Suggestions, passes, peer_library, threads

LABEL = "__label__"
SETTINGS = {"loss": "hs", "dim": 100, "lr": 0.5, "minCountLabel": 3}


def as_line(text: str) -> str:
    return " ".join(split_words(text))


class FastText(Method):
    def fit(self, documents: Dataset) -> None:
        self.tags = list(count_tags(documents))
        labels = {tag.casefold(): f"{LABEL}{number}" for number, tag in enumerate(self.tags)}  # tags may hold spaces
        path = self.setup.folder / "train.txt"
        with path.open("w", encoding="utf-8") as file:
            for rows in documents.iter(10_000):
                for text, tags in zip(rows["text"], rows["keywords"], strict=True):
                    print(*(labels[tag.casefold()] for tag in tags), as_line(text), file=file)
        self.model = peer_library("fasttext").train_supervised(
            str(path),
            epoch=passes(len(documents), usual=25, examples=250_000),
            thread=threads(),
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
