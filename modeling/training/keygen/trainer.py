"""From tagged documents to a saved KeyGen2Vec model."""

import logging
from functools import partial
from pathlib import Path

from datasets import Dataset

from ...data import Columns
from ...data.pairs import count_tags, expand_pairs
from ...data.sources import Source
from ...data.tag_changes import TagChanges, read_tag_changes
from ...errors import UserError, option
from ...hub.card import as_results, public_name, render_card
from ...loading import load_model
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...models.modeling_multifacet import MultiFacetModel
from ...models.text_model import hash_weights
from ...tagging.fitting import SuggesterFit
from ...tagging.report import card_trust
from ..loop import fit
from ..run import Run, began_with, claim_run
from ..settings import Config
from ..task import StreamedExamples
from .catch_up import catch_up
from .documents import TrainingDocuments, as_corpus, read_documents
from .presets import choose_preset, keygen_settings, preset_after, take_shape_of
from .reading import KEEP_BOILERPLATE, check_readable, settle_reading, without_boilerplate
from .recipes import RECIPES
from .settings import KeyGenSettings
from .start import keeping_start, new_model, with_more_tags
from .task import KeyGenTask
from .topic_fit import TopicFit
from .used_rows import training_used_rows

logger = logging.getLogger(__name__)


def train(
    source: Source,
    out: str | Path,
    *,
    preset: str = "auto",
    config: Config = None,
    backbone: str | None = None,
    start_from: str | Path | None = None,
    columns: Columns | None = None,
    split: str | None = None,
    extract_keywords: bool = False,
    seed: int | None = None,
    epochs: int | None = None,
    resume: bool = False,
    teacher: str | Path | None = None,
    stream: bool = False,
    keep_boilerplate: bool = False,
    tag_changes: str | Path | TagChanges | None = None,
) -> KeyGen2VecModel:
    """Train a KeyGen2Vec model on tagged documents, save it, and return it.

    Args:
        source: any source that `load_documents` takes.
        out: a new or empty folder for the model.
        preset: "fast", "best", "paper" or another in configs/. "auto" chooses by the data's size and the hardware.
        config: a YAML file, or a dict of sections, that changes the preset's settings.
        backbone: the Hub encoder or folder that `fast` and `best` start from. None picks by language and hardware.
        start_from: a trained model to go on from. It keeps its tags and gains the new ones.
        columns: which columns to read. The model remembers the names.
        split: the split to train on. None takes `train`, if there are splits.
        extract_keywords: derive tags from the texts.
        seed: the seed of all randomness.
        epochs: the most passes over the documents.
        resume: go on from the checkpoint in `out`.
        teacher: a trained model whose vectors `fast` learns to copy.
        stream: read `source` anew each epoch, and store none of it.
        keep_boilerplate: let the model read forms, signatures and quoted replies too.
        tag_changes: the file from `tag --labels`, or {tag: its new name, or None to drop it}. The model remembers them.
    """
    with claim_run(Path(out), resume):
        earlier = load_model(start_from, "keygen2vec") if start_from else None
        columns = (columns or Columns()).remembering(earlier)
        changes = _tag_changes(tag_changes, earlier)
        began = began_with(Path(out))
        documents = read_documents(
            source,
            columns,
            split,
            extract_keywords=extract_keywords,
            stream=stream,
            keep_boilerplate=keep_boilerplate,
            tag_changes=changes,
            as_released=bool(began) and KEEP_BOILERPLATE not in began,
        )
        if earlier is not None:
            preset = preset_after(earlier, preset, backbone)
        elif preset == "auto" and "model.encoder" in began:
            preset = RECIPES[began["model.encoder"]].preset
        elif preset == "auto":
            preset = (
                "fast"
                if teacher
                else choose_preset(documents.train, documents.stream.rows if documents.stream else None)
            )
        settings = keygen_settings(preset, config, backbone=backbone, seed=seed, epochs=epochs)
        if earlier is not None:
            take_shape_of(earlier, settings, preset)
        if teacher and "teacher_pull" not in settings.keywords.model_fields_set:
            raise UserError(
                f"Only a fast model can learn from a teacher, and this is {preset}. Drop {option('teacher')}."
            )
        teaching = load_model(teacher) if teacher else None
        if teaching is not None:
            settings.keywords.teacher = hash_weights(teaching)
            logger.info("The teacher reads every document first, which may take minutes.")
        return _train(documents, settings, Run(out, settings, resume=resume), earlier, teaching)


