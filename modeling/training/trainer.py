"""From documents to a saved KeyGen2Vec model."""

import logging
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..data.columns import Columns
from ..data.corpus import Corpus, DataSource
from ..data.fields import check_fields, families_as_columns, field_names
from ..data.hidden_tag_changes import PRIVATE_FILE, HiddenTagChanges
from ..data.selection import MOST_HELD_OUT, check_trainable
from ..data.sources import Source, list_splits
from ..data.stream import DataDigest, Stream
from ..data.tag_changes import TagChanges, read_tag_changes
from ..errors import UserError, option
from ..hub.card import as_results, public_name, render_card
from ..loading import load_model
from ..migrations.checkpoints import recover_keygen_plan
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import hash_weights
from ..tagging.field_fitting import fit_fields
from ..tagging.renaming import with_changed_tags
from ..tagging.report import card_trust
from ..tagging.seen import newest_date
from .choices import AUTO, choose_preset, keygen_settings, preset_after, take_shape_of
from .plan import Options, Plan, plan_run
from .recipes import RECIPES, model_as_begun
from .run import Run, claim_run, read_checkpoint
from .settings import Config, KeyGenSettings
from .stages import Stages

logger = logging.getLogger(__name__)


def train(
    source: "Source | Corpus",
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
    fields: str | Iterable[str] | None = None,
) -> KeyGen2VecModel:
    """Train a KeyGen2Vec model on documents, tagged or not, save it, and return it.

    Args:
        source: any source that `load_documents` takes, or a `Corpus`.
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
        teacher: a trained model whose groups `fast` learns to copy.
        stream: read `source` anew each epoch, and store none of it.
        keep_boilerplate: let the model read forms, signatures and quoted replies too.
        tag_changes: the file from `tag --labels`, or {tag: its new name, or None to drop it}. The model's folder
            remembers them, in a file that is never pushed or exported.
        fields: columns, or families of tags such as "P-*", of which a ticket has one value. An earlier model's stay.
    """
    if stream and extract_keywords:
        extract = option("extract_keywords", True)
        raise UserError(f"{extract} needs all the texts at once. Drop it, or drop {option('stream', True)}.")
    with claim_run(Path(out), resume):
        checkpoint = read_checkpoint(Path(out), resume)
        began = checkpoint["identity"] if checkpoint else {}
        earlier = load_model(start_from, "keygen2vec") if start_from else None
        columns = (columns or Columns()).remembering(earlier)
        teaching = load_model(teacher) if teacher else None
        names = field_names([*(earlier.config.fields if earlier else ()), *field_names(fields)])
        changes, earlier = _tag_changes(tag_changes, columns, earlier, names)
        options = Options(earlier, teaching, changes, extract_keywords, keep_boilerplate, names)
        if isinstance(source, Corpus):
            corpus, validation, streamed = _changed(source, options), source.select([]), None
        else:
            corpus, validation, streamed = _read(
                DataSource(source, columns, split, other_columns="all" if names else True), options, stream
            )
        check_fields(corpus, [name for name in names if not earlier or name not in earlier.config.fields])
        check_trainable(corpus)

        preset = _preset(preset, corpus, streamed, options, began, backbone)
        if earlier is not None:  # its own sizes replace the section `model`
            began = {name: value for name, value in began.items() if not name.startswith("model.") or "encoder" in name}
        settings = keygen_settings(preset, config, backbone=backbone, seed=seed, epochs=epochs, began=began)
        _note_other_models(settings, options, preset)
        digest = DataDigest(streamed)
        digest.add(corpus)
        digest.add(validation)
        run = Run(
            out,
            settings,
            checkpoint,
            preset=preset,
            keep_boilerplate=keep_boilerplate,
            extract_keywords=extract_keywords,
            data=str(digest),
        )

        with run.accelerator.main_process_first():
            plan, model = _begin(corpus, validation, streamed, settings, options, run)
        model.config.columns = columns.names()
        model.config.renewal = []
        model, scores, count = Stages(plan, corpus, validation, streamed, settings, options, run).learn(model)
        fit_fields(model, corpus, names, earlier)
        model.config.learnt_until = newest_date(corpus, model.config.learnt_until)
        card = render_card(
            model,
            name=public_name(out),
            results=as_results(scores, task="text-classification", dataset=public_name(source), split="held-out"),
            settings=settings.sections(),
            backbone=settings.model.backbone or None,
            trained_on=count,
            trust=card_trust(model),
        )
        run.publish(model, {"README.md": card} | options.tag_changes.files())
        model.name_or_path = str(Path(out).resolve())  # as if it had been loaded from there
        return model


