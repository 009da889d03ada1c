"""The audit of documents that the model has learnt from.

Nobody has marked the mistakes, so the audit makes its own examples. One classifier learns to tell a document's tags
from those of other documents, and another to tell a tag that was taken away from the likeliest that it never had.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import normalize

from ..models.modeling_keygen2vec import KeyGen2VecModel
from .examples import Examples
from .out_of_fold import Batch, Predictability, out_of_fold

OWN, LIKELY_OWN, ABSENT, STRANGER = range(4)  # LIKELY_OWN: it would be a candidate, were it taken away
ABSENT_TAGS, STRANGERS = 5, 3  # for each document
MOST_EXAMPLES = 100_000  # that a classifier learns from


class Suspects(NamedTuple):
    """(document, tag) pairs. `odds` are those that a missing tag belongs, or that an own one was drawn by chance."""

    rows: np.ndarray
    tags: np.ndarray
    is_own: np.ndarray
    odds: np.ndarray


def judge_by_folds(model: KeyGen2VecModel, examples: Examples, tags: list[str]) -> tuple[Suspects, np.ndarray]:
    """The suspects, and for each tag whether text cannot predict it."""
    random, uses = np.random.default_rng(0), examples.tagged(tags).indices
    predictability, parts = Predictability(len(tags)), []
    for batch in out_of_fold(model, examples, tags):
        predictability.add(batch)
        rows, numbers, kinds = _pairs(batch, random.choice(uses, (len(batch.rows), STRANGERS)))
        features, others = _features(batch, rows, numbers)
        parts.append((batch.rows[rows], numbers, kinds, others, np.full(len(rows), batch.fold.number), features))
    rows, numbers, kinds, others, folds, features = map(np.concatenate, zip(*parts, strict=True))

    own, absent, stranger = kinds <= LIKELY_OWN, kinds == ABSENT, kinds == STRANGER
    odds = np.zeros(len(rows))
    odds[own] = _odds(features, stranger, own, folds, asked=own) * own.sum() / max(1, stranger.sum())
    # A document is tried without each of its tags in turn, and all of those stand for one that lost a tag.
    taken_away = (kinds == LIKELY_OWN) & (others > 0)
    odds[absent] = _odds(features, taken_away, absent, folds, asked=absent) / (others[absent] + 1)
    return Suspects(rows[~stranger], numbers[~stranger], own[~stranger], odds[~stranger]), predictability.unpredictable


def _pairs(batch: Batch, strangers: np.ndarray) -> tuple[np.ndarray, ...]:
    """The row, the tag and the kind of each pair to judge or to learn from."""
    fold, own = batch.fold, batch.tagged.toarray() > 0
    implied = (batch.tagged @ sparse.diags_array(1 / (fold.uses + 1)) @ fold.together).toarray()
    likely, count = batch.from_text() + 4 * implied, min(ABSENT_TAGS, own.shape[1] - 1)
    absent = np.argpartition(np.where(own, np.inf, -likely), count)[:, :count]
    rows, tags = own.nonzero()
    is_likely = likely[rows, tags] >= np.take_along_axis(likely, absent, 1).min(1, initial=np.inf)[rows]
    found = [(rows, tags, np.where(is_likely, LIKELY_OWN, OWN))]
    for kind, others in ((ABSENT, absent), (STRANGER, strangers)):
        rows, places = (~np.take_along_axis(own, others, 1)).nonzero()
        found.append((rows, others[rows, places], np.full(len(rows), kind)))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _features(batch: Batch, rows: np.ndarray, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the text and the document's other tags say of each pair, and how many other tags there are."""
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
    near_tags, near_topic = normalize(context @ fold.centres), normalize(context @ fold.topics)
    features = [
        *(words, words - np.log(share[tags]), words - batch.words.max(1)[rows]),
        *(batch.name[rows, tags], batch.title[rows, tags]),
        *(batch.nearness[rows, tags], batch.nearness[rows, tags] - batch.nearness.max(1)[rows]),
        *(np.vecdot(text, fold.names[tags]), np.vecdot(text, fold.topics[tags])),
        *(fold.uses[tags], fold.companions[tags], count),
        highest(together / (fold.uses[others] + 1)),
        total(np.log((together + 0.5) / (fold.uses[others] * share[tags[pairs]] + 0.5))),
        *(np.vecdot(near_tags, fold.centres[tags]), np.vecdot(near_topic, fold.topics[tags])),
        np.vecdot(normalize(near_topic + near_tags + 2 * text), normalize(fold.topics[tags] + fold.centres[tags])),
        highest(np.vecdot(fold.names[others], fold.names[tags[pairs]])),
        *(
            np.vecdot(text, near_topic),
            highest(batch.name[rows[pairs], others]),
            highest(batch.nearness[rows[pairs], others]),
        ),
    ]
    return np.stack(features, 1).astype(np.float32), count


def _odds(features: np.ndarray, yes: np.ndarray, no: np.ndarray, folds: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The odds of `yes` against `no` for the `asked` pairs, each from a classifier of the other folds."""
    logits = np.full(len(features), -np.inf)
    for fold in np.unique(folds[asked]):
        learnt = np.random.default_rng(0).permutation(np.flatnonzero((yes | no) & (folds != fold)))[:MOST_EXAMPLES]
        if yes[learnt].any() and no[learnt].any():
            leaf = int(np.clip(len(learnt) / 100, 3, 100))
            trees = HistGradientBoostingClassifier(
                max_depth=4,
                learning_rate=0.15,
                max_iter=80,
                min_samples_leaf=leaf,
                l2_regularization=2,
                early_stopping=False,
                random_state=0,
            )
            trees.fit(features[learnt], yes[learnt])
            logits[asked & (folds == fold)] = trees.decision_function(features[asked & (folds == fold)])
    return np.exp(logits[asked])
