"""An untouched Hub encoder, such as BERT, as the facet baselines use it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from ..errors import UserError, first_line
from ..hardware import has_fast_bfloat16, own_device
from ..loading import without_progress_bars
from ..models.text_model import batches_by_length

MAX_TOKENS = 128


class HubEncoder:
    def __init__(self, name: str) -> None:
        try:
            with without_progress_bars():
                dtype = torch.bfloat16 if has_fast_bfloat16() else torch.float32  # BERT takes most of the time
                self.model = AutoModel.from_pretrained(name, dtype=dtype, trust_remote_code=False)
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot load or download {name}: {first_line(error).rstrip('.')}. "
                "To do without it, add --baselines fast."
            ) from error
        self.model.to(own_device()).eval()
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

    @torch.no_grad()
    def _run(self, texts: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
        limit = min(MAX_TOKENS, self.model.config.max_position_embeddings - 2)
        waiting = list(dict.fromkeys(texts))
        ids = self.tokenizer(waiting, truncation=True, max_length=limit)["input_ids"] if waiting else []
        for rows in batches_by_length([len(row) for row in ids], 128):
            batch = self.tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            states = self.model(**batch.to(self.model.device)).last_hidden_state.float().cpu()
            yield from ((waiting[row], own[: len(ids[row])]) for row, own in zip(rows, states, strict=True))
