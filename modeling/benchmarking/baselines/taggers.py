"""Peers that only suggest tags: a label tree for many tags, and SetFit for few examples."""

import numpy as np
from datasets import Dataset
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ...data.pairs import count_tags
from ...tagging.tag_matrix import tag_matrix
from .method import SUGGESTIONS, Method, Suggestions, peer_library, threads, top_labels
from .vocabulary import Vocabulary

SETFIT_ITERATIONS = 10  # for each document, as many alike pairs and as many unlike ones


class LabelTree(Method):
    """napkinXC's probabilistic label tree with its own defaults, on the TF-IDF that the SVM gets."""

    def fit(self, documents: Dataset) -> None:
        examples, self.tags = documents[:], list(count_tags(documents))
        self.vectorizer = TfidfVectorizer(
            analyzer=Vocabulary(examples["text"]).known, sublinear_tf=True, dtype=np.float32
        )
        tagged = tag_matrix(examples["keywords"], self.tags)
        labels = [row.tolist() for row in np.split(tagged.indices, tagged.indptr[1:-1])]
        self.tree = peer_library("napkinxc.models").PLT(str(self.setup.folder), seed=self.setup.seed, threads=threads())
        self.tree.fit(sparse.csr_matrix(self.vectorizer.fit_transform(examples["text"])), labels)

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        found = self.tree.predict_proba(sparse.csr_matrix(self.vectorizer.transform(texts)), top_k=SUGGESTIONS)
        return [[(self.tags[number], chance) for number, chance in row] for row in found]


class SetFit(Method):
    """The backbone, tuned on pairs of documents that share a tag or none, with a logistic regression for each tag."""

    def fit(self, documents: Dataset) -> None:
        setfit, examples, self.tags = peer_library("setfit"), documents[:], list(count_tags(documents))
        self.model = setfit.SetFitModel.from_pretrained(self.setup.backbone, multi_target_strategy="one-vs-rest")
        arguments = setfit.TrainingArguments(
            output_dir=str(self.setup.folder),
            num_iterations=SETFIT_ITERATIONS,
            seed=self.setup.seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = Dataset.from_dict(
            {"text": examples["text"], "label": tag_matrix(examples["keywords"], self.tags).toarray().astype(int)}
        )
        setfit.Trainer(self.model, arguments, train_dataset=rows).train()

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        return top_labels(self.model.predict_proba(texts, as_numpy=True), self.tags)
