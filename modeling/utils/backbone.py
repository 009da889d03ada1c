"""Hub encoders: loading one, checking that it is whole, and running it."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file
from transformers.utils import logging as transformers_logging

from ..errors import UserError, first_line
from ..models.text_model import batches_by_length, bulk_precision, hash_weights, pad
from .cache import cache_folder, cached_vectors
from .hardware import own_device
from .progress import without_progress_bars
from .token_vectors import estimate_others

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

    def settings(self, *, dropout: bool = True) -> dict[str, Any]:
        """What `build_backbone` needs to make this encoder again, without the path that it came from."""
        return {
            key: 0.0 if not dropout and "dropout" in key and isinstance(value, float) else value
            for key, value in self.model.config.to_dict().items()
            if not key.startswith("_")
        }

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
        vectors = cached_vectors(
            cache_folder("token-vectors", hash_weights(used)),
            list(map(str, tokens.tolist())),
            self.model.config.hidden_size,
            lambda rows: self._embed_ids([[*opening, token, *closing] for token in tokens[rows].tolist()]),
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
            with bulk_precision(self.model, len(ids)):
                states = self.model(input_ids=input_ids, attention_mask=mask).last_hidden_state
            yield rows, states.float(), mask

    def _embed_ids(self, ids: list[list[int]]) -> np.ndarray:
        vectors = np.empty((len(ids), self.model.config.hidden_size), dtype=np.float32)
        for rows, states, mask in self.token_states(ids):
            vectors[rows] = ((states * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)).cpu()
        return vectors


class BackboneUnavailable(UserError):
    pass


def load_checked(name: str, other_cure: str) -> tuple[Any, Any]:
    """The encoder and its tokenizer. `other_cure` ends the message if they cannot be fetched."""
    try:
        with without_progress_bars(), _without_loading_report():
            return _load_model(name), _load_tokenizer(name)
    except UserError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = first_line(error).rstrip(".")
        if Path(name).exists():
            raise BackboneUnavailable(f"Cannot load the backbone {name}: {cause}. Check that folder.") from error
        raise BackboneUnavailable(
            f"Cannot load or download the backbone {name}: {cause}. Check its name and your connection, {other_cure}."
        ) from error


def _load_model(name: str) -> Any:
    try:
        model, report = AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, ignore_mismatched_sizes=True
        )
    except (SafetensorError, RuntimeError) as error:
        raise UserError(f"The weights of {name} are damaged ({first_line(error)}). Copy or fetch it again.") from error
    if model.config.is_encoder_decoder or model.main_input_name != "input_ids":
        raise UserError(f"The backbone {name} is not a plain text encoder. Choose another.")
    absent = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    if absent := sorted(key for key in absent if not key.startswith("pooler.")):
        raise UserError(
            f"The weights of {name} lack {len(absent)} of the tensors that its config.json asks for, such as "
            f"{absent[0]}, so those would be random. Copy or fetch it again, or choose another."
        )
    return model.eval()


def _load_tokenizer(name: str) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except OSError:
        raise
    except Exception as error:  # `tokenizers` raises plain exceptions
        # Without SentencePiece, transformers tries the file as tiktoken's, and blames that package.
        if any(package in str(error).lower() for package in ("sentencepiece", "tiktoken", "protobuf")):
            raise UserError(
                f"The backbone {name} has no tokenizer.json. To convert its SentencePiece tokenizer, "
                "run: pip install sentencepiece protobuf"
            ) from error
        raise UserError(f"The tokenizer of {name} cannot be read ({first_line(error)}). Fetch it again.") from error
    if not tokenizer.is_fast:
        raise UserError(f"The tokenizer of {name} has no version for the `tokenizers` library. Choose another.")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # what transformers makes up where it finds no files
        raise UserError(f"The backbone {name} has no tokenizer files. Save its tokenizer beside it.")
    return tokenizer


def ignored_settings(name: str) -> Iterator[str]:
    """What sentence-transformers would do with this encoder, beyond a mean of its token states."""
    for module in _read_json(name, "modules.json") or []:
        if module["type"].endswith("Dense"):
            yield "dense layer"
        elif module["type"].endswith("Pooling"):
            settings = _read_json(name, f"{module['path']}/config.json") or {}
            modes = [key.split("_")[2] for key, on in settings.items() if key.startswith("pooling_mode_") and on]
            modes += np.atleast_1d(settings.get("pooling_mode", [])).tolist()
            yield from (f"{mode} pooling" for mode in modes if not mode.startswith("mean"))
    prompts = (_read_json(name, "config_sentence_transformers.json") or {}).get("prompts") or {}
    if used := [kind for kind, prompt in prompts.items() if prompt]:
        yield f"prompts ({', '.join(used[:3])})"


def _read_json(name: str, file: str) -> Any:
    try:
        path = cached_file(name, file)
        return path and json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return None


@contextmanager
def _without_loading_report() -> Iterator[None]:
    """Keep transformers' own table of odd weights, and its advice, from burying our one line."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
