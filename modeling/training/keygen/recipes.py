"""One recipe for each encoder: how its model is first built, and which of its weights train."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from ...errors import option
from ...models.boilerplate import Boilerplate
from ...models.configuration_keygen2vec import KeyGen2VecConfig
from ...models.encoders import StaticEncoder, TransformerEncoder
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...models.text_model import FORMAT_VERSION
from ...text.quick_reader import with_quick_reader
from ...utils.backbone import Backbone
from .reading import without_boilerplate
from .settings import BiGRUSettings, KeyGenSettings, KeywordSettings, ModelSettings
from .token_table import starting_table

MAX_WORDS = 50_000


class Recipe(ABC):
    preset: str  # the encoder's own preset. Any other for it need only say what differs
    settings_class: type[KeyGenSettings] = KeyGenSettings
    is_pretrained = True

    @abstractmethod
    def new_model(self, settings: ModelSettings, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
        """The model that training starts from."""

    def grown_tokenizer(self, tokenizer: PreTrainedTokenizerFast, documents: Dataset) -> PreTrainedTokenizerFast:
        """The tokenizer with which a trained model goes on to `documents`. New tokens must come last."""
        return tokenizer

    def trained_parameters(self, encoder: torch.nn.Module, settings: KeywordSettings) -> list[torch.nn.Parameter]:
        return list(encoder.parameters())


class BiGRURecipe(Recipe):
    """The paper's encoder, from scratch, on the corpus's own words."""

    preset = "paper"
    settings_class = BiGRUSettings
    is_pretrained = False

    def new_model(self, settings: ModelSettings, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
        tokenizer = _word_tokenizer(documents, {})
        return assemble(tokenizer, _fields(settings, tags=tags, pad_token_id=tokenizer.pad_token_id))

    def grown_tokenizer(self, tokenizer: PreTrainedTokenizerFast, documents: Dataset) -> PreTrainedTokenizerFast:
        boilerplate = Boilerplate.from_dict(tokenizer.init_kwargs.get("boilerplate"))  # its words must not be listed
        return _word_tokenizer(without_boilerplate(documents, boilerplate), tokenizer.get_vocab())


class StaticRecipe(Recipe):
    """A table of token vectors, distilled from the backbone."""

    preset = "fast"

    @torch.no_grad()
    def new_model(self, settings: ModelSettings, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
        backbone = _load_backbone(settings)
        width = min(settings.hidden_size, backbone.model.config.hidden_size)
        model = assemble(
            backbone.tokenizer, _fields(settings, tags=tags, pad_token_id=backbone.pad_token_id, hidden_size=width)
        )
        table, prior = starting_table(backbone, model.reader, documents, width)
        assert isinstance(model.encoder, StaticEncoder)
        model.encoder.embeddings.weight.copy_(torch.from_numpy(table))
        model.encoder.prior.copy_(torch.from_numpy(prior))
        return model


class TransformerRecipe(Recipe):
    """The backbone itself, fine-tuned."""

    preset = "best"

    def new_model(self, settings: ModelSettings, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
        backbone = _load_backbone(settings)
        # Dropout inside the backbone costs a CPU a third of each step, and one or two epochs do not need it.
        inner = {
            key: 0.0 if "dropout" in key and isinstance(value, float) else value
            for key, value in backbone.settings().items()
        }
        sizes = {
            "hidden_size": backbone.model.config.hidden_size,
            "max_tokens": min(settings.max_tokens, backbone.max_tokens),
        }
        fields = _fields(settings, tags=tags, pad_token_id=backbone.pad_token_id, backbone=inner, **sizes)
        model = assemble(backbone.tokenizer, fields)
        assert isinstance(model.encoder, TransformerEncoder)
        model.encoder.backbone.load_state_dict(backbone.model.state_dict())
        return model

    def trained_parameters(self, encoder: torch.nn.Module, settings: KeywordSettings) -> list[torch.nn.Parameter]:
        """The layers above the frozen share. The token table never trains: few of its rows would see an update."""
        layers = max((module for module in encoder.modules() if isinstance(module, torch.nn.ModuleList)), key=len)
        return list(layers[round(settings.frozen_share * len(layers)) :].parameters())


RECIPES: dict[str, Recipe] = {"bigru": BiGRURecipe(), "static": StaticRecipe(), "transformer": TransformerRecipe()}


def assemble(tokenizer: PreTrainedTokenizerFast, fields: dict[str, Any]) -> KeyGen2VecModel:
    fields = {**fields, "vocab_size": len(tokenizer), "format_version": FORMAT_VERSION}
    model = KeyGen2VecModel(KeyGen2VecConfig(**fields))
    model.set_tokenizer(tokenizer)
    return with_quick_reader(model)


def _fields(settings: ModelSettings, **found: Any) -> dict[str, Any]:
    return settings.model_dump(exclude_unset=True, exclude={"backbone"}) | found


def _load_backbone(settings: ModelSettings) -> Backbone:
    return Backbone.load(settings.backbone, f"give {option('backbone')} a folder, or use {option('preset', 'paper')}")


def _texts(documents: Dataset) -> Iterator[list[str]]:
    return (rows["text"] for rows in documents.select_columns("text").iter(2000))


def _word_tokenizer(documents: Dataset, earlier_words: dict[str, int]) -> PreTrainedTokenizerFast:
    """Lower-cased words seen at least twice, so that the unknown word is trained too. Chinese splits by character."""
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]", "eos_token": "[EOS]"}
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordLevelTrainer(
        vocab_size=MAX_WORDS, min_frequency=2, special_tokens=list(special.values()), show_progress=False
    )
    tokenizer.train_from_iterator(_texts(documents), trainer)
    words = dict(earlier_words)
    for word, _ in sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1]):
        words.setdefault(word, len(words))
    tokenizer.model = models.WordLevel(words, unk_token="[UNK]")
    closing = ("[EOS]", tokenizer.token_to_id("[EOS]"))
    tokenizer.post_processor = processors.TemplateProcessing(single="$A [EOS]", special_tokens=[closing])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)
