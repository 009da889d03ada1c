"""An untouched Hub encoder, such as BERT, as the facet baselines use it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ..errors import option
from ..utils.backbone import Backbone
from ..utils.hardware import has_fast_bfloat16

MAX_TOKENS = 128


class HubEncoder:
    def __init__(self, name: str) -> None:
        self.backbone = Backbone.load(name, f"or do without it by {option('baselines', 'fast')}")
        self.backbone.model.to(torch.bfloat16 if has_fast_bfloat16() else torch.float32)  # BERT is slow
        self._pooled: dict[str, Tensor] = {}

    def token_states(self, texts: Sequence[str]) -> list[Tensor]:
        """For each text, (tokens, hidden), with the special tokens."""
        states = dict(self._run(texts))
        return [states[text] for text in texts]

    def pooled(self, texts: Sequence[str], pooling: str) -> Tensor:
        """(texts, hidden): the first token's state for "cls", else the mean of all. Each text is encoded only once."""
        for text, states in self._run([text for text in texts if text not in self._pooled]):
            self._pooled[text] = torch.stack([states[0], states.mean(0)])
        return torch.stack([self._pooled[text][int(pooling != "cls")] for text in texts])

    def _run(self, texts: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
        waiting, limit = list(dict.fromkeys(texts)), min(MAX_TOKENS, self.backbone.max_tokens)
        ids = self.backbone.tokenizer(waiting, truncation=True, max_length=limit)["input_ids"] if waiting else []
        for rows, states, _ in self.backbone.token_states(ids):
            yield from ((waiting[row], own[: len(ids[row])]) for row, own in zip(rows, states.cpu(), strict=True))
