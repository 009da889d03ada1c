"""Hub encoders: loading one, and distilling static vectors from it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer

from .errors import UserError, first_line
from .loading import without_progress_bars
from .models.text_model import batches_by_length, hash_weights, pad
from .outputs import staged_file

logger = logging.getLogger(__name__)

MAX_TOKENS = 256


class BackboneUnavailable(UserError):
    pass


@dataclass
class Backbone:
    model: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str, other_cure: str = "or give its folder") -> "Backbone":
        try:
            with without_progress_bars():
                model = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
                tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, SafetensorError) as error:
            raise BackboneUnavailable(
                f"Cannot load or download the backbone {name}: {first_line(error).rstrip('.')}. Check its name and "
                f"your connection, {other_cure}."
            ) from error
        if model.config.is_encoder_decoder or model.main_input_name != "input_ids" or not tokenizer.is_fast:
            raise UserError(f"The backbone {name} is not a plain text encoder with a fast tokenizer. Choose another.")
        return cls(model.eval(), tokenizer)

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

    def token_vectors(self) -> np.ndarray:
        """Each vocabulary token run through the encoder as a text of its own. Cached, as it takes a while."""
        # A pooler is never used here, and one that the checkpoint lacks is random at each load.
        used = torch.nn.ModuleList(part for name, part in self.model.named_children() if name != "pooler")
        path = cached_assets_path("keygen2vec", subfolder="token-vectors") / f"{hash_weights(used)}.npy"
        if not path.exists():
            logger.info("Distilling %d token vectors from the backbone. This happens once.", len(self.tokenizer))
            sample = self.tokenizer("a", return_special_tokens_mask=True)
            ids, inner = sample["input_ids"], np.flatnonzero(np.equal(sample["special_tokens_mask"], 0))
            opening, closing = ids[: inner[0]], ids[inner[-1] + 1 :]
            vectors = self._embed_ids([[*opening, token, *closing] for token in range(len(self.tokenizer))])
            with staged_file(path) as staged:
                np.save(staged, vectors)
        return np.load(path)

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


def principal_components(vectors: np.ndarray, width: int) -> np.ndarray:
    """`vectors`, centred and cut to their `width` directions of most variance."""
    centred = vectors - vectors.mean(0)
    _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return centred @ directions[:, ::-1][:, :width].astype(np.float32)
