"""Two sparse signals for tags: a linear model on words, and the match of each tag's name. Both are inverted indexes."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from .tag_terms import HashedTexts, Terms


class Found(NamedTuple):
    """The terms of a batch that a table holds, and how much each counts."""

    rows: torch.Tensor
    terms: torch.Tensor
    values: torch.Tensor


class TermTable(nn.Module):
    """Term `keys[i]` speaks for `tags[starts[i]:starts[i + 1]]`, each with its weight. `keys` is sorted."""

    keys: torch.Tensor
    starts: torch.Tensor
    tags: torch.Tensor
    weights: torch.Tensor

    def __init__(self, terms: int = 0, entries: int = 0) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(terms, dtype=torch.long))
        self.register_buffer("starts", torch.zeros(terms + 1, dtype=torch.int32))
        self.register_buffer("tags", torch.zeros(entries, dtype=torch.int32))
        self.register_buffer("weights", torch.zeros(entries))

    def find(self, terms: Terms) -> Found:
        rows, keys = (torch.from_numpy(array).to(self.keys.device) for array in terms)
        places = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        known = (self.keys[places] == keys).nonzero()[:, 0] if len(self.keys) else places[:0]
        return Found(rows[known], places[known], torch.ones(len(known), device=rows.device))

    def spread(self, found: Found, width: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For each entry of each found term: its number, its cell in a flat (texts, width) table, the term's value."""
        first = self.starts[found.terms].long()
        sizes = self.starts[found.terms + 1] - first
        owners = torch.repeat_interleave(sizes)
        entries = torch.arange(len(owners), device=owners.device) + (first + sizes - sizes.cumsum(0)).index_select(
            0, owners
        )
        cells = (found.rows * width).index_select(0, owners) + self.tags.index_select(0, entries)
        return entries, cells, found.values.index_select(0, owners)

    def add_to(self, table: torch.Tensor, found: Found) -> torch.Tensor:
        """Add the found terms' weights to `table` (texts, tags), in place."""
        entries, cells, values = self.spread(found, table.shape[1])
        table.view(-1).scatter_add_(0, cells, values * self.weights.index_select(0, entries))
        return table


class WordModel(TermTable):
    """A logistic regression for each tag on TF-IDF, in which a term has weights for a few tags only."""

    frequencies: torch.Tensor
    documents: torch.Tensor
    bias: torch.Tensor

    def __init__(self, tags: int, terms: int = 0, entries: int = 0) -> None:
        super().__init__(terms, entries)
        self.register_buffer("frequencies", torch.zeros(terms, dtype=torch.int32))  # the documents with each term
        self.register_buffer("documents", torch.zeros((), dtype=torch.long))
        self.register_buffer("bias", torch.zeros(tags))

    def weigh(self, found: Found, count: int) -> Found:
        """IDF values, with unit length for each of `count` texts."""
        idf = (self.documents / self.frequencies[found.terms]).log() + 1
        lengths = idf.new_zeros(count).scatter_add_(0, found.rows, idf * idf).sqrt()
        return found._replace(values=idf / lengths[found.rows])

    def forward(self, texts: HashedTexts) -> torch.Tensor:
        """Logits (texts, tags)."""
        found = self.weigh(self.find(texts.features()), texts.count)
        return self.add_to(self.bias.float().repeat(texts.count, 1), found)


class NameMatcher(TermTable):
    """The share of each name's words and 4-grams that a text holds. Those that few names have count for more."""

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.width = len(names)
        tags, keys = HashedTexts(names).pieces()
        distinct, terms, counts = np.unique(keys, return_inverse=True, return_counts=True)
        rarity = np.log1p(len(names) / counts)[terms]
        order = np.argsort(terms, kind="stable")
        self.keys, self.tags = torch.from_numpy(distinct), torch.from_numpy(tags[order])
        self.starts = torch.from_numpy(np.append(0, counts.cumsum()))
        self.weights = torch.from_numpy(rarity / np.bincount(tags, rarity)[tags])[order].float()

    def forward(self, texts: HashedTexts) -> tuple[torch.Tensor, torch.Tensor]:
        """The shares in the whole text and in its first line, both (texts, tags)."""
        whole = self.add_to(self.weights.new_zeros(texts.count, self.width), self.find(texts.pieces()))
        if not texts.has_title.any():
            return whole, whole
        return whole, self.add_to(torch.zeros_like(whole), self.find(texts.pieces(titles_only=True)))
