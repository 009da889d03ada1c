"""The KeyGen2Vec model that training starts from."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from datasets import Dataset

from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...models.text_model import FORMAT_VERSION
from .recipes import RECIPES, assemble
from .settings import ModelSettings


def new_model(settings: ModelSettings, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
    return RECIPES[settings.encoder].new_model(settings, tags, documents)


@torch.no_grad()
def with_more_tags(earlier: KeyGen2VecModel, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
    """A copy of `earlier` that also knows `tags`. New tags and words go last, so the old ones keep their weights."""
    known = {tag.casefold() for tag in earlier.config.tags}
    merged = earlier.config.tags + [tag for tag in tags if tag.casefold() not in known]
    tokenizer = RECIPES[earlier.config.encoder].grown_tokenizer(earlier.tokenizer, documents)
    learnt = {tag.casefold() for tag in merged}
    added = {name: about for name, about in earlier.config.added_tags.items() if name.casefold() not in learnt}
    changes = {
        "tags": merged,
        "suggester": None,
        "topic_map": None,
        "added_tags": added,
        "format_version": FORMAT_VERSION,
    }
    model = assemble(tokenizer, earlier.config.to_dict() | changes)
    weights = model.state_dict()
    for name, tensor in earlier.state_dict().items():
        if name in weights:  # the suggester and the topic map are fitted anew
            weights[name][: len(tensor)] = tensor
    return model


@contextmanager
def keeping_start(encoder: torch.nn.Module, share: float) -> Iterator[None]:
    """Afterwards, move the weights back toward where they began (Wortsman et al., 2022). A few tags mislead them."""
    starts = [parameter.detach().clone() for parameter in encoder.parameters()] if share else []
    yield
    with torch.no_grad():
        for parameter, start in zip(encoder.parameters(), starts, strict=False):
            parameter.lerp_(start.to(parameter.device), share)
