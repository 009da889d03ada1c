"""From tagged documents to a saved KeyGen2Vec model."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset

from ... import data
from ...data import Columns
from ...data.pairs import count_tags, expand_pairs
from ...data.stream import Stream
from ...errors import UserError
from ...evaluation.tagging import measure_thresholds, score_tagging
from ...hub.card import as_results, public_name, render_card
from ...loading import load_model
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ..loop import fit
from ..run import Run, check_run_folder
from ..settings import Config
from ..task import StreamedExamples
from .recipes import PRESET_OF_ENCODER, choose_preset, keygen_settings
from .start import keeping_start, new_model, with_more_tags
from .task import KeyGenTask

logger = logging.getLogger(__name__)

MAX_DEV_DOCUMENTS = 2000


def train(
    source: Any,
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
) -> KeyGen2VecModel:
    """Train on `source` (a file, folder, Hub id, Dataset or DataFrame), save the model to `out`, and return it.

    `config` is a YAML file or a dict that changes the preset's settings. `start_from` goes on from a trained model.
    `teacher` is a trained model whose vectors `fast` learns to copy. `stream` reads `source` anew each epoch, and
    stores none of it.
    """
    check_run_folder(Path(out), resume)
    if stream and extract_keywords:
        raise UserError("--extract-keywords needs all the texts at once. Drop it, or drop --stream.")
    documents, dev, streamed = _read(source, columns or Columns(), split, extract_keywords, stream)
    earlier = load_model(start_from, "keygen2vec") if start_from else None
    if earlier is not None:
        own = PRESET_OF_ENCODER[earlier.config.encoder]
        if preset not in ("auto", own) or backbone:
            raise UserError(f"{start_from} is a {own} model and stays one. With --from, drop --preset and --backbone.")
        preset = own
    elif preset == "auto":
        preset = "fast" if teacher else choose_preset(documents, streamed.rows if streamed else None)
    if teacher and preset != "fast":
        raise UserError(f"Only a fast model can learn from --teacher, and this one is {preset}. Drop --teacher.")
    settings = keygen_settings(preset, config, backbone=backbone, seed=seed, epochs=epochs, earlier=earlier)
    teaching = load_model(teacher) if teacher else None
    if teaching is not None:
        settings["keywords"]["teacher"] = teaching.fingerprint()
        logger.info("The teacher reads every document first, which may take minutes.")
    run = Run(out, settings, resume=resume)

    counts = count_tags(documents)
    tags = list(counts)[: settings["keywords"]["max_tags"]]
    if len(tags) < len(counts):
        logger.warning("Learning the %d commonest of %d tags (keywords.max_tags).", len(tags), len(counts))
    if len(tags) < 2 and earlier is None:
        raise UserError(
            f"Every document has the same one tag, {tags[0]!r}. Check --keywords, or try --extract-keywords."
        )
    with run.accelerator.main_process_first():
        model = (
            new_model(settings["model"], tags, documents)
            if earlier is None
            else with_more_tags(earlier, tags, documents)
        )
    expand = partial(
        expand_pairs, tokenize=model.tokenize, tags=model.config.tags, teacher=teaching and teaching.encode
    )
    pairs, dev_pairs = expand(documents), expand(dev)
    count = len(pairs) * streamed.rows // len(streamed.sample) if streamed else len(pairs)
    size = f"{'about ' * bool(streamed)}{count:,}"
    logger.info("Training %s on %s documents with %d tags; %d are held out.", preset, size, len(tags), len(dev))
    if len(pairs) < len(documents):
        logger.warning("Skipped %d rows whose tags are all too rare.", len(documents) - len(pairs))
    inherited = frozenset(map(str.casefold, earlier.head.output_names)) if earlier is not None else frozenset()
    task = KeyGenTask(model, pairs, dev_pairs, settings["keywords"], inherited)
    kept = settings["keywords"].get("keep_start", 0)
    with keeping_start(model.encoder, kept / (kept + count)):
        fit(task, run, StreamedExamples(streamed, dev[:]["text"], expand, count) if streamed else None)

    card = render_card(
        model,
        name=public_name(out),
        results=as_results(
            _measure(model, dev), task="text-classification", dataset=public_name(source), split="held-out"
        ),
        settings=settings,
        backbone=settings["model"].get("backbone"),
        trained_on=count,
    )
    run.publish(model, card)
    return model


def _read(
    source: Any, columns: Columns, split: str | None, extract: bool, stream: bool
) -> tuple[Dataset, Dataset, Stream | None]:
    """The documents to train on, those to stop by, and the stream that the first are a sample of, if there is one.

    Neither the topics nor a test split are read unasked.
    """
    splits = data.list_splits(source)
    if splits and split is None and "train" not in splits:
        raise UserError(f"{source} has no train split, only {', '.join(splits)}. Name one with --split.")
    has_dev = "validation" in splits and split in (None, "train") and not extract
    split = split or ("train" if splits else None)
    streamed = None
    if stream:
        survey = Stream(partial(data.iter_documents, source, columns, split=split, keywords="required"))
        documents, streamed = survey.sample, None if survey.fits_in_sample else survey
    else:
        documents = data.load_documents(source, columns, split=split, keywords="ignored" if extract else "required")
    documents = data.usable_for_training(data.extract_keywords(documents) if extract else documents)
    if has_dev:
        read = partial(data.iter_documents, source, columns, split="validation")
        dev = Stream(read).sample if stream else data.load_documents(source, columns, split="validation")
        dev = dev.select([row for row, tags in enumerate(dev["keywords"]) if tags])
        if len(dev):
            return documents, dev.shuffle(seed=0, keep_in_memory=True).take(min(len(dev), MAX_DEV_DOCUMENTS)), streamed
    return *data.hold_out(documents, limit=MAX_DEV_DOCUMENTS), streamed


def _measure(model: KeyGen2VecModel, dev: Dataset) -> dict[str, float]:
    """Score the tags of the held-out documents, and keep in the model what each threshold's precision was."""
    if not len(dev):
        return {}
    rows = dev[:]
    suggested = model.generate_keywords(rows["text"])
    model.config.tag_thresholds = measure_thresholds(suggested, rows["keywords"])
    scores = score_tagging(suggested, rows["keywords"])
    logger.info(
        "The first suggested tag is right for %.0f%% of the held-out documents.", 100 * scores["precision_at_1"]
    )
    return scores
