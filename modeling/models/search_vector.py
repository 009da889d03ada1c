"""The search vector. Generating tags forgets what tells two documents of one topic apart, and this keeps it."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from .configuration_keygen2vec import KeyGen2VecConfig
from .encoders import Bags
from .text_model import build_backbone
from .text_reader import Tokens

# A text's opening counts for more, as that is where its title stands. The bonus is small enough that a plain mean,
# which is all that some exports can take, stays at a cosine of about 0.99.
OPENING_BONUS, OPENING_TOKENS = 1.5, 24


def place_weights(places: torch.Tensor) -> torch.Tensor:
    """The weight of a token at each place of a text, from 0."""
    return 1 + OPENING_BONUS * (-places / OPENING_TOKENS).exp()


class SearchTable(nn.Module):
    """A vector for each token, as long as the token is telling. A text's vector is their sum.

    The corpus's own `tokens` have learnt rows. Any other's is made from its row of the encoder's `embeddings`.
    """

    slots: torch.Tensor
    centre: torch.Tensor
    projection: torch.Tensor

    def __init__(self, vocabulary: int, tokens: int, embedding_size: int, width: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.zeros(tokens + 1, width))
        self.register_buffer("slots", torch.zeros(vocabulary, dtype=torch.long))  # 0 for a token with no row
        self.register_buffer("centre", torch.zeros(embedding_size))
        self.register_buffer("projection", torch.zeros(embedding_size, width))

    def rows_of(self, tokens: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
        slots = self.slots[tokens]
        (others,) = (slots == 0).nonzero(as_tuple=True)
        estimates = F.normalize(embeddings.detach()[tokens[others]] - self.centre) @ self.projection
        return F.embedding(slots, self.rows).index_copy(0, others, estimates.to(self.rows.dtype))

    def forward(self, bags: Bags, embeddings: torch.Tensor) -> torch.Tensor:
        is_present = torch.zeros_like(self.slots).index_fill_(0, bags.ids, 1)
        rows = self.rows_of(is_present.nonzero()[:, 0], embeddings)
        positions, shares = (is_present.cumsum(0) - 1)[bags.ids], bags.shares.to(rows.dtype)
        return F.embedding_bag(positions, rows, bags.starts, mode="sum", per_sample_weights=shares).float()

    def encode(self, tokens: Tokens, embeddings: torch.Tensor) -> torch.Tensor:
        starts = tokens.lengths.cumsum() - tokens.lengths
        places = np.arange(len(tokens.ids)) - starts.repeat(tokens.lengths)
        ids, firsts, places = (torch.from_numpy(array).to(embeddings.device) for array in (tokens.ids, starts, places))
        return self(Bags(ids, firsts, place_weights(places)), embeddings)


class SearchLayers(nn.Module):
    """A second copy of a backbone's layers, mean-pooled. It shares the encoder's token table, which never trains."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.backbone = build_backbone(config.backbone or {})
        self.backbone.set_input_embeddings(nn.Identity())

    def forward(self, embedded: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.backbone(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        return (states.float() * mask.unsqueeze(-1)).sum(1)


class SearchVector(nn.Module):
    """A static model's vector comes from the `table`. A transformer's has `layers`, and the table is for an index."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        sizes = config.search or {}
        self.table = SearchTable(config.vocab_size, sizes["tokens"], sizes["embedding_size"], config.hidden_size)
        self.layers = SearchLayers(config) if config.backbone else None

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, embeddings: nn.Embedding) -> torch.Tensor:
        if self.layers is not None:
            return self.layers(embeddings(input_ids), mask)
        texts, length = input_ids.shape
        places = torch.arange(length, device=mask.device)
        starts = length * torch.arange(texts, device=mask.device)
        return self.table(
            Bags(input_ids.flatten(), starts, (place_weights(places) * mask).flatten()), embeddings.weight
        )
