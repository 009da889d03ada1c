"""A corpus's train and test splits, and the changed copies of them that the side studies use."""

import hashlib
import json
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2

from .. import data
from ..data.corpus import Corpus, DataSource
from ..data.selection import hold_out, usable_for_training
from ..data.sources import Source
from ..errors import UserError, option
from ..hub.card import public_name
from ..text.languages import choose_backbone, foreign_shares
from ..text.words import find_stop_words, split_words
from ..utils.linalg import sample_rows
from .baselines.method import peer_library
from .baselines.registry import LDA_TOPIC_COUNTS

logger = logging.getLogger(__name__)

NOISE_LEVELS = (20, 50, 100, 250, 500, 1000, 2500)
# side studies train many times, so they use a sample
SAMPLE_TRAIN = 4000
SAMPLE_TEST = 2000
FEW_SHOT_TAGS, FEW_SHOT_EXAMPLES, FEW_SHOT_TEST = 20, 8, 1000


@dataclass(frozen=True)
class Splits:
    """One corpus as the benchmark uses it. `train` is empty if there are links between duplicates, but no tags."""

    name: str
    train: Corpus
    test: Corpus
    linked: Corpus | None = None  # all the documents, if some are recorded as duplicates
    duplicate_of: str = ""
    queries: frozenset[str] | None = None  # the ids of the test split, if there is one. Only its duplicates are scored
    untagged: Corpus | None = None  # the train split's other documents, which only our presets can learn from

    @property
    def has_topics(self) -> bool:
        return len(set(topics_of(self.test)) - {""}) > 1

    def fingerprint(self) -> str:
        parts = [self.train, self.test] if self.train or not self.linked else [self.linked]
        columns = [[part.texts, part.tags, part.topics] for part in parts]
        return hashlib.sha256(json.dumps(columns).encode()).hexdigest()[:16]

    def backbone(self) -> str:
        """The one that `train` would pick, so that no peer is left with an encoder that cannot read the texts."""
        return choose_backbone(foreign_shares((self.linked or self.train).texts))[0]

    def for_learning(self, *, untagged: bool) -> Corpus:
        """The training texts, tags and dates. Another column may give the topic away."""
        train = self.train + self.untagged if untagged and self.untagged else self.train
        return Corpus(train.ids, train.texts, train.tags, train.dates)

    def with_texts(self, change: Callable[[str], str]) -> "Splits":
        train, test = (replace(part, texts=list(map(change, part.texts))) for part in (self.train, self.test))
        return Splits(self.name, having(train, train.texts), test)


def load_splits(source: Source, columns: data.Columns, duplicate_of: str | None = None) -> Splits:
    """The `train` and `test` splits, or else four fifths and one fifth of the documents."""
    is_split = {"train", "test"} <= set(data.list_splits(source))
    whole = DataSource(source, columns, "train+test" if is_split else None, topic="optional").load()
    column = duplicate_of or "duplicate_of"
    has_links = duplicate_of or (column in whole.other.column_names and any(whole.other[column].to_pylist()))
    linked = replace(whole, topics=None) if has_links else None
    if is_split:
        train, test = (DataSource(source, columns, name, topic="optional").load() for name in ("train", "test"))
    else:
        train, test = hold_out(whole, fraction=0.2, limit=len(whole))
    queries = frozenset(test.ids) if is_split else None
    untagged = having(train, (text and not tags for text, tags in zip(train.texts, train.tags, strict=True)))
    if linked and not any(linked.tags):
        return Splits(public_name(source), whole.select([]), whole.select([]), linked, column, queries, untagged)
    train, test = usable_for_training(train), having(test, test.texts)
    splits = Splits(public_name(source), train, test, linked, column, queries, untagged)
    if not splits.has_topics:
        if not any(splits.test.tags):
            raise UserError(f"The test rows of {source} have no topics and no tags to score against.")
        logger.warning(
            f"{splits.name} has no topics to find, so only methods that suggest tags run. "
            f"{option('topic')} names their column."
        )
    return splits


def topics_of(corpus: Corpus) -> list[str]:
    return corpus.topics or [""] * len(corpus)


def having(corpus: Corpus, values: Iterable[object]) -> Corpus:
    """The documents whose value is true, or not empty."""
    return corpus.select(row for row, value in enumerate(values) if value)


