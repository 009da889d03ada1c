"""Training KeyGen2Vec to generate tags."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch.nn import functional as F

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import batches_by_length, pad
from .task import Task

EXAMPLES_PER_TAG = 3


@torch.no_grad()
def contexts_of(model: KeyGen2VecModel, input_ids: list[list[int]]) -> torch.Tensor:
    """The documents' first-step contexts, before the projection: (documents, hidden), on the CPU."""
    contexts = torch.empty(len(input_ids), model.config.hidden_size)
    for rows in batches_by_length([len(ids) for ids in input_ids], 256):
        ids, mask = pad([input_ids[row] for row in rows], model.config.pad_token_id)
        contexts[rows] = model.first_context(ids.to(model.device), mask.to(model.device)).float().cpu()
    return contexts


@dataclass
class KeyGenTask(Task):
    """`settings` is a preset's `keywords` section. `inherited` names the outputs that an earlier model trained."""

    model: KeyGen2VecModel
    train: Dataset
    dev: Dataset
    settings: dict[str, Any]
    inherited: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.pairs_per_document = len(self.train.with_format("arrow")["labels"].combine_chunks().flatten()) / len(
            self.train
        )

    @torch.no_grad()
    def start(self) -> None:
        """Start each output vector at its name's vector plus its documents' centre, where the encoder is pretrained."""
        head = self.model.eval().head
        if self.model.config.encoder == "bigru":
            return
        counts = np.zeros(len(head.output_names))
        examples: list[tuple[int, int]] = []
        for row, tags in enumerate(self.train[:]["labels"]):
            for output in {head.outputs_of_tags[tag][0] for tag in tags}:
                counts[output] += 1
                if counts[output] <= EXAMPLES_PER_TAG:
                    examples.append((row, output))
        rows, outputs = torch.tensor(examples).T
        distinct, positions = rows.unique(return_inverse=True)
        documents = F.normalize(contexts_of(self.model, self.train[distinct.tolist()]["input_ids"]))
        names = F.normalize(
            contexts_of(self.model, self.model.tokenize([n.replace("-", " ") for n in head.output_names]))
        )
        vectors = F.normalize(names + F.normalize(torch.zeros_like(names).index_add(0, outputs, documents[positions])))
        new = torch.tensor([name.casefold() not in self.inherited for name in head.output_names])
        layer = head.output.linear
        layer.weight[new] = vectors[new].to(layer.weight)
        layer.bias[new] = torch.from_numpy(np.log1p(counts) * 0.5)[new].to(layer.bias)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        model = self.model
        encoder = list(model.encoder.parameters())
        if model.config.encoder == "transformer":
            encoder = _upper_parameters(model.encoder.backbone, self.settings["frozen_share"])
        groups = [{"params": [*model.attention.parameters(), *model.head.parameters()], "lr": learning_rate}]
        return groups + [{"params": encoder, "lr": self.settings["encoder_learning_rate"]}] * bool(encoder)

    def collate(self, rows: dict[str, list]) -> dict[str, torch.Tensor]:
        input_ids, mask = pad(rows["input_ids"], self.model.config.pad_token_id)
        return {"input_ids": input_ids, "attention_mask": mask, "labels": pad(rows["labels"], -100)[0]}

    def loss(self, model: torch.nn.Module, batch: dict[str, torch.Tensor], step: int) -> torch.Tensor:
        chance = teacher_forcing(step, self.settings["sampling_decay"]) if self.model.training else 1.0
        # Rescaled to a mean over documents, which the loop can add up across processes. Each pair still counts once.
        pairs = (batch["labels"] >= 0).sum() / (len(batch["labels"]) * self.pairs_per_document)
        return model(**batch, teacher_forcing=chance).loss * pairs


def teacher_forcing(step: int, decay: float) -> float:
    """The inverse sigmoid k / (k + exp(step / k)) of Bengio et al. (2015). k = 0 always feeds the true word."""
    return decay / (decay + math.exp(min(step / decay, 50))) if decay else 1.0


def _upper_parameters(backbone: Any, frozen_share: float) -> list[torch.nn.Parameter]:
    """The layers above the frozen share. The token table never trains: few of its rows would see an update."""
    stacks = [module for module in backbone.modules() if isinstance(module, torch.nn.ModuleList)]
    layers = max(stacks, key=len)
    return list(layers[round(frozen_share * len(layers)) :].parameters())
