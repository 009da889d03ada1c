"""Peers that learn from the tags: fastText, linear SVMs, a label tree, and SetFit for few examples."""

from pathlib import Path

import numpy as np
from datasets import Dataset
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from ...data.corpus import Corpus
from ...data.pairs import count_tags
from ...tagging.tag_matrix import tag_matrix
from ...text.words import split_words
from .method import SUGGESTIONS, Method, Suggestions, Vocabulary, passes, peer_library, threads, top_labels

LABEL = "__label__"
FASTTEXT_SETTINGS = {"loss": "hs", "dim": 100, "lr": 0.25, "minCountLabel": 3}
# In fastText 0.9.3 each thread initialises a tenth of the table. With fewer, it may train on stray memory and hit NaN.
FASTTEXT_THREADS = 11
FEWEST_EXAMPLES = 3  # of a tag that gets a classifier
MOST_CLASSIFIERS = 2000
SETFIT_ITERATIONS = 10  # for each document, as many alike pairs and as many unlike ones


def as_line(text: str) -> str:
    return " ".join(split_words(text))


def write_examples(documents: Corpus, path: Path) -> list[str]:
    """Write fastText's training file, and return the tags. Its labels are their numbers, as a tag may hold spaces."""
    known = list(count_tags(documents.tags))
    labels = {tag.casefold(): f"{LABEL}{number}" for number, tag in enumerate(known)}
    with path.open("w", encoding="utf-8") as file:
        for text, tags in zip(documents.texts, documents.tags, strict=True):
            print(*(labels[tag.casefold()] for tag in tags), as_line(text), file=file)
    return known


class FastText(Method):
    def fit(self, documents: Corpus) -> None:
        path = self.setup.folder / "train.txt"
        self.tags = write_examples(documents, path)
        self.model = peer_library("fasttext").train_supervised(
            str(path),
            epoch=passes(len(documents), usual=25, examples=250_000),
            thread=FASTTEXT_THREADS,
            seed=self.setup.seed,
            verbose=0,
            **FASTTEXT_SETTINGS,
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return normalize(np.stack([self.model.get_sentence_vector(as_line(text)) for text in texts]))

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        found = self.model.predict([as_line(text) for text in texts], k=SUGGESTIONS)
        return [
            [(self.tags[int(label.removeprefix(LABEL))], float(score)) for label, score in zip(*row, strict=True)]
            for row in zip(*found, strict=True)
        ]


class OneVsRest(Method):
    """A linear SVM on TF-IDF for each tag."""

    def fit(self, documents: Corpus) -> None:
        counts = count_tags(documents.tags)
        self.tags = [tag for tag, count in counts.most_common(MOST_CLASSIFIERS) if count >= FEWEST_EXAMPLES]
        self.vectorizer = TfidfVectorizer(analyzer=Vocabulary(documents.texts).known, sublinear_tf=True)
        self.classifier = OneVsRestClassifier(LinearSVC(C=0.5, dual=True, tol=0.1, random_state=self.setup.seed))
        self.classifier.fit(self.vectorizer.fit_transform(documents.texts), tag_matrix(documents.tags, self.tags))

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        return top_labels(self.classifier.decision_function(self.vectorizer.transform(texts)), self.tags)


class LabelTree(Method):
    """napkinXC's probabilistic label tree with its own defaults, on the TF-IDF that the SVM gets."""

    def fit(self, documents: Corpus) -> None:
        self.tags, vocabulary = list(count_tags(documents.tags)), Vocabulary(documents.texts)
        self.vectorizer = TfidfVectorizer(analyzer=vocabulary.known, sublinear_tf=True, dtype=np.float32)
        features = sparse.csr_matrix(self.vectorizer.fit_transform(documents.texts))
        self.tree = peer_library("napkinxc.models").PLT(str(self.setup.folder), seed=self.setup.seed, threads=threads())
        self.tree.fit(features, tag_matrix(documents.tags, self.tags).tolil().rows.tolist())

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        found = self.tree.predict_proba(sparse.csr_matrix(self.vectorizer.transform(texts)), top_k=SUGGESTIONS)
        return [[(self.tags[number], chance) for number, chance in row] for row in found]


class SetFit(Method):
    """The backbone, tuned on pairs of documents that share a tag or none, with a logistic regression for each tag."""

    def fit(self, documents: Corpus) -> None:
        setfit, self.tags = peer_library("setfit"), list(count_tags(documents.tags))
        self.model = setfit.SetFitModel.from_pretrained(self.setup.backbone, multi_target_strategy="one-vs-rest")
        arguments = setfit.TrainingArguments(
            output_dir=str(self.setup.folder),
            num_iterations=SETFIT_ITERATIONS,
            seed=self.setup.seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        labels = tag_matrix(documents.tags, self.tags).toarray().astype(int)
        rows = Dataset.from_dict({"text": documents.texts, "label": labels})
        setfit.Trainer(self.model, arguments, train_dataset=rows).train()

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        return top_labels(self.model.predict_proba(texts, as_numpy=True), self.tags)
