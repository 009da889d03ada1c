"""The rows of `facets evaluate`'s tables: the model's scores, and the other methods in Chang et al. (2021)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from ..errors import option
from ..models.facet_scores import average_words, common_direction, generality, remove_direction
from ..models.facet_summary import choose_by_coverage, document_words
from ..models.modeling_multifacet import MultiFacetModel, read_words, weighed_words
from ..models.word_space import Words
from ..utils.backbone import Backbone
from ..utils.hardware import has_fast_bfloat16
from ..utils.linalg import unit
from .word_mover import word_mover_similarity

MAX_TOKENS = 128
Scorer = Callable[[list[str], list[str]], np.ndarray]  # a score for each pair of texts, row by row
Choice = tuple[int, str, list[int]]  # an article's number, a method, and the sentences that it chose
SENTENCES = 3  # in a summary
RANDOM_DRAWS = 5
ARTICLES_AT_ONCE = 32
DAMPING = 0.85
PACSUM_THRESHOLD = 0.6
PACSUM_BACKWARD_WEIGHT = -2.0


class HubEncoder:
    """An untouched Hub encoder, such as BERT."""

    def __init__(self, name: str) -> None:
        self.backbone = Backbone.load(name, f"or do without it by {option('baselines', 'fast')}")
        self.backbone.model.to(torch.bfloat16 if has_fast_bfloat16() else torch.float32)  # BERT is slow
        self._pooled: dict[str, Tensor] = {}

    def token_states(self, texts: Sequence[str]) -> list[Tensor]:
        """For each text, (tokens, hidden), with the special tokens."""
        states = dict(self._run(texts))
        return [states[text] for text in texts]

    def pooled(self, texts: Sequence[str], pooling: str) -> Tensor:
        """(texts, hidden): the first token's state for "cls", else the mean of all. Each text is encoded only once."""
        for text, states in self._run([text for text in texts if text not in self._pooled]):
            self._pooled[text] = torch.stack([states[0], states.mean(0)])
        return torch.stack([self._pooled[text][int(pooling != "cls")] for text in texts])

    def _run(self, texts: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
        waiting, limit = list(dict.fromkeys(texts)), min(MAX_TOKENS, self.backbone.max_tokens)
        ids = self.backbone.tokenizer(waiting, truncation=True, max_length=limit)["input_ids"] if waiting else []
        for rows, states, _ in self.backbone.token_states(ids):
            yield from ((waiting[row], own[: len(ids[row])]) for row, own in zip(rows, states.cpu(), strict=True))


def facet_methods(model: MultiFacetModel) -> dict[str, Scorer]:
    return {
        "Facets": model.similarity,
        "SC": partial(model.similarity, method="sc"),
        "Emb": partial(model.similarity, method="emb"),
    }


def word_methods(model: MultiFacetModel, sif_texts: list[str]) -> dict[str, Scorer]:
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


def frequency_lead(model: MultiFacetModel, texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    """How much commoner the second text is: the part of the hypernymy score that needs no facets."""
    a, b = (np.array([float(generality(words)) for words in read_words(model, x)]) for x in (texts_a, texts_b))
    return b - a


def random_scores(texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    return np.random.default_rng(len(texts_a)).random(len(texts_b))


def _encoder_cosine(encoder: HubEncoder, pooling: str, texts_a: list[str], texts_b: list[str]) -> np.ndarray:
    return cosine_similarity(encoder.pooled(texts_a, pooling), encoder.pooled(texts_b, pooling)).numpy()


def _refitted_sif(
    model: MultiFacetModel, fit_on: list[str], a: list[str], b: list[str], *, importance: bool
) -> np.ndarray:
    def means(texts: list[str]) -> torch.Tensor:
        words, importances = weighed_words(model, texts) if importance else (read_words(model, texts), None)
        return average_words(words, use_sif=True, importances=importances)

    direction = common_direction(means(fit_on))
    return cosine_similarity(remove_direction(means(a), direction), remove_direction(means(b), direction)).cpu().numpy()


def poster_summaries(model: MultiFacetModel, articles: list[list[str]]) -> Iterator[Choice]:
    """Coverage exactly as Chang et al. have it, with no discount for length."""
    for number, sentences in enumerate(articles):
        vectors, weights = document_words(read_words(model, sentences))
        cover = (torch.from_numpy(model.encode_facets(sentences)).to(model.device) @ vectors.T).amax(1)
        yield number, "Facets, poster's objective", choose_by_coverage(cover, weights, SENTENCES)


def quick_summaries(model: MultiFacetModel, articles: list[list[str]]) -> Iterator[Choice]:
    tfidf = TfidfVectorizer(token_pattern=r"\w+").fit(map(" ".join, articles))
    random = np.random.default_rng(0)
    for number, sentences in enumerate(articles):
        yield number, "Lead-3", list(range(len(sentences)))[:SENTENCES]
        for _ in range(RANDOM_DRAWS):
            yield number, "Random", random.permutation(len(sentences))[:SENTENCES].tolist()
        bags = tfidf.transform(sentences)
        yield number, "Textgraph (TF-IDF)", textgraph((bags @ bags.T).toarray(), SENTENCES)
        for method, chosen in cover_with_word_vectors(read_words(model, sentences), SENTENCES).items():
            yield number, f"{method} (word space)", chosen


def encoder_summaries(encoders: tuple[HubEncoder, HubEncoder] | None, articles: list[list[str]]) -> Iterator[Choice]:
    if encoders is None:
        return
    bert, minilm = encoders
    for start in range(0, len(articles), ARTICLES_AT_ONCE):
        group = articles[start : start + ARTICLES_AT_ONCE]
        texts = [sentence for sentences in group for sentence in sentences]
        bert_states, minilm_states = iter(bert.token_states(texts)), iter(minilm.token_states(texts))
        for number, sentences in enumerate(group, start):
            states = [next(bert_states) for _ in sentences]
            similarities = _cosines(states)
            yield number, "Textgraph (BERT)", textgraph(similarities, SENTENCES)
            yield number, "PACSUM (BERT)", pacsum(similarities, SENTENCES)
            for method, chosen in cover_with_token_states(states, SENTENCES).items():
                yield number, f"{method} (BERT)", chosen
            yield number, "Textgraph (MiniLM)", textgraph(_cosines([next(minilm_states) for _ in sentences]), SENTENCES)


def _cosines(states: list[torch.Tensor]) -> np.ndarray:
    vectors = unit(torch.stack([tokens.mean(0) for tokens in states]).numpy())
    return vectors @ vectors.T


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
