"""The paper's one-to-one reformulation: a document with n tags is n (document, tag) training pairs."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from datasets import Dataset, Features, List, Value

from .tags import merge_cases

PAIR_FEATURES = Features({"input_ids": List(Value("int32")), "labels": List(Value("int32")), "length": Value("int32")})
TEACHER_COLUMN = "teacher"


def count_tags(documents: Dataset) -> Counter[str]:
    """How many documents carry each tag, commonest first. Spellings that differ in case join under the usual one."""
    spellings: Counter[str] = Counter()
    for rows in documents.select_columns("keywords").iter(10_000):
        spellings.update(tag for tags in rows["keywords"] for tag in tags)
    return merge_cases(spellings)


def expand_pairs(
    documents: Dataset,
    tokenize: Callable[[list[str]], list[list[int]]],
    tags: list[str],
    teacher: Callable[[list[str]], np.ndarray] | None = None,
) -> Dataset:
    """One row for each document that has a known tag: its `input_ids`, and in `labels` the tag of each of its pairs.

    A document's pairs share a row so that they stay in one batch, where it is encoded once for all of them.
    A `teacher` adds its vector of the document, as float16 bytes.
    """
    numbers = {tag.casefold(): number for number, tag in enumerate(tags)}

    def expand(rows: dict[str, list]) -> dict[str, list]:
        labels = [sorted({numbers[t] for t in map(str.casefold, row) if t in numbers}) for row in rows["keywords"]]
        kept = [row for row, known in enumerate(labels) if known]
        texts = [rows["text"][row] for row in kept]
        ids = tokenize(texts)
        pairs: dict[str, list] = {
            "input_ids": ids,
            "labels": [labels[row] for row in kept],
            "length": list(map(len, ids)),
        }
        if teacher:
            pairs[TEACHER_COLUMN] = [vector.tobytes() for vector in teacher(texts).astype(np.float16)]
        return pairs

    if not len(documents):
        return Dataset.from_dict({name: [] for name in PAIR_FEATURES}, features=PAIR_FEATURES)
    return documents.map(
        expand,
        batched=True,
        remove_columns=documents.column_names,
        features=Features(PAIR_FEATURES | ({TEACHER_COLUMN: Value("binary")} if teacher else {})),
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint="pairs",  # by default Datasets would hash `tokenize`, and with it the whole model
    )
