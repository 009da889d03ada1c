"""The documents of a training run, read once."""

from dataclasses import dataclass
from functools import partial

from datasets import Dataset

from ... import data
from ...data import Columns
from ...data.sources import Source
from ...data.stream import Stream
from ...errors import UserError, option
from ...hub.card import public_name

MAX_DEV_DOCUMENTS = 2000


@dataclass(frozen=True)
class TrainingDocuments:
    train: Dataset
    dev: Dataset  # held out, to stop by
    stream: Stream | None  # of which `train` is only a sample
    name: str
    columns: Columns
    keep_boilerplate: bool


def read_documents(
    source: Source,
    columns: Columns,
    split: str | None,
    *,
    extract_keywords: bool,
    stream: bool,
    keep_boilerplate: bool = False,
) -> TrainingDocuments:
    """Neither the topics nor a test split are read unasked."""
    if stream and extract_keywords:
        extract = option("extract_keywords", True)
        raise UserError(f"{extract} needs all the texts at once. Drop it, or drop {option('stream', True)}.")
    splits = data.list_splits(source)
    if splits and split is None and "train" not in splits:
        raise UserError(f"{source} has no train split, only {', '.join(splits)}. Name one with {option('split')}.")
    has_dev = "validation" in splits and split in (None, "train") and not extract_keywords
    split = split or ("train" if splits else None)
    streamed = None
    if stream:
        survey = Stream(partial(data.iter_documents, source, columns, split=split, keywords="required"))
        train, streamed = survey.sample, None if survey.fits_in_sample else survey
    elif extract_keywords:
        untagged = data.load_documents(source, columns, split=split, keywords="ignored")
        train = data.extract_keywords(untagged, keep_boilerplate=keep_boilerplate)
    else:
        train = data.load_documents(source, columns, split=split, keywords="required")
    train = data.usable_for_training(train)
    dev = _validation_split(source, columns, stream) if has_dev else None
    if not dev:
        train, dev = data.hold_out(train, limit=MAX_DEV_DOCUMENTS)
    return TrainingDocuments(train, dev, streamed, public_name(source), columns, keep_boilerplate)


def _validation_split(source: Source, columns: Columns, stream: bool) -> Dataset:
    read = partial(data.iter_documents, source, columns, split="validation")
    dev = Stream(read).sample if stream else data.load_documents(source, columns, split="validation")
    dev = dev.select([row for row, tags in enumerate(dev["keywords"]) if tags])
    return dev.shuffle(seed=0, keep_in_memory=True).take(min(len(dev), MAX_DEV_DOCUMENTS)) if len(dev) else dev
