"""The multi-facet network: one of two encoders, and the decoder that turns its output into K facets."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_multifacet import MultiFacetConfig
from .text_model import build_backbone
from .word_space import WordSpace, sif_weights

LOGIT_LIMIT = 5  # on the learnt part of a word's logit, so that it cannot outgrow the penalty below
CENTRAL_BONUS = 8  # times a word's cosine with the gist, is added to its logit
USED_UP_PENALTY = 20  # taken from the logit of a word that an earlier facet chose outright


class EncoderOutput(NamedTuple):
    summary: Tensor  # (batch, hidden)
    states: Tensor  # (batch, tokens, hidden)
    words: Tensor  # (batch, tokens, word_dim): where each token lies in the word space, as a unit vector
    gist: Tensor  # (batch, word_dim): where the whole text lies, as a unit vector, or zero if it has no known word
    padding: Tensor  # (batch, tokens)
    is_filler: Tensor  # (batch, tokens): padding, and whatever is known to carry no meaning
    embedding: Tensor | None  # (batch, any width): the encoder's own vector, where that is better than the mean state
    layers: tuple[Tensor, ...] = ()  # a backbone's hidden states, if they were asked for
    attentions: tuple[Tensor, ...] | None = None  # likewise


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
        self.from_word_space = nn.Linear(config.word_dim + 1, config.hidden_size)  # a word's vector and its SIF weight
        self.positions = nn.Embedding(config.max_tokens, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(transformer_layer(config, config.dropout) for _ in range(config.encoder_layers))
        # For each token, a weight and a correction to its vector.
        self.rewrite = nn.Linear(config.hidden_size, 1 + config.word_dim) if config.learns_gist else None
        self.embedding_size = config.word_dim if config.learns_gist else config.hidden_size

    def forward(self, input_ids: Tensor, mask: Tensor, space: WordSpace, **further: Any) -> EncoderOutput:
        words, padding = space.whole_word_vectors(input_ids), mask == 0
        sif = sif_weights(space.probabilities[input_ids])[..., None]  # (batch, tokens, 1)
        inputs = words if self.word_inputs is None else self.word_inputs(input_ids)
        states = self.from_word_space(torch.cat([inputs, 2 * sif - 1], dim=-1))
        states = self.dropout(self.norm(states + self.positions.weight[: input_ids.shape[1]]))
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        summary = states[torch.arange(len(states)), mask.cumsum(1).argmax(1)]
        if self.rewrite is None:
            starts_word = ~(space.is_piece[input_ids] | padding)[..., None]
            gist, embedding = ((sif * starts_word).mT @ words)[:, 0], None
        else:
            weights, corrections = self.rewrite(states).float().tensor_split([1], dim=-1)
            outputs = weights.sigmoid() * (space.vectors[input_ids] + corrections / words.shape[-1] ** 0.5)
            embedding = (outputs * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
            gist = embedding.detach()  # only the teacher shapes it
        is_filler = space.is_stop[input_ids] | padding
        gist = functional.normalize(gist.float(), dim=-1)
        return EncoderOutput(summary, states, words, gist, padding, is_filler, embedding)


class BackboneEncoder(nn.Module):
    """A Hub encoder. The summary is the mean of its outputs."""

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__()
        self.backbone = build_backbone(config.backbone or {})
        self.has_own_vector = config.embeds_with_backbone
        width = self.backbone.config.hidden_size
        self.embedding_size = width if self.has_own_vector else config.hidden_size
        self.narrow = nn.Linear(width, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.into_word_space = nn.Linear(width, config.word_dim)  # fitted by least squares before training, then fixed

    def forward(self, input_ids: Tensor, mask: Tensor, space: WordSpace, **further: Any) -> EncoderOutput:
        found = self.backbone(input_ids=input_ids, attention_mask=mask, **further)
        outputs = found.last_hidden_state
        states, places = self.norm(self.narrow(outputs)), self.into_word_space(outputs)
        shares = (mask / mask.sum(1, keepdim=True).clamp_min(1))[:, None].to(outputs.dtype)  # (batch, 1, tokens)
        words, gist = (functional.normalize(x.float(), dim=-1) for x in (places, (shares @ places)[:, 0]))
        embedding = (shares @ outputs)[:, 0].float() if self.has_own_vector else None
        summary, padding, layers = (shares @ states)[:, 0], mask == 0, found.hidden_states or ()
        return EncoderOutput(summary, states, words, gist, padding, padding, embedding, layers, found.attentions)


class WordPointer(nn.Module):
    """Starts each facet from a word: one of the text's own, or a common one near its gist.

    The facets choose in turn, and what one has taken, with the words like it, is used up for the rest. That keeps
    them apart. This is our addition to Chang et al.
    """

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__()
        self.related_count = max(config.related_words, config.num_facets)
        self.own_query = nn.Linear(config.hidden_size, config.hidden_size)
        self.salience = nn.Linear(config.hidden_size, 1)
        self.related_query = nn.Linear(config.hidden_size, config.word_dim)

    def forward(self, slots: Tensor, encoded: EncoderOutput, space: WordSpace) -> Tensor:
        states, related = encoded.states, space.common_words_near(encoded.gist.detach(), self.related_count)
        own_scores = self.own_query(slots) @ states.mT / states.shape[-1] ** 0.5 + self.salience(states).mT
        learnt = torch.cat([own_scores.float(), (self.related_query(slots).float() @ related.mT).float()], dim=2)
        words = torch.cat([encoded.words.float(), related], dim=1)  # (batch, candidates, word_dim)
        centrality = (encoded.gist[:, None] @ words.mT).float()
        scores = LOGIT_LIMIT * (learnt / LOGIT_LIMIT).tanh() + CENTRAL_BONUS * centrality
        scores = scores.masked_fill(functional.pad(encoded.is_filler, (0, related.shape[1]))[:, None], -1e4)
        likeness = (words @ words.mT).detach().float().relu().square()
        choices, used_up = [], torch.zeros_like(scores[:, :1])
        for score in scores.split(1, dim=1):  # (batch, 1, candidates)
            choices.append((score - USED_UP_PENALTY * used_up).softmax(-1))
            used_up = used_up.maximum((choices[-1].detach().mT * likeness).sum(1, keepdim=True))
        return torch.cat(choices, dim=1) @ words  # (batch, K, word_dim)


class FacetDecoder(nn.Module):
    """All K slots at once, with no order among them, then one shared map into the word space."""

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__()
        self.attends_to_encoder = config.decoder_attends_to_encoder
        self.slot_maps = nn.Linear(config.hidden_size, config.num_facets * config.hidden_size)  # K maps in one
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.hidden_size)
        self.layers = nn.ModuleList(
            transformer_layer(config, config.decoder_dropout, self.attends_to_encoder)
            for _ in range(config.decoder_layers)
        )
        self.to_word_space = nn.Linear(config.hidden_size, config.word_dim)
        self.pointer = WordPointer(config) if config.point_at_words else None

    def forward(self, encoded: EncoderOutput, space: WordSpace) -> Tensor:
        summary, states, padding = encoded.summary, encoded.states, encoded.padding
        slots = self.slot_maps(summary).unflatten(-1, (-1, summary.shape[-1]))  # (batch, K, hidden)
        slots = self.norm(self.dropout(slots))
        for layer in self.layers:
            slots = layer(slots, states, memory_key_padding_mask=padding) if self.attends_to_encoder else layer(slots)
        facets = self.to_word_space(slots).float()  # (batch, K, word_dim)
        if self.pointer is None:
            return facets
        # Unscaled, one optimiser step moves a facet further than a word's whole length.
        return self.pointer(slots, encoded, space) + facets / (4 * facets.shape[-1] ** 0.5)
