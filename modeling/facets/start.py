"""A multi-facet model before training."""

import torch

from ..models.configuration_multifacet import MultiFacetConfig
from ..models.facet_encoders import BackboneEncoder, WordEncoder
from ..models.modeling_multifacet import MultiFacetModel
from ..models.word_space import WordSpace
from ..utils.backbone import Backbone
from .settings import FacetModelSettings

WORDS_TO_ALIGN = 4000


def new_model(
    sizes: FacetModelSettings, space: WordSpace, backbone: Backbone | None, *, is_taught: bool = False
) -> MultiFacetModel:
    tokenizer, settings = backbone.tokenizer if backbone else space.tokenizer, sizes.model_dump()
    if backbone:
        settings = settings | {
            "backbone": backbone.settings(),
            "pad_token_id": backbone.pad_token_id,
            "max_tokens": min(sizes.max_tokens, backbone.max_tokens),
        }
    elif not is_taught:
        settings["encoder_share"] = 0.0  # its own vector would only add noise
    config = MultiFacetConfig(
        **settings,
        learns_gist=is_taught,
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
        if backbone and isinstance(model.encoder, BackboneEncoder):
            model.encoder.backbone.load_state_dict(backbone.model.state_dict())
            align(model.encoder.into_word_space, backbone, space)
        elif isinstance(model.encoder, WordEncoder) and model.encoder.word_inputs is not None:
            model.encoder.word_inputs.weight.copy_(torch.nn.functional.normalize(space.vectors, dim=-1))
    return model


def align(layer: torch.nn.Linear, backbone: Backbone, space: WordSpace) -> None:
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
