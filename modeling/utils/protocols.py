"""What the jobs ask of a model that need not be one of ours."""

from typing import Protocol

import numpy as np


class Encoder(Protocol):
    """Anything that turns texts into vectors. Our own models are `TextModel`s, which can do more."""

    def encode(self, texts: list[str]) -> np.ndarray:
        """(texts, width)"""

    def fingerprint(self) -> str:
        """A name that changes whenever the vectors would."""
