"""From a text's summary vector to its K facets."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_multifacet import MultiFacetConfig
from .facet_encoders import Reading, transformer_layer
from .word_space import WordSpace

LOGIT_LIMIT = 5  # on the learnt part of a word's logit, so that it cannot outgrow the penalty below
CENTRAL_BONUS = 8  # times a word's cosine with the gist, is added to its logit
USED_UP_PENALTY = 20  # taken from the logit of a word that an earlier facet chose outright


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

    def forward(self, slots: Tensor, reading: Reading, space: WordSpace) -> Tensor:
        states, related = reading.states, space.common_words_near(reading.gist.detach(), self.related_count)
        own_scores = self.own_query(slots) @ states.mT / states.shape[-1] ** 0.5 + self.salience(states).mT
        learnt = torch.cat([own_scores.float(), (self.related_query(slots).float() @ related.mT).float()], dim=2)
        words = torch.cat([reading.words.float(), related], dim=1)  # (batch, candidates, word_dim)
        centrality = (reading.gist[:, None] @ words.mT).float()
        scores = LOGIT_LIMIT * (learnt / LOGIT_LIMIT).tanh() + CENTRAL_BONUS * centrality
        scores = scores.masked_fill(functional.pad(reading.is_filler, (0, related.shape[1]))[:, None], -1e4)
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

    def forward(self, reading: Reading, space: WordSpace) -> Tensor:
        summary, states, padding = reading.summary, reading.states, reading.padding
        slots = self.slot_maps(summary).unflatten(-1, (-1, summary.shape[-1]))  # (batch, K, hidden)
        slots = self.norm(self.dropout(slots))
        for layer in self.layers:
            slots = layer(slots, states, memory_key_padding_mask=padding) if self.attends_to_encoder else layer(slots)
        facets = self.to_word_space(slots).float()  # (batch, K, word_dim)
        if self.pointer is None:
            return facets
        # Unscaled, one optimiser step moves a facet further than a word's whole length.
        return self.pointer(slots, reading, space) + facets / (4 * facets.shape[-1] ** 0.5)
