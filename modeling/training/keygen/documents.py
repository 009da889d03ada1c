"""The documents of a training run, read once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from ... import data
from ...data import Columns
from ...data.corpus import Corpus
from ...data.extraction import extract_as_released
from ...data.sources import Source
from ...data.stream import Stream
from ...data.tag_changes import TagChanges, change_tags
from ...errors import UserError, option
from ...hub.card import public_name
from ...tagging.fitting import ENOUGH_DEV_DOCUMENTS

MAX_DEV_DOCUMENTS = 2000
MOST_UNTAGGED = 50_000
LEAST_DEV_SHARE, MOST_DEV_SHARE = 0.05, 0.2


@dataclass(frozen=True)
class TrainingDocuments:
    train: Dataset
    dev: Dataset  # held out, to stop by
    stream: Stream | None  # of which `train` is only a sample
    name: str
    columns: Columns
    keep_boilerplate: bool
    tagged: Dataset | None  # `train` and `dev` together. None if `dev` is a validation split, which is never learnt
    tag_changes: TagChanges
    untagged: list[str]  # the texts of some rows that have no tags
    dev_is_newest: bool = False

    def held_out_for_calibration(self) -> "TrainingDocuments":
        """With a larger `dev`: the newest documents if they have dates, since it is the future that gets tagged."""
        if (tagged := self.tagged) is None:
            return self
        most, dates = max(1, min(MAX_DEV_DOCUMENTS, round(MOST_DEV_SHARE * len(tagged)))), dates_of(tagged)
        order = np.argsort(dates.astype(np.int64), kind="stable")  # undated rows first
        # One date for nearly all, such as that of the export, tells no order.
        if dates[order[-most]] > dates[order[len(order) // 2]]:
            train, dev = (tagged.select(np.sort(rows), keep_in_memory=True) for rows in (order[:-most], order[-most:]))
            return replace(self, train=train, dev=dev, dev_is_newest=True)
        limit = min(most, max(ENOUGH_DEV_DOCUMENTS, round(LEAST_DEV_SHARE * len(tagged))))
        train, dev = data.hold_out(tagged, fraction=MOST_DEV_SHARE, limit=limit)
        return replace(self, train=train, dev=dev)


def read_documents(
    source: Source,
    columns: Columns,
    split: str | None,
    *,
    extract_keywords: bool,
    stream: bool,
    keep_boilerplate: bool = False,
    tag_changes: TagChanges,
    as_released: bool = False,
) -> TrainingDocuments:
    """Neither the topics nor a test split are read unasked. `as_released` is for a run that release 0.1 began."""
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
        survey = Stream(partial(_batches, source, columns, split, tag_changes))
        train, streamed = survey.sample, None if survey.fits_in_sample else survey
    elif extract_keywords:
        plain = data.load_documents(source, columns, split=split, keywords="ignored")
        train = (
            extract_as_released(plain)
            if as_released
            else data.extract_keywords(plain, keep_boilerplate=keep_boilerplate)
        )
    else:
        train = data.load_documents(source, columns, split=split, keywords="required")
    train = _changed(train, tag_changes)
    untagged, train = _untagged_texts(train), data.usable_for_training(train)
    dev = _validation_split(source, columns, stream, tag_changes) if has_dev else None
    tagged = None if dev else train
    if not dev:
        train, dev = data.hold_out(train, fraction=LEAST_DEV_SHARE, limit=MAX_DEV_DOCUMENTS)
    name = public_name(source)
    return TrainingDocuments(train, dev, streamed, name, columns, keep_boilerplate, tagged, tag_changes, untagged)


def as_corpus(documents: Dataset) -> Corpus:
    rows = documents.select_columns(["text", "keywords"])[:]
    return Corpus([""] * len(documents), rows["text"], rows["keywords"], dates_of(documents))


def dates_of(documents: Dataset) -> np.ndarray:
    if "date" not in documents.column_names:
        return np.full(len(documents), "NaT", "datetime64[s]")
    return documents.with_format("arrow")["date"].to_numpy().astype("datetime64[s]")


def _untagged_texts(documents: Dataset) -> list[str]:
    tags = documents.select_columns("keywords").with_format("arrow")[:]["keywords"]
    rows = np.flatnonzero(pc.list_value_length(tags).to_numpy() == 0)
    rows = rows[:: len(rows) // MOST_UNTAGGED + 1]
    return list(filter(None, documents.select_columns("text")[rows.tolist()]["text"])) if len(rows) else []


def _batches(source: Source, columns: Columns, split: str | None, changes: TagChanges) -> Iterator[dict[str, list]]:
    for batch in data.iter_documents(source, columns, split=split, keywords="required"):
        yield batch | {"keywords": change_tags(batch["keywords"], changes)} if changes else batch


def _changed(documents: Dataset, changes: TagChanges) -> Dataset:
    if not changes:
        return documents
    keywords = change_tags(documents.select_columns("keywords")[:]["keywords"], changes)
    return documents.remove_columns("keywords").add_column("keywords", keywords, feature=documents.features["keywords"])


def _validation_split(source: Source, columns: Columns, stream: bool, changes: TagChanges) -> Dataset:
    read = partial(data.iter_documents, source, columns, split="validation")
    dev = Stream(read).sample if stream else data.load_documents(source, columns, split="validation")
    dev = _changed(dev, changes)
    dev = dev.select([row for row, tags in enumerate(dev["keywords"]) if tags])
    return dev.shuffle(seed=0, keep_in_memory=True).take(min(len(dev), MAX_DEV_DOCUMENTS)) if len(dev) else dev