def with_topics(corpus: Corpus) -> Corpus:
    return having(corpus, topics_of(corpus))


def sample(corpus: Corpus, size: int) -> Corpus:
    """The same random documents each time, in their order."""
    return corpus.select(sample_rows(len(corpus), size))


def sampled(splits: Splits) -> Splits:
    return Splits(splits.name, sample(splits.train, SAMPLE_TRAIN), sample(splits.test, SAMPLE_TEST))


def influential_words(splits: Splits, count: int) -> Splits:
    """Keep each topic's `count` most telling words by chi-squared. This reads the training topics."""
    vectorizer = CountVectorizer(analyzer=split_words, binary=True)
    bags = vectorizer.fit_transform(splits.train.texts)
    words, topics = vectorizer.get_feature_names_out(), np.array(topics_of(splits.train))
    kept: set[str] = set()
    for topic in set(topics) - {""}:
        inside = topics == topic
        is_typical = np.ravel(bags[inside].mean(0) > bags.mean(0))
        order = np.argsort(-chi2(bags, inside)[0], kind="stable")
        kept.update(words[order[is_typical[order]][:count]])
    return splits.with_texts(lambda text: " ".join(word for word in split_words(text) if word in kept))


def stemmed(splits: Splits) -> Splits:
    """Porter stems of the words that are not stop words, in place of the paper's lemmas, which need a tagger."""
    stem = peer_library("gensim.parsing.porter").PorterStemmer().stem
    stop_words = find_stop_words(Counter(word for text in splits.train.texts for word in split_words(text)))
    return splits.with_texts(lambda text: " ".join(stem(w) for w in split_words(text) if w not in stop_words))


def shortened(splits: Splits) -> Splits:
    """The first half of each text's words."""
    return splits.with_texts(lambda text: " ".join((words := text.split())[: (len(words) + 1) // 2]))


def balanced(splits: Splits) -> Splits:
    """As many training documents of each topic as the smallest has. This reads the training topics."""
    topics = np.array(topics_of(splits.train))
    groups = [np.flatnonzero(topics == topic) for topic in set(topics) - {""}]
    kept = [row for rows in groups for row in rows[sample_rows(len(rows), min(map(len, groups)))]]
    return replace(splits, train=splits.train.select(sorted(kept)))


def with_cross_cutting_tags(splits: Splits) -> Splits:
    """Give each training document three more tags: one at random, and two that its text gives away."""
    train = splits.train
    openings = [text.split()[0].casefold() for text in train.texts]
    usual = {word for word, _ in Counter(openings).most_common(5)}
    middle = np.median(list(map(len, train.texts)))

    def with_more(tags: list[str], text: str, opening: str) -> list[str]:
        level = ("beginner", "advanced", "urgent")[zlib.crc32(text.encode()) % 3]
        length = "long" if len(text) > middle else "short"
        return [*tags, level, f"opens-{opening if opening in usual else 'otherwise'}", length]

    return replace(splits, train=replace(train, tags=list(map(with_more, train.tags, train.texts, openings))))


def few_shot(splits: Splits) -> Splits:
    """A few documents for each of the commonest tags, and test documents that have one. Other tags are dropped."""
    uses = Counter(tag.casefold() for tags in splits.train.tags for tag in tags)
    commonest = [tag for tag, _ in uses.most_common(FEW_SHOT_TAGS)]

    def narrowed(corpus: Corpus) -> Corpus:
        tags = [[tag for tag in map(str.casefold, own) if tag in commonest] for own in corpus.tags]
        return having(Corpus(corpus.ids, corpus.texts, tags), tags)

    train = narrowed(splits.train)
    carriers = (np.flatnonzero([tag in own for own in train.tags]) for tag in commonest)
    chosen = {train.texts[row]: row for rows in carriers for row in rows[sample_rows(len(rows), FEW_SHOT_EXAMPLES)]}
    return Splits(splits.name, train.select(chosen.values()), sample(narrowed(splits.test), FEW_SHOT_TEST))


def _on_sample(change: Callable[[Splits], Splits]) -> Callable[[Splits], Splits]:
    return lambda splits: change(sampled(splits))


PLAIN = "plain"
FEW_SHOT = "few-shot"
VARIANTS: dict[str, Callable[[Splits], Splits]] = {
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
