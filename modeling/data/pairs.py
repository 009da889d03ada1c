"""The paper's one-to-one reformulation: a document with n tags is n (document, tag) training pairs."""

from collections import Counter
from collections.abc import Callable

from datasets import Dataset, Features, List, Value

PAIR_FEATURES = Features({"input_ids": List(Value("int32")), "labels": List(Value("int32")), "length": Value("int32")})


def count_tags(documents: Dataset) -> Counter[str]:
    """How many documents carry each tag, commonest first. Spellings that differ in case join under the usual one."""
    spellings: Counter[str] = Counter()
    for rows in documents.select_columns("keywords").iter(10_000):
        spellings.update(tag for tags in rows["keywords"] for tag in tags)
    usual: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for tag, count in spellings.most_common():
        counts[usual.setdefault(tag.casefold(), tag)] += count
    return Counter(dict(counts.most_common()))


def expand_pairs(documents: Dataset, tokenize: Callable[[list[str]], list[list[int]]], tags: list[str]) -> Dataset:
    """One row for each document that has a known tag: its `input_ids`, and in `labels` the tag of each of its pairs.

    A document's pairs share a row so that they stay in one batch, where it is encoded once for all of them.
    """
    numbers = {tag.casefold(): number for number, tag in enumerate(tags)}

    def expand(rows: dict[str, list]) -> dict[str, list]:
        labels = [sorted({numbers[t] for t in map(str.casefold, row) if t in numbers}) for row in rows["keywords"]]
        kept = [row for row, known in enumerate(labels) if known]
        ids = tokenize([rows["text"][row] for row in kept])
        return {"input_ids": ids, "labels": [labels[row] for row in kept], "length": [len(row) for row in ids]}

    if not len(documents):
        return Dataset.from_dict({name: [] for name in PAIR_FEATURES}, features=PAIR_FEATURES)
    return documents.map(
        expand,
        batched=True,
        remove_columns=documents.column_names,
        features=PAIR_FEATURES,
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint="pairs",  # by default Datasets would hash `tokenize`, and with it the whole model
    )
