"""An untouched Hub encoder, such as BERT, as the facet baselines use it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from ..errors import UserError, first_line
from ..loading import without_progress_bars

MAX_TOKENS = 128
TOKENS_PER_BATCH = 2048


class HubEncoder:
    def __init__(self, name: str) -> None:
        # On such a CPU bfloat16 is about three times as fast, and BERT is most of an evaluation's time.
        is_fast = not torch.cuda.is_available() and torch.cpu.get_capabilities().get("avx512_bf16")
        try:
            with without_progress_bars():
                dtype = torch.bfloat16 if is_fast else torch.float32
                self.model = AutoModel.from_pretrained(name, dtype=dtype, trust_remote_code=False)
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot load or download {name}: {first_line(error).rstrip('.')}. "
                "To do without it, add --baselines fast."
            ) from error
        self.model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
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
        order = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
        while order:
            size = TOKENS_PER_BATCH // len(ids[order[0]])
            rows, order = order[:size], order[size:]
            batch = self.tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            states = self.model(**batch.to(self.model.device)).last_hidden_state.float().cpu()
            yield from ((waiting[row], own[: len(ids[row])]) for row, own in zip(rows, states, strict=True))
