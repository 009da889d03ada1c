"""A `fast` model's table of token vectors: where it starts, and training only the rows that the corpus uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import nn
from torch.nn import functional as F

from ..models.encoders import StaticEncoder
from ..models.text_reader import TextReader
from ..utils.backbone import Backbone
from ..utils.linalg import principal_components
from ..utils.token_vectors import WHOLE_VOCABULARY, tokens_to_distil
from .run import Checkpoint

BATCH_SIZE = 8000
FREQUENCY_SMOOTHING = 1e-3
IGNORED = -30.0  # a log weight so low that the token counts only in a text with nothing else
CONTEXT_DOCUMENTS = 50_000
CONTEXT_WEIGHT = 2.0  # beside the token's own vector
SHORT_TEXT = 25  # tokens. Longer texts average their tokens' noise away, so the weight falls with their length
CONTEXT_SHRINKAGE = 3  # a token in this many texts gets half the weight


def starting_table(
    backbone: Backbone, reader: TextReader, texts: list[str], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Token vectors cut by PCA, and the log of each one's weight a / (a + p(token)), as in Arora et al. (2017)."""
    counts, bags = _count_tokens(reader, texts, len(backbone.tokenizer))
    distilled = tokens_to_distil(counts)
    table = principal_components(backbone.token_vectors(distilled), width, distilled)
    table /= table[distilled].std()
    prior = np.log(FREQUENCY_SMOOTHING / (FREQUENCY_SMOOTHING + counts / counts.sum()))
    prior[backbone.tokenizer.all_special_ids] = IGNORED
    if len(counts) > WHOLE_VOCABULARY:
        add_contexts(table, prior, bags)
    return table, prior


def add_contexts(table: np.ndarray, prior: np.ndarray, bags: sparse.csr_array) -> None:
    """Move each token toward the texts that hold it. `bags` counts tokens: (documents, vocabulary).

    A multilingual vocabulary spells most words in pieces, which mean little when they are distilled alone.
    """
    used = np.unique(bags.indices)
    bags = bags[:, used]
    texts = normalize(bags @ (table[used] * np.exp(prior[used], dtype=np.float32)[:, None]))
    weight = CONTEXT_WEIGHT * min(1.0, SHORT_TEXT * bags.shape[0] / bags.sum())
    table[used] += weight * token_contexts(bags, texts)


def token_contexts(bags: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
    """For each token, the mean of the centred unit `texts` that hold it, at a typical row's length."""
    holders = bags.sign().T
    contexts = holders @ normalize(texts - texts.mean(0)) / (holders.sum(1) + CONTEXT_SHRINKAGE)[:, None]
    return texts.shape[1] ** 0.5 * contexts


def _count_tokens(reader: TextReader, texts: list[str], vocabulary: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Each token's count in all the documents, and in each one of an even sample."""
    counts, sample = np.zeros(vocabulary), []
    for start in range(0, len(texts), BATCH_SIZE):
        ids, lengths = reader.tokens(texts[start : start + BATCH_SIZE])
        counts += np.bincount(ids, minlength=vocabulary)
        ends = np.append(0, lengths.cumsum())
        bags = sparse.csr_array((np.ones(len(ids), np.float32), ids, ends), shape=(len(lengths), vocabulary))
        bags.sum_duplicates()
        sample.append(bags[:: len(texts) // CONTEXT_DOCUMENTS + 1])
    return counts, sparse.vstack(sample, format="csr")


class UsedRows(nn.Module):
    """Stands in for an `nn.Embedding`. Only the `rows` of `tokens` are trained, and go into checkpoints."""

    table: torch.Tensor
    slots: torch.Tensor

    def __init__(self, table: torch.Tensor, tokens: torch.Tensor) -> None:
        super().__init__()
        self.rows = nn.Parameter(table[tokens])
        self.register_buffer("tokens", tokens)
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
def training_used_rows(encoder: nn.Module, pairs: Dataset, checkpoint: Checkpoint | None = None) -> Iterator[None]:
    """Narrow a static encoder to the tokens of `pairs` for the block, so that a large vocabulary costs a step nothing.

    An unused row would get no gradient anyway. A resumed run trains the rows that it began with.
    """
    if not isinstance(encoder, StaticEncoder):
        yield
        return
    whole, table = encoder.embeddings, encoder.embeddings.weight.detach()
    tokens = checkpoint["model"]["encoder.embeddings.tokens"] if checkpoint else _used_tokens(pairs, len(table))
    narrow = UsedRows(table, tokens)
    encoder.add_module("embeddings", narrow)
    try:
        yield
    finally:
        table[tokens] = narrow.rows.detach().to(table)
        encoder.embeddings = whole.to(narrow.rows.device)


def _used_tokens(pairs: Dataset, vocabulary: int) -> torch.Tensor:
    used = np.zeros(vocabulary, bool)
    for chunk in pairs.with_format("arrow")["input_ids"].chunks:
        used[chunk.flatten().to_numpy()] = True
    return torch.from_numpy(np.flatnonzero(used))
