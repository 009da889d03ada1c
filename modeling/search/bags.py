"""Texts as sparse rows of hashed terms, of pairs of terms, and of the letter trigrams of their titles."""

from collections.abc import Iterable, Sequence
from itertools import chain
from zlib import crc32

import numpy as np
from scipy import sparse

from ..text.terms import fold

# A column is its kind, then a hash. So one sorted row holds all three bags, and no vocabulary is needed.
WORDS, PAIRS, LETTERS = KINDS = range(3)
HASH_BITS = 29
COLUMNS = len(KINDS) << HASH_BITS
TITLE_COUNT = 6  # a word of the title counts as this many in the body

_SIEVE = (1 << 16) - 1
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def term_keys(terms: Iterable[str]) -> np.ndarray:
    """The column of each term."""
    return np.fromiter(map(crc32, map(str.encode, terms)), np.int64) % (1 << HASH_BITS)


def count_bags(titles: Sequence[str], title_terms: list[list[str]], body_terms: list[list[str]]) -> sparse.csr_array:
    """(texts, COLUMNS) counts."""
    parts = list(chain.from_iterable(zip(title_terms, body_terms, strict=True)))
    words = term_keys(chain.from_iterable(parts))
    part_of_word = owners([len(part) for part in parts])
    word_rows, word_counts = part_of_word // 2, np.where(part_of_word % 2, 1, TITLE_COUNT)
    pair_rows, pairs = _runs(word_rows, words, 2, PAIRS)

    spelt = [f" {' '.join(fold(title).split())} " for title in titles]
    letters = np.frombuffer("".join(spelt).encode("utf-32-le"), np.uint32)
    letter_rows, trigrams = _runs(owners([len(title) for title in spelt]), letters, 3, LETTERS)

    counts = np.concatenate([word_counts, np.ones(len(pairs) + len(trigrams))], dtype=np.float32)
    rows = np.concatenate([word_rows, pair_rows, letter_rows], dtype=np.int32)
    columns = np.concatenate([words, pairs, trigrams], dtype=np.int32)
    return sparse.csr_array((counts, (rows, columns)), shape=(len(titles), COLUMNS))


def idf(frequencies: np.ndarray, total: int) -> np.ndarray:
    """BM25's, as if there were a few more documents: among four, a word of three is not yet a common one."""
    return np.log((total + 10) / (np.maximum(frequencies, 1) + 0.5)).astype(np.float32)


def tf_idf(counts: sparse.csr_array, idfs: np.ndarray) -> sparse.csr_array:
    """Weights with unit length for each kind in each row. `idfs` has the IDF of each stored count."""
    weights = (1 + np.log(counts.data)) * idfs
    bags = owners(np.diff(counts.indptr)) * len(KINDS) + (counts.indices >> HASH_BITS)
    weights /= np.sqrt(np.bincount(bags, weights**2))[bags]
    return sparse.csr_array((weights.astype(np.float32), counts.indices, counts.indptr), shape=counts.shape)


def overlaps(queries: sparse.csr_array, query_rows: np.ndarray, others: sparse.csr_array) -> np.ndarray:
    """Compare each row of `others` with its row of `queries`.

    Returns:
        (others, 5): the cosine of each kind; the share of the query's words, by weight, that the other has; and the
        Jaccard index of their pairs of terms, which shows a near copy however common its words are.
    """
    if not queries.nnz:
        return np.zeros((others.shape[0], len(KINDS) + 2))
    # Few of the others' columns are a query's, and a table of their low bits rules out most at a glance.
    maybe = np.zeros(_SIEVE + 1, bool)
    maybe[queries.indices & _SIEVE] = True
    items = np.flatnonzero(maybe.take(others.indices & _SIEVE))
    rows, columns = np.searchsorted(others.indptr, items, "right") - 1, others.indices[items]
    known, wanted = owners(np.diff(queries.indptr)) * COLUMNS + queries.indices, query_rows[rows] * COLUMNS + columns
    places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    shared = known[places] == wanted
    weights, bags = queries.data[places[shared]], (rows * len(KINDS) + (columns >> HASH_BITS))[shared]

    def sums(values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(bags, values, others.shape[0] * len(KINDS)).reshape(-1, len(KINDS))

    both = sums()[:, PAIRS]
    either = _pair_counts(queries)[query_rows] + _pair_counts(others) - both
    cosines, covered = sums(weights * others.data[items[shared]]), sums(weights**2)[:, WORDS]
    return np.column_stack([cosines, covered, both / either.clip(1)])


def _pair_counts(bags: sparse.csr_array) -> np.ndarray:
    return np.diff(np.searchsorted(np.flatnonzero(bags.indices >> HASH_BITS == PAIRS), bags.indptr))


def owners(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """For rows of these lengths laid end to end, the row of each item."""
    return np.repeat(np.arange(len(lengths)), lengths)


def _runs(rows: np.ndarray, items: np.ndarray, length: int, kind: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each run of `length` items within a row."""
    starts = np.flatnonzero(rows[: 1 - length] == rows[length - 1 :])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(length):
        hashes = (hashes + items[starts + offset].astype(np.uint64)) * _MIXER
    return rows[starts], (hashes >> np.uint64(64 - HASH_BITS)).astype(np.int64) + (kind << HASH_BITS)
