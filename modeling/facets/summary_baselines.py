"""The other ways to choose a summary in Chang et al. (2021). Each returns the chosen sentences' numbers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..models.facet_summary import choose_by_coverage, document_words
from ..models.word_space import Words

DAMPING = 0.85
PACSUM_THRESHOLD = 0.6
PACSUM_BACKWARD_WEIGHT = -2.0


def textgraph(similarities: np.ndarray, count: int) -> list[int]:
    """TextRank: PageRank on the graph of the sentences' similarities."""
    edges = np.clip(similarities, 0, None) * (1 - np.eye(len(similarities)))
    moves = edges / np.maximum(edges.sum(0), 1e-12)
    return _best(np.linalg.solve(np.eye(len(edges)) - DAMPING * moves, np.ones(len(edges))), count)


def pacsum(similarities: np.ndarray, count: int) -> list[int]:
    """Zheng and Lapata's directed centrality: being like later sentences helps, and like earlier ones hurts."""
    edges = np.clip(similarities - (similarities.min() + PACSUM_THRESHOLD * np.ptp(similarities)), 0, None)
    return _best(np.triu(edges, 1).sum(1) + PACSUM_BACKWARD_WEIGHT * np.tril(edges, -1).sum(1), count)


def cover_with_word_vectors(sentences: Sequence[Words], count: int) -> dict[str, list[int]]:
    return _cover([words.vectors for words in sentences], *document_words(sentences), count)


def cover_with_token_states(states: Sequence[Tensor], count: int) -> dict[str, list[int]]:
    """As with word vectors, but every token of the document is a word of its own."""
    inner = [tokens[1:-1] if len(tokens) > 2 else tokens for tokens in states]
    targets = normalize(torch.cat(inner), dim=-1)
    return _cover(inner, targets, torch.ones(len(targets)), count)


def _cover(sentences: Sequence[Tensor], targets: Tensor, weights: Tensor, count: int) -> dict[str, list[int]]:
    """In place of facets, Sent Emb has a sentence's mean vector. W Emb has its words, and divides by their number."""
    means = normalize(torch.stack([vectors.mean(0) for vectors in sentences]), dim=-1)
    by_words = torch.stack([(normalize(vectors, dim=-1) @ targets.T).amax(0) for vectors in sentences])
    per_word = 1 / weights.new_tensor([len(vectors) for vectors in sentences])
    return {
        "W Emb": choose_by_coverage(by_words, weights, count, per_word),
        "Sent Emb": choose_by_coverage(means @ targets.T, weights, count),
    }


def _best(scores: np.ndarray, count: int) -> list[int]:
    return np.argsort(-scores, kind="stable")[:count].tolist()
