"""What the server has open, and the calls that its routes make."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException

from ..errors import UserError
from ..loading import load_model
from ..search.filters import Filter
from ..search.index import Index
from ..search.records import Hit
from ..tagging.suggestions import tag_texts
from ..tagging.trust import tag_thresholds
from ..topics.pipeline import ClusterAssigner
from . import limits
from .batching import Batcher

STATIC_INLINE_CHARACTERS = 20_000  # a few milliseconds of a `fast` model
MOST_DUPLICATES = 5


class Service:
    def __init__(self, model: str | Path, index: str | Path | None, topics: str | Path | None) -> None:
        self.model: Any = load_model(model)
        self.width = self.model.encode(["a"]).shape[1]
        self._index = Index(index, wait=limits.WRITER_SECONDS) if index else None
        self._assigner = ClusterAssigner(self.model, topics) if topics else None
        is_static = getattr(self.model.config, "encoder", None) == "static"
        self.batcher = Batcher(STATIC_INLINE_CHARACTERS if is_static else 0)
        self._thresholds = lru_cache(32)(self._measure_thresholds)
        present = {"tags": hasattr(self.model, "suggest_tags"), "index": index, "topics": topics}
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
        if "tags" not in self.answers:
            raise HTTPException(404, "This server has a facets model, which knows no tags.")
        if precision is not None and threshold:
            raise UserError("Give either threshold or precision.")
        lowest = threshold if precision is None else self._thresholds(precision, top_k)
        return tag_texts(self.model, texts, top_k=top_k, threshold=lowest)

    def matches(self, texts: list[str], top_k: int, only: Filter | None) -> list[list[Hit]]:
        """The texts count as written now, since recent documents are likelier duplicates."""
        index, now = self.index, datetime.now(UTC)
        return [index.match_one(text, date=now, top_k=top_k, only=only) for text in texts]

    def likely_duplicates(self, texts: list[str]) -> list[list[Hit]]:
        likely = self.index.likely
        found = self.matches(texts, MOST_DUPLICATES, None)
        return [[hit for hit in hits if (hit.probability or 0) >= likely] for hits in found]

    def _measure_thresholds(self, precision: float, top_k: int) -> dict[str, float]:
        return tag_thresholds(self.model, precision=precision, top_k=top_k)
