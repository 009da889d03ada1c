"""A corpus for the benchmark, and the changed copies of it that the side studies use."""

import hashlib
import json
import logging
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

from .. import data
from ..data.corpus import Corpus as Documents
from ..errors import UserError, option
from ..hub.card import public_name
from ..text.languages import choose_backbone, foreign_shares
from ..text.words import find_stop_words, split_words
from ..utils.linalg import sample_rows
from .baselines.method import peer_library
from .baselines.registry import LDA_TOPIC_COUNTS

logger = logging.getLogger(__name__)

T = TypeVar("T")
Rows = list[dict[str, Any]]
NOISE_LEVELS = (20, 50, 100, 250, 500, 1000, 2500)
# side studies train many times, so they use a sample
SAMPLE_TRAIN = 4000
SAMPLE_TEST = 2000
FEW_SHOT_TAGS, FEW_SHOT_EXAMPLES, FEW_SHOT_TEST = 20, 8, 1000


@dataclass(frozen=True)
class Corpus:
    name: str
    train: Rows
    test: Rows
    linked: Documents | None = None  # all the documents with their dates, if some are recorded as duplicates
    duplicate_of: str = ""

    @property
    def has_topics(self) -> bool:
        return len({row["topic"] for row in self.test} - {""}) > 1

    def fingerprint(self) -> str:
        rows = [self.train, self.test] if self.train or not self.linked else self.linked.texts
        return hashlib.sha256(json.dumps(rows, default=str).encode()).hexdigest()[:16]

    def backbone(self) -> str:
        """The one that `train` would pick, so that no peer is left with an encoder that cannot read the texts."""
        texts = self.linked.texts if self.linked else [row["text"] for row in self.train]
        return choose_backbone(foreign_shares(texts))[0]

    def with_texts(self, change: Callable[[str], str]) -> "Corpus":
        train, test = ([row | {"text": change(row["text"])} for row in rows] for rows in (self.train, self.test))
        return Corpus(self.name, [row for row in train if row["text"]], test)


def load_corpus(source: Any, columns: data.Columns, duplicate_of: str | None = None) -> Corpus:
    """The `train` and `test` splits, or else four fifths and one fifth of the documents."""
    load = partial(data.load_documents, source, columns, topic="optional")
    splits = data.list_splits(source)
    is_split = {"train", "test"} <= set(splits)
    whole, column = Documents.of(source, columns, "train+test" if is_split else None), duplicate_of or "duplicate_of"
    has_links = duplicate_of or (column in whole.other.column_names and any(whole.other[column].to_pylist()))
    linked = whole if has_links else None
    if linked and not any(linked.tags):
        return Corpus(public_name(source), [], [], linked, column)
    if is_split:
        train, test = load(split="train", keywords="required"), load(split="test")
    else:
        train, test = data.hold_out(load(keywords="required"), fraction=0.2, limit=2**62)
    parts = (data.usable_for_training(train).to_list(), [row for row in test.to_list() if row["text"]])
    train_rows, test_rows = ([{"topic": ""} | row for row in rows] for rows in parts)
    corpus = Corpus(public_name(source), train_rows, test_rows, linked, column)
    if not corpus.has_topics:
        if not any(row["keywords"] for row in corpus.test):
            raise UserError(f"The test rows of {source} have no topics and no tags to score against.")
        logger.warning(
            "%s has no topics to find, so only methods that suggest tags run. %s names their column.",
            corpus.name,
            option("topic"),
        )
    return corpus


def sample(rows: list[T], size: int) -> list[T]:
    """The same random rows each time, in their order."""
    return [rows[place] for place in sample_rows(len(rows), size)]


def sampled(corpus: Corpus) -> Corpus:
    return Corpus(corpus.name, sample(corpus.train, SAMPLE_TRAIN), sample(corpus.test, SAMPLE_TEST))


def influential_words(corpus: Corpus, count: int) -> Corpus:
    """Keep each topic's `count` most telling words by chi-squared. This reads the training topics."""
    vectorizer = CountVectorizer(analyzer=split_words, binary=True)
    bags = vectorizer.fit_transform(row["text"] for row in corpus.train)
    words, topics = vectorizer.get_feature_names_out(), np.array([row["topic"] for row in corpus.train])
    kept: set[str] = set()
    for topic in set(topics) - {""}:
        inside = topics == topic
        is_typical = np.ravel(bags[inside].mean(0) > bags.mean(0))
        order = np.argsort(-chi2(bags, inside)[0], kind="stable")
        kept.update(words[order[is_typical[order]][:count]])
    return corpus.with_texts(lambda text: " ".join(word for word in split_words(text) if word in kept))


