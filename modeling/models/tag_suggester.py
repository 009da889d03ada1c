"""The part of a model that turns its vectors and scores into calibrated tags. It holds no training document."""

import logging
import re
from typing import Any

import torch
from torch import nn

from .configuration_keygen2vec import KeyGen2VecConfig
from .tag_mixer import FEATURES, FORMAT_2_FEATURES, SHORTLIST, Mixer, Signals, Usage, probabilities_of, shortlist
from .tag_terms import HashedTexts, NameMatcher, TitledWordModel, WordModel, log_share

logger = logging.getLogger(__name__)

NAME_FEATURES = 4
ALIAS_WEIGHT = 0.9
SHARPNESS = 2.5
WEAK_WORDS, STRONG_WORDS = 2.0, 4.5  # by how much a text's words raise a tag's log odds
SUREST_ADDED = 0.9  # with no example, nothing shows that a name means what people will use it for


class OutOfDistribution(nn.Module):
    """A factor for a text's probabilities: 1 if it lies as near to the corpus as held-out ones, 0.01 for nonsense."""

    centres: torch.Tensor
    bounds: torch.Tensor

    def __init__(self, centres: int, hidden: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(centres, hidden))  # of groups of training documents
        self.register_buffer("bounds", torch.zeros(2))  # the nearness of nonsense, and of an unusual document

    def nearness(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors @ self.centres.float().T).amax(1)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        low, high = self.bounds.float()
        return ((self.nearness(vectors) - low) / (high - low)).clamp(0.1, 1) ** 2


class Evidence(nn.Module):
    """Suggestions for held-out documents, and whether each was right. Nothing tells which shared a document."""

    SUGGESTIONS = ("tags", "ranks", "permilles", "right")  # the buffers with an entry for each

    tags: torch.Tensor
    ranks: torch.Tensor
    permilles: torch.Tensor
    right: torch.Tensor
    support: torch.Tensor
    totals: torch.Tensor

    def __init__(self, tags: int, suggestions: int) -> None:
        super().__init__()
        self.register_buffer("tags", torch.zeros(suggestions, dtype=torch.int32))
        self.register_buffer("ranks", torch.zeros(suggestions, dtype=torch.uint8))
        self.register_buffer("permilles", torch.zeros(suggestions, dtype=torch.int16))  # 1,000 times the probability
        self.register_buffer("right", torch.zeros(suggestions, dtype=torch.bool))
        self.register_buffer("support", torch.zeros(tags, dtype=torch.int32))  # the documents that had each tag
        self.register_buffer("totals", torch.zeros(2, dtype=torch.long))  # documents, and their tags, known or not


def name_features(cosines: torch.Tensor, name: torch.Tensor, title: torch.Tensor) -> torch.Tensor:
    """All that is known of a tag with no example: (texts, tags, NAME_FEATURES)."""
    return torch.stack([4 * cosines, name**2, name**8, title**4], -1)


class AddedTags:
    """Tags with no example. Each phrase of a description, between commas, also counts as a name."""

    def __init__(self, described: dict[str, str], vectors: torch.Tensor) -> None:
        aliases = [(tag, part) for tag, about in enumerate(described.values()) for part in re.split("[,;，、]", about)]
        self.vectors, self.matcher = (
            vectors,
            NameMatcher([*described, *(part for _, part in aliases)]).to(vectors.device),
        )
        self.owners = torch.tensor([tag for tag, _ in aliases], device=vectors.device)

    def features(self, texts: HashedTexts, vectors: torch.Tensor) -> torch.Tensor:
        count, owners = len(self.vectors), self.owners.expand(texts.count, -1)
        name, title = (
            shares[:, :count].scatter_reduce(1, owners, ALIAS_WEIGHT * shares[:, count:], "amax")
            for shares in self.matcher(texts)
        )
        return name_features(vectors @ self.vectors.T, name, title)


