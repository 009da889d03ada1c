"""The Avg- and DC- families: the mean, or the covariance, of a document's word vectors."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from datasets import Dataset
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.preprocessing import normalize

from ...facets.word_vectors import read_word_vectors
from .method import Method, passes, peer_library, threads
from .vocabulary import Vocabulary

TRAINED_TABLES = ("w2v50", "pmi50")
TRAINED_WIDTH, WINDOW = 50, 5
# A covariance has width² / 2 numbers, too many for a hundred k-means runs. Both cuts keep the most variance.
COVARIANCE_WORD_WIDTH, COVARIANCE_WIDTH, COVARIANCE_SAMPLE = 100, 200, 2000


@dataclass
class WordMean(Method):
    """`table` is one of TRAINED_TABLES, learnt from the corpus, or the name of a word-vector file."""

    table: str

    def fit(self, documents: Dataset) -> None:
        texts = documents[:]["text"]
        self.vocabulary = Vocabulary(texts, keep_stop_words=False)
        if self.table == "w2v50":
            self.vectors = _word2vec(self.vocabulary, texts, self.setup.seed)
        elif self.table == "pmi50":
            self.vectors = _pmi(self.vocabulary, texts, self.setup.seed)
        else:
            wanted = Counter(self.vocabulary.words)
            words, vectors = read_word_vectors(self.setup.word_vectors[self.table], wanted, True, 50_000)
            kept = [row for row, word in enumerate(words) if word not in self.vocabulary.stop_words]
            self.vocabulary.use([words[row] for row in kept])
            self.vectors = vectors[kept].numpy()

    def encode(self, texts: list[str]) -> np.ndarray:
        return normalize(np.stack([self.vectors[self.vocabulary.ids(text)].sum(0) for text in texts]))


class WordCovariance(WordMean):
    def fit(self, documents: Dataset) -> None:
        super().fit(documents)
        if self.vectors.shape[1] > COVARIANCE_WORD_WIDTH:
            self.vectors = PCA(min(COVARIANCE_WORD_WIDTH, len(self.vectors))).fit_transform(self.vectors)
        sample = self._covariances(documents[:: len(documents) // COVARIANCE_SAMPLE + 1]["text"])
        self.projection = PCA(min(COVARIANCE_WIDTH, *sample.shape), random_state=self.setup.seed).fit(sample)

    def encode(self, texts: list[str]) -> np.ndarray:
        parts = (texts[start : start + COVARIANCE_SAMPLE] for start in range(0, len(texts), COVARIANCE_SAMPLE))
        return np.concatenate([self.projection.transform(self._covariances(part)) for part in parts])

    def _covariances(self, texts: list[str]) -> np.ndarray:
        upper, rows = np.triu_indices(self.vectors.shape[1]), []
        for text in texts:
            words = self.vectors[self.vocabulary.ids(text)]
            centred = words - words.sum(0) / max(1, len(words))
            rows.append((centred.T @ centred)[upper])
        return normalize(np.stack(rows))


def _word2vec(vocabulary: Vocabulary, texts: list[str], seed: int) -> np.ndarray:
    model = peer_library("gensim.models").Word2Vec(
        [vocabulary.known(text) for text in texts],
        vector_size=TRAINED_WIDTH,
        window=WINDOW,
        sg=1,
        min_count=1,
        epochs=passes(sum(map(len, texts)), usual=5, examples=50_000_000),
        seed=seed,
        workers=threads(),
    )
    return model.wv[vocabulary.words]


def _pmi(vocabulary: Vocabulary, texts: list[str], seed: int) -> np.ndarray:
    """Positive pointwise mutual information within a window, cut by SVD (Levy and Goldberg, 2014)."""
    size = len(vocabulary.words)
    stream = np.array([word for text in texts for word in vocabulary.ids(text) + [size] * WINDOW])
    counts = sparse.csr_array((size + 1, size + 1), dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        counts += sparse.csr_array((np.ones(len(stream) - gap), (stream[gap:], stream[:-gap])), shape=counts.shape)
    pairs = (counts + counts.T)[:size, :size].tocoo()
    totals = pairs.sum(0)
    pairs.data = np.log(pairs.data * totals.sum() / (totals[pairs.row] * totals[pairs.col])).clip(min=0)
    return normalize(TruncatedSVD(min(TRAINED_WIDTH, size), random_state=seed).fit_transform(pairs)).astype(np.float32)
