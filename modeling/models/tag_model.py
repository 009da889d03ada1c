"""The methods with which a model gives calibrated tags and fields."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from .configuration_keygen2vec import KeyGen2VecConfig
from .field_router import FieldModel, FieldRouter, Tickets
from .tag_suggester import AddedTags, PassThrough, TagSuggester
from .tag_terms import HashedTexts
from .tag_trie import tag_words
from .text_model import FORMAT_VERSION, TextModel, VectorTask, as_texts, inference

FEWEST_AT_ONCE, CELLS_AT_ONCE = 128, 1_300_000


class RankedTags(NamedTuple):
    """Each text's best tags, best first, as arrays (texts, top_k).

    Args:
        numbers: places in `model.all_tags`.
        probabilities: the chance that each is right. All of an empty or unreadable text's are 0.
        scores: the shares of 1 that `generate_keywords` gives. An added tag's is 0.
    """

    numbers: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray


class TagModel(TextModel):
    config: KeyGen2VecConfig
    suggester: TagSuggester | PassThrough
    router: FieldRouter | None

    def encode(self, texts: str | Iterable[str], batch_size: int = 256, *, task: VectorTask = "topic") -> np.ndarray:
        raise NotImplementedError

    def encode_contexts(self, texts: str | Iterable[str]) -> torch.Tensor:
        """The unit vectors that the tag head reads. `encode` gives those that carry the topic."""
        raise NotImplementedError

    def own_scores(
        self, texts: list[str], count: int, batch_size: int
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor, torch.Tensor]]:
        """In batches: row numbers, `input_ids`, unit contexts, and the log of each known tag's score.

        At least the best `count` scores are exact.
        """
        raise NotImplementedError

    @property
    def can_tag(self) -> bool:
        return bool(self.config.tags)

    def require_tags(self) -> None:
        if not self.can_tag:
            raise ValueError("This model was trained with no tags, so it cannot tag. Train one on tagged documents.")

    @property
    def all_tags(self) -> list[str]:
        """The tags from training, then those from `add_tags`."""
        return [*self.config.tags, *self.config.added_tags]

    def set_suggester(self, suggester: TagSuggester) -> None:
        self.suggester, self.config.suggester = suggester.to(self.device).eval(), suggester.sizes()
        self.config.format_version = FORMAT_VERSION

    def drop_calibration(self) -> None:
        """Let the scores stand in for probabilities, as they must once the weights have changed."""
        self.suggester, self.config.suggester = PassThrough(), None
        self.config.added_tags, self.config.tag_thresholds = {}, []

    def add_tags(self, tags: str | Iterable[str] | Mapping[str, str]) -> None:
        """Make `suggest_tags` offer tags that have no example yet. Nothing is trained; saving keeps them.

        Args:
            tags: a name, several, or {name: description}. A description helps where the name says little.
        """
        self.require_tags()
        if isinstance(self.suggester, PassThrough):
            raise ValueError("This model has no calibration, which added tags need. Train it anew.")
        described = tags if isinstance(tags, Mapping) else dict.fromkeys(as_texts(tags), "")
        added = {name.casefold(): (name, about) for name, about in self.config.added_tags.items()}
        known = {tag.casefold() for tag in self.config.tags}
        for spelling, description in described.items():
            name = " ".join(spelling.split())
            if name.casefold() in known:
                raise ValueError(f"The model already knows the tag {name!r} from examples. Leave it out.")
            if not name or self.unreadable([f"{name} {description or ''}"])[0]:
                raise ValueError(f"The model cannot read the tag {name!r}. Describe it in the corpus's language.")
            added[name.casefold()] = name, description or ""
        self.config.added_tags = dict(added.values())

    def suggest_tags(
        self, texts: str | Iterable[str], top_k: int = 5, *, threshold: float = 0.0, batch_size: int = 512
    ) -> list[list[tuple[str, float]]]:
        """For each text, [(tag, probability), ...], best first. An empty or unreadable text gets no tags.

        Each probability is the chance that its tag is right, so a text's need not sum to 1.

        Args:
            texts: one text or several.
            top_k: the most tags for a text.
            threshold: the lowest probability to keep.
            batch_size: the most texts at a time.
        """
        ranked, tags = self.rank_tags(texts, top_k, batch_size=batch_size), self.all_tags
        return [
            [(tags[number], chance) for number, chance in zip(*row, strict=True) if chance >= threshold and chance > 0]
            for row in zip(ranked.numbers.tolist(), ranked.probabilities.tolist(), strict=True)
        ]

    @inference
    def rank_tags(self, texts: str | Iterable[str], top_k: int = 5, *, batch_size: int = 512) -> RankedTags:
        """What `suggest_tags` gives, as arrays, and with each tag's score."""
        self.require_tags()
        if top_k < 1:
            raise ValueError(f"top_k must be 1 or more, not {top_k}.")
        texts, added = as_texts(texts), self.config.added_tags
        shape = len(texts), min(top_k, len(self.config.tags) + len(added))
        ranked = RankedTags(np.zeros(shape, np.int64), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
        unseen = AddedTags(added, self.name_vectors(added)) if added else None
        # A batch's tables have a cell for each tag, and are quickest while they fit in the processor's cache.
        batch_size = min(batch_size, max(FEWEST_AT_ONCE, CELLS_AT_ONCE // len(self.config.tags)))
        for rows, input_ids, vectors, own in self.own_scores(texts, top_k, batch_size):
            batch = [texts[row] for row in rows]
            hashed = self.hashed(batch)
            numbers, chances = self.suggester(hashed, vectors, own, top_k, unseen)
            chances, best = chances.sort(descending=True, stable=True)
            numbers = numbers.gather(1, best)
            scores = own.gather(1, numbers.clamp(max=own.shape[1] - 1)).exp() * (numbers < own.shape[1])
            for result, found in zip(ranked, (numbers, chances, scores), strict=True):
                result[rows] = found[:, : shape[1]].cpu().numpy()
            unread = ~hashed.has_words()
            if self.reader.unknown_id is not None:
                doubtful = (input_ids == self.reader.unknown_id).any(1).cpu().numpy()
                unread[doubtful] |= self.unreadable([batch[place] for place in np.flatnonzero(doubtful)])
            ranked.probabilities[np.array(rows)[unread]] = 0
        return ranked

    def suggest_fields(
        self, texts: str | Iterable[str], authors: Iterable[str | None] | None = None, *, batch_size: int = 512
    ) -> list[dict[str, tuple[str, float]]]:
        """For each text, {field: (its likeliest value, the chance that this is right)}. With no words, that is 0.

        Args:
            texts: one text or several.
            authors: who filed each, where that is known.
            batch_size: the most texts at a time.
        """
        texts = as_texts(texts)
        found: list[dict[str, tuple[str, float]]] = [{} for _ in texts]
        for name, chances in self.field_probabilities(texts, authors, batch_size=batch_size).items():
            for own, value, chance in zip(found, chances.argmax(1), chances.max(1).tolist(), strict=True):
                own[name] = self.config.fields[name][value], chance
        return found

    @inference
    def field_probabilities(
        self, texts: str | Iterable[str], authors: Iterable[str | None] | None = None, *, batch_size: int = 512
    ) -> dict[str, np.ndarray]:
        """For each field, the probability of each of its `config.fields`, as an array (texts, values)."""
        texts = as_texts(texts)
        names = [""] * len(texts) if authors is None else as_texts(authors)
        if len(names) != len(texts):
            raise ValueError(f"Got {len(texts)} texts and {len(names)} authors. Give one for each text, or None.")
        fields = self.router.items() if self.router else []
        found = {name: np.zeros((len(texts), len(field.values)), np.float32) for name, field in fields}
        for start in range(0, len(texts) if fields else 0, batch_size):
            rows = slice(start, start + batch_size)
            reads_vectors = any(len(field.meaning) for _, field in fields)
            vectors = torch.from_numpy(self.encode(texts[rows], task="search")) if reads_vectors else None
            tickets = Tickets(self.hashed(texts[rows]), names[rows], vectors)
            for name, field in fields:
                found[name][rows] = field(tickets).cpu().numpy()
        return found

    def set_fields(self, fields: Mapping[str, FieldModel], sketch: torch.Tensor) -> None:
        self.config.fields = {name: fields[name].values for name in sorted(fields)}
        self.config.router = {"fields": {name: field.sizes() for name, field in fields.items()}, "cells": len(sketch)}
        router = FieldRouter(self.config)
        router.models, router.sketch = nn.ModuleList(fields[name] for name in router.names), sketch
        self.router = router.to(self.device)

    def hashed(self, texts: list[str]) -> HashedTexts:
        """The words of `texts`, for the word model. Boilerplate stays, as a form's heading can tell a tag."""
        return HashedTexts(list(map(self.reader.visible, texts)))

    def name_vectors(self, tags: Mapping[str, str]) -> torch.Tensor:
        """Unit vectors for {name: description}, in which both count alike."""
        names = self.encode_contexts([" ".join(tag_words(name)) for name in tags])
        described = torch.tensor([bool(about) for about in tags.values()], device=self.device)
        if described.any():
            names[described] += self.encode_contexts([about for about in tags.values() if about])
        return F.normalize(names)
