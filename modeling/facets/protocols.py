"""How each test set of Chang et al. (2021) is scored. Each function takes a set's columns. Scores run from 0 to 1."""

from collections import defaultdict
from itertools import chain

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, precision_recall_curve

from ..errors import UserError, import_extra
from ..models.modeling_multifacet import MultiFacetModel
from ..text.sentences import split_sentences
from .baselines import SENTENCES, HubEncoder, Scorer, encoder_summaries, poster_summaries, quick_summaries

Table = dict[str, list]


def stsb(score: Scorer, table: Table) -> dict[str, float]:
    """Pearson on all pairs, and on the half with the lowest gold scores."""
    found, gold = score(table["sentence1"], table["sentence2"]), np.array(table["score"])
    low = np.argsort(gold, kind="stable")[: len(gold) // 2]
    return {"pearson": _pearson(found, gold), "pearson_low": _pearson(found[low], gold[low])}


def bird(score: Scorer, table: Table) -> dict[str, float]:
    found, gold = score(table["phrase1"], table["phrase2"]), np.array(table["score"])
    return {"pearson": _pearson(found, gold), "spearman": _pearson(rankdata(found), rankdata(gold))}


def semeval(score: Scorer, table: Table) -> dict[str, float]:
    return _ranking(score(table["phrase"], table["word"]), np.array(table["label"]))


def hypenet(score: Scorer, table: Table) -> dict[str, float]:
    """Besides the ranking, how often a true pair scores higher than its reverse. A tie counts half."""
    specific, general, labels = table["hyponym"], table["hypernym"], np.array(table["label"])
    found, true = score(specific, general), np.flatnonzero(labels)
    backwards = score([general[row] for row in true], [specific[row] for row in true])
    lead = found[true] - backwards
    return _ranking(found, labels) | {"direction": float(np.where(np.abs(lead) < 1e-5, 0.5, lead > 0).mean())}


def turney(score: Scorer, table: Table) -> dict[str, float]:
    """Pick a phrase's synonym from five words; then from ten, where a match with the reversed phrase is wrong."""
    choices = [[answer, *others] for answer, others in zip(table["answer"], table["distractors"], strict=True)]
    words = [word for row in choices for word in row]
    phrases = [phrase for phrase, row in zip(table["phrase"], choices, strict=True) for _ in row]
    ends = np.cumsum([len(row) for row in choices])[:-1]
    straight = np.split(score(phrases, words), ends)
    turned = np.split(score([" ".join(phrase.split()[::-1]) for phrase in phrases], words), ends)
    return {
        "accuracy_5": float(np.mean([_chance_of_first(row) for row in straight])),
        "accuracy_10": float(
            np.mean([_chance_of_first(np.hstack(both)) for both in zip(straight, turned, strict=True)])
        ),
    }


def _chance_of_first(scores: np.ndarray) -> float:
    """What breaking ties at random would give on average."""
    best = scores >= scores.max() - 1e-5
    return best[0] / best.sum()


def _ranking(scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    precision, recall, _ = precision_recall_curve(labels, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return {"average_precision": float(average_precision_score(labels, scores)), "best_f1": float(f1.max())}


def _pearson(a: np.ndarray, b: np.ndarray) -> float:
    """0 where either side is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 1 and np.ptp(a) and np.ptp(b) else 0.0


def score_summaries(
    model: MultiFacetModel, table: Table, *, with_baselines: bool, encoders: tuple[HubEncoder, HubEncoder] | None
) -> dict[str, dict[str, float]]:
    """Each method's mean ROUGE-1 and ROUGE-2 F1 (stemmed), and its length in words, as longer ones recall more."""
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
    others = quick_summaries(model, articles) if with_baselines else ()
    for number, method, chosen in chain(
        poster_summaries(model, articles), others, encoder_summaries(encoders, articles)
    ):
        measure(number, method, [articles[number][place] for place in sorted(chosen)])
    return {
        method: dict(zip(("rouge1", "rouge2", "words"), np.mean(values, axis=0).tolist(), strict=True))
        for method, values in rows.items()
    }
