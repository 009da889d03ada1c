"""KeyGen2Vec's presets, and the paper's neural baselines, which train in the same loop."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from torch.nn import functional as F

from ...data.corpus import Corpus
from ...data.pairs import count_tags, expand_pairs
from ...data.selection import hold_out
from ...models.text_model import pad
from ...training.choices import keygen_settings
from ...training.keygen_task import KeyGenTask
from ...training.loop import fit
from ...training.recipes import new_model
from ...training.run import Run
from ...training.settings import Settings
from ...training.task import Task
from ...training.trainer import train
from .method import Method, Suggestions, Vocabulary, top_labels

WIDTH = 100
CLASSIFIER_TRAINING = {"epochs": 12, "min_steps": 300, "batch_size": 256, "learning_rate": 1e-2, "patience": 2}
AUTOENCODER_TRAINING = {"epochs": 1, "min_steps": 200, "patience": 0, "eval_steps": 10_000}
REBUILT_WORDS, REBUILT_VOCABULARY = 16, 2000


@dataclass
class Preset(Method):
    """KeyGen2Vec itself, trained as `keygen2vec train` does it."""

    preset: str
    extract_keywords: bool = False
    fields: list[str] | None = None

    def fit(self, documents: Corpus) -> None:
        self.model = train(
            documents,
            self.setup.folder,
            preset=self.preset,
            backbone=None if self.preset == "paper" else self.setup.backbone,
            seed=self.setup.seed,
            extract_keywords=self.extract_keywords,
            fields=self.fields,
        )

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.model.encode(texts)

    def generate_keywords(self, texts: list[str]) -> Suggestions | None:
        return None if self.extract_keywords else self.model.suggest_tags(texts)


class BagNetwork(nn.Module):
    """Word embeddings, dropout, mean pooling and two dense layers. The first one's output is the document's vector."""

    def __init__(self, words: int, label_shares: torch.Tensor) -> None:
        super().__init__()
        self.embeddings = nn.EmbeddingBag(words + 1, WIDTH, padding_idx=words)
        self.hidden = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, WIDTH), nn.Tanh())
        self.output = nn.Linear(WIDTH, len(label_shares))
        nn.init.normal_(self.embeddings.weight, std=0.1)
        self.output.bias.data = label_shares.log()  # else a sigmoid spends its first epochs learning that tags are rare

    def forward(self, input_ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        vectors = self.hidden(self.embeddings(input_ids))
        return vectors, self.output(vectors)


@dataclass
class ClassifierTask(Task):
    model: BagNetwork
    train: Dataset
    dev: Dataset
    sigmoid: bool

    def collate(self, rows: dict[str, list]) -> dict[str, torch.Tensor]:
        targets = torch.zeros(len(rows["labels"]), self.model.output.out_features)
        labels, real = pad(rows["labels"], 0)
        input_ids, _ = pad(rows["input_ids"], self.model.embeddings.num_embeddings - 1)
        return {"input_ids": input_ids, "targets": targets.scatter_add(1, labels, real.float())}

    def loss(self, model: nn.Module, batch: dict[str, torch.Tensor], step: int) -> torch.Tensor:
        _, logits = model(batch["input_ids"])
        criterion = F.binary_cross_entropy_with_logits if self.sigmoid else F.cross_entropy
        return criterion(logits, batch["targets"], reduction="sum") / len(logits)


@dataclass
class Classifier(Method):
    """Sigm-Mult-Lbl and Softm-Mult-Lbl predict the tags. FC-Mult-Cls, the upper bound, predicts the topic."""

    target: Literal["sigmoid", "softmax", "topic"]

    def fit(self, documents: Corpus) -> None:
        if self.target == "topic":
            documents = replace(documents, tags=[[topic] for topic in documents.topics or []])
        settings = Settings.load("training", {"training": CLASSIFIER_TRAINING | {"seed": self.setup.seed}})
        run = Run(self.setup.folder, settings)
        self.vocabulary, counts = Vocabulary(documents.texts), count_tags(documents.tags)
        self.labels = list(counts)
        self.network = BagNetwork(len(self.vocabulary.words), torch.tensor(list(counts.values())) / len(documents))
        train, dev = (expand_pairs(part, self._tokenize, self.labels) for part in hold_out(documents))
        fit(ClassifierTask(self.network, train, dev, self.target == "sigmoid"), run)
        self.network.cpu()

    def encode(self, texts: list[str]) -> np.ndarray:
        return F.normalize(torch.cat([vectors for vectors, _ in self._run(texts)])).numpy()

    def generate_keywords(self, texts: list[str]) -> Suggestions | None:
        if self.target == "topic":
            return None
        return [row for _, logits in self._run(texts) for row in top_labels(logits.numpy(), self.labels)]

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        return [self.vocabulary.ids(text) for text in texts]

    @torch.no_grad()
    def _run(self, texts: list[str]) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        for start in range(0, len(texts), 1024):
            yield self.network(pad(self._tokenize(texts[start : start + 1024]), len(self.vocabulary.words))[0])


class Autoencoder(Method):
    """S2S-AE: the `paper` network, whose one "tag" for a document is the document's own opening."""

    def fit(self, documents: Corpus) -> None:
        texts = documents.texts
        vocabulary = Vocabulary(texts, limit=REBUILT_VOCABULARY)
        openings = [[" ".join(vocabulary.known(text)[:REBUILT_WORDS]) or "none"] for text in texts]
        documents = replace(documents, tags=openings)
        settings = keygen_settings("paper", {"training": AUTOENCODER_TRAINING | {"seed": self.setup.seed}})
        run = Run(self.setup.folder, settings)
        self.model = new_model(settings.model, list(count_tags(documents.tags)), documents.texts)
        pairs = expand_pairs(documents, self.model.tokenize, self.model.config.tags)
        fit(KeyGenTask(self.model, pairs, pairs.take(1), settings.keywords), run)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.model.encode(texts)
