"""What sets each group apart: its distinctive tags and words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import log

import numpy as np

from ..data.tags import merge_cases
from ..data.words import find_stop_words, split_words
from ..neighbours import sample_rows

TERMS_KEPT = 10
TERMS_IN_NAME = 3
LONGEST_TERM = 40
# Tags name a group if this many of its documents have some, or half of them do.
ENOUGH_TAGGED = 10
TEXTS_TO_FIND_LANGUAGES_IN = 5000


def meaningful_words(texts: Sequence[str]) -> Iterator[list[str]]:
    """Each text's distinct words, less the stop words of the corpus's languages."""
    sample = (texts[row] for row in sample_rows(len(texts), TEXTS_TO_FIND_LANGUAGES_IN))
    stop_words = find_stop_words(Counter(word for text in sample for word in split_words(text)))
    return ([word for word in dict.fromkeys(split_words(text)) if word not in stop_words] for text in texts)


def in_one_spelling(tags: Sequence[Sequence[str]]) -> list[list[str]]:
    """Tags that differ only in case take their commonest spelling."""
    spellings = {tag.casefold(): tag for tag in merge_cases(Counter(tag for own in tags for tag in own))}
    return [list(dict.fromkeys(spellings[tag.casefold()] for tag in own)) for own in tags]


def distinctive_terms(terms: Iterable[Sequence[str]], labels: np.ndarray, groups: int) -> list[list[str]]:
    """For each group, the terms that are both common in it and rarer outside it, best first."""
    counts: list[Counter[str]] = [Counter() for _ in range(groups)]
    sizes = [0] * groups
    for own, label in zip(terms, labels.tolist(), strict=True):
        counts[label].update(own)
        sizes[label] += bool(own)
    overall: Counter[str] = Counter()
    for count in counts:
        overall.update(count)
    return [_rank(count, size, overall, sum(sizes)) for count, size in zip(counts, sizes, strict=True)]


def _rank(counts: Counter[str], size: int, overall: Counter[str], total: int) -> list[str]:
    """By each term's part in the KL divergence of the group from the corpus; for a lone group, by frequency."""
    scores = {term: count * log(count * total / (size * overall[term])) for term, count in counts.items()}
    typical = [term for term in counts if scores[term] > 0] or list(counts)
    repeated = [term for term in typical if counts[term] > 1]
    return sorted(repeated or typical, key=lambda term: (-scores[term], -counts[term]))[:TERMS_KEPT]


def name_groups(
    tags: Sequence[Sequence[str]], words: Sequence[Sequence[str]], sizes: np.ndarray, tagged: np.ndarray
) -> list[str]:
    """A different name for each group: from its tags if enough of its documents have some, or else from its words."""
    names: list[str] = []
    for number, size in enumerate(sizes):
        by_tags = tags[number] and tagged[number] >= min(ENOUGH_TAGGED, size / 2)
        terms = (tags if by_tags else words)[number][:TERMS_IN_NAME]
        name = ", ".join(term[:LONGEST_TERM] for term in terms) or "unnamed"
        names.append(f"{name} ({number})" if name in names else name)
    return names
