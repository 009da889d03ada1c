"""Methods that learn from a corpus's words alone: TF-IDF, LDA, paragraph vectors and pooled word vectors."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from ...data.corpus import Corpus
from ...facets.word_vectors import read_word_vectors
from .method import Method, Vocabulary, passes, peer_library, threads

TRAINED_TABLES = ("w2v50", "pmi50")
TRAINED_WIDTH, WINDOW = 50, 5
# A covariance has width² / 2 numbers, too many for a hundred k-means runs. Both cuts keep the most variance.
COVARIANCE_WORD_WIDTH, COVARIANCE_WIDTH, COVARIANCE_SAMPLE = 100, 200, 2000


class TfIdf(Method):
    def fit(self, documents: Corpus) -> None:
        texts = documents.texts
        vocabulary = Vocabulary(texts, keep_stop_words=False)
        self.vectorizer = TfidfVectorizer(analyzer=vocabulary.known, sublinear_tf=True, dtype=np.float32).fit(texts)

    def encode(self, texts: list[str]) -> sparse.spmatrix:
        return self.vectorizer.transform(texts)


@dataclass
class Lda(Method):
    topics: int
    keep_stop_words: bool = False

    def fit(self, documents: Corpus) -> None:
        texts = documents.texts
        self.vocabulary = Vocabulary(texts, keep_stop_words=self.keep_stop_words)
        self.model = peer_library("gensim.models").LdaModel(
            self._bags(texts),
            self.topics,
            dict(enumerate(self.vocabulary.words)),
            passes=passes(len(texts), usual=2, examples=20_000),
            eval_every=None,
            random_state=self.setup.seed,
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return normalize(self.model.inference(self._bags(texts))[0], "l1")

    def _bags(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        return [list(Counter(self.vocabulary.ids(text)).items()) for text in texts]


@dataclass
class ParagraphVectors(Method):
    distributed_memory: bool

    def fit(self, documents: Corpus) -> None:
        doc2vec, texts = peer_library("gensim.models.doc2vec"), documents.texts
        self.vocabulary = Vocabulary(texts, keep_stop_words=False)
        self.model = doc2vec.Doc2Vec(
            [doc2vec.TaggedDocument(self.vocabulary.known(text), [row]) for row, text in enumerate(texts)],
            dm=int(self.distributed_memory),
            vector_size=100,
            min_count=1,
            epochs=passes(sum(map(len, texts)), usual=10, examples=50_000_000),
            seed=self.setup.seed,
            workers=threads(),
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return normalize([self.model.infer_vector(self.vocabulary.known(text)) for text in texts]).astype(np.float32)


@dataclass
class WordMean(Method):
    """The Avg- family. `table` is one of TRAINED_TABLES, learnt from the corpus, or a word-vector file's name."""

    table: str

    def fit(self, documents: Corpus) -> None:
        texts = documents.texts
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
    """The DC- family: the covariance of a document's word vectors."""

    def fit(self, documents: Corpus) -> None:
        super().fit(documents)
        if self.vectors.shape[1] > COVARIANCE_WORD_WIDTH:
            self.vectors = PCA(min(COVARIANCE_WORD_WIDTH, len(self.vectors))).fit_transform(self.vectors)
        sample = self._covariances(documents.texts[:: len(documents) // COVARIANCE_SAMPLE + 1])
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
