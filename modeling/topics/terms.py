"""The tags, words and phrases that may name a group, and which documents have each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from math import log

import numpy as np
from scipy import sparse

from ..data.tags import merge_cases
from ..text.words import find_stop_words, split_words
from .workflow_tags import find_workflow_tags, presence

OPENING = 600  # characters of a text; logs and code come later
TITLE = 200
ORDINARY_USES = 50
FEW_DOCUMENTS = 10  # with more, a term must occur twice


@dataclass(frozen=True)
class Terms:
    """A tag and the word or phrase that spells it are one term."""

    names: list[str]
    matrix: sparse.csr_array  # (documents, terms), 1 where a document has the term
    uses: np.ndarray  # how many documents have each
    is_tag: np.ndarray
    is_word: np.ndarray
    prominence: np.ndarray  # the share of a term's uses that are in a title or a tag
    rarity: np.ndarray  # for each document, how rare its words and tags are in the corpus
    workflow_tags: list[str]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name.lower(): column for column, name in enumerate(self.names)}


def find_terms(texts: Sequence[str], tags: Sequence[Sequence[str]], exclude: Sequence[str] = ()) -> Terms:
    """The terms of these documents, less stop words, workflow tags and whatever matches a pattern of `exclude`."""
    openings = [text[:OPENING].lower() for text in texts]
    words = [split_words(opening) for opening in openings]
    stop_words = find_stop_words(Counter(word for own in words for word in own))
    patterns = [pattern.casefold() for pattern in exclude]
    vocabulary = {word for own in words for word in own}
    stop_words |= {word for word in vocabulary if is_excluded(word, patterns)}

    in_text = [_phrases(opening, own, stop_words) for opening, own in zip(openings, words, strict=True)]
    titles = (opening.partition("\n")[0][:TITLE] for opening in openings)
    in_title = [
        own if title == opening else _phrases(title, split_words(title), stop_words)
        for title, opening, own in zip(titles, openings, in_text, strict=True)
    ]
    tags = in_one_spelling(tags)
    workflow = find_workflow_tags(openings, in_title, tags)
    usable = {tag for own in tags for tag in own if not is_excluded(tag, patterns)} - set(workflow)
    keys = {tag: _key(tag) for tag in sorted(usable)}
    tagged = [[keys[tag] for tag in own if tag in keys] for own in tags]

    everywhere = [{*own, *own_tags} for own, own_tags in zip(in_text, tagged, strict=True)]
    uses, least = Counter(term for own in everywhere for term in own), 1 + (len(texts) > FEW_DOCUMENTS)
    names = sorted(term for term, count in uses.items() if count >= least and not is_excluded(term, patterns))
    matrix = presence(everywhere, names)
    as_text, prominent = Counter(t for own in in_text for t in own), Counter[str]()
    for own, own_tags in zip(in_title, tagged, strict=True):
        prominent.update({*own, *own_tags})
    spellings = {key: tag for tag, key in keys.items()}
    return Terms(
        names=[spellings.get(name, name) for name in names],
        matrix=matrix,
        uses=matrix.sum(axis=0),
        is_tag=np.array([name in spellings for name in names], dtype=bool),
        is_word=np.array([name in as_text for name in names], dtype=bool),
        prominence=np.array([prominent[name] for name in names]) / matrix.sum(axis=0),
        rarity=np.array(
            [
                _rarity([uses[word] for word in own + own_tags if word not in stop_words])
                for own, own_tags in zip(words, tagged, strict=True)
            ]
        ),
        workflow_tags=workflow,
    )


def in_one_spelling(tags: Sequence[Sequence[str]]) -> list[list[str]]:
    """Tags that differ only in case take their commonest spelling."""
    spellings = {tag.casefold(): tag for tag in merge_cases(Counter(tag for own in tags for tag in own))}
    return [list(dict.fromkeys(spellings[tag.casefold()] for tag in own)) for own in tags]


def _phrases(text: str, words: list[str], stop_words: set[str]) -> list[str]:
    """The distinct words, and the pairs of them that stand side by side in the text."""
    found = [word for word in words if word not in stop_words]
    for first, second in pairwise(words):
        if first in stop_words or second in stop_words or first == second:
            continue
        if (pair := f"{first} {second}") in text or (pair := first + second) in text:
            found.append(pair)
    return list(dict.fromkeys(found))


def _rarity(uses: list[int]) -> float:
    """The mean of -log(uses). One ordinary word is added, so that a text of one odd word is not the oddest."""
    return -(sum(map(log, uses)) + log(ORDINARY_USES)) / (len(uses) + 1)


def _key(tag: str) -> str:
    """A tag as a text would spell it: `Air-Travel` is `air travel`."""
    return " ".join(tag.lower().replace("-", " ").replace("_", " ").split()) or tag


def is_excluded(term: str, patterns: Iterable[str]) -> bool:
    return any(term.casefold() == pattern or fnmatchcase(term.casefold(), pattern) for pattern in patterns)
