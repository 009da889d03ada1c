"""Training examples for the multi-facet model: a sentence or a phrase, and the words around it.

Each step is a batched `Dataset.map` over documents, so no context can reach into another document.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from datasets import Dataset, Features, List, Value
from datasets.fingerprint import generate_random_fingerprint
from transformers import PreTrainedTokenizerBase

from ..models.word_space import WordSpace

MIN_SENTENCE_TOKENS = 5
PHRASE_WINDOW = 5
_IDS = List(Value("int32"))
FEATURES = Features({"input_ids": _IDS, "own_ids": _IDS, "context_ids": _IDS, "length": Value("int32")})
Example = tuple[list[int], list[int], list[int]]  # the input's tokens, its own content words, its context's


@dataclass
class ContextCutter:
    """Cuts documents into examples. `tokenizer` is the model's, if that is not the word space's own."""

    space: WordSpace
    unit: str = "sentence"
    max_tokens: int = 49
    max_targets: int = 30
    tokenizer: PreTrainedTokenizerBase | None = None
    seed: int = 0
    lone_sentences: bool = False  # a document's only sentence predicts its own words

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
            examples = self._phrases(tokens) if self.unit == "phrase" else self._sentences(sentences, tokens)
            for input_ids, own, context in examples:
                if own and context:
                    columns["input_ids"].append(input_ids)
                    columns["own_ids"].append(own)
                    too_many = len(context) > self.max_targets
                    columns["context_ids"].append(sampler.sample(context, self.max_targets) if too_many else context)
                    columns["length"].append(len(input_ids))
        return columns

    def _sentences(self, sentences: Sequence[str], tokens: Sequence[list[int]]) -> Iterator[Example]:
        """A sentence predicts the one before and the one after, once the short, long and repeated ones are gone."""
        kept = [
            place
            for place, ids in enumerate(tokens)
            if MIN_SENTENCE_TOKENS <= len(ids) <= self.max_tokens and (place == 0 or ids != tokens[place - 1])
        ]
        words = [[], *(self._content_words(tokens[place]) for place in kept), []]
        inputs = self._inputs([sentences[place] for place in kept], [tokens[place] for place in kept])
        for place, input_ids in enumerate(inputs, 1):
            is_alone = self.lone_sentences and len(kept) == 1
            yield input_ids, words[place], words[place] if is_alone else words[place - 1] + words[place + 1]

    def _phrases(self, sentences: Sequence[list[int]]) -> Iterator[Example]:
        """A phrase is a run of words between stop words, numbers or marks. It predicts five tokens on each side."""
        phrases, contexts = [], []
        for ids in sentences:
            end = 0
            for fits, run in groupby(ids, self._fits_phrase.__getitem__):
                start, end = end, end + len(list(run))
                start = max(start, end - self.max_tokens)
                if fits and not self._is_piece[ids[start]]:
                    phrases.append(ids[start:end])
                    left = self._content_words(ids[max(0, start - PHRASE_WINDOW) : start])
                    contexts.append(left + self._content_words(ids[end : end + PHRASE_WINDOW]))
        texts = self.space.tokenizer.batch_decode(phrases) if self.tokenizer and phrases else []
        return zip(self._inputs(texts, phrases), map(self._content_words, phrases), contexts, strict=True)

    def _inputs(self, texts: list[str], tokens: list[list[int]]) -> list[list[int]]:
        if self.tokenizer and texts:
            return self.tokenizer(texts, truncation=True, max_length=self.max_tokens + 2)["input_ids"]
        first, last = self.space.tokenizer.cls_token_id, self.space.tokenizer.sep_token_id
        return [[first, *ids, last] for ids in tokens]

    def _content_words(self, ids: list[int]) -> list[int]:
        """A token followed by a piece only begins a word that the space lacks, so it is left out."""
        return [
            token
            for token, following in zip(ids, [*ids[1:], 0], strict=False)
            if self._is_content[token] and not self._is_piece[following]
        ]
