"""A multi-facet model before training."""

from typing import Any

import torch

from ...backbone import Backbone
from ...models.configuration_multifacet import MultiFacetConfig
from ...models.modeling_multifacet import MultiFacetModel
from ...models.word_space import WordSpace
from ..settings import require

WORDS_TO_ALIGN = 4000


def check_model_settings(settings: dict[str, Any]) -> None:
    for name in ("num_facets", "hidden_size", "intermediate_size", "num_attention_heads", "decoder_layers"):
        require(settings[name] >= 1, f"model.{name}", "1 or more")
    heads = settings["num_attention_heads"]
    require(settings["hidden_size"] % heads == 0, "model.hidden_size", f"a multiple of num_attention_heads ({heads})")
    require(settings["max_tokens"] >= 8, "model.max_tokens", "8 or more")
    for name in ("dropout", "decoder_dropout"):
        require(settings[name] < 1, f"model.{name}", "under 1")


def new_model(settings: dict[str, Any], space: WordSpace, backbone: Backbone | None) -> MultiFacetModel:
    tokenizer = backbone.tokenizer if backbone else space.tokenizer
    if backbone:
        settings = settings | {
            "backbone": backbone.settings(),
            "pad_token_id": backbone.pad_token_id,
            "max_tokens": min(settings["max_tokens"], backbone.max_tokens),
        }
    config = MultiFacetConfig(
        **settings,
        vocab_size=len(tokenizer),
        word_count=len(space.vectors),
        word_dim=space.vectors.shape[1],
        spelling_bytes=len(space.spellings),
        lowercase=space.lowercase,
    )
    model = MultiFacetModel(config)
    model.set_tokenizer(tokenizer)
    model.word_space = space
    with torch.no_grad():
        if backbone:
            model.encoder.backbone.load_state_dict(backbone.model.state_dict())
            _align(model.encoder.into_word_space, backbone, space)
        elif config.train_word_inputs:
            model.encoder.word_inputs.weight.copy_(torch.nn.functional.normalize(space.vectors, dim=-1))
    return model


def _align(layer: torch.nn.Linear, backbone: Backbone, space: WordSpace) -> None:
    """Fit the map that takes the backbone's vector for a word to the word space's, on the commonest words."""
    words = space.is_content.nonzero()[:, 0]
    words = words[space.probabilities[words].argsort(descending=True, stable=True)[:WORDS_TO_ALIGN]]
    inputs = torch.from_numpy(backbone.embed([space.entries[word] for word in words.tolist()])).double()
    outputs = space.vectors[words].double()
    centred = inputs - inputs.mean(0)
    spread = centred.T @ centred
    ridge = 1e-3 * spread.diagonal().mean() * torch.eye(len(spread))
    layer.weight.copy_(torch.linalg.solve(spread + ridge, centred.T @ outputs).T)
    layer.bias.copy_(outputs.mean(0) - layer.weight.double() @ inputs.mean(0))
