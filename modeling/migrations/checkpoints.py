"""Checkpoints of format 1, from releases 0.1 and 0.2.

They hold weights, settings and a hash of the tokenised examples, but no config, tags, tokenizer or held-out rows. The
upgrade has two steps. `upgrade_checkpoint` mends what it can as the file is read. Once the data is loaded, a `recover`
function works out the rest as the release did, and the hash proves both that and the data right. From there the run
goes on under today's code, and its next checkpoint has today's format.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedTokenizerFast

from ..data.corpus import Corpus
from ..data.extraction import SAMPLE_DOCUMENTS, extract_keywords
from ..data.hidden_tag_changes import HiddenTagChanges
from ..data.pairs import count_tags
from ..data.selection import calibration_rows, is_held_out, tagged_rows
from ..data.stream import Stream
from ..errors import UserError, option
from ..models.boilerplate import Boilerplate
from ..models.configuration_keygen2vec import KeyGen2VecConfig
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.modeling_multifacet import MultiFacetModel
from ..models.text_reader import TextReader
from ..models.word_space import WordSpace
from ..text.sentences import split_sentences
from ..text.vocabulary import tokenizer_to_dict, word_tokenizer
from ..utils.backbone import Backbone
from .old_reading import boilerplate_of_0_2, sentences_of_0_1, stop_words_of_0_1, words_of_0_1

Checkpoint = dict[str, Any]
Columns = dict[str, list]
HASHED_ROWS = 4096
TABLE, ROWS, TOKENS = (f"encoder.embeddings.{name}" for name in ("weight", "rows", "tokens"))
SIZES = ("encoder", "head", "hidden_size", "attention_size", "decoder_size", "dropout", "logit_scale", "max_tokens")
# What release 0.1 did, in the settings that it lacked.
FACETS_OF_0_1 = {
    "model.encoder_share": 0,
    "model.word_share": 0,
    "model.sums_importance": False,
    "word_space.whitening": 1,
    "word_space.centred": True,
    "contexts.lone_sentences": False,
    "loss.teacher": 0,
}


def upgrade_checkpoint(checkpoint: Checkpoint) -> Checkpoint:
    """Today's `identity`, so that settings can be compared. What only a `recover` function can use goes under `old`."""
    if checkpoint["format_version"] > 1:
        return checkpoint
    identity = checkpoint["identity"]
    is_facets = "model.num_facets" in identity
    is_0_1 = ("loss.teacher" if is_facets else "hold_out") not in identity
    old = {"hash": identity.pop("data"), "optimizer": checkpoint.pop("optimizer"), "is_0_1": is_0_1}
    lacking = FACETS_OF_0_1 if is_facets else {"model.started_from": "", "keywords.teacher": ""}
    return checkpoint | {"identity": lacking | identity, "old": old}


def recover_keygen_plan(
    checkpoint: Checkpoint,
    corpus: Corpus,
    validation: Corpus,
    stream: Stream | None,
    earlier: KeyGen2VecModel | None,
    changes_to_derived_tags: HiddenTagChanges | None,
) -> None:
    """Complete an upgraded checkpoint in place. The last argument is None unless tags are extracted from the texts."""
    if (old := checkpoint.pop("old", None)) is None:
        return
    identity = checkpoint["identity"]
    finds_boilerplate = not identity.get("keep_boilerplate", True)
    derived = None
    if changes_to_derived_tags is not None:
        derived = changes_to_derived_tags.apply(_derived_tags(corpus.texts, old["is_0_1"], finds_boilerplate))
        corpus = replace(corpus, tags=derived)
    rows, held_out, is_newest = tagged_rows(corpus), np.empty(0, int), False
    if not len(validation) and old["is_0_1"]:
        held_out = rows[is_held_out(corpus.select(rows).texts, 0.05, 2000)]
    elif not len(validation):
        held_out, is_newest = calibration_rows(corpus)
    train, dev = corpus.select(np.setdiff1d(rows, held_out)), corpus.select(held_out) if len(held_out) else validation

    boilerplate = boilerplate_of_0_2(train.texts) if finds_boilerplate else Boilerplate()
    if finds_boilerplate and earlier is not None:
        boilerplate |= earlier.reader.boilerplate
    config, tokenizer = _first_model(identity, train, boilerplate, earlier)
    checkpoint["config"], checkpoint["tokenizer"] = config, tokenizer_to_dict(tokenizer)
    checkpoint["plan"] = {"held_out": held_out.tolist(), "held_out_is_newest": is_newest, "derived_tags": derived}
    reader = TextReader(tokenizer.backend_tokenizer, tokenizer.special_tokens_map, KeyGen2VecConfig(**config))
    pairs = [_pairs(part, reader, config["tags"]) for part in (train, dev)]
    _check_hash(old["hash"], pairs, stream)

    checkpoint["moments"] = _named_moments(old["optimizer"], _trained_names(checkpoint["model"], old["optimizer"]))
    if config["encoder"] == "static":
        _name_trained_tokens(checkpoint, {config["pad_token_id"]}.union(*pairs[0]["input_ids"]))


