"""The optional signal from an untouched sentence encoder. It reads titles alone, which takes a tenth of the time."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import option
from ..utils.processes import ALONE, ARRAY, SharedWork
from .cleaning import Cleaner

if TYPE_CHECKING:
    from ..utils.backbone import Backbone

DEFAULT_TRANSFORMER = "sentence-transformers/all-MiniLM-L6-v2"
FEW_TEXTS = 100
PART_SIZE = 2048


class Transformer:
    """A Hub encoder or its folder, loaded when it is first used."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)

    @cached_property
    def backbone(self) -> "Backbone":
        from ..utils.backbone import Backbone

        return Backbone.load(self.name, f"or do without {option('transformer')}")

    def read(self, texts: Iterable[str], cleaner: Cleaner, shared: SharedWork = ALONE) -> np.ndarray:
        """Many vectors go through the cache, so that a build that is stopped loses little."""
        from ..utils.cache import encode_cached

        openings = list(map(cleaner.preview, texts))
        if shared is not ALONE:
            parts = [openings[start : start + PART_SIZE] for start in range(0, len(openings), PART_SIZE)]
            return np.vstack(list(map(shared.prepare(self.encode, lambda: parts, self.fingerprint, ARRAY), parts)))
        return encode_cached(self, openings) if len(openings) > FEW_TEXTS else self.encode(openings)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.backbone.embed(texts)

    def fingerprint(self) -> str:
        from ..models.text_model import hash_weights

        return f"untouched-{hash_weights(self.backbone.model)}"

    def save(self, folder: Path) -> None:
        from ..utils.progress import without_progress_bars

        with without_progress_bars():
            self.backbone.model.save_pretrained(folder)
        self.backbone.tokenizer.save_pretrained(folder)
