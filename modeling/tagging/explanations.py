"""The words that moved a probability: those whose removal from the text lowers it most."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import logit

from ..data.document import Document
from ..data.fields import field_items
from ..models.tag_terms import CHARACTERS_READ
from ..text.words import word_spans

WORDS_TRIED, WORDS_SHOWN, SMALLEST_FALL = 8, 3, 0.05
CLOSEST, PRECEDENTS_SHOWN = 30, 3


def telling_words(text: str, probabilities: Callable[[list[str]], np.ndarray]) -> list[list[dict[str, Any]]]:
    """For each of some answers, [{"word", "weight"}, ...]. The weights are shares of the fall in its log odds.

    `probabilities` gives each answer's, for any texts: (texts, answers). Taking out every word in turn would be slow,
    so only those are tried that speak most for an answer when they stand alone.
    """
    text, places = text[:CHARACTERS_READ], defaultdict(list)
    for start, end in word_spans(text):
        places[text[start:end].casefold()].append((start, end))
    spans = list(places.values())
    words = [text[slice(*own[0])] for own in spans]
    alone = probabilities(words or [text])[: len(words)]
    tried = np.unique(np.argsort(-alone, axis=0, kind="stable")[:WORDS_TRIED])
    odds = logit(
        probabilities([text, *(_without(text, spans[word]) for word in tried)]).astype(float).clip(1e-7, 1 - 1e-7)
    )
    falls = odds[0] - odds[1:]
    falls[falls < SMALLEST_FALL] = 0
    shares = falls / falls.sum(0).clip(min=SMALLEST_FALL)
    return [
        [
            {"word": words[tried[place]], "weight": round(float(own[place]), 2)}
            for place in np.argsort(-own, kind="stable")[:WORDS_SHOWN]
            if own[place]
        ]
        for own in shares.T
    ]


def add_precedents(answer: dict[str, Any], closest: Sequence[Document]) -> None:
    """Give each tag and value of a `Tagger`'s answer its "similar": those of the `closest` tickets that have it."""

    def having(value: str | None, values: list[list[str]]) -> list[dict[str, str]]:
        agree = (
            one
            for one, own in zip(closest, values, strict=True)
            if value and value.casefold() in map(str.casefold, own)
        )
        return [{"id": one.id, "title": one.title} for one in islice(agree, PRECEDENTS_SHOWN)]

    for tag in answer["tags"]:
        tag["similar"] = having(tag["tag"], [one.keywords for one in closest])
    for name, field in answer.get("fields", {}).items():
        field["similar"] = having(field["value"], [field_items(one, name) for one in closest])


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    return "".join(text[end:start] for end, start in zip(ends, starts, strict=True))
