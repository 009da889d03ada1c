"""The audit of documents that the model has learnt from: each is judged by the others alone.

Nobody has marked the mistakes, so the audit makes its own examples. A classifier learns to tell a document's tags from
those of other documents.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import normalize

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_terms import HashedTexts, NameMatcher
from ..models.tag_trie import tag_words
from ..utils.backbone import MAX_TOKENS, Backbone, BackboneUnavailable
from ..utils.linalg import principal_components, unit
from ..utils.progress import progress_bar
from ..utils.token_vectors import tokens_to_distil
from .tag_matrix import folds
from .word_model import fit_word_model, term_matrix

logger = logging.getLogger(__name__)

BATCH_SIZE = 512
TABLE_WIDTH, LSA_WIDTH = 256, 128
FREQUENCY_SMOOTHING = 1e-3
TOPIC_STEPS = 3
STRANGERS = 3  # tags drawn by chance, for each document
MOST_EXAMPLES = 100_000  # that the classifier learns from


class Suspects(NamedTuple):
    """Each (document, tag) pair, and the odds that the tag was drawn by chance."""

    rows: np.ndarray
    tags: np.ndarray
    odds: np.ndarray


@dataclass
class Fold:
    """What the documents outside a fold say of each tag."""

    number: int
    documents: int
    uses: np.ndarray
    together: sparse.csr_array  # (tags, tags), with an empty diagonal
    companions: np.ndarray  # the mean number of tags of a document that has it
    names: np.ndarray  # unit vectors (tags, width), as are the next two
    centres: np.ndarray
    topics: np.ndarray  # the centres, averaged over tags that occur together


@dataclass
class Batch:
    """Some documents of one fold. The arrays are (documents, tags), but for `vectors`."""

    fold: Fold
    rows: np.ndarray
    tagged: sparse.csr_array
    vectors: np.ndarray
    words: np.ndarray
    name: np.ndarray
    title: np.ndarray
    nearness: np.ndarray


def judge_by_folds(model: KeyGen2VecModel, texts: list[str], tagged: sparse.csr_array, tags: list[str]) -> Suspects:
    """`tagged` is (texts, tags)."""
    random, parts = np.random.default_rng(0), []
    for batch in _out_of_fold(model, texts, tagged, tags):
        rows, numbers, is_own = _pairs(batch, random.choice(tagged.indices, (len(batch.rows), STRANGERS)))
        fold = np.full(len(rows), batch.fold.number)
        parts.append((batch.rows[rows], numbers, is_own, fold, _features(batch, rows, numbers)))
    rows, numbers, is_own, fold, features = map(np.concatenate, zip(*parts, strict=True))
    odds = _odds_of_chance(features, is_own, fold) * is_own.sum() / max(1, (~is_own).sum())
    return Suspects(rows[is_own], numbers[is_own], odds[is_own])


def _out_of_fold(
    model: KeyGen2VecModel, texts: list[str], tagged: sparse.csr_array, tags: list[str]
) -> Iterator[Batch]:
    (keys, terms), matcher = term_matrix(texts), NameMatcher(tags)
    vectors, names = _pretrained_vectors(model, texts, tags)
    for number, (learnt, judged) in enumerate(progress_bar(folds(texts), "Learning from the other folds")):
        words = fit_word_model(keys, terms[learnt], tagged[learnt])
        fold = _fold(number, tagged[learnt], vectors[learnt], names)
        for rows in np.array_split(judged, -(-len(judged) // BATCH_SIZE)):
            hashed = HashedTexts([texts[row] for row in rows])
            logits, name, title = (signal.numpy() for signal in (words(hashed), *matcher(hashed)))
            yield Batch(fold, rows, tagged[rows], vectors[rows], logits, name, title, vectors[rows] @ fold.centres.T)


def _fold(number: int, tagged: sparse.csr_array, vectors: np.ndarray, names: np.ndarray) -> Fold:
    uses, together = tagged.sum(0), (tagged.T @ tagged).tocsr()
    together = (together - sparse.diags_array(together.diagonal())).tocsr()
    topics = centres = unit(unit(tagged.T @ vectors) + names / np.sqrt(uses + 1)[:, None])
    to_documents, to_tags = normalize(tagged.T, "l1"), normalize(tagged, "l1")
    for _ in range(TOPIC_STEPS):
        topics = unit(to_documents @ (to_tags @ topics) + 0.1 * centres)
    companions = (tagged.sum(1) @ tagged + tagged.sum(1).mean()) / (uses + 1)
    return Fold(number, tagged.shape[0], uses, together, companions, names, centres, topics)


def _pretrained_vectors(model: KeyGen2VecModel, texts: list[str], tags: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Centred unit vectors of the texts and the tags' names, made without any document's tags.

    They come from the Hub backbone that the model began from, and else from LSA.
    """
    both = [*texts, *(" ".join(tag_words(tag)) for tag in tags)]
    vectors = None
    if name := model.config.backbone_name:
        try:
            vectors = _mean_token_vectors(Backbone.load(name), both)
        except BackboneUnavailable:
            logger.warning(f"The backbone {name} cannot be fetched, so the corpus's own words alone must do.")
    if vectors is None:
        _, terms = term_matrix(both)
        frequencies = terms.sum(0)
        weighted = normalize(terms @ sparse.diags_array((frequencies > 1) * np.log(len(both) / frequencies)))
        width = min(LSA_WIDTH, len(texts) // 4 + 1, weighted.shape[1])
        vectors = unit(TruncatedSVD(width, n_iter=2, random_state=0).fit_transform(weighted))
    vectors = unit(vectors - vectors[: len(texts)].mean(0))
    return vectors[: len(texts)], vectors[len(texts) :]


@torch.no_grad()
def _mean_token_vectors(backbone: Backbone, texts: list[str]) -> np.ndarray:
    """Common tokens count for less, as in Arora et al. (2017)."""
    ids = backbone.tokenizer(texts, add_special_tokens=False, truncation=True, max_length=MAX_TOKENS)["input_ids"]
    tokens, starts = np.fromiter((token for row in ids for token in row), np.int64), np.cumsum([0, *map(len, ids)])
    counts = np.bincount(tokens, minlength=len(backbone.tokenizer))
    weights = FREQUENCY_SMOOTHING / (FREQUENCY_SMOOTHING + counts / counts.sum())
    distilled = tokens_to_distil(counts)
    table = principal_components(backbone.token_vectors(distilled), TABLE_WIDTH, distilled)
    return unit(sparse.csr_array((weights[tokens], tokens, starts), (len(texts), len(counts))) @ table)


def _pairs(batch: Batch, strangers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and the tag of each pair, and whether it is the document's own, and not one of the `strangers`."""
    own = batch.tagged.toarray() > 0
    (rows, tags), (other_rows, places) = own.nonzero(), (~np.take_along_axis(own, strangers, 1)).nonzero()
    is_own = np.arange(len(rows) + len(other_rows)) < len(rows)
    return np.append(rows, other_rows), np.append(tags, strangers[other_rows, places]), is_own


def _features(batch: Batch, rows: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """What the text and the document's other tags say of each pair."""
    fold = batch.fold
    pairs, others = batch.tagged[rows].nonzero()
    pairs, others = pairs[kept := others != tags[pairs]], others[kept]
    context = sparse.csr_array((np.ones(len(pairs), np.float32), (pairs, others)), (len(rows), len(fold.uses)))
    share = (fold.uses + 0.2) / fold.documents
    together = fold.together[others, tags[pairs]] if len(pairs) else np.zeros(0)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(pairs, values, len(rows))

    def highest(values: np.ndarray) -> np.ndarray:
        np.maximum.at(result := np.zeros(len(rows)), pairs, values)
        return result

    text, words, count = batch.vectors[rows], batch.words[rows, tags], context.sum(1)
    near_tags, near_topic = unit(context @ fold.centres), unit(context @ fold.topics)
    features = [
        *(words, words - np.log(share[tags]), words - batch.words.max(1)[rows]),
        *(batch.name[rows, tags], batch.title[rows, tags]),
        *(batch.nearness[rows, tags], batch.nearness[rows, tags] - batch.nearness.max(1)[rows]),
        *(np.vecdot(text, fold.names[tags]), np.vecdot(text, fold.topics[tags])),
        *(fold.uses[tags], fold.companions[tags], count),
        highest(together / (fold.uses[others] + 1)),
        total(np.log((together + 0.5) / (fold.uses[others] * share[tags[pairs]] + 0.5))),
        *(np.vecdot(near_tags, fold.centres[tags]), np.vecdot(near_topic, fold.topics[tags])),
        np.vecdot(unit(near_topic + near_tags + 2 * text), unit(fold.topics[tags] + fold.centres[tags])),
        highest(np.vecdot(fold.names[others], fold.names[tags[pairs]])),
        *(
            np.vecdot(text, near_topic),
            highest(batch.name[rows[pairs], others]),
            highest(batch.nearness[rows[pairs], others]),
        ),
    ]
    return np.stack(features, 1).astype(np.float32)


def _odds_of_chance(features: np.ndarray, is_own: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """The odds that each pair is not the document's own, from a classifier of the other folds."""
    logits = np.full(len(features), -np.inf)
    for fold in np.unique(fold_of):
        learnt = np.random.default_rng(0).permutation(np.flatnonzero(fold_of != fold))[:MOST_EXAMPLES]
        if is_own[learnt].any() and not is_own[learnt].all():
            trees = HistGradientBoostingClassifier(
                max_depth=4,
                learning_rate=0.15,
                max_iter=80,
                min_samples_leaf=int(np.clip(len(learnt) / 100, 3, 100)),
                l2_regularization=2,
                early_stopping=False,
                random_state=0,
            )
            trees.fit(features[learnt], ~is_own[learnt])
            logits[fold_of == fold] = trees.decision_function(features[fold_of == fold])
    return np.exp(logits)
