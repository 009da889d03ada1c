"""Names that describe most of a group's members, and tell it from its siblings."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np

from .terms import TermTable

TERMS_KEPT = 10
TERMS_IN_NAME = 3
CANDIDATES = 200
LONGEST_TERM = 40
TAG_BONUS = 1.3  # someone chose a tag to describe the document
OVERLAP_CREDIT = 0.25  # for a member that the name already describes
LEAST_GAIN = 0.08  # of the first term's score
PHRASE_SHARE = 0.6  # a phrase replaces its word if this share of the word's documents have it
PARTNER_WORTH = 0.1  # and if its other word sets the group apart too, by this share of the first's worth


@dataclass(frozen=True)
class Description:
    name: str
    tags: list[str]
    words: list[str]


def describe(terms: TermTable, members: np.ndarray, family: np.ndarray | None = None) -> Description:
    """Name the rows `members`, in contrast to the rest of the corpus and, if given, the rest of the rows `family`."""
    own = terms.matrix[members]
    counts = own.sum(axis=0)
    present = np.flatnonzero(counts >= (2 if counts.max(initial=0) > 1 else 1))
    if not len(present):
        return Description("", [], [])
    counts = counts[present]
    elsewhere = (terms.uses[present] - counts) / max(terms.matrix.shape[0] - len(members), 1)
    if family is not None and len(family) > len(members):
        siblings = (terms.matrix[family].sum(axis=0)[present] - counts) / (len(family) - len(members))
        elsewhere = np.maximum(elsewhere, siblings)

    # A term is worth more as it is rarer elsewhere, and as people put it in titles rather than in logs.
    distinction = np.clip(1 - elsewhere * len(members) / counts, 0.01, 1) ** 3
    worth = distinction * np.sqrt(terms.prominence[present] + 0.01) * np.where(terms.is_tag[present], TAG_BONUS, 1)
    lengths = [len(terms.names[term]) for term in present]
    best = np.lexsort((lengths, -worth * counts))[:CANDIDATES]
    candidates, has = present[best], own[:, present[best]].toarray().astype(bool)
    names = [terms.names[term] for term in candidates]
    chosen = _cover(names, has, worth[best])
    typical = [n for n, term in enumerate(best) if distinction[term] > 0.001] or chosen
    return Description(
        name=", ".join(names[n][:LONGEST_TERM] for n in chosen),
        tags=[names[n] for n in typical if terms.is_tag[candidates[n]]][:TERMS_KEPT],
        words=[names[n].lower() for n in typical if terms.is_word[candidates[n]]][:TERMS_KEPT],
    )


def coverage(terms: TermTable, members: np.ndarray, name: str) -> float | None:
    """The share of the members that have a term of the name, or None if it is not made of terms."""
    columns = [terms.columns[part] for part in name.lower().split(", ") if part in terms.columns]
    if not columns or not len(members):
        return None
    return round(float(np.mean(terms.matrix[members][:, columns].sum(axis=1) > 0)), 3)


def _cover(names: list[str], has: np.ndarray, worth: np.ndarray) -> list[int]:
    """Greedily, the terms that each describe the most members that the name does not describe yet."""
    chosen: list[int] = []
    credit, worth = np.ones(len(has), dtype=np.float32), worth.copy()
    least = LEAST_GAIN * worth[0] * has[:, 0].sum()
    while len(chosen) < TERMS_IN_NAME + (np.mean(credit < 1) < 0.5):  # one more, if most are still left out
        gains = worth * (credit @ has)
        if gains.max() < least:
            break
        term = _as_phrase(int(gains.argmax()), names, has, worth)
        if not any(_repeats(names[term], names[other]) for other in chosen):
            chosen.append(term)
            credit[has[:, term]] = OVERLAP_CREDIT
        worth[term] = 0
    return chosen


def _as_phrase(term: int, names: list[str], has: np.ndarray, worth: np.ndarray) -> int:
    """`push notification` says more than `push`, if that is how the members mostly use the word."""
    word, needed = names[term].lower(), max(2, PHRASE_SHARE * has[:, term].sum())
    partners = {name.lower() for name, own in zip(names, worth, strict=True) if own >= PARTNER_WORTH * worth[term]}
    for other, name in enumerate(map(str.lower, names)):
        rest = name.removeprefix(word) if name.startswith(word) else name.removesuffix(word)
        is_phrase = rest != name and rest.strip() in partners and (rest != rest.strip() or not word.isascii())
        if is_phrase and worth[other] and np.sum(has[:, other] & has[:, term]) >= needed:
            return other
    return term


def _repeats(first: str, second: str) -> bool:
    """Whether one term says nothing beyond the other: `taxes` and `income-tax`, or `tabs` and `ui.tabs`."""
    words = (re.sub(r"[-_/:]|\b\.", " ", term.lower()).split() for term in (first, second))
    shorter, longer = sorted(words, key=len)
    return all(any(_is_same_word(word, other) for other in longer) for word in shorter)


def _is_same_word(a: str, b: str) -> bool:
    shared = len(commonprefix([a, b]))
    if not a.isascii() and (a in b or b in a):
        return True
    return a == b or (
        shared >= 3 and shared >= min(len(a), len(b)) - (shared > 4) and max(len(a), len(b)) - shared <= 3
    )


def unique_name(name: str, number: int, taken: Collection[str]) -> str:
    name = name or "unnamed"
    return f"{name} ({number})" if name in taken else name
