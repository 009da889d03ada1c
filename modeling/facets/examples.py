"""Training examples for the multi-facet model: a sentence or a phrase, and the words around it.

Each step is a batched `Dataset.map` over documents, so no context can reach into another document.
"""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from datasets import Dataset, Features, List, Value
from datasets.fingerprint import generate_random_fingerprint
from transformers import PreTrainedTokenizerBase

from ..data.corpus import Corpus
from ..data.selection import hold_out
from ..data.stream import Stream
from ..errors import UserError, option
from ..models.word_space import WordSpace
from ..training.task import StreamedExamples
from .prose import as_sentences
from .settings import ContextSettings

logger = logging.getLogger(__name__)

MIN_SENTENCE_TOKENS = 5
PHRASE_WINDOW = 5
_IDS = List(Value("int32"))
FEATURES = Features({"input_ids": _IDS, "own_ids": _IDS, "context_ids": _IDS, "length": Value("int32")})
Example = tuple[list[int], list[int], list[int]]  # the input's tokens, its own content words, its context's
MIN_EXAMPLES = 20
MAX_DEV_EXAMPLES = 2000


@dataclass
class ContextCutter:
    """Cuts documents into examples. `tokenizer` is the model's, if that is not the word space's own."""

    space: WordSpace
    settings: ContextSettings
    tokenizer: PreTrainedTokenizerBase | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._is_content = self.space.is_content.tolist()
        self._is_piece = self.space.is_piece.tolist()
        is_stop = self.space.is_stop.tolist()
        self._fits_phrase = [
            not stop and not entry.isdigit() for entry, stop in zip(self.space.entries, is_stop, strict=True)
        ]

    def cut(self, documents: Dataset) -> Dataset:
        """`documents` has a column `sentences`."""
        if not len(documents):
            return Dataset.from_dict({name: [] for name in FEATURES}, features=FEATURES)
        return documents.map(
            self._cut_batch,
            input_columns="sentences",
            with_indices=True,
            batched=True,
            batch_size=32,
            remove_columns=documents.column_names,
            features=FEATURES,
            keep_in_memory=True,
            new_fingerprint=generate_random_fingerprint(),
        )

    def _cut_batch(self, documents: list[list[str]], numbers: list[int]) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {name: [] for name in FEATURES}
        for number, sentences in zip(numbers, documents, strict=True):
            if not sentences:
                continue
            sampler = random.Random(f"{self.seed} {number}")
            encoded = self.space.tokenizer.backend_tokenizer.encode_batch_fast(sentences, add_special_tokens=False)
            tokens = [sentence.ids for sentence in encoded]
            examples = self._phrases(tokens) if self.settings.unit == "phrase" else self._sentences(sentences, tokens)
            for input_ids, own, context in examples:
                if own and context:
                    columns["input_ids"].append(input_ids)
                    columns["own_ids"].append(own)
                    most = self.settings.max_targets
                    columns["context_ids"].append(sampler.sample(context, most) if len(context) > most else context)
                    columns["length"].append(len(input_ids))
        return columns

    def _sentences(self, sentences: Sequence[str], tokens: Sequence[list[int]]) -> Iterator[Example]:
        """A sentence predicts the one before and the one after, once the short, long and repeated ones are gone."""
        lengths = range(MIN_SENTENCE_TOKENS, self.settings.max_tokens + 1)
        kept = [row for row, ids in enumerate(tokens) if len(ids) in lengths and (row == 0 or ids != tokens[row - 1])]
        words = [[], *(self._content_words(tokens[place]) for place in kept), []]
        inputs = self._inputs([sentences[place] for place in kept], [tokens[place] for place in kept])
        for place, input_ids in enumerate(inputs, 1):
            is_alone = self.settings.lone_sentences and len(kept) == 1
            yield input_ids, words[place], words[place] if is_alone else words[place - 1] + words[place + 1]

    def _phrases(self, sentences: Sequence[list[int]]) -> Iterator[Example]:
        """A phrase is a run of words between stop words, numbers or marks. It predicts five tokens on each side."""
        phrases, contexts = [], []
        for ids in sentences:
            end = 0
            for fits, run in groupby(ids, self._fits_phrase.__getitem__):
                start, end = end, end + len(list(run))
                start = max(start, end - self.settings.max_tokens)
                if fits and not self._is_piece[ids[start]]:
                    phrases.append(ids[start:end])
                    left = self._content_words(ids[max(0, start - PHRASE_WINDOW) : start])
                    contexts.append(left + self._content_words(ids[end : end + PHRASE_WINDOW]))
        texts = self.space.tokenizer.batch_decode(phrases) if self.tokenizer and phrases else []
        return zip(self._inputs(texts, phrases), map(self._content_words, phrases), contexts, strict=True)

    def _inputs(self, texts: list[str], tokens: list[list[int]]) -> list[list[int]]:
        if self.tokenizer and texts:
            return self.tokenizer(texts, truncation=True, max_length=self.settings.max_tokens + 2)["input_ids"]
        first, last = self.space.tokenizer.cls_token_id, self.space.tokenizer.sep_token_id
        return [[first, *ids, last] for ids in tokens]

    def _content_words(self, ids: list[int]) -> list[int]:
        """A token followed by a piece only begins a word that the space lacks, so it is left out."""
        return [
            token
            for token, following in zip(ids, [*ids[1:], 0], strict=False)
            if self._is_content[token] and not self._is_piece[following]
        ]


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


def split_examples(documents: Dataset, cutter: ContextCutter) -> tuple[Dataset, Dataset]:
    """The examples to train on, and the last documents' to measure the loss on."""
    examples = cutter.cut(documents)
    _require_examples(len(examples), cutter.settings)
    boundary = len(examples) - max(2, min(MAX_DEV_EXAMPLES, len(examples) // 20))
    return examples.select(range(boundary)), examples.select(range(boundary, len(examples)))


def streamed_examples(
    survey: Stream, cutter: ContextCutter, split: Callable[[str], list[str]]
) -> tuple[Dataset, Dataset, StreamedExamples]:
    """The same for a stream, where whole documents are held out so that each window can leave them out."""

    def cut(documents: Corpus) -> Dataset:
        return cutter.cut(as_sentences([documents], split))

    kept, held = hold_out(survey.sample, limit=MAX_DEV_EXAMPLES)
    train, dev = cut(kept), cut(held).shuffle(seed=0, keep_in_memory=True)
    _require_examples(len(train), cutter.settings)
    dev = dev if len(dev) > 1 else train  # the model's common directions are fitted to these
    estimate = len(train) * (survey.rows - len(held)) // len(kept)
    return train, dev.take(min(len(dev), MAX_DEV_EXAMPLES)), StreamedExamples(survey, held.texts, cut, estimate)


def _require_examples(count: int, contexts: ContextSettings) -> None:
    if count >= MIN_EXAMPLES:
        return
    unit, pretrained = contexts.unit, option("preset", "pretrained")
    needs_neighbours = unit == "sentence" and not contexts.lone_sentences
    other_cure = f", or use {pretrained} if each document is one sentence" if needs_neighbours else ""
    raise UserError(
        f"The text is too small to train on: {count} {unit}s have neighbours with known words, and training needs "
        f"{MIN_EXAMPLES}. Add more text in the word space's language{other_cure}."
    )
