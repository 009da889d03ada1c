"""The KeyGen2Vec model that training starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from ...backbone import Backbone, principal_components
from ...models.configuration_keygen2vec import KeyGen2VecConfig
from ...models.modeling_keygen2vec import KeyGen2VecModel

MAX_WORDS = 50_000
FREQUENCY_SMOOTHING = 1e-3
IGNORED = -30.0  # a log weight so low that the token counts only in a text with nothing else


def new_model(settings: dict[str, Any], tags: list[str], documents: Dataset) -> KeyGen2VecModel:
    """`settings` is a preset's `model` section."""
    fields = {name: value for name, value in settings.items() if name != "backbone"} | {"tags": tags}
    if settings["encoder"] == "bigru":
        tokenizer = _word_tokenizer(documents, {})
        return _assemble(tokenizer, fields | {"pad_token_id": tokenizer.pad_token_id})
    backbone = Backbone.load(settings["backbone"])
    fields["pad_token_id"] = backbone.pad_token_id
    if settings["encoder"] == "static":
        return _static_model(backbone, fields, documents)
    # Dropout inside the backbone costs a CPU a third of each step, and one or two epochs do not need it.
    inner = {
        key: 0.0 if "dropout" in key and isinstance(value, float) else value
        for key, value in backbone.settings().items()
    }
    fields |= {"backbone": inner, "hidden_size": backbone.model.config.hidden_size}
    model = _assemble(backbone.tokenizer, fields | {"max_tokens": min(fields["max_tokens"], backbone.max_tokens)})
    model.encoder.backbone.load_state_dict(backbone.model.state_dict())
    return model


@torch.no_grad()
def with_more_tags(earlier: KeyGen2VecModel, tags: list[str], documents: Dataset) -> KeyGen2VecModel:
    """A copy of `earlier` that also knows `tags`. New tags and words go last, so the old ones keep their weights."""
    known = {tag.casefold() for tag in earlier.config.tags}
    merged = earlier.config.tags + [tag for tag in tags if tag.casefold() not in known]
    tokenizer = earlier.tokenizer
    if earlier.config.encoder == "bigru":
        tokenizer = _word_tokenizer(documents, tokenizer.get_vocab())
    model = _assemble(tokenizer, earlier.config.to_dict() | {"tags": merged, "tag_thresholds": []})
    weights = model.state_dict()
    for name, tensor in earlier.state_dict().items():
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


def _assemble(tokenizer: PreTrainedTokenizerFast, fields: dict[str, Any]) -> KeyGen2VecModel:
    fields = {**fields, "vocab_size": len(tokenizer)}
    model = KeyGen2VecModel(KeyGen2VecConfig(**fields))
    model.set_tokenizer(tokenizer)
    return model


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


@torch.no_grad()
def _static_model(backbone: Backbone, fields: dict[str, Any], documents: Dataset) -> KeyGen2VecModel:
    """The backbone's token vectors cut by PCA, each weighted by a / (a + p(token)) as in Arora et al. (2017)."""
    table = principal_components(backbone.token_vectors(), fields["hidden_size"])
    model = _assemble(backbone.tokenizer, fields | {"hidden_size": table.shape[1]})
    counts = np.zeros(len(table))
    for texts in _texts(documents):
        counts += np.bincount(np.concatenate(model.tokenize(texts)), minlength=len(table))
    prior = np.log(FREQUENCY_SMOOTHING / (FREQUENCY_SMOOTHING + counts / counts.sum()))
    prior[backbone.tokenizer.all_special_ids] = IGNORED
    model.encoder.embeddings.weight.copy_(torch.from_numpy(table / table.std()))
    model.encoder.prior.copy_(torch.from_numpy(prior))
    return model
