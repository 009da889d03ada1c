"""Setting the fields of a tracker's next tickets. A peer learns each field by itself, as the one tag of each ticket."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..data.corpus import Corpus
from ..data.fields import field_values, is_family, propose_fields
from .baselines.method import Method, Setup
from .baselines.networks import Preset
from .corpora import Splits, having

FIELDS = "fields"  # the study, and its trials' variant
FIELD_METHODS = ("fast", "fasttext", "tfidf-ovr", "napkinxc", "annif")
LEARNT, JUDGED = 8000, 1000  # the last tickets of the train split, and the first of the test split


def past_tickets(corpus: Splits) -> Corpus:
    return corpus.train.select(range(len(corpus.train))[-LEARNT:])


def field_columns(corpus: Splits) -> list[str]:
    return [name for name in propose_fields(past_tickets(corpus)) if not is_family(name)]


def measure_fields(make: Callable[[Setup], Method], corpus: Splits, setup: Setup) -> dict[str, float]:
    """For each field, the share of the tickets with a value that get it."""
    past, names = replace(past_tickets(corpus), topics=None), field_columns(corpus)
    later = corpus.test.select(range(len(corpus.test))[:JUDGED])
    if isinstance(ours := make(setup), Preset):
        ours.fields = names
        ours.fit(past)
        found = ours.model.suggest_fields(later.texts, later.authors)
        answers = {name: [own[name][0] for own in found] for name in names}
    else:
        answers = {name: _as_tags(make(setup), past, later, name) for name in names}
    given = {name: np.array(field_values(later, name)) for name in names}
    return {name: float((own == answers[name])[own != ""].mean()) for name, own in given.items() if (own != "").any()}


def _as_tags(peer: Method, past: Corpus, later: Corpus, name: str) -> list[str]:
    values = field_values(past, name)
    peer.fit(having(Corpus(past.ids, past.texts, [[value] for value in values]), values))
    return [tags[0][0] if tags else "" for tags in peer.generate_keywords(later.texts) or []]
