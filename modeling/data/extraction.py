"""Keywords for a corpus that has no tags: the words of each text that say most about what else it holds."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import UserError, option
from ..text.words import OPENING_CHARACTERS, find_stop_words, split_words

logger = logging.getLogger(__name__)
SAMPLE_DOCUMENTS = 50_000  # the vocabulary and its weights come from this many
MOST_WORDS = 20_000
LARGEST_SHARE = 0.4  # a word in more of the documents tells them apart too little


def extract_keywords(
    texts: list[str],
    per_document: int = 3,
    split: Callable[[str], list[str]] = split_words,
    stop_words_of: Callable[[Counter[str]], set[str]] = find_stop_words,
) -> list[list[str]]:
    """For each text, up to `per_document` of its words that other texts share. Strip their boilerplate first."""
    from sklearn.feature_extraction.text import CountVectorizer

    drawn = (texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:SAMPLE_DOCUMENTS])
    sample = list(dict.fromkeys(text[:OPENING_CHARACTERS] for text in drawn if text))
    stop_words = stop_words_of(Counter(word for text in sample[:5000] for word in split(text)))
    fewest = 2 if len(sample) < 500 else 3 if len(sample) < 5000 else 5
    vectorizer = CountVectorizer(
        analyzer=lambda text: [word for word in split(text) if word not in stop_words],
        min_df=fewest,
        max_df=max(10, int(LARGEST_SHARE * len(sample))),
        max_features=MOST_WORDS,
        dtype=np.float32,
    )
    try:
        sample_counts = vectorizer.fit_transform(sample)
    except ValueError as error:
        raise UserError(
            f"No word is shared by {fewest} of the {len(sample):,} texts, so no keywords can be derived. "
            f"Add documents, or name the text's column with {option('text')}."
        ) from error
    words, weights = vectorizer.get_feature_names_out(), _topicality(sample_counts)
    counts = vectorizer.transform(texts)
    scores = (1 + np.log(counts.data)) * weights[counts.indices]
    extracted = [
        words[counts.indices[start:end][np.argsort(-scores[start:end], kind="stable")[:per_document]]].tolist()
        for start, end in zip(counts.indptr, counts.indptr[1:], strict=False)
    ]
    uses = Counter(word for keywords in extracted for word in keywords)
    commonest = ", ".join(word for word, _ in uses.most_common(8))
    logger.info(f"Derived {len(uses):,} keywords from the texts. The commonest: {commonest}.")
    return extracted


def _topicality(counts: Any) -> np.ndarray:
    """For each word, how alike the documents that hold it are apart from that word, times the root of their number.

    Alike is the mean dot product of two documents' centred TF-IDF vectors. TF-IDF alone would favour the rarest words,
    which no model can learn and which say little about the topic.
    """
    from sklearn.feature_extraction.text import TfidfTransformer

    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)  # (documents, words)
    holders = counts.sign().T.tocsr()  # (words, documents)
    size, own, squares = _sums(holders, 1), _sums(vectors, 0), vectors.power(2)
    mean = own / vectors.shape[0]
    summed = np.concatenate(
        [_sums((holders[start : start + 500] @ vectors).power(2), 1) for start in range(0, len(size), 500)]
    )
    with_itself = holders @ _sums(squares, 1) - _sums(squares, 0)
    alike = (summed - own**2 - with_itself) / (size * (size - 1))
    with_mean = (holders @ (vectors @ mean) - own * mean) / size
    return np.maximum(alike - 2 * with_mean + mean @ mean - mean**2, 1e-6) * np.sqrt(size)


def _sums(matrix: Any, axis: int) -> np.ndarray:
    return np.asarray(matrix.sum(axis=axis)).ravel()