def _read(data: DataSource, options: Options, stream: bool) -> tuple[Corpus, Corpus, Stream | None]:
    """The documents to train on, the validation split, which may be empty, and the stream that the first only samples.

    Neither the topics nor a test split are read unasked.
    """
    splits = list_splits(data.source)
    if splits and data.split is None and "train" not in splits:
        raise UserError(f"{data.source} has no train split, only {', '.join(splits)}. Name one with {option('split')}.")
    data = replace(data, split=data.split or ("train" if splits else None))
    if options.extract_keywords:
        corpus = replace(data, keywords="ignored").load()
        return corpus, corpus.select([]), None

    def batches(part: DataSource) -> Iterator[Corpus]:
        return (_changed(batch, options) for batch in part.batches())

    survey = Stream(partial(batches, data)) if stream else None
    corpus = survey.sample if survey else _changed(data.load(), options)
    validation = corpus.select([])
    if "validation" in splits and data.split == "train":
        part = replace(data, split="validation")
        validation = Stream(partial(batches, part)).sample if stream else _changed(part.load(), options)
        rows = np.flatnonzero(list(map(bool, validation.tags)))
        validation = validation.select(np.random.default_rng(0).permutation(rows)[:MOST_HELD_OUT])
    return corpus, validation, survey if survey and not survey.fits_in_sample else None


def _changed(corpus: Corpus, options: Options) -> Corpus:
    return families_as_columns(replace(corpus, tags=options.tag_changes.apply(corpus.tags)), options.fields)


def _tag_changes(
    given: str | Path | TagChanges | None, columns: Columns, earlier: KeyGen2VecModel | None, fields: list[str]
) -> tuple[HiddenTagChanges, KeyGen2VecModel | None]:
    """All the changes so far, and the earlier model with the new ones."""
    changes = read_tag_changes(given, columns.encoding) if given else {}
    if earlier is None:
        return HiddenTagChanges().followed_by(changes), None
    remembered = HiddenTagChanges.of(earlier)
    if remembered is None and given is None:  # or a dropped tag would come back, and be shared
        raise UserError(
            f"The earlier model was trained with renamed or dropped tags, and came without its {PRIVATE_FILE}. "
            f"Start from the folder that `train` wrote, or give {option('tag_changes')} again."
        )
    return (remembered or HiddenTagChanges()).followed_by(changes), with_changed_tags(earlier, changes, fields)


def _preset(
    asked: str, corpus: Corpus, stream: Stream | None, options: Options, began: dict, backbone: str | None
) -> str:
    if asked == AUTO and "model.encoder" in began:
        asked = began.get("preset", RECIPES[began["model.encoder"]].preset)
    if options.earlier is not None:
        return preset_after(options.earlier, asked, backbone)
    if asked != AUTO:
        return asked
    if options.teacher is not None:
        return "fast"
    return choose_preset(corpus.texts, stream.rows if stream else None)


def _note_other_models(settings: KeyGenSettings, options: Options, preset: str) -> None:
    if options.earlier is not None:
        take_shape_of(options.earlier, settings, preset)
    if options.teacher is not None:
        if settings.model.encoder != "static":
            raise UserError(
                f"Only a fast model can learn from a teacher, and this is {preset}. Drop {option('teacher')}."
            )
        settings.keywords.teacher = hash_weights(options.teacher)


def _begin(
    corpus: Corpus, validation: Corpus, stream: Stream | None, settings: KeyGenSettings, options: Options, run: Run
) -> tuple[Plan, KeyGen2VecModel]:
    """The plan and the untrained model: new ones, or those of the checkpoint."""
    if (checkpoint := run.checkpoint) is None:
        plan, model = plan_run(corpus, settings, options, holds_out=not len(validation))
    else:
        derived = options.tag_changes if options.extract_keywords else None
        recover_keygen_plan(checkpoint, corpus, validation, stream, options.earlier, derived)
        plan = Plan(**checkpoint["plan"])
        if options.earlier is not None and not plan.learns_tags:
            model = deepcopy(options.earlier)
        else:
            model = model_as_begun(checkpoint, settings.model, plan.starting_texts(corpus), options.earlier)
    model.config.tag_changes, model.config.changed_tags = {}, len(options.tag_changes.targets)
    if (backbone := settings.model.backbone) and not Path(backbone).exists():
        model.config.backbone_name = backbone
    run.begin(model, vars(plan))
    return plan, model
