"""Bahdanau's attention: score(s, h) = v . tanh(W h + U s), alpha = softmax(score), c = sum of alpha_t h_t."""

from typing import NamedTuple

import torch
from torch import nn

from .configuration_keygen2vec import KeyGen2VecConfig
from .encoders import Encoded


class Memory(NamedTuple):
    """What the decoder can look at, and what it saw at its first step."""

    states: torch.Tensor  # h: (documents, tokens, hidden)
    keys: torch.Tensor  # W h: (documents, tokens, attention)
    bias: torch.Tensor  # (documents, tokens)
    context: torch.Tensor  # c_1: (documents, hidden)

    def select(self, documents: torch.Tensor) -> "Memory":
        return Memory(*(tensor.index_select(0, documents) for tensor in self))


class Attention(nn.Module):
    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.key = nn.Linear(config.hidden_size, config.attention_size)
        self.score = nn.Linear(config.attention_size, 1, bias=False)

    def first_scores(self, states: torch.Tensor) -> torch.Tensor:
        """The decoder starts from s = 0, so its first scores depend on each token's state alone."""
        return self.score(self.key(states).tanh()).squeeze(-1)

    def read(self, encoded: Encoded) -> Memory:
        states = encoded.states.to(self.key.weight.dtype)  # a backbone keeps its own type when loaded with `dtype=`
        keys = self.key(states)
        return Memory(states, keys, encoded.bias, self(states, keys, encoded.bias))

    def forward(self, states: torch.Tensor, keys: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        """The context for `keys` = W h + U s."""
        weights = (self.score(keys.tanh()).squeeze(-1) + bias).softmax(-1)  # (documents, tokens)
        return (weights.unsqueeze(-1).to(states.dtype) * states).sum(1)
