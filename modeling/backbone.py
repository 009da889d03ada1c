"""Hub encoders: loading one, checking that it is whole, and running it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import constants

from .backbone_files import BackboneUnavailable, ignored_settings, load_checked
from .errors import UserError, first_line
from .hardware import own_device
from .models.text_model import batches_by_length, hash_weights, pad
from .token_vectors import distil_cached, estimate_others

__all__ = ["Backbone", "BackboneUnavailable"]

logger = logging.getLogger(__name__)

MAX_TOKENS = 256


@dataclass
class Backbone:
    model: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str, other_cure: str = "or give its folder") -> "Backbone":
        """Refuse an encoder that would train on random layers, or fail later."""
        backbone = cls(*load_checked(name, other_cure))
        backbone.model.to(own_device())
        backbone._probe(name)
        if ignored := " or ".join(ignored_settings(name)):
            logger.warning(f"The backbone {name} is run on the plain text and mean-pooled, without its {ignored}.")
        return backbone

    @property
    def pad_token_id(self) -> int:
        tokenizer = self.tokenizer
        return next(i for i in (tokenizer.pad_token_id, tokenizer.eos_token_id, 0) if i is not None)

    @property
    def max_tokens(self) -> int:
        # RoBERTa and MPNet keep two of their positions for padding.
        return min(self.tokenizer.model_max_length, getattr(self.model.config, "max_position_embeddings", 514) - 2)

    def settings(self) -> dict[str, Any]:
        """What `build_backbone` needs to make this encoder again, without the path that it came from."""
        return {key: value for key, value in self.model.config.to_dict().items() if not key.startswith("_")}

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Mean-pooled vectors, not normalised: (texts, hidden)."""
        limit = min(MAX_TOKENS, self.max_tokens)
        return self._embed_ids(self.tokenizer(list(texts), truncation=True, max_length=limit)["input_ids"])

    def token_vectors(self, tokens: np.ndarray | None = None) -> np.ndarray:
        """Each vocabulary token run through the encoder as a text of its own. Cached, as it takes a while.

        With `tokens` (ids, in order) only those are run, and the other rows are estimated from them.
        """
        tokens = np.arange(len(self.tokenizer)) if tokens is None else tokens
        sample = self.tokenizer("a", return_special_tokens_mask=True)
        ids, inner = sample["input_ids"], np.flatnonzero(np.equal(sample["special_tokens_mask"], 0))
        opening, closing = ids[: inner[0]], ids[inner[-1] + 1 :]
        # A pooler is never used here, and one that the checkpoint lacks is random at each load.
        used = torch.nn.ModuleList(part for name, part in self.model.named_children() if name != "pooler")
        vectors = distil_cached(
            tokens,
            self.model.config.hidden_size,
            lambda some: self._embed_ids([[*opening, token, *closing] for token in some.tolist()]),
            Path(constants.HF_ASSETS_CACHE, "keygen2vec", "default", "token-vectors", hash_weights(used)),
        )
        inputs = self.model.get_input_embeddings().weight.detach()[: len(self.tokenizer)]
        return estimate_others(tokens, vectors, inputs.cpu().numpy())

    def _probe(self, name: str) -> None:
        try:
            rows = len(self.model.get_input_embeddings().weight)
            finite = rows < len(self.tokenizer) or np.isfinite(self.embed(["a short text", "a"])).all()
        except Exception as error:  # each architecture fails in its own way
            raise UserError(
                f"The backbone {name} cannot encode a text by itself ({first_line(error)}). Choose another."
            ) from error
        if rows < len(self.tokenizer):
            raise UserError(
                f"The tokenizer of {name} has {len(self.tokenizer):,} tokens, and its embedding table only {rows:,}. "
                "Save it with its own tokenizer, or after `resize_token_embeddings`."
            )
        if not finite:
            raise UserError(f"The backbone {name} gives vectors that are not numbers. Copy or fetch it again.")

    @torch.no_grad()
    def token_states(self, ids: list[list[int]]) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """In batches of like length: row numbers, states (rows, tokens, hidden) and the mask of real tokens."""
        for rows in batches_by_length([len(row) for row in ids], 512):
            input_ids, mask = (t.to(self.model.device) for t in pad([ids[row] for row in rows], self.pad_token_id))
            yield rows, self.model(input_ids=input_ids, attention_mask=mask).last_hidden_state.float(), mask

    def _embed_ids(self, ids: list[list[int]]) -> np.ndarray:
        vectors = np.empty((len(ids), self.model.config.hidden_size), dtype=np.float32)
        for rows, states, mask in self.token_states(ids):
            vectors[rows] = ((states * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)).cpu()
        return vectors


def principal_components(vectors: np.ndarray, width: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """`vectors`, centred on `rows` and cut to the `width` directions in which those vary most."""
    centre = vectors[rows].mean(0)
    centred = vectors[rows] - centre
    _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return (vectors - centre) @ directions[:, ::-1][:, :width].astype(np.float32)
