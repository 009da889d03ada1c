"""Training only the rows of a token table that the corpus uses, so that a large vocabulary costs an update nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from torch.nn import functional as F


class UsedRows(nn.Module):
    """Stands in for an `nn.Embedding`. Only `rows` is trained, and only it goes into checkpoints."""

    table: torch.Tensor
    slots: torch.Tensor

    def __init__(self, table: torch.Tensor, tokens: torch.Tensor) -> None:
        super().__init__()
        self.rows = nn.Parameter(table[tokens])
        slots = torch.full((len(table),), -1, device=table.device)
        slots[tokens] = torch.arange(len(tokens), device=table.device)
        self.register_buffer("slots", slots, persistent=False)
        self.table = table  # not a buffer, which several processes would exchange at each step

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        slots = self.slots[input_ids]
        vectors = F.embedding(slots.clamp(min=0), self.rows)
        if (others := slots < 0).any():
            vectors[others] = self.table[input_ids[others].to(self.table.device)].to(vectors)
        return vectors


@contextmanager
def training_used_rows(model: Any, pairs: Dataset, checkpoint: dict[str, Any] | None) -> Iterator[None]:
    """Narrow a static encoder to the tokens of `pairs` for the block. An unused row would get no gradient anyway."""
    began_whole = checkpoint is not None and "encoder.embeddings.weight" in checkpoint["model"]  # in release 0.1
    if model.config.encoder != "static" or began_whole:
        yield
        return
    used = np.zeros(model.config.vocab_size, bool)
    used[model.config.pad_token_id] = True
    for chunk in pairs.with_format("arrow")["input_ids"].chunks:
        used[chunk.flatten().to_numpy()] = True
    del checkpoint  # the loop frees its tensors
    whole, tokens = model.encoder.embeddings, torch.from_numpy(np.flatnonzero(used))
    table = whole.weight.detach()
    model.encoder.embeddings = narrow = UsedRows(table, tokens)
    try:
        yield
    finally:
        table[tokens] = narrow.rows.detach().to(table)
        model.encoder.embeddings = whole.to(narrow.rows.device)
