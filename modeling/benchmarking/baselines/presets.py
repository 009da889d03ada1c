"""KeyGen2Vec itself, trained as `keygen2vec train` does it."""

from dataclasses import dataclass

import numpy as np
from datasets import Dataset

from ...training.keygen.trainer import train
from .method import Method, Suggestions


@dataclass
class Preset(Method):
    preset: str
    extract_keywords: bool = False

    def fit(self, documents: Dataset) -> None:
        self.model = train(
            documents,
            self.setup.folder,
            preset=self.preset,
            backbone=None if self.preset == "paper" else self.setup.backbone,
            seed=self.setup.seed,
            extract_keywords=self.extract_keywords,
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.model.encode(texts)

    def generate_keywords(self, texts: list[str]) -> Suggestions | None:
        return None if self.extract_keywords else self.model.suggest_tags(texts)
