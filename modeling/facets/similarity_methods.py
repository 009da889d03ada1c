"""The rows of the similarity tables: the model's scores, and the baselines beside them."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from ..models.facet_scores import average_words, common_direction, generality, remove_direction
from ..models.modeling_multifacet import weighed_words
from .hub_encoder import HubEncoder
from .similarity_protocols import Scorer
from .word_mover import word_mover_similarity


def facet_methods(model: Any) -> dict[str, Scorer]:
    return {
        "Facets": model.similarity,
        "SC": partial(model.similarity, method="sc"),
        "Emb": partial(model.similarity, method="emb"),
    }


def word_methods(model: Any, sif_texts: list[str]) -> dict[str, Scorer]:
    """Each word-based score, without and with word importance. SIF's direction is fitted on `sif_texts`, if any."""
    scores: dict[str, Any] = {
        "Avg": partial(model.similarity, method="avg"),
        "Prob_avg": partial(model.similarity, method="prob_avg"),
        "SIF": partial(_refitted_sif, model, sif_texts) if sif_texts else partial(model.similarity, method="sif"),
        "WMD": partial(word_mover_similarity, model, method="wmd"),
        "Prob_WMD": partial(word_mover_similarity, model, method="prob_wmd"),
    }
    return {
        f"{name} + importance" if importance else name: partial(score, importance=importance)
        for name, score in scores.items()
        for importance in (False, True)
    }


def encoder_methods(bert: HubEncoder, minilm: HubEncoder) -> dict[str, Scorer]:
    return {
        "BERT CLS": partial(_encoder_cosine, bert, "cls"),
        "BERT Avg": partial(_encoder_cosine, bert, "mean"),
        "MiniLM": partial(_encoder_cosine, minilm, "mean"),
    }


def frequency_lead(model: Any, texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    """How much commoner the second text is: the part of the hypernymy score that needs no facets."""
    a, b = (np.array([float(generality(words)) for words in model.word_space.read(x)]) for x in (texts_a, texts_b))
    return b - a


def random_scores(texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    return np.random.default_rng(len(texts_a)).random(len(texts_b))


def _encoder_cosine(encoder: HubEncoder, pooling: str, texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    return cosine_similarity(encoder.pooled(texts_a, pooling), encoder.pooled(texts_b, pooling)).numpy()


def _refitted_sif(model: Any, fit_on: list[str], a: list[str], b: list[str], *, importance: bool) -> np.ndarray:
    def means(texts: list[str]) -> torch.Tensor:
        words, importances = weighed_words(model, texts) if importance else (model.word_space.read(texts), None)
        return average_words(words, by_rarity=True, importances=importances)

    direction = common_direction(means(fit_on))
    return cosine_similarity(remove_direction(means(a), direction), remove_direction(means(b), direction)).cpu().numpy()
