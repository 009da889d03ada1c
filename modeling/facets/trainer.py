"""From plain text to a saved multi-facet model."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset

from ..data import Columns
from ..data.corpus import Corpus
from ..data.sources import Source
from ..data.stream import DataDigest, Stream
from ..errors import UserError, option
from ..hub.card import as_results, public_name, render_card
from ..migrations.checkpoints import recover_facet_plan
from ..models.boilerplate import Boilerplate
from ..models.configuration_multifacet import MultiFacetConfig
from ..models.facet_layers import BackboneEncoder, WordEncoder
from ..models.facet_scores import average_words, common_direction
from ..models.modeling_multifacet import MultiFacetModel, weighed_words
from ..models.word_space import WordSpace
from ..text.languages import FOREIGN_SHARE, SAMPLE_TEXTS, choose_backbone, foreign_shares
from ..text.sentences import split_sentences
from ..text.vocabulary import tokenizer_from_dict
from ..training.loop import fit
from ..training.presets import FACETS, facet_presets, read_preset
from ..training.run import Checkpoint, Run, claim_run, read_checkpoint
from ..training.settings import Config, Sections, as_begun, given
from ..training.task import StreamedExamples
from ..utils.backbone import Backbone
from ..utils.linalg import sample_rows
from .diagnostics import distinct_meanings, foresight
from .examples import FEATURES, ContextCutter, sample_documents, split_examples, streamed_examples
from .prose import as_sentences, iter_prose, visible_sentences
from .settings import FacetModelSettings, FacetSettings
from .task import FacetTask, Teacher
from .word_spaces import WordSpaceMaker, align

logger = logging.getLogger(__name__)

AUTO = "auto"
Splitter = Callable[[str], list[str]]  # of a text into sentences


def train_facets(
    source: "Source | list[Source]",
    out: str | Path,
    *,
    preset: str = "small",
    config: Config = None,
    facets: int | None = None,
    loss: str | None = None,
    word_space: str | Path | None = None,
    backbone: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    resume: bool = False,
    stream: bool = False,
    columns: Columns | None = None,
) -> MultiFacetModel:
    """Train a multi-facet model on plain text, save it, and return it.

    Args:
        source: a text file, a folder, a table, a Hub id, a Dataset or a DataFrame, or a list of them.
        out: a new or empty folder for the model.
        preset: "small", "pretrained", "phrase", "poster", "paper" or another in configs/.
        config: a YAML file, or a dict of sections, that changes the preset's settings.
        facets: K, the number of vectors for each text.
        loss: "nnsc" (sparse coding) or "kmeans".
        word_space: a Hub encoder, a GloVe or word2vec file, "corpus", or a multi-facet model's folder.
        backbone: the Hub encoder or folder under the "pretrained" preset.
        columns: a table's text columns, and the encoding of files.
        split: the split to read. None takes `train`, if there is one.
        seed: the seed of all randomness.
        epochs: the most passes over the text.
        resume: go on from the checkpoint in `out`.
        stream: train on all of `source`, reading it anew each epoch and storing none of it.
    """
    arguments = given(
        model={"num_facets": facets},
        loss={"name": loss},
        word_space={"source": word_space},
        backbone={"name": backbone},
        training={"seed": seed, "epochs": epochs},
    )
    sources = list(source) if isinstance(source, list | tuple) else [source]
    read = partial(iter_prose, sources, columns=columns or Columns(), split=split)
    with claim_run(Path(out), resume):
        checkpoint = read_checkpoint(Path(out), resume)
        settings = _settings(preset, config, arguments, checkpoint["identity"] if checkpoint else {})
        return _train(read, public_name(sources[0]), Path(out), preset, settings, checkpoint, stream=stream)


def _train(
    read: Callable[[], Iterator[Corpus]],
    name: str,
    out: Path,
    preset: str,
    settings: FacetSettings,
    checkpoint: Checkpoint | None,
    *,
    stream: bool,
) -> MultiFacetModel:
    seed, contexts, pretrained = settings.training.seed, settings.contexts, settings.backbone
    # An encoder that the user names is opened first, so that a wrong name is refused before the corpus is read.
    maker = WordSpaceMaker(settings.word_space, seed) if settings.word_space.source != AUTO else None
    encoder = _load_backbone(pretrained.name) if pretrained and pretrained.name != AUTO else None
    survey = Stream(read) if stream else None
    windows, digest = survey if survey and not survey.fits_in_sample else None, DataDigest(survey)
    documents = as_sentences([survey.sample] if survey else map(digest.add, read()))
    languages = _settle_languages(documents, settings)
    maker = maker or WordSpaceMaker(settings.word_space, seed)
    encoder = encoder or (_load_backbone(pretrained.name) if pretrained else None)
    teaching = maker.encoder if settings.loss.teacher and not pretrained else None
    most_sentences = 0 if stream else contexts.max_sentences
    sample = sample_documents(documents, contexts, most_sentences, seed)
    build = partial(new_model, settings.model, backbone=encoder, is_taught=teaching is not None)

    def cut(model: MultiFacetModel, split: Splitter) -> tuple[Dataset, Dataset, StreamedExamples | None]:
        cutter = ContextCutter(model.word_space, contexts, model.tokenizer if model.config.backbone else None, seed)
        if windows:
            return streamed_examples(windows, cutter, split)
        if split is visible_sentences:
            return *split_examples(sample, cutter), None
        again = as_sentences([survey.sample] if survey else read(), split)
        return *split_examples(sample_documents(again, contexts, most_sentences, seed), cutter), None

    run = Run(out, settings, checkpoint, preset=preset, data=str(digest))
    if checkpoint is None:
        with run.accelerator.main_process_first():
            model = build(maker.make(documents, [name for name, share in languages.items() if share > FOREIGN_SHARE]))
    else:
        recover_facet_plan(checkpoint, windows, build, cut)
        model = _model_of(checkpoint)
    del maker, encoder, build
    logger.info("Cutting %d documents into %ss and their contexts.", len(sample), contexts.unit)
    train, dev, streamed = cut(model, visible_sentences if model.reader.boilerplate.markup else split_sentences)
    if checkpoint is not None:
        dev = Dataset.from_dict(checkpoint["plan"]["held_out"], FEATURES)
    run.begin(model, {"held_out": dev[:]})
    size = f"about {streamed.estimate:,}" if streamed else f"{len(train):,}"
    logger.info("Training %s on %s %ss; %d are held out.", preset, size, contexts.unit, len(dev))
    task = FacetTask(model, train, dev, settings.loss, pretrained.learning_rate if pretrained else 0.0)
    if teaching is not None:
        task.teacher = Teacher(teaching, model, train, run.accelerator.mixed_precision == "bf16")
    fit(task, run, streamed)

    held_out = model.tokenizer.batch_decode(dev[:]["input_ids"], skip_special_tokens=True)
    _fit_common_directions(model, held_out)
    scores = {"distinct_meanings": distinct_meanings(model, held_out)} | foresight(model, dev)
    card = render_card(
        model,
        name=public_name(out),
        results=as_results(scores, task="feature-extraction", dataset=name, split="held-out"),
        settings=settings.sections(),
        backbone=pretrained.name if pretrained else None,
        trained_on=f"{size} {contexts.unit}s",
    )
    run.publish(model, {"README.md": card})
    return model


def _load_backbone(name: str) -> Backbone:
    return Backbone.load(name, f"or give {option('backbone')} a folder")


def _settings(preset: str, config: Config, arguments: Sections, began: dict[str, Any]) -> FacetSettings:
    if preset not in facet_presets():
        raise UserError(f"Unknown preset {preset!r}. Choose from {', '.join(facet_presets())}.")
    if arguments["backbone"] and "backbone" not in read_preset(FACETS + preset):
        raise UserError(
            f"{option('backbone')} needs {option('preset', 'pretrained')}. "
            f"To take only word vectors from it, use {option('word_space')}."
        )
    settings = FacetSettings.load(FACETS + preset, as_begun(began, FACETS + preset), config, arguments)
    if settings.backbone and not settings.word_space.source:
        settings.word_space.source = settings.backbone.name
    return settings


def _model_of(checkpoint: Checkpoint) -> MultiFacetModel:
    """With the word space that the run began with, which is among the weights."""
    model = MultiFacetModel(MultiFacetConfig(**checkpoint["config"]))
    model.set_tokenizer(tokenizer_from_dict(checkpoint["tokenizer"]))
    model.load_state_dict(checkpoint["model"], strict=False)
    return model


def _settle_languages(documents: Dataset, settings: FacetSettings) -> dict[str, float]:
    """Put an encoder that reads the texts in place of `auto`, and return the shares of the other languages."""
    rows = documents[sample_rows(len(documents), SAMPLE_TEXTS)]["sentences"]
    languages = foreign_shares([" ".join(sentences[:5]) for sentences in rows])
    encoder, reason = choose_backbone(languages)
    if AUTO in (settings.word_space.source, settings.backbone and settings.backbone.name):
        logger.info("Picked the encoder %s: %s.", encoder, reason)
    if settings.word_space.source == AUTO:
        settings.word_space.source = encoder
    if settings.backbone and settings.backbone.name == AUTO:
        settings.backbone.name = encoder
    return languages


def _fit_common_directions(model: MultiFacetModel, texts: list[str]) -> None:
    words, weighed = weighed_words(model, texts)
    for row, importances in enumerate([None, weighed]):
        model.common_directions[row] = common_direction(average_words(words, use_sif=True, importances=importances))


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
        boilerplate=Boilerplate(markup=True).to_dict(),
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
