"""The two encoders under the facet decoder: transformer layers on the word space's vectors, or a Hub encoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_multifacet import MultiFacetConfig
from .text_model import build_backbone
from .word_space import WordSpace, rarity


class Reading(NamedTuple):
    summary: Tensor  # (batch, hidden)
    states: Tensor  # (batch, tokens, hidden)
    words: Tensor  # (batch, tokens, word_dim): where each token lies in the word space, as a unit vector
    gist: Tensor  # (batch, word_dim): where the whole text lies, as a unit vector, or zero if it has no known word
    padding: Tensor  # (batch, tokens)
    is_filler: Tensor  # (batch, tokens): padding, and whatever is known to carry no meaning
    embedding: Tensor | None  # (batch, any width): the encoder's own vector, where that is better than the mean state


def transformer_layer(config: MultiFacetConfig, dropout: float, attends_to_encoder: bool = False) -> nn.Module:
    """A BERT-style layer: GELU, and a layer norm after each residual."""
    layer = nn.TransformerDecoderLayer if attends_to_encoder else nn.TransformerEncoderLayer
    sizes = config.hidden_size, config.num_attention_heads, config.intermediate_size
    return layer(*sizes, dropout=dropout, activation="gelu", batch_first=True)


class WordEncoder(nn.Module):
    """Reads the word space's own tokens. The summary is its output at the end token."""

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__()
        self.word_inputs = nn.Embedding(config.word_count, config.word_dim) if config.train_word_inputs else None
        self.from_word_space = nn.Linear(config.word_dim + 1, config.hidden_size)  # a word's vector and its rarity
        self.positions = nn.Embedding(config.max_tokens, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(transformer_layer(config, config.dropout) for _ in range(config.encoder_layers))
        # For each token, a weight and a correction to its vector.
        self.rewrite = nn.Linear(config.hidden_size, 1 + config.word_dim) if config.learns_gist else None
        self.embedding_size = config.word_dim if config.learns_gist else config.hidden_size

    def forward(self, input_ids: Tensor, mask: Tensor, space: WordSpace) -> Reading:
        words, padding = space.whole_word_vectors(input_ids), mask == 0
        rarities = rarity(space.probabilities[input_ids])[..., None]  # (batch, tokens, 1)
        inputs = words if self.word_inputs is None else self.word_inputs(input_ids)
        states = self.from_word_space(torch.cat([inputs, 2 * rarities - 1], dim=-1))
        states = self.dropout(self.norm(states + self.positions.weight[: input_ids.shape[1]]))
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        summary = states[torch.arange(len(states)), mask.cumsum(1).argmax(1)]
        if self.rewrite is None:
            starts_word = ~(space.is_piece[input_ids] | padding)[..., None]
            gist, embedding = ((rarities * starts_word).mT @ words)[:, 0], None
        else:
            weights, corrections = self.rewrite(states).float().tensor_split([1], dim=-1)
            outputs = weights.sigmoid() * (space.vectors[input_ids] + corrections / words.shape[-1] ** 0.5)
            embedding = (outputs * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            gist = embedding.detach()  # only the teacher shapes it
        is_filler = space.is_stop[input_ids] | padding
        gist = functional.normalize(gist.float(), dim=-1)
        return Reading(summary, states, words, gist, padding, is_filler, embedding)


class BackboneEncoder(nn.Module):
    """A Hub encoder. The summary is the mean of its outputs."""

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__()
        self.backbone = build_backbone(config.backbone or {})
        self.has_own_vector = config.format_version > 1
        width = self.backbone.config.hidden_size
        self.embedding_size = width if self.has_own_vector else config.hidden_size
        self.narrow = nn.Linear(width, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.into_word_space = nn.Linear(width, config.word_dim)  # fitted by least squares before training, then fixed

    def forward(self, input_ids: Tensor, mask: Tensor, space: WordSpace) -> Reading:
        outputs = self.backbone(input_ids=input_ids, attention_mask=mask).last_hidden_state
        outputs = outputs.to(self.narrow.weight.dtype)  # loading in half precision leaves the backbone's own as it was
        states, places = self.norm(self.narrow(outputs)), self.into_word_space(outputs)
        shares = (mask / mask.sum(1, keepdim=True).clamp_min(1))[:, None].to(outputs.dtype)  # (batch, 1, tokens)
        words, gist = (functional.normalize(x.float(), dim=-1) for x in (places, (shares @ places)[:, 0]))
        embedding = (shares @ outputs)[:, 0].float() if self.has_own_vector else None
        return Reading((shares @ states)[:, 0], states, words, gist, mask == 0, mask == 0, embedding)
