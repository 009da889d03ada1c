"""Three-sentence summaries scored by ROUGE, with their length, since longer ones recall more."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from ..errors import UserError, import_extra
from ..models.facet_summary import choose_by_coverage, document_words
from ..text.sentences import split_sentences
from .hub_encoder import HubEncoder
from .similarity_protocols import Table
from .summary_baselines import cover_with_token_states, cover_with_word_vectors, pacsum, textgraph

SENTENCES = 3
RANDOM_DRAWS = 5
ARTICLES_AT_ONCE = 32
Choice = tuple[int, str, list[int]]  # an article's number, a method, and the sentences that it chose


def score_summaries(
    model: Any, table: Table, *, with_baselines: bool, encoders: tuple[HubEncoder, HubEncoder] | None
) -> dict[str, dict[str, float]]:
    """For each method, the mean ROUGE-1 and ROUGE-2 F1 (stemmed, from 0 to 1) and the mean length in words."""
    # Left to pick its own tokenizer, the scorer takes over the root logger, and every later message shows twice.
    stemming = import_extra("rouge_score.tokenizers", "facets").DefaultTokenizer(use_stemmer=True)
    rouge = import_extra("rouge_score.rouge_scorer", "facets").RougeScorer(["rouge1", "rouge2"], tokenizer=stemming)
    articles = [split_sentences(article) for article in table["article"]]
    if not all(articles):
        raise UserError(f"Article {articles.index([]) + 1} is empty, so it cannot be summarised. Remove its row.")
    rows = defaultdict(list)

    def measure(number: int, method: str, sentences: list[str]) -> None:
        summary = " ".join(sentences)
        found = rouge.score(table["highlights"][number], summary)
        rows[method].append((found["rouge1"].fmeasure, found["rouge2"].fmeasure, len(summary.split())))

    for number, sentences in enumerate(articles):
        measure(number, "Facets", model.summarize(sentences, SENTENCES))
        measure(number, "Facets, order-blind", model.summarize(sentences, SENTENCES, use_position=False))
    others = _fast_choices(model, articles) if with_baselines else ()
    for number, method, chosen in chain(_published_choices(model, articles), others, _slow_choices(encoders, articles)):
        measure(number, method, [articles[number][place] for place in sorted(chosen)])
    return {
        method: dict(zip(("rouge1", "rouge2", "words"), np.mean(values, axis=0).tolist(), strict=True))
        for method, values in rows.items()
    }


def _published_choices(model: Any, articles: list[list[str]]) -> Iterator[Choice]:
    """Coverage exactly as Chang et al. have it, with no discount for length."""
    for number, sentences in enumerate(articles):
        vectors, weights = document_words(model.word_space.read(sentences))
        cover = (torch.from_numpy(model.encode_facets(sentences)).to(model.device) @ vectors.T).amax(1)
        yield number, "Facets, poster's objective", choose_by_coverage(cover, weights, SENTENCES)


def _fast_choices(model: Any, articles: list[list[str]]) -> Iterator[Choice]:
    tfidf = TfidfVectorizer(token_pattern=r"\w+").fit(map(" ".join, articles))
    random = np.random.default_rng(0)
    for number, sentences in enumerate(articles):
        yield number, "Lead-3", list(range(len(sentences)))[:SENTENCES]
        for _ in range(RANDOM_DRAWS):
            yield number, "Random", random.permutation(len(sentences))[:SENTENCES].tolist()
        yield number, "Textgraph (TF-IDF)", textgraph(cosine_similarity(tfidf.transform(sentences)), SENTENCES)
        for method, chosen in cover_with_word_vectors(model.word_space.read(sentences), SENTENCES).items():
            yield number, f"{method} (word space)", chosen


def _slow_choices(encoders: tuple[HubEncoder, HubEncoder] | None, articles: list[list[str]]) -> Iterator[Choice]:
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
    return cosine_similarity(torch.stack([tokens.mean(0) for tokens in states]).numpy())