def stemmed(corpus: Corpus) -> Corpus:
    """Porter stems of the words that are not stop words, in place of the paper's lemmas, which need a tagger."""
    stem = peer_library("gensim.parsing.porter").PorterStemmer().stem
    stop_words = find_stop_words(Counter(word for row in corpus.train for word in split_words(row["text"])))
    return corpus.with_texts(lambda text: " ".join(stem(w) for w in split_words(text) if w not in stop_words))


def shortened(corpus: Corpus) -> Corpus:
    """The first half of each text's words."""
    return corpus.with_texts(lambda text: " ".join((words := text.split())[: (len(words) + 1) // 2]))


def balanced(corpus: Corpus) -> Corpus:
    """As many training documents of each topic as the smallest has. This reads the training topics."""
    sizes = Counter(row["topic"] for row in corpus.train if row["topic"])
    groups = ([row for row in corpus.train if row["topic"] == topic] for topic in sizes)
    kept = {id(row) for group in groups for row in sample(group, min(sizes.values()))}
    return replace(corpus, train=[row for row in corpus.train if id(row) in kept])


def with_cross_cutting_tags(corpus: Corpus) -> Corpus:
    """Give each training document three more tags: one at random, and two that its text gives away."""
    openings = [row["text"].split()[0].casefold() for row in corpus.train]
    usual = {word for word, _ in Counter(openings).most_common(5)}
    middle = np.median([len(row["text"]) for row in corpus.train])

    def more_tags(text: str, opening: str) -> list[str]:
        level = ("beginner", "advanced", "urgent")[zlib.crc32(text.encode()) % 3]
        return [
            level,
            f"opens-{opening if opening in usual else 'otherwise'}",
            "long" if len(text) > middle else "short",
        ]

    rows = zip(corpus.train, openings, strict=True)
    train = [row | {"keywords": row["keywords"] + more_tags(row["text"], opening)} for row, opening in rows]
    return replace(corpus, train=train)


def few_shot(corpus: Corpus) -> Corpus:
    """A few documents for each of the commonest tags, and test documents that have one. Other tags are dropped."""
    uses = Counter(tag.casefold() for row in corpus.train for tag in row["keywords"])
    tags = [tag for tag, _ in uses.most_common(FEW_SHOT_TAGS)]

    def narrowed(rows: Rows) -> Rows:
        kept = ((row["text"], [tag for tag in map(str.casefold, row["keywords"]) if tag in tags]) for row in rows)
        return [{"text": text, "keywords": own, "topic": ""} for text, own in kept if own]

    train = narrowed(corpus.train)
    shots = (sample([row for row in train if tag in row["keywords"]], FEW_SHOT_EXAMPLES) for tag in tags)
    chosen = {row["text"]: row for rows in shots for row in rows}
    return Corpus(corpus.name, list(chosen.values()), sample(narrowed(corpus.test), FEW_SHOT_TEST))


def _on_sample(change: Callable[[Corpus], Corpus]) -> Callable[[Corpus], Corpus]:
    return lambda corpus: change(sampled(corpus))


PLAIN = "plain"
FEW_SHOT = "few-shot"
VARIANTS: dict[str, Callable[[Corpus], Corpus]] = {
    PLAIN: replace,
    "cross-cutting": with_cross_cutting_tags,
    FEW_SHOT: few_shot,
    "sample": sampled,
    **{change.__name__: _on_sample(change) for change in (stemmed, shortened, balanced)},
    **{f"chi2-{count}": _on_sample(partial(influential_words, count=count)) for count in NOISE_LEVELS},
}
# The LDA study: each step's method and variant.
LDA_STEPS = {
    **{f"{count} topics": (f"lda-{count}", "sample") for count in LDA_TOPIC_COUNTS},
    "10 topics, stop words kept": ("lda-all-words", "sample"),
    **{f"10 topics, {variant}": ("lda-10", variant) for variant in ("stemmed", "shortened", "balanced")},
}
