"""From the context that the tag head reads to the document's vector.

Tags such as `urgent` must be predicted, and must not become groups. So the two part here, after one run of the encoder.
"""

import torch
from torch import nn
from torch.nn import functional as F

from .configuration_keygen2vec import KeyGen2VecConfig

SHIFT_WIDTH = 64


class TopicMap(nn.Module):
    """Linear and without a bias, so a static model's vector stays a weighted mean of token vectors.

    A static model's context has lost its words, so each token of the corpus also shifts the first coordinates.
    """

    weight: torch.Tensor
    slots: torch.Tensor
    shifts: torch.Tensor

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        tokens, width = int((config.topic_map or {}).get("tokens", 0)), config.hidden_size
        self.register_buffer("weight", torch.zeros(width, width))
        self.register_buffer("slots", torch.zeros(config.vocab_size if tokens else 0, dtype=torch.long))
        self.register_buffer("shifts", torch.zeros(tokens + 1, min(SHIFT_WIDTH, width)))  # other tokens get row 0

    @property
    def has_shifts(self) -> bool:
        return len(self.slots) > 0

    def shift(self, input_ids: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """The mean shift of each text, under the `weights` that pooled its context."""
        return (weights[:, None].float() @ F.embedding(self.slots[input_ids], self.shifts).float())[:, 0]

    def forward(self, contexts: torch.Tensor, shifts: torch.Tensor | None = None) -> torch.Tensor:
        vectors = (contexts.float() @ self.weight.float()).float()  # under autocast, the product is bfloat16
        return vectors if shifts is None else shifted(vectors, shifts)


def shifted(vectors: torch.Tensor, shifts: torch.Tensor) -> torch.Tensor:
    """In place."""
    vectors[:, : shifts.shape[1]] += shifts
    return vectors
