"""The token vectors and weights that a `fast` model starts from."""

import numpy as np
from datasets import Dataset
from scipy import sparse
from sklearn.preprocessing import normalize

from ...models.text_reader import TextReader
from ...utils.backbone import Backbone
from ...utils.linalg import principal_components
from ...utils.token_vectors import WHOLE_VOCABULARY, tokens_to_distil

FREQUENCY_SMOOTHING = 1e-3
IGNORED = -30.0  # a log weight so low that the token counts only in a text with nothing else
CONTEXT_DOCUMENTS = 50_000
CONTEXT_WEIGHT = 2.0  # beside the token's own vector
SHORT_TEXT = 25  # tokens. Longer texts average their tokens' noise away, so the weight falls with their length
CONTEXT_DOUBT = 3  # a token in this many texts gets half the weight


def starting_table(
    backbone: Backbone, reader: TextReader, documents: Dataset, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Token vectors cut by PCA, and the log of each one's weight a / (a + p(token)), as in Arora et al. (2017)."""
    counts, bags = _count_tokens(reader, documents, len(backbone.tokenizer))
    distilled = tokens_to_distil(counts)
    table = principal_components(backbone.token_vectors(distilled), width, distilled)
    table /= table[distilled].std()
    prior = np.log(FREQUENCY_SMOOTHING / (FREQUENCY_SMOOTHING + counts / counts.sum()))
    prior[backbone.tokenizer.all_special_ids] = IGNORED
    if len(counts) > WHOLE_VOCABULARY:
        add_contexts(table, prior, bags)
    return table, prior


def add_contexts(table: np.ndarray, prior: np.ndarray, bags: sparse.csr_array) -> None:
    """Move each token toward the texts that hold it. `bags` counts tokens: (documents, vocabulary).

    A multilingual vocabulary spells most words in pieces, which mean little when they are distilled alone.
    """
    used = np.unique(bags.indices)
    bags = bags[:, used]
    texts = normalize(bags @ (table[used] * np.exp(prior[used], dtype=np.float32)[:, None]))
    weight = CONTEXT_WEIGHT * min(1.0, SHORT_TEXT * bags.shape[0] / bags.sum())
    table[used] += weight * token_contexts(bags, texts)


def token_contexts(bags: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
    """For each token, the mean of the centred unit `texts` that hold it, at a typical row's length."""
    holders = bags.sign().T
    contexts = holders @ normalize(texts - texts.mean(0)) / (holders.sum(1) + CONTEXT_DOUBT)[:, None]
    return texts.shape[1] ** 0.5 * contexts


def _count_tokens(reader: TextReader, documents: Dataset, vocabulary: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Each token's count in all the documents, and in each one of an even sample."""
    counts, sample = np.zeros(vocabulary), []
    for batch in documents.select_columns("text").iter(8000):
        ids, lengths = reader.tokens(batch["text"])
        counts += np.bincount(ids, minlength=vocabulary)
        ends = np.append(0, lengths.cumsum())
        bags = sparse.csr_array((np.ones(len(ids), np.float32), ids, ends), shape=(len(lengths), vocabulary))
        bags.sum_duplicates()
        sample.append(bags[:: len(documents) // CONTEXT_DOCUMENTS + 1])
    return counts, sparse.vstack(sample, format="csr")