class TagSuggester(nn.Module):
    """`config.suggester` gives the sizes of its tables."""

    sketch: torch.Tensor
    doubts: torch.Tensor

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        sizes, self.tags = config.suggester or {}, config.tags
        self.is_exclusive = sizes.get("exclusive", False)  # whether each text has just one tag
        self.words: WordModel | TitledWordModel = (
            TitledWordModel(len(self.tags), sizes)
            if "title_terms" in sizes
            else WordModel(len(self.tags), sizes.get("terms", 0), sizes.get("entries", 0))
        )
        self.usage = Usage(len(self.tags))
        self.is_of_format_2 = bool(sizes) and "features" not in sizes
        self.mixer = Mixer(FORMAT_2_FEATURES if self.is_of_format_2 else sizes.get("features", FEATURES))
        self.by_name = nn.Linear(NAME_FEATURES, 1)
        self.familiarity = OutOfDistribution(sizes.get("centres", 0), config.hidden_size)
        self.evidence = Evidence(len(self.tags), sizes.get("suggestions", 0))
        self.register_buffer("sketch", torch.zeros(sizes.get("cells", 0), dtype=torch.int32))  # of the texts learnt
        self.register_buffer("doubts", torch.zeros(len(self.tags)))  # each tag's shrinkage: 1 if its signals are noise
        self._names: dict[torch.device, NameMatcher] = {}  # follows from the tags, so it is not saved

    def sizes(self) -> dict[str, Any]:
        return {
            **({} if self.is_of_format_2 else {"features": self.mixer.names, "exclusive": self.is_exclusive}),
            **self.words.sizes(),
            "centres": len(self.familiarity.centres),
            "cells": len(self.sketch),
            "suggestions": len(self.evidence.tags),
        }

    def names(self, texts: HashedTexts) -> tuple[torch.Tensor, torch.Tensor]:
        device = self.doubts.device
        if device not in self._names:
            self._names[device] = NameMatcher(self.tags).to(device)
        return self._names[device](texts)

    def shortlist(self, texts: HashedTexts, own: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        words = self.words(texts)
        if isinstance(self.words, TitledWordModel):  # its scores are shares, and too timid
            words = (SHARPNESS * log_share(words)).softmax(1).logit(1e-6)
        return shortlist(Signals(own, words, *self.names(texts)), self.usage, count, self.mixer.names)

    def logits(self, tags: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """The mixer trusts all tags' signals alike, so a noisy tag is shrunk toward its usual share."""
        return self.mixer(features).lerp(self.usage.share_logits()[tags], self.doubts[tags].float())

    def assurance(self, contexts: torch.Tensor, tags: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """A factor that lowers an unusual text's probabilities, but not of a tag that its words speak for."""
        familiar = self.familiarity(contexts)[:, None]
        if self.is_of_format_2:
            return familiar
        raised = 4 * features[..., self.mixer.names.index("words")] - self.usage.share_logits()[tags]
        return familiar.maximum(((raised - WEAK_WORDS) / (STRONG_WORDS - WEAK_WORDS)).clamp(0, 1) ** 2)

    def forward(
        self, texts: HashedTexts, contexts: torch.Tensor, own: torch.Tensor, count: int, added: AddedTags | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """At least `count` tags for each text and their probabilities, in no order.

        `contexts` and `own` are the model's `own_scores`. The `added` tags are numbered after the known ones.
        """
        tags, features = self.shortlist(texts, own, max(count, SHORTLIST))
        probabilities = probabilities_of(self.logits(tags, features), self.is_exclusive)
        probabilities = probabilities * self.assurance(contexts, tags, features)
        # The mixer was fitted on shortlists only. Tags beyond them come last, so asking for more changes no order.
        listed, beyond = probabilities[:, :SHORTLIST], probabilities[:, SHORTLIST:]
        beyond.clamp_(max=0.99 * listed.amin(1, keepdim=True))
        if added is None:
            return tags, probabilities
        # The texts of an added tag are unfamiliar by nature, so that is not held against them.
        logits = self.by_name(added.features(texts, contexts).to(self.by_name.weight.dtype))[..., 0]
        numbers = torch.arange(logits.shape[1], device=tags.device).expand_as(logits) + len(self.tags)
        return torch.cat([tags, numbers], 1), torch.cat([probabilities, logits.sigmoid().clamp(max=SUREST_ADDED)], 1)


class PassThrough(nn.Module):
    """The suggester of a model with no calibration, which gives its scores as they are."""

    has_warned = False

    def forward(
        self, texts: HashedTexts, contexts: torch.Tensor, own: torch.Tensor, count: int, added: AddedTags | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if not self.has_warned:
            self.has_warned = True
            logger.warning(
                "This model has no calibration, so its scores stand in for probabilities: a text's sum to 1. "
                "Train it anew for true ones."
            )
        scores, tags = own.topk(min(count, own.shape[1]))
        return tags, scores.exp()


def build_suggester(config: KeyGen2VecConfig) -> TagSuggester | PassThrough:
    return TagSuggester(config) if config.suggester else PassThrough()
