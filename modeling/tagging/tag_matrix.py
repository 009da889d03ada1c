"""A corpus's tags as a sparse matrix, and the ages and folds of its rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from ..data.corpus import Corpus
from ..data.fields import families_as_columns
from ..data.hidden_tag_changes import apply_tag_changes
from ..data.selection import text_key
from ..data.tags import merge_cases
from ..models.modeling_keygen2vec import KeyGen2VecModel

FOLDS = 5


def tag_matrix(tags: Iterable[Iterable[str]], names: Sequence[str]) -> sparse.csr_array:
    """(documents, names), with a one where a document's `tags` hold that name, in any case."""
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    rows = [sorted({numbers[tag] for tag in map(str.casefold, own) if tag in numbers}) for own in tags]
    return label_matrix(rows, len(names))


def label_matrix(labels: Sequence[Sequence[int]], tags: int) -> sparse.csr_array:
    """The same from each document's distinct tag numbers."""
    starts, columns = np.cumsum([0, *map(len, labels)]), np.fromiter(chain.from_iterable(labels), np.int64)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(labels), tags))


def count_uses(tags: Iterable[Iterable[str]]) -> Counter[str]:
    """The documents of each tag, in its commonest spelling, the commonest tag first."""
    return merge_cases(Counter(tag for own in tags for tag in own))


def tagged_documents(corpus: Corpus, model: KeyGen2VecModel) -> Corpus:
    """The documents that have a text and tags, once those are renamed and dropped as in the model's training."""
    corpus = families_as_columns(replace(corpus, tags=apply_tag_changes(model, corpus.tags)), model.config.fields)
    return corpus.select(row for row, text in enumerate(corpus.texts) if text.strip() and corpus.tags[row])


def ages(corpus: Corpus) -> np.ndarray:
    """How many documents are newer than each. One with no date counts as the oldest."""
    if corpus.dates is None:
        return np.zeros(len(corpus), np.int64)
    seconds = corpus.dates.astype(np.int64)  # NaT is the lowest integer
    return len(seconds) - np.sort(seconds).searchsorted(seconds, side="right")


def folds(texts: list[str]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, the rows outside it and those in it. Equal texts share a fold, so one text alone has none."""
    keys = np.fromiter(map(text_key, texts), np.uint64, len(texts))
    numbers = np.unique(keys, return_inverse=True)[1] % FOLDS
    splits = ((np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold)) for fold in np.unique(numbers))
    return [(learnt, judged) for learnt, judged in splits if len(learnt)]