def _train(
    documents: TrainingDocuments,
    settings: KeyGenSettings,
    run: Run,
    earlier: KeyGen2VecModel | None,
    teacher: KeyGen2VecModel | MultiFacetModel | None,
) -> KeyGen2VecModel:
    # A run that release 0.1 began ends as it would have: with its own split, and without catching up.
    began_as_released = run.checkpoint is not None and "hold_out" not in run.checkpoint["identity"]
    if not began_as_released:
        documents, run.identity["hold_out"] = documents.held_out_for_calibration(), "calibration"
    train, dev, stream = documents.train, documents.dev, documents.stream
    boilerplate = settle_reading(train, settings, run, earlier, documents.keep_boilerplate)
    with run.accelerator.main_process_first():
        model = _first_model(without_boilerplate(train, boilerplate), settings, earlier)
    model.config.boilerplate = boilerplate.to_dict() if boilerplate else None
    check_readable(model, train)
    model.config.columns = documents.columns.names()
    model.config.tag_changes = dict(documents.tag_changes)
    if (backbone := settings.model.backbone) and not Path(backbone).exists():
        model.config.backbone_name = backbone

    def expand(model: KeyGen2VecModel, rows: Dataset) -> Dataset:
        return expand_pairs(rows, model.tokenize, model.config.tags, teacher.encode if teacher else None)

    pairs, dev_pairs = expand(model, train), expand(model, dev)
    count = len(pairs) * stream.rows // len(stream.sample) if stream else len(pairs)
    size = f"about {count:,}" if stream else f"{count:,}"
    logger.info("Training on %s documents with %d tags; %d are held out.", size, len(model.config.tags), len(dev))
    if len(pairs) < len(train):
        logger.warning("Skipped %d rows whose tags are all too rare.", len(train) - len(pairs))
    inherited = frozenset(map(str.casefold, earlier.head.output_names)) if earlier is not None else frozenset()
    task = KeyGenTask(model, pairs, dev_pairs, settings.keywords, inherited)
    suggester = SuggesterFit(model, as_corpus(train), as_corpus(dev), earlier, dev_is_newest=documents.dev_is_newest)
    topics = None if began_as_released else TopicFit(model, documents, settings, earlier)
    kept = settings.keywords.keep_start
    with keeping_start(model.encoder, kept / (kept + count)), training_used_rows(model, pairs, run.checkpoint):
        fit(task, run, StreamedExamples(stream, dev[:]["text"], partial(expand, model), count) if stream else None)
    scores = suggester.calibrate(model)
    if documents.tagged is not None and not began_as_released:
        model = catch_up(task, run, documents, expand, count)
        suggester.refit(model)
        count += len(dev)
    if topics is not None:
        topics.finish(model)

    card = render_card(
        model,
        name=public_name(run.out),
        results=as_results(scores, task="text-classification", dataset=documents.name, split="held-out"),
        settings=settings.sections(),
        backbone=settings.model.backbone or None,
        trained_on=count,
        trust=card_trust(model),
    )
    run.publish(model, card)
    return model


def _first_model(train: Dataset, settings: KeyGenSettings, earlier: KeyGen2VecModel | None) -> KeyGen2VecModel:
    counts = count_tags(train)
    tags = list(counts)[: settings.keywords.max_tags]
    if len(tags) < len(counts):
        logger.warning("Learning the %d commonest of %d tags (keywords.max_tags).", len(tags), len(counts))
    if earlier is not None:
        return with_more_tags(earlier, tags, train)
    if len(tags) < 2:
        raise UserError(
            f"Every document has the same one tag, {tags[0]!r}. "
            f"Check {option('keywords')}, or try {option('extract_keywords', True)}."
        )
    return new_model(settings.model, tags, train)


def _tag_changes(given: str | Path | TagChanges | None, earlier: KeyGen2VecModel | None) -> TagChanges:
    changes = read_tag_changes(given) if given else {}
    if earlier is None:
        return changes
    if known := [tag for tag in earlier.config.tags if changes.get(tag.casefold(), tag) != tag]:
        raise UserError(
            f"The earlier model keeps its tags, so {known[0]!r} cannot be renamed or dropped. "
            f"Train on all the documents, without {option('start_from')}."
        )
    return read_tag_changes(earlier.config.tag_changes | changes)
