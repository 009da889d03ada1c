"""The paper's one-to-one reformulation: a document with n tags is n (document, tag) training pairs."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
from datasets import Dataset, Features, List, Value

from .corpus import Corpus
from .tags import merge_cases

PAIR_FEATURES = Features({"input_ids": List(Value("int32")), "labels": List(Value("int32")), "length": Value("int32")})


def count_tags(keywords: Iterable[Iterable[str]]) -> Counter[str]:
    """How many documents carry each tag, commonest first. Spellings that differ in case join under the usual one."""
    return merge_cases(Counter(tag for tags in keywords for tag in tags))


def expand_pairs(corpus: Corpus, tokenize: Callable[[list[str]], list[list[int]]], tags: list[str]) -> Dataset:
    """One row for each document that has a known tag: its `input_ids`, and in `labels` the tag of each of its pairs.

    A document's pairs share a row so that they stay in one batch, where it is encoded once for all of them.
    """
    numbers = {tag.casefold(): number for number, tag in enumerate(tags)}

    def expand(rows: list[int]) -> dict[str, list]:
        labels = {
            row: sorted({numbers[t] for t in map(str.casefold, corpus.tags[row]) if t in numbers}) for row in rows
        }
        kept = [row for row in rows if labels[row]]
        ids = tokenize([corpus.texts[row] for row in kept])
        return {"input_ids": ids, "labels": [labels[row] for row in kept], "length": list(map(len, ids))}

    if not len(corpus):
        return Dataset.from_dict({name: [] for name in PAIR_FEATURES}, features=PAIR_FEATURES)
    rows = Dataset.from_dict({"row": np.arange(len(corpus))})  # the texts stay where they are
    return rows.map(
        expand,
        batched=True,
        input_columns="row",
        remove_columns="row",
        features=PAIR_FEATURES,
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint="pairs",  # by default Datasets would hash `tokenize`, and with it the whole model
    )
