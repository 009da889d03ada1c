"""Training KeyGen2Vec to generate tags."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from torch.nn import functional as F

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_trie import tag_words
from ..models.text_model import batches_by_length, pad
from ..tagging.tag_matrix import label_matrix
from .anchors import topic_anchors, topicality
from .recipes import RECIPES
from .settings import KeywordSettings
from .task import Task

CPU_TOKENS = 2048  # in one pass through a transformer. More are no quicker, and take gigabytes
EXAMPLES_PER_TAG = 3
SPREAD_EXAMPLES = 1000  # more, from all over the corpus, to judge the common tags by


@torch.no_grad()
def contexts_of(model: KeyGen2VecModel, input_ids: list[list[int]]) -> torch.Tensor:
    """The documents' first-step contexts: (documents, hidden), on the CPU."""
    contexts = torch.empty(len(input_ids), model.config.hidden_size)
    for rows in batches_by_length([len(ids) for ids in input_ids], 256):
        ids, mask = pad([input_ids[row] for row in rows], model.config.pad_token_id)
        with model.precision_for(len(input_ids)):
            contexts[rows] = model.first_context(ids.to(model.device), mask.to(model.device)).float().cpu()
    return contexts


@dataclass
class KeyGenTask(Task):
    """`inherited` names the outputs that an earlier model trained."""

    model: KeyGen2VecModel
    train: Dataset
    dev: Dataset
    settings: KeywordSettings
    inherited: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.state: dict[str, torch.Tensor] = {}
        pairs = self.train.with_format("arrow")["labels"].combine_chunks().flatten()
        self.pairs_per_document = len(pairs) / len(self.train)
        if self.inherited:
            self.protect_absent_outputs()

    def labels(self) -> list[list[int]]:
        return self.train.select_columns("labels")[:]["labels"]

    def protect_absent_outputs(self) -> None:
        """An earlier tag that the new documents lack only ever sees negative examples, which would erase it."""
        head = self.model.head
        present = torch.zeros(len(head.output_names))
        tags = {tag for labels in self.labels() for tag in labels}
        present[[output for tag in tags for output in head.outputs_of_tags[tag]]] = 1
        head.output.linear.weight.register_hook(lambda gradient: gradient * present.to(gradient).unsqueeze(1))
        head.output.linear.bias.register_hook(lambda gradient: gradient * present.to(gradient))

    @torch.no_grad()
    def start(self) -> None:
        """Use what a pretrained encoder knows: start the outputs, and the anchors, where their documents lie."""
        if not RECIPES[self.model.config.encoder].is_pretrained:
            return
        tagged = self.tagged()
        spread = np.arange(0, tagged.shape[0], tagged.shape[0] // SPREAD_EXAMPLES + 1)
        rows = np.union1d(first_examples(tagged), spread)
        examples, tag_vectors = self.locate(tagged[rows], rows, self.model.config.tags)
        if self.settings.topic_pull and self.pairs_per_document > 1:  # tags that never meet show no wider topic
            weights = topicality(tagged[rows], examples)
            anchors = topic_anchors(tagged, tag_vectors.numpy(), weights, self.settings.topic_steps)
            self.state = {"anchors": torch.from_numpy(anchors)}
        self.start_outputs(tagged, tag_vectors)

    def tagged(self) -> sparse.csr_array:
        return label_matrix(self.labels(), len(self.model.config.tags))

    def locate(self, tagged: sparse.csr_array, rows: np.ndarray, tags: list[str]) -> tuple[np.ndarray, torch.Tensor]:
        """Unit contexts of the `rows`, and of each tag between its name and its examples. `tagged` is (rows, tags)."""
        model = self.model.eval()
        examples = F.normalize(contexts_of(model, self.train[rows.tolist()]["input_ids"])).numpy()
        names = F.normalize(contexts_of(model, model.tokenize([" ".join(tag_words(tag)) for tag in tags])))
        return examples, F.normalize(names + F.normalize(torch.from_numpy(tagged.T @ examples)))

    def start_outputs(self, tagged: sparse.csr_array, tag_vectors: torch.Tensor) -> None:
        """Only those that are not inherited."""
        counts = torch.from_numpy(tagged.sum(0))
        # A decoder's word starts at the mean of the tags that hold it.
        head, layer = self.model.head, self.model.head.output.linear
        tags, outputs = torch.tensor([(tag, o) for tag, path in enumerate(head.outputs_of_tags) for o in path]).T
        vectors = torch.zeros(layer.weight.shape).index_add(0, outputs, tag_vectors[tags])
        uses = torch.zeros(len(vectors)).index_add(0, outputs, counts[tags].float())
        new = torch.tensor([name.casefold() not in self.inherited for name in head.output_names])
        layer.weight[new] = F.normalize(vectors)[new].to(layer.weight)
        layer.bias[new] = (uses.log1p() / 2)[new].to(layer.bias)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        model = self.model
        recipe = RECIPES[model.config.encoder]
        attention = model.attention.parameters() if recipe.trains_attention else ()
        groups = [{"params": [*attention, *model.head.parameters()], "lr": learning_rate}]
        if encoder := recipe.trained_parameters(model.encoder, self.settings):
            groups.append({"params": encoder, "lr": self.settings.encoder_learning_rate})
        return groups

    def collate(self, rows: dict[str, list]) -> dict[str, torch.Tensor]:
        input_ids, mask = pad(rows["input_ids"], self.model.config.pad_token_id)
        labels, real = pad(rows["labels"], -100)
        batch = {"input_ids": input_ids, "attention_mask": mask, "labels": labels}
        if "anchors" in self.state:
            batch["anchors"] = F.normalize((self.state["anchors"][labels * real] * real.unsqueeze(-1)).sum(1))
        return batch

    def passes(self, batch: dict[str, torch.Tensor]) -> int:
        if self.model.backbone_model() is None or self.model.device.type != "cpu":
            return 1
        return math.ceil(batch["input_ids"].numel() / CPU_TOKENS)

    def loss(self, model: torch.nn.Module, batch: dict[str, torch.Tensor], step: int) -> torch.Tensor:
        sampling: dict[str, float] = {}
        if self.model.training:
            sampling["teacher_forcing"] = teacher_forcing(step, self.settings.sampling_decay)
            sampling["sampled_tags"] = self.settings.sampled_tags
        # Rescaled to a mean over documents, which the loop can add up across processes. Each pair still counts once.
        pairs = (batch["labels"] >= 0).sum() / (len(batch["labels"]) * self.pairs_per_document)
        output = model(batch["input_ids"], batch["attention_mask"], batch["labels"], token_states=False, **sampling)
        if "anchors" not in batch:
            return output.loss * pairs
        distance = 1 - (output.pooler_output * batch["anchors"]).sum(-1).mean()
        return output.loss * pairs + self.settings.topic_pull * distance


def teacher_forcing(step: int, decay: float) -> float:
    """The inverse sigmoid k / (k + exp(step / k)) of Bengio et al. (2015). k = 0 always feeds the true word."""
    return decay / (decay + math.exp(min(step / decay, 50))) if decay else 1.0


@contextmanager
def keeping_start(model: KeyGen2VecModel, settings: KeywordSettings, documents: int) -> Iterator[None]:
    """Afterwards, move the encoder back toward where it began (Wortsman et al., 2022). A few tags mislead it."""
    share = settings.keep_start / (settings.keep_start + documents)
    trained = RECIPES[model.config.encoder].trained_parameters(model.encoder, settings) if share else []
    starts = [parameter.detach().clone() for parameter in trained]
    yield
    with torch.no_grad():
        for parameter, start in zip(trained, starts, strict=True):
            parameter.lerp_(start.to(parameter.device), share)


def first_examples(tagged: sparse.csr_array) -> np.ndarray:
    """The rows that hold each tag's first few documents."""
    by_tag = tagged.tocsc()
    return np.unique(
        np.concatenate([rows[:EXAMPLES_PER_TAG] for rows in np.split(by_tag.indices, by_tag.indptr[1:-1])])
    )
