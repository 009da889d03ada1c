"""KeyGen2Vec as a scikit-learn estimator."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from datasets import Dataset
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..data import split_keywords
from ..errors import UserError
from ..evaluation.tagging import score_tagging
from ..models.text_model import as_texts
from ..training.keygen.trainer import train
from ..training.settings import Config


class KeyGen2Vec(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit(texts, keywords)` trains, `transform` gives unit vectors, and `predict` each text's `top_k` tags.

    The other parameters are those of `keygen2vec.train`. The trained model is `model_`.
    """

    def __init__(
        self,
        preset: str = "auto",
        *,
        backbone: str | None = None,
        epochs: int | None = None,
        top_k: int = 5,
        config: Config = None,
        random_state: int | None = None,
    ) -> None:
        self.preset = preset
        self.backbone = backbone
        self.epochs = epochs
        self.top_k = top_k
        self.config = config
        self.random_state = random_state

    def fit(self, texts: Iterable[str], keywords: Iterable[Any]) -> Self:
        """Each of `keywords` is a list of tags, or one cell such as "c++, templates"."""
        columns: dict[str, list] = {"text": as_texts(texts), "keywords": _tag_lists(keywords)}
        if len(columns["text"]) != len(columns["keywords"]):
            raise UserError(f"Got {len(columns['text'])} texts and tags for {len(columns['keywords'])}.")
        with TemporaryDirectory() as folder:
            self.model_ = train(
                Dataset.from_dict(columns),
                Path(folder),
                preset=self.preset,
                backbone=self.backbone,
                config=self.config,
                epochs=self.epochs,
                seed=self.random_state,
            )
        self._n_features_out = self.model_.config.hidden_size
        return self

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.encode(texts)

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        check_is_fitted(self)
        return [[tag for tag, _ in tags] for tags in self.model_.generate_keywords(texts, self.top_k)]

    def score(self, texts: Iterable[str], keywords: Iterable[Any]) -> float:
        """Precision at 1, which a grid search maximises."""
        check_is_fitted(self)
        return score_tagging(self.model_.generate_keywords(texts, 1), _tag_lists(keywords), ks=(1,))["precision_at_1"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.target_tags.required = True, False, True
        return tags


def _tag_lists(keywords: Iterable[Any] | None) -> list[list[str]]:
    if keywords is None:
        raise UserError("KeyGen2Vec learns from tags. Pass them as the second argument, one list for each text.")
    return [split_keywords(cell) for cell in keywords]
