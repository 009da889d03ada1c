"""Methods that learn from a corpus's words alone: TF-IDF, LDA and paragraph vectors."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from datasets import Dataset
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC

from ...data.pairs import count_tags
from .method import Method, Suggestions, passes, peer_library, threads, top_labels
from .vocabulary import Vocabulary

FEWEST_EXAMPLES = 3  # of a tag that gets a classifier
MOST_CLASSIFIERS = 2000


class TfIdf(Method):
    def fit(self, documents: Dataset) -> None:
        texts = documents[:]["text"]
        vocabulary = Vocabulary(texts, keep_stop_words=False)
        self.vectorizer = TfidfVectorizer(analyzer=vocabulary.known, sublinear_tf=True, dtype=np.float32).fit(texts)

    def encode(self, texts: list[str]) -> Any:
        return self.vectorizer.transform(texts)


class OneVsRest(Method):
    """A linear SVM on TF-IDF for each tag."""

    def fit(self, documents: Dataset) -> None:
        rows, counts = documents[:], count_tags(documents)
        self.tags = [tag for tag, count in counts.most_common(MOST_CLASSIFIERS) if count >= FEWEST_EXAMPLES]
        known = {tag.casefold(): tag for tag in self.tags}
        own = ({known[tag] for tag in map(str.casefold, tags) if tag in known} for tags in rows["keywords"])
        targets = MultiLabelBinarizer(classes=self.tags, sparse_output=True).fit_transform(own)
        self.vectorizer = TfidfVectorizer(analyzer=Vocabulary(rows["text"]).known, sublinear_tf=True)
        self.classifier = OneVsRestClassifier(LinearSVC(C=0.5, dual=True, tol=0.1, random_state=self.setup.seed))
        self.classifier.fit(self.vectorizer.fit_transform(rows["text"]), targets)

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        return top_labels(self.classifier.decision_function(self.vectorizer.transform(texts)), self.tags)


@dataclass
class Lda(Method):
    topics: int
    keep_stop_words: bool = False

    def fit(self, documents: Dataset) -> None:
        texts = documents[:]["text"]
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

    def fit(self, documents: Dataset) -> None:
        doc2vec, texts = peer_library("gensim.models.doc2vec"), documents[:]["text"]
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
