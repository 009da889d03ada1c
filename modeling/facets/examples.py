"""From documents to the examples that a multi-facet model trains on, and those that are held out."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from datasets import Dataset

from ..data import hold_out
from ..data.stream import Stream
from ..errors import UserError, option
from ..models.modeling_multifacet import MultiFacetModel
from ..training.task import StreamedExamples
from .contexts import ContextCutter
from .settings import ContextSettings

logger = logging.getLogger(__name__)

MIN_EXAMPLES = 20
MAX_DEV_EXAMPLES = 2000


def sample_documents(documents: Dataset, contexts: ContextSettings, max_sentences: int, seed: int) -> Dataset:
    """Whole documents in a random order, until they hold `max_sentences`. One that alone holds more is cut."""
    sizes = np.array([len(sentences) for batch in documents.iter(64) for sentences in batch["sentences"]])
    if contexts.unit == "sentence" or not len(sizes):  # before the word space is made, which takes minutes
        _require_examples(int((sizes if contexts.lone_sentences else sizes[sizes > 1]).sum()), contexts)
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = int(np.searchsorted(sizes[order].cumsum(), max_sentences)) + 1 if max_sentences else len(order)
    if count < len(order):
        logger.warning("Using %d of the %d documents (contexts.max_sentences).", count, len(order))
    sample = documents.select(order[:count], keep_in_memory=True)
    if not 0 < max_sentences < sizes[order[:count]].max():
        return sample
    logger.warning("Using only the first %d sentences of a longer document (contexts.max_sentences).", max_sentences)
    return sample.map(lambda row: {"sentences": row["sentences"][:max_sentences]}, keep_in_memory=True)


def context_cutter(model: MultiFacetModel, contexts: ContextSettings, seed: int) -> ContextCutter:
    return ContextCutter(
        model.word_space,
        unit=contexts.unit,
        max_tokens=contexts.max_tokens,
        max_targets=contexts.max_targets,
        tokenizer=model.tokenizer if model.config.backbone else None,
        seed=seed,
        lone_sentences=contexts.lone_sentences,
    )


def split_examples(documents: Dataset, cutter: ContextCutter) -> tuple[Dataset, Dataset]:
    """The examples to train on, and the last documents' to measure the loss on."""
    examples = cutter.cut(documents)
    _require_examples(len(examples), cutter)
    boundary = len(examples) - max(2, min(MAX_DEV_EXAMPLES, len(examples) // 20))
    return examples.select(range(boundary)), examples.select(range(boundary, len(examples)))


def streamed_examples(
    survey: Stream, cutter: ContextCutter, to_sentences: Callable[[Any], Dataset]
) -> tuple[Dataset, Dataset, StreamedExamples]:
    """The same for a stream, where whole documents are held out so that each window can leave them out."""

    def cut(documents: Dataset) -> Dataset:
        return cutter.cut(to_sentences(documents.iter(256)))

    kept, held = hold_out(survey.sample, limit=MAX_DEV_EXAMPLES)
    train, dev = cut(kept), cut(held).shuffle(seed=0, keep_in_memory=True)
    _require_examples(len(train), cutter)
    dev = dev if len(dev) > 1 else train  # the model's common directions are fitted to these
    estimate = len(train) * (survey.rows - len(held)) // len(kept)
    return train, dev.take(min(len(dev), MAX_DEV_EXAMPLES)), StreamedExamples(survey, held[:]["text"], cut, estimate)


def _require_examples(count: int, contexts: ContextSettings | ContextCutter) -> None:
    if count >= MIN_EXAMPLES:
        return
    unit, pretrained = contexts.unit, option("preset", "pretrained")
    needs_neighbours = unit == "sentence" and not contexts.lone_sentences
    other_cure = f", or use {pretrained} if each document is one sentence" if needs_neighbours else ""
    raise UserError(
        f"The text is too small to train on: {count} {unit}s have neighbours with known words, and training needs "
        f"{MIN_EXAMPLES}. Add more text in the word space's language{other_cure}."
    )
