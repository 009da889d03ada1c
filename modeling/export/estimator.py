"""KeyGen2Vec as a scikit-learn estimator."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from datasets import Dataset
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted

from ..data import split_keywords
from ..errors import UserError
from ..evaluation.tagging import score_tagging
from ..models.text_model import as_texts
from ..training.settings import Config
from ..training.trainer import train


class KeyGen2Vec(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """`fit(texts, keywords)` trains, `transform` gives unit vectors, and `predict` each text's `top_k` tags.

    The trained model is `model_`.

    Args:
        preset, backbone, epochs, config: as for `keygen2vec.train`.
        top_k: how many tags `predict` gives.
        random_state: the seed.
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
        """Each of `keywords` is a list of tags, or one cell such as "c++, templates".

        They may also be a 0/1 matrix, as from `MultiLabelBinarizer`, whose columns are then called label_0, label_1
        and so on, or a DataFrame of such columns, named for their tags.
        """
        keywords = list(keywords) if isinstance(keywords, Iterator) else keywords
        self._indicators = _indicator_names(keywords)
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

    def predict(self, texts: Iterable[str]) -> list[list[str]] | np.ndarray:
        """Each text's `top_k` tags. If `fit` got a 0/1 matrix: another, with a 1 for a probability of 0.5 or more."""
        check_is_fitted(self)
        if self._indicators:
            return (self.predict_proba(texts) >= 0.5).astype(int)
        return [[tag for tag, _ in tags] for tags in self.model_.suggest_tags(texts, self.top_k)]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Each tag's own probability, as (texts, `classes_`). A row need not sum to 1."""
        check_is_fitted(self)
        known = self.model_.all_tags
        ranked = self.model_.rank_tags(texts, len(known), batch_size=32)
        # The spare last column is for a class that no training document had.
        chances = np.zeros((len(ranked.numbers), len(known) + 1), np.float32)
        np.put_along_axis(chances, ranked.numbers, ranked.probabilities, 1)
        places = {tag.casefold(): number for number, tag in enumerate(known)}
        return chances[:, [places.get(tag.casefold(), -1) for tag in self.classes_]]

    @property
    def classes_(self) -> np.ndarray:
        """The tags, sorted as `MultiLabelBinarizer` sorts them, or an indicator matrix's columns in their order."""
        return np.array(self._indicators or sorted(self.model_.all_tags), dtype=object)

    def score(self, texts: Iterable[str], keywords: Iterable[Any]) -> float:
        """Precision at 1, which a grid search maximises."""
        check_is_fitted(self)
        return score_tagging(self.model_.suggest_tags(texts, 1), _tag_lists(keywords), ks=(1,))["precision_at_1"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.target_tags.required = True, False, True
        return tags


def _tag_lists(keywords: Iterable[Any] | None) -> list[list[str]]:
    if keywords is None:
        raise UserError("KeyGen2Vec learns from tags. Pass them as the second argument, one list for each text.")
    keywords = list(keywords) if isinstance(keywords, Iterator) else keywords
    if names := _indicator_names(keywords):
        marks = sparse.csr_array(keywords if sparse.issparse(keywords) else np.asarray(keywords, np.int8)) != 0
        return [[names[column] for column in row] for row in np.split(marks.indices, marks.indptr[1:-1])]
    return [split_keywords(cell) for cell in keywords]


def _indicator_names(keywords: Any) -> list[str]:
    """A name for each column of a 0/1 matrix, and none for anything else."""
    try:
        if keywords is None or not is_multilabel(keywords):
            return []
    except (ValueError, TypeError):  # lists of unequal length
        return []
    cells = keywords.tocsr().data if sparse.issparse(keywords) else np.asarray(keywords)
    if not np.isin(cells, (0, 1)).all():
        return []
    numbered = [f"label_{place}" for place in range(np.shape(keywords)[1])]
    return [" ".join(str(name).split()) for name in getattr(keywords, "columns", numbered)]
