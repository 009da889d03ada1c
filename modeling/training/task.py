"""What the training loop needs to know of a model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import torch
from datasets import Dataset

from ..data.corpus import Corpus
from ..data.stream import Stream

Batch = dict[str, torch.Tensor]


@dataclass
class StreamedExamples:
    """Examples that `make` builds from each window of documents. A task's `train` is then only their sample."""

    stream: Stream
    held_out: list[str]
    make: Callable[[Corpus], Dataset]
    estimate: int  # of the examples in one epoch

    def windows_from(self, start: int) -> Iterator[Dataset]:
        return map(self.make, self.stream.windows_from(start, self.held_out))


class Task(ABC):
    """`train` and `dev` have one row for each example, and a `length` column by which batches are sorted."""

    model: Any
    train: Dataset
    dev: Dataset
    state: Mapping[str, torch.Tensor] = MappingProxyType({})  # what `start` worked out; checkpoints keep it
    description = "training"  # of the progress bar
    # False where a row's loss depends on the batch's other rows. Each process then does all of the work by itself.
    splits_batches = True

    def start(self) -> None:  # noqa: B027
        """Initialise weights from the data. A resumed run then puts the checkpoint's weights and `state` over them."""

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Adam's parameter groups. Whatever is in none of them stays frozen."""
        return [{"params": [p for p in self.model.parameters() if p.requires_grad], "lr": learning_rate}]

    @abstractmethod
    def collate(self, rows: dict[str, list]) -> Batch:
        """A whole batch as tensors with a row for each example. The loop then gives each process some of the rows."""

    def passes(self, batch: Batch) -> int:
        """The fewest parts in which the model should take this batch."""
        return 1

    @abstractmethod
    def loss(self, model: torch.nn.Module, batch: Batch, step: int) -> torch.Tensor:
        """The mean loss of the batch's rows. `model` is `self.model` as Accelerate wrapped it: only call it."""
