"""The KeyGen2Vec model that training starts from: one recipe for each encoder, and going on from a trained model."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from transformers import PreTrainedTokenizerFast

from ..errors import option
from ..models.boilerplate import Boilerplate
from ..models.configuration_keygen2vec import KeyGen2VecConfig
from ..models.encoders import StaticEncoder, TransformerEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import FORMAT_VERSION
from ..tagging.word_model import FEWEST_DOCUMENTS
from ..text.quick_reader import with_quick_reader
from ..text.vocabulary import tokenizer_from_dict, word_tokenizer
from ..utils.backbone import Backbone
from .run import Checkpoint
from .settings import BiGRUSettings, KeyGenSettings, KeywordSettings, ModelSettings
from .token_table import starting_table

Fields = dict[str, Any]  # of a config
ONLY_MARKUP = Boilerplate(markup=True)


class Recipe(ABC):
    """One instance builds one model. `texts` are as they were read, with their boilerplate."""

    preset: str  # the encoder's own preset. Any other for it need only say what differs
    settings_class: type[KeyGenSettings] = KeyGenSettings
    is_pretrained = True
    trains_attention = True

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        if self.is_pretrained:
            cure = f"give {option('backbone')} a folder, or use {option('preset', 'paper')}"
            self.backbone = Backbone.load(settings.backbone, cure)

    @abstractmethod
    def design(self, texts: list[str], boilerplate: Boilerplate) -> tuple[PreTrainedTokenizerFast, Fields]:
        """The tokenizer, and the fields of the config that the settings leave open."""

    def initialise(self, model: KeyGen2VecModel, texts: list[str]) -> None:  # noqa: B027
        """Give the encoder what the backbone knows."""

    @staticmethod
    def grown_tokenizer(
        earlier: KeyGen2VecModel, texts: list[str], boilerplate: Boilerplate
    ) -> PreTrainedTokenizerFast:
        """The tokenizer with which a trained model goes on to `texts`. New tokens must come last."""
        return earlier.tokenizer

    @staticmethod
    def trained_parameters(encoder: torch.nn.Module, settings: KeywordSettings) -> list[torch.nn.Parameter]:
        return list(encoder.parameters())


class BiGRURecipe(Recipe):
    """The paper's encoder, from scratch, on the corpus's own words."""

    preset = "paper"
    settings_class = BiGRUSettings
    is_pretrained = False

    def design(self, texts: list[str], boilerplate: Boilerplate) -> tuple[PreTrainedTokenizerFast, Fields]:
        tokenizer = _shareable_words(texts, boilerplate, {})
        return tokenizer, {"pad_token_id": tokenizer.pad_token_id}

    @staticmethod
    def grown_tokenizer(
        earlier: KeyGen2VecModel, texts: list[str], boilerplate: Boilerplate
    ) -> PreTrainedTokenizerFast:
        return _shareable_words(texts, boilerplate, earlier.tokenizer.get_vocab())


class StaticRecipe(Recipe):
    """A table of token vectors, distilled from the backbone."""

    preset = "fast"

    def design(self, texts: list[str], boilerplate: Boilerplate) -> tuple[PreTrainedTokenizerFast, Fields]:
        width = min(self.settings.hidden_size, self.backbone.model.config.hidden_size)
        return self.backbone.tokenizer, {"pad_token_id": self.backbone.pad_token_id, "hidden_size": width}

    @torch.no_grad()
    def initialise(self, model: KeyGen2VecModel, texts: list[str]) -> None:
        table, prior = starting_table(self.backbone, model.reader, texts, model.config.hidden_size)
        assert isinstance(model.encoder, StaticEncoder)
        model.encoder.embeddings.weight.copy_(torch.from_numpy(table))
        model.encoder.prior.copy_(torch.from_numpy(prior))


class TransformerRecipe(Recipe):
    """The backbone itself, fine-tuned."""

    preset = "best"
    trains_attention = False  # it has its own. So the context is a plain mean, which any server can take

    def design(self, texts: list[str], boilerplate: Boilerplate) -> tuple[PreTrainedTokenizerFast, Fields]:
        return self.backbone.tokenizer, {
            "pad_token_id": self.backbone.pad_token_id,
            # Dropout inside the backbone costs a CPU a third of each step, and one or two epochs do not need it.
            "backbone": self.backbone.settings(dropout=False),
            "hidden_size": self.backbone.model.config.hidden_size,
            "max_tokens": min(self.settings.max_tokens, self.backbone.max_tokens),
        }

    def initialise(self, model: KeyGen2VecModel, texts: list[str]) -> None:
        assert isinstance(model.encoder, TransformerEncoder)
        model.encoder.backbone.load_state_dict(self.backbone.model.state_dict())

    @staticmethod
    def trained_parameters(encoder: torch.nn.Module, settings: KeywordSettings) -> list[torch.nn.Parameter]:
        """The layers above the frozen share. The token table never trains: few of its rows would see an update."""
        layers = max((module for module in encoder.modules() if isinstance(module, torch.nn.ModuleList)), key=len)
        return list(layers[round(settings.frozen_share * len(layers)) :].parameters())


RECIPES: dict[str, type[Recipe]] = {"bigru": BiGRURecipe, "static": StaticRecipe, "transformer": TransformerRecipe}


def new_model(
    settings: ModelSettings, tags: list[str], texts: list[str], boilerplate: Boilerplate = ONLY_MARKUP
) -> KeyGen2VecModel:
    recipe = RECIPES[settings.encoder](settings)
    tokenizer, fields = recipe.design(texts, boilerplate)
    sizes = settings.model_dump(exclude_unset=True, exclude={"backbone"})
    model = _assemble(tokenizer, sizes | fields | {"tags": tags, "boilerplate": boilerplate.to_dict()})
    recipe.initialise(model, texts)
    return model


def with_more_tags(
    earlier: KeyGen2VecModel, tags: list[str], texts: list[str], boilerplate: Boilerplate | None = None
) -> KeyGen2VecModel:
    """A copy of `earlier` that also knows `tags`. New tags and words go last, so the old ones keep their weights."""
    known = {tag.casefold() for tag in earlier.config.tags}
    merged = earlier.config.tags + [tag for tag in tags if tag.casefold() not in known]
    learnt = {tag.casefold() for tag in merged}
    added = {name: about for name, about in earlier.config.added_tags.items() if name.casefold() not in learnt}
    changes: Fields = {"tags": merged, "suggester": None, "fields": {}, "added_tags": added}
    changes |= {"topic_map": None, "search": None, "tag_weights": []}
    if boilerplate is None:
        boilerplate = earlier.reader.boilerplate
    else:
        changes["boilerplate"] = boilerplate.to_dict()
    tokenizer = RECIPES[earlier.config.encoder].grown_tokenizer(earlier, texts, boilerplate)
    return _with_weights_of(earlier, _assemble(tokenizer, earlier.config.to_dict() | changes))


def model_as_begun(
    checkpoint: Checkpoint, settings: ModelSettings, texts: list[str], earlier: KeyGen2VecModel | None
) -> KeyGen2VecModel:
    """The untrained model that an unfinished run began with. Calibration compares the trained one with it."""
    tokenizer = tokenizer_from_dict(checkpoint["tokenizer"])
    if earlier is not None:
        return _with_weights_of(earlier, _assemble(tokenizer, checkpoint["config"]))
    recipe = RECIPES[settings.encoder](settings)
    model = _assemble(tokenizer, checkpoint["config"])
    recipe.initialise(model, texts)
    return model


def _assemble(tokenizer: PreTrainedTokenizerFast, fields: Fields) -> KeyGen2VecModel:
    fields = {**fields, "vocab_size": len(tokenizer), "format_version": FORMAT_VERSION}
    model = KeyGen2VecModel(KeyGen2VecConfig(**fields))
    model.set_tokenizer(tokenizer)
    return with_quick_reader(model)


@torch.no_grad()
def _with_weights_of(earlier: KeyGen2VecModel, model: KeyGen2VecModel) -> KeyGen2VecModel:
    weights = model.state_dict()
    for name, tensor in earlier.state_dict().items():
        if not name.startswith(("suggester.", "router.", "topic_map.", "search.")):  # those are fitted anew
            weights[name][: len(tensor)] = tensor
    return model


def _shareable_words(texts: list[str], boilerplate: Boilerplate, earlier: dict[str, int]) -> PreTrainedTokenizerFast:
    """A saved vocabulary is plain text, so it lists no word of the boilerplate, and none that only a few texts hold."""
    return word_tokenizer(list(map(boilerplate.strip, texts)), earlier, FEWEST_DOCUMENTS)
