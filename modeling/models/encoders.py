"""The encoders, each of which turns token ids into a state for each token, and the attention that pools those."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .configuration_keygen2vec import KeyGen2VecConfig
from .text_model import build_backbone
from .text_reader import Tokens


class Encoded(NamedTuple):
    states: torch.Tensor  # (documents, tokens, hidden)
    bias: torch.Tensor  # (documents, tokens), added to the attention scores
    layers: tuple[torch.Tensor, ...] | None = None  # a backbone's hidden states, if they were asked for
    attentions: tuple[torch.Tensor, ...] | None = None  # likewise


class Bags(NamedTuple):
    """The tokens of several texts, end to end with no padding, each with its share of its text."""

    ids: torch.Tensor
    starts: torch.Tensor
    shares: torch.Tensor

    def mean(self, table: torch.Tensor) -> torch.Tensor:
        shares = self.shares.to(table.dtype)
        return F.embedding_bag(self.ids, table.detach(), self.starts, mode="sum", per_sample_weights=shares).float()


def padding_bias(mask: torch.Tensor) -> torch.Tensor:
    return (1.0 - mask.float()) * -1e4


class TokenEncoder(nn.Module):
    """Made from the config alone. `further` holds transformers' standard arguments, which only a backbone uses."""

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, **further: Any) -> Encoded:
        raise NotImplementedError


class BiGRUEncoder(TokenEncoder):
    """The paper's encoder: h_t = [forward GRU(e)_t ; backward GRU(e)_t]."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(config.hidden_size, config.hidden_size // 2, batch_first=True, bidirectional=True)

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, **further: Any) -> Encoded:
        # Packing keeps the backward GRU from reading padding, which would tie a vector to its batch.
        lengths = mask.sum(1).clamp(min=1).cpu()
        packed = pack_padded_sequence(input_ids, lengths, batch_first=True, enforce_sorted=False)
        output, _ = self.gru(packed._replace(data=self.dropout(self.embeddings(packed.data))))
        states, _ = pad_packed_sequence(output, batch_first=True, total_length=input_ids.shape[1])
        return Encoded(states, padding_bias(mask))


class StaticEncoder(TokenEncoder):
    """A table of token vectors. `prior` is each token's log weight before attention: low for the common ones."""

    prior: torch.Tensor

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.register_buffer("prior", torch.zeros(config.vocab_size))

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, **further: Any) -> Encoded:
        return Encoded(self.embeddings(input_ids), self.prior[input_ids] + padding_bias(mask))

    def weigh(self, tokens: Tokens, score: Callable[[torch.Tensor], torch.Tensor]) -> Bags:
        """Attention's weights for each text. Each distinct token is scored once."""
        table, (ids, lengths) = self.embeddings.weight, tokens
        is_present, starts = np.zeros(len(table), bool), lengths.cumsum() - lengths
        is_present[ids] = True
        present, odds = torch.from_numpy(np.flatnonzero(is_present)).to(table.device), np.empty(len(table))
        odds[is_present] = (score(table.index_select(0, present)) + self.prior[present]).cpu().double().exp()
        shares = odds[ids]
        shares /= np.add.reduceat(shares, starts).repeat(lengths)
        return Bags(*(torch.from_numpy(array).to(table.device) for array in (ids, starts, shares.astype(np.float32))))


class TransformerEncoder(TokenEncoder):
    """A Hub encoder."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.backbone = build_backbone(config.backbone or {})

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, **further: Any) -> Encoded:
        # On a CPU the fused attention kernel's backward pass takes longer than all the rest of a bfloat16 step.
        # Gradient checkpointing runs the layers again outside this block, and must meet the same kernel.
        plain = self.training and input_ids.device.type == "cpu" and not self._recomputes()
        with sdpa_kernel(SDPBackend.MATH) if plain else nullcontext():
            found = self.backbone(input_ids=input_ids, attention_mask=mask, **further)
        return Encoded(found.last_hidden_state, padding_bias(mask), found.hidden_states, found.attentions)

    def _recomputes(self) -> bool:
        """transformers' own property for this changes its name within version 5."""
        return any(getattr(part, "gradient_checkpointing", False) for part in self.modules())


ENCODERS: dict[str, Callable[[KeyGen2VecConfig], TokenEncoder]] = {
    "bigru": BiGRUEncoder,
    "static": StaticEncoder,
    "transformer": TransformerEncoder,
}


class Memory(NamedTuple):
    """What the decoder can look at, and what it saw at its first step."""

    states: torch.Tensor  # h: (documents, tokens, hidden)
    keys: torch.Tensor  # W h: (documents, tokens, attention)
    bias: torch.Tensor  # (documents, tokens)
    context: torch.Tensor  # c_1: (documents, hidden)

    def select(self, documents: torch.Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, documents) for tensor in self))


class Attention(nn.Module):
    """Bahdanau's: score(s, h) = v . tanh(W h + U s), alpha = softmax(score), c = sum of alpha_t h_t."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.key = nn.Linear(config.hidden_size, config.attention_size)
        self.score = nn.Linear(config.attention_size, 1, bias=False)

    def first_scores(self, states: torch.Tensor) -> torch.Tensor:
        """The decoder starts from s = 0, so its first scores depend on each token's state alone."""
        return self.score(self.key(states).tanh()).squeeze(-1)

    def read(self, encoded: Encoded) -> Memory:
        keys = self.key(encoded.states)
        return Memory(encoded.states, keys, encoded.bias, self(encoded.states, keys, encoded.bias))

    def forward(self, states: torch.Tensor, keys: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        """The context for `keys` = W h + U s."""
        weights = (self.score(keys.tanh()).squeeze(-1) + bias).softmax(-1)  # (documents, tokens)
        return (weights.unsqueeze(-1).to(states.dtype) * states).sum(1)
