"""What the server has open, and the calls that its routes make."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from starlette.exceptions import HTTPException

from ..errors import UserError
from ..loading import load_model
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..search.filters import Filter
from ..search.hits import Hit
from ..search.index import Index
from ..tagging.suggestions import tag_texts
from ..tagging.trust import tag_thresholds
from ..topics.pipeline import ClusterAssigner
from ..triage.actions import Policy
from ..triage.answer import Triage, Triager
from .batching import Batcher
from .guard import WRITER_SECONDS

STATIC_INLINE_CHARACTERS = 20_000  # a few milliseconds of a `fast` model


def can_tag(model: object) -> TypeGuard[KeyGen2VecModel]:
    return isinstance(model, KeyGen2VecModel) and bool(model.config.tags)


class Service:
    def __init__(self, model: str | Path, index: str | Path | None, topics: str | Path | None) -> None:
        self.model = load_model(model)
        self.width = self.model.encode(["a"]).shape[1]
        self._index = Index(index, wait=WRITER_SECONDS) if index else None
        self._assigner = ClusterAssigner(self.model, topics) if topics else None
        is_static = isinstance(self.model, KeyGen2VecModel) and self.model.config.encoder == "static"
        self.batcher = Batcher(STATIC_INLINE_CHARACTERS if is_static else 0)
        self._thresholds = lru_cache(32)(self._measure_thresholds)
        present = {"tags": can_tag(self.model), "index": index, "topics": topics}
        self.answers = ["embeddings", *(name for name, there in present.items() if there)]

    def close(self) -> None:
        if self._index is not None:
            self._index.close()

    @property
    def index(self) -> Index:
        if self._index is None:
            raise HTTPException(404, "This server has no index. Start it with --index.")
        return self._index

    @property
    def assigner(self) -> ClusterAssigner:
        if self._assigner is None:
            raise HTTPException(404, "This server has no topics. Start it with --topics.")
        return self._assigner

    def embed(self, texts: list[str]) -> list[tuple[np.ndarray, int]]:
        """Each text's vector, and the number of tokens that were read."""
        return list(zip(self.model.encode(texts), map(len, self.model.tokenize(texts)), strict=True))

    def tags(self, texts: list[str], top_k: int, threshold: float, precision: float | None) -> Sequence[Any]:
        if not can_tag(self.model):
            raise HTTPException(404, "This server's model knows no tags.")
        return tag_texts(self.model, texts, top_k=top_k, threshold=self._lowest(top_k, threshold, precision))

    def triage(self, texts: list[str], top_k: int, threshold: float, precision: float | None) -> list[Triage]:
        self._lowest(top_k, threshold, precision)
        policy, parts = Policy(precision or Policy.precision), {"index": self._index, "topics": self._assigner}
        answers = Triager(self.model, policy=policy, top_k=top_k, threshold=threshold, **parts)(texts)  # type: ignore[arg-type]
        if precision is None:
            return answers
        return [replace(each, tags=each.tags and [tag for tag in each.tags if tag["safe"]]) for each in answers]

    def matches(self, texts: list[str], top_k: int, only: Filter | None) -> list[list[Hit]]:
        index = self.index
        return [index.match_one(text, date="now", top_k=top_k, only=only) for text in texts]

    def _lowest(self, top_k: int, threshold: float, precision: float | None) -> float | dict[str, float]:
        if precision is not None and threshold:
            raise UserError("Give either threshold or precision.")
        return threshold if precision is None else self._thresholds(precision, top_k)

    def _measure_thresholds(self, precision: float, top_k: int) -> dict[str, float]:
        return tag_thresholds(self.model, precision=precision, top_k=top_k) if can_tag(self.model) else {}
