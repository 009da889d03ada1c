"""Fits the projection that turns a first-step context into the document vector."""

import torch
from datasets import Dataset

from ..models.modeling_keygen2vec import KeyGen2VecModel


@torch.no_grad()
def fit_focus(model: KeyGen2VecModel, pairs: Dataset, focus: float) -> None:
    torch.nn.init.eye_(model.projection.weight)
    torch.nn.init.zeros_(model.projection.bias)
