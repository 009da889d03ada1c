"""Peers that stand on a pretrained encoder: sentence-transformers, model2vec and BERTopic."""

from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from sklearn.cluster import KMeans

from ...data.corpus import Corpus
from ...data.pairs import count_tags
from ...models.tag_trie import tag_words
from ...utils.hardware import has_cuda, has_fast_bfloat16
from .method import Method, Suggestions, passes, peer_library, threads, top_labels

MAX_TOKENS = 128  # for fine-tuning, as `best` reads
FINE_TUNING = {"per_device_train_batch_size": 64, "learning_rate": 1e-4, "warmup_steps": 0.1}


@dataclass
class SentenceEncoder(Method):
    """An untouched encoder: `name`, or else the backbone."""

    name: str | None = None

    def fit(self, documents: Corpus) -> None:
        # Plain attention, as in `best`: on a CPU the fused kernel's backward pass would double the training time.
        plain = {} if has_cuda() else {"attn_implementation": "eager"}
        library = peer_library("sentence_transformers")
        self.model = library.SentenceTransformer(self.name or self.setup.backbone, model_kwargs=plain)

    def encode(self, texts: list[str]) -> np.ndarray:
        model = self.model.bfloat16() if has_fast_bfloat16() else self.model  # a third of the time
        vectors = model.encode(texts, batch_size=64, convert_to_tensor=True, show_progress_bar=False)
        return torch.nn.functional.normalize(vectors.float()).cpu().numpy()


@dataclass
class FineTunedEncoder(SentenceEncoder):
    """Trained on (document, its tags) pairs with in-batch negatives. It suggests the tags nearest to a document."""

    epochs: int | None = None

    def fit(self, documents: Corpus) -> None:
        super().fit(documents)
        self.model.max_seq_length = min(self.model.max_seq_length, MAX_TOKENS)
        library = peer_library("sentence_transformers")
        losses = peer_library("sentence_transformers.sentence_transformer.losses")
        self.tags = list(count_tags(documents.tags))
        pairs = {"anchor": documents.texts, "positive": [", ".join(map(_spoken, tags)) for tags in documents.tags]}
        arguments = library.SentenceTransformerTrainingArguments(
            output_dir=str(self.setup.folder),
            num_train_epochs=self.epochs or passes(len(documents), usual=1, examples=4000),
            use_cpu=not has_cuda(),
            bf16=has_fast_bfloat16(),
            seed=self.setup.seed,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            **FINE_TUNING,
        )
        loss = losses.MultipleNegativesRankingLoss(self.model)
        library.SentenceTransformerTrainer(self.model, arguments, Dataset.from_dict(pairs), loss=loss).train()

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        return top_labels(self.encode(texts) @ self.encode([_spoken(tag) for tag in self.tags]).T, self.tags)


class BerTopic(SentenceEncoder):
    """BERTopic's UMAP space, fitted to the very texts that it is to group, as its users do."""

    def encode(self, texts: list[str]) -> np.ndarray:
        _limit_numba(threads())
        reducer = peer_library("umap").UMAP(15, 5, metric="cosine", min_dist=0.0, random_state=self.setup.seed)
        # The protocol's k-means is told the number of topics, and replaces this clustering step.
        topics = peer_library("bertopic").BERTopic(
            embedding_model=self.model, umap_model=reducer, hdbscan_model=KMeans(2)
        )
        topics.fit(texts, super().encode(texts))
        return reducer.embedding_


class Model2Vec(Method):
    def fit(self, documents: Corpus) -> None:
        self.model = peer_library("model2vec.distill").distill(self.setup.backbone)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.model.encode(texts).astype(np.float32)


def _limit_numba(limit: int) -> None:
    """UMAP's Numba ignores OMP_NUM_THREADS, and as it starts it gives every core to the pool that torch shares."""
    numba = peer_library("numba")
    numba.set_num_threads(min(limit, numba.get_num_threads()))
    torch.set_num_threads(limit)


def _spoken(tag: str) -> str:
    return " ".join(tag_words(tag))