def recover_facet_plan(
    checkpoint: Checkpoint,
    stream: Stream | None,
    build: Callable[[WordSpace], MultiFacetModel],
    cut: Callable[[MultiFacetModel, Callable[[str], list[str]]], tuple[Dataset, Dataset, Any]],
) -> None:
    """The same for facets. `build` makes the untrained model, and `cut` its train and dev examples, with a splitter."""
    if (old := checkpoint.pop("old", None)) is None:
        return
    stored = {name.removeprefix("word_space."): w for name, w in checkpoint["model"].items() if "word_space." in name}
    size, width = stored["vectors"].shape
    space = WordSpace(size, width, len(stored["spellings"]), checkpoint["identity"]["word_space.lowercase"])
    space.load_state_dict(stored, strict=False)
    model = build(space)
    model.config.boilerplate = None
    train, dev = (examples[:] for examples in cut(model, sentences_of_0_1 if old["is_0_1"] else split_sentences)[:2])
    _check_hash(old["hash"], [train, dev], stream)
    checkpoint["config"] = json.loads(model.config.to_json_string(use_diff=False))
    checkpoint["tokenizer"], checkpoint["plan"] = tokenizer_to_dict(model.tokenizer), {"held_out": dev}
    names = [name for name, _ in model.named_parameters() if not name.startswith("encoder.into_word_space.")]
    own_first = sorted(names, key=lambda name: name.startswith("encoder.backbone."))
    checkpoint["moments"] = _named_moments(old["optimizer"], own_first)


def _derived_tags(texts: list[str], is_0_1: bool, finds_boilerplate: bool) -> list[list[str]]:
    if is_0_1:
        return extract_keywords(texts, split=words_of_0_1, stop_words_of=stop_words_of_0_1)
    if finds_boilerplate:
        drawn = (texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:SAMPLE_DOCUMENTS])
        texts = list(map(boilerplate_of_0_2(list(filter(None, drawn))).strip, texts))
    return extract_keywords(texts)


def _first_model(
    identity: dict[str, Any], train: Corpus, boilerplate: Boilerplate, earlier: KeyGen2VecModel | None
) -> tuple[dict[str, Any], PreTrainedTokenizerFast]:
    """The config has only the keys of 0.2, so that the model reads texts as those of 0.2 do."""
    tags = list(count_tags(train.tags))[: identity["keywords.max_tags"]]
    config = {size: identity[f"model.{size}"] for size in SIZES if f"model.{size}" in identity}
    if earlier is not None:
        known = set(map(str.casefold, earlier.config.tags))
        tags = earlier.config.tags + [tag for tag in tags if tag.casefold() not in known]
        learnt = set(map(str.casefold, tags))
        added = {name: about for name, about in earlier.config.added_tags.items() if name.casefold() not in learnt}
        config = earlier.config.to_dict() | {"suggester": None, "topic_map": None, "added_tags": added}
    if config["encoder"] == "bigru":
        words = earlier.tokenizer.get_vocab() if earlier is not None else {}
        tokenizer = word_tokenizer(list(map(boilerplate.strip, train.texts)), words, fewest_texts=1)
    elif earlier is not None:
        tokenizer = earlier.tokenizer
    else:
        backbone = Backbone.load(identity["model.backbone"])
        tokenizer, width = backbone.tokenizer, backbone.model.config.hidden_size
        config |= {"pad_token_id": backbone.pad_token_id, "hidden_size": min(config.get("hidden_size", width), width)}
        if config["encoder"] == "transformer":
            config["backbone"] = backbone.settings(dropout=False)
            config["max_tokens"] = min(config["max_tokens"], backbone.max_tokens)
    return config | {"tags": tags, "boilerplate": boilerplate.to_dict() if boilerplate else None}, tokenizer


def _pairs(corpus: Corpus, reader: TextReader, tags: list[str]) -> Columns:
    numbers = {tag.casefold(): number for number, tag in enumerate(tags)}
    labels = [sorted({numbers[tag] for tag in map(str.casefold, own) if tag in numbers}) for own in corpus.tags]
    texts = [text for text, known in zip(corpus.texts, labels, strict=True) if known]
    batches = (texts[start : start + HASHED_ROWS] for start in range(0, len(texts), HASHED_ROWS))
    ids = [row for batch in batches for row in reader.token_ids(batch)]
    return {"input_ids": ids, "labels": list(filter(None, labels)), "length": list(map(len, ids))}


def _check_hash(stored: str, parts: list[Columns], stream: Stream | None) -> None:
    digest = hashlib.sha256("".join(stream.digests if stream else []).encode())
    for columns in parts:
        for start in range(0, len(columns["length"]), HASHED_ROWS):
            digest.update(
                repr([(name, columns[name][start : start + HASHED_ROWS]) for name in sorted(columns)]).encode()
            )
    if digest.hexdigest() != stored:
        raise UserError(
            "Cannot resume: the data differs from what an earlier release read when it began this run. "
            f"Change it back, finish the run with that release, or give another {option('out')}."
        )


def _trained_names(weights: dict[str, torch.Tensor], optimizer: dict[str, Any]) -> list[str]:
    """The first group held the attention and the head. The second held the encoder, or a transformer's last layers."""
    names = [name for name in weights if name.startswith(("attention.", "head."))]
    encoder = [name for name in weights if name.startswith("encoder.") and name != "encoder.prior"]
    if any(name.startswith("encoder.backbone.") for name in encoder):
        encoder = [name for name in encoder if any(map(str.isdigit, name.split(".")))]
    count = sum(len(group["params"]) for group in optimizer["param_groups"][1:])
    return names + encoder[len(encoder) - count :]


def _named_moments(optimizer: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {names[number]: moments for number, moments in optimizer["state"].items()}


def _name_trained_tokens(checkpoint: Checkpoint, used: set[int]) -> None:
    """Release 0.2 trained the rows of the `used` tokens, and 0.1 the whole table."""
    weights = checkpoint["model"]
    weights[TOKENS] = torch.arange(len(weights[TABLE])) if TABLE in weights else torch.tensor(sorted(used))
    for named in (weights, checkpoint["best_weights"], checkpoint["moments"]):
        if TABLE in named:
            named[ROWS] = named.pop(TABLE)
