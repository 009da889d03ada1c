"""What the multi-facet model learns: facets that rebuild a text's context better than another text's."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..models.modeling_multifacet import MultiFacetModel
from ..models.sparse_coding import TRAINING_STEPS, rebuilding_errors, redundancy
from ..models.text_model import pad
from ..training.task import Task
from ..utils.backbone import Backbone
from ..utils.linalg import sample_rows
from .settings import LossSettings
from .word_spaces import align

TEXTS_TO_CENTRE_ON = 1000


class Teacher:
    """A Hub encoder that shows the small encoder where each text belongs in the word space.

    Texts differ from single words in one shared direction, which the mean of some `examples` removes.
    """

    def __init__(self, encoder: Backbone, model: MultiFacetModel, examples: Dataset, in_bfloat16: bool) -> None:
        self.encoder, self.tokenizer = encoder, model.tokenizer
        self.into_word_space = torch.nn.Linear(encoder.model.config.hidden_size, model.config.word_dim)
        align(self.into_word_space.requires_grad_(False), encoder, model.word_space)
        if in_bfloat16:
            encoder.model.bfloat16()
        self.centre = self._places(examples[sample_rows(len(examples), TEXTS_TO_CENTRE_ON)]["input_ids"]).mean(0)

    def targets(self, input_ids: Tensor) -> Tensor:
        """Unit vectors for a batch of the model's own tokens."""
        return functional.normalize(self._places(input_ids.tolist()) - self.centre).to(input_ids.device)

    def _places(self, ids: list[list[int]]) -> Tensor:
        texts = self.tokenizer.batch_decode(ids, skip_special_tokens=True)
        return self.into_word_space(torch.from_numpy(self.encoder.embed(texts)))


@dataclass
class FacetTask(Task):
    model: MultiFacetModel
    train: Dataset
    dev: Dataset
    settings: LossSettings
    backbone_learning_rate: float = 0.0
    teacher: Teacher | None = None

    @cached_property
    def targets(self) -> Tensor:
        """Made at first use, when the model is on its device and holds a checkpoint's word space."""
        return functional.normalize(self.model.word_space.vectors, dim=-1)  # padding's row is zero

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        fixed = ("encoder.backbone.", "encoder.into_word_space.")
        own = [parameter for name, parameter in self.model.named_parameters() if not name.startswith(fixed)]
        groups = [{"params": own, "lr": learning_rate}]
        if self.backbone_learning_rate:
            backbone = self.model.get_submodule("encoder.backbone")
            groups.append({"params": list(backbone.parameters()), "lr": self.backbone_learning_rate})
        return groups

    def collate(self, rows: dict[str, list]) -> dict[str, Tensor]:
        input_ids, mask = pad(rows["input_ids"], self.model.config.pad_token_id)
        batch = {"input_ids": input_ids, "attention_mask": mask}
        # Negatives and word counts come from the whole batch, so a process's share of it changes nothing.
        for kind in ("context", "own"):
            words, real = pad(rows[f"{kind}_ids"], 0)
            batch[f"{kind}_ids"] = torch.cat([words, words.roll(len(words) // 2, 0)], dim=1)
            batch[f"{kind}_mean_count"] = (real.sum() / len(words)).expand(len(words))
        return batch

    def loss(self, model: torch.nn.Module, batch: dict[str, Tensor], step: int) -> Tensor:
        settings, input_ids = self.settings, batch["input_ids"]
        if self.model.config.backbone and not self.backbone_learning_rate:
            self.model.get_submodule("encoder.backbone").eval()
        # On a CPU the fused attention kernel's bfloat16 backward pass takes as long as all the rest of a step.
        with sdpa_kernel(SDPBackend.MATH) if input_ids.is_cpu else nullcontext():
            output = model(input_ids, batch["attention_mask"])
        facets = output.facets
        # Lambda cuts off words at a cosine under half of it, which in a wide space is every word for a random facet.
        sparsity = settings.sparsity * min(1.0, (step + 1) / max(1, settings.sparsity_warmup_steps))
        loss = self.contrast(facets, batch, "context", sparsity, settings.relevance)
        if settings.own_words:
            loss = loss + settings.own_words * self.contrast(facets, batch, "own", sparsity)
        if settings.gist:
            errors = rebuilding_errors(facets, output.gist.detach()[:, None], sparsity=0.0)
            loss = loss + settings.gist * errors.mean()
        if self.teacher is not None:
            targets = self.teacher.targets(input_ids)
            loss = loss + settings.teacher * (1 - functional.cosine_similarity(output.embedding, targets)).mean()
        return loss + settings.diversity * redundancy(facets).mean()

    def contrast(
        self, facets: Tensor, batch: dict[str, Tensor], kind: str, sparsity: float, relevance: float = 0.0
    ) -> Tensor:
        """Equation 2: the error on each text's words, less the error on those of another text in the batch."""
        words = functional.embedding(batch[f"{kind}_ids"], self.targets)  # (batch, 2 x words, dim)
        errors = rebuilding_errors(facets, words, loss=self.settings.name, sparsity=sparsity, steps=TRAINING_STEPS)
        true, random = errors.chunk(2, dim=1)
        loss = ((true - random).sum(1) / batch[f"{kind}_mean_count"]).mean()
        if relevance:  # a facet that rebuilds no word gets no gradient above, and would stay noise
            true, random = (cosines.amax(2) for cosines in (facets @ words.mT).chunk(2, dim=2))
            loss = loss + relevance * (random - true).mean()
        return loss
