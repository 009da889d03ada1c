"""The words, phrases and tags of a corpus that may name a group."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from ..tagging.predictability import tag_predictability
from ..tagging.tag_matrix import count_uses, tag_matrix
from ..text.titles import title_of
from ..text.words import find_stop_words, split_words

OPENING = 600  # characters of a text; logs and code come later
FEW_DOCUMENTS = 10  # with more, a term must occur twice
DOCUMENTS_TO_JUDGE_TAGS = 200  # fewer texts predict no tag, whatever it is about
USES_TO_JUDGE = 10
SUBJECT_WEIGHT = 0.9  # a tag of this weight may name a group, though no text mentions it
MENTION_GAP = 0.05  # how much more often its own documents must mention a tag than the others do
STEM = 5
_VERSION = re.compile(r"\d\.\d")
_PREFIX = re.compile(r"\w+?(?=[-_:/])")


@dataclass(frozen=True)
class TermTable:
    """A tag and the word or phrase that spells it are one term."""

    names: list[str]
    matrix: sparse.csr_array  # (documents, terms), 1 where a document has the term
    uses: np.ndarray  # how many documents have each
    is_tag: np.ndarray
    is_word: np.ndarray
    prominence: np.ndarray  # the share of a term's uses that are in a title or a tag
    workflow_tags: list[str]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name.lower(): column for column, name in enumerate(self.names)}

    def select(self, rows: np.ndarray) -> "TermTable":
        matrix = self.matrix[rows]
        return replace(self, matrix=matrix, uses=matrix.sum(axis=0))


def find_terms(texts: Sequence[str], tags: Sequence[Sequence[str]], exclude: Sequence[str] = ()) -> TermTable:
    """The terms of these documents, less stop words, workflow tags and whatever matches a pattern of `exclude`."""
    openings = [text[:OPENING].lower() for text in texts]
    words = [split_words(opening) for opening in openings]
    stop_words = find_stop_words(Counter(word for own in words for word in own))
    patterns = [pattern.casefold() for pattern in exclude]
    vocabulary = {word for own in words for word in own}
    stop_words |= {word for word in vocabulary if is_excluded(word, patterns)}

    in_text = [_phrases(opening, own, stop_words) for opening, own in zip(openings, words, strict=True)]
    in_title = [
        own if title == opening else _phrases(title, split_words(title), stop_words)
        for title, opening, own in zip(map(title_of, openings), openings, in_text, strict=True)
    ]
    tags = in_one_spelling(tags)
    workflow = _workflow_tags(openings, tags)
    usable = {tag for own in tags for tag in own if not is_excluded(tag, patterns)} - set(workflow)
    keys = {tag: _key(tag) for tag in sorted(usable)}
    tagged = [[keys[tag] for tag in own if tag in keys] for own in tags]

    everywhere = [{*own, *own_tags} for own, own_tags in zip(in_text, tagged, strict=True)]
    uses, least = Counter(term for own in everywhere for term in own), 1 + (len(texts) > FEW_DOCUMENTS)
    names = sorted(term for term, count in uses.items() if count >= least and not is_excluded(term, patterns))
    matrix = _presence(everywhere, names)
    as_text, prominent = Counter(t for own in in_text for t in own), Counter[str]()
    for own, own_tags in zip(in_title, tagged, strict=True):
        prominent.update({*own, *own_tags})
    spellings = {key: tag for tag, key in keys.items()}
    return TermTable(
        names=[spellings.get(name, name) for name in names],
        matrix=matrix,
        uses=matrix.sum(axis=0),
        is_tag=np.array([name in spellings for name in names], dtype=bool),
        is_word=np.array([name in as_text for name in names], dtype=bool),
        prominence=np.array([prominent[name] for name in names]) / matrix.sum(axis=0),
        workflow_tags=workflow,
    )


def in_one_spelling(tags: Sequence[Sequence[str]]) -> list[list[str]]:
    """Tags that differ only in case take their commonest spelling."""
    spellings = {tag.casefold(): tag for tag in count_uses(tags)}
    return [list(dict.fromkeys(spellings[tag.casefold()] for tag in own)) for own in tags]


def _workflow_tags(openings: Sequence[str], tags: Sequence[Sequence[str]]) -> list[str]:
    """The tags about the work (`P-high`, `qe-3.1`), which texts neither predict nor mention. The commonest first."""
    uses = count_uses(tags)
    judged = [tag for tag, count in uses.items() if USES_TO_JUDGE <= count <= len(tags) - USES_TO_JUDGE]
    if len(tags) < DOCUMENTS_TO_JUDGE_TAGS or not judged:
        # One tag that every tagged document has, beside others, only tells the tagged from the rest.
        return [tag for tag in judged if uses[tag] == sum(map(bool, tags)) and len(uses) > 1]
    tagged = tag_matrix(tags, judged)
    weights, by_tag = tag_predictability(openings, tagged).weights, tagged.T.tocsr()
    is_workflow = {
        tag: (weights[n] < SUBJECT_WEIGHT or bool(_VERSION.search(tag)))
        and not _is_mentioned(tag, openings, by_tag[[n]].toarray()[0] > 0)
        for n, tag in enumerate(judged)
    }
    # The verdict on a prefix, such as `qe`, also covers its tags that are too rare to judge.
    verdicts = defaultdict(list)
    for tag, verdict in is_workflow.items():
        verdicts[_prefix(tag)].append(verdict)
    prefixes = {prefix for prefix, own in verdicts.items() if prefix and len(own) >= 3 and np.mean(own) >= 0.75}
    return [tag for tag in uses if is_workflow.get(tag) or _prefix(tag) in prefixes]


def _is_mentioned(tag: str, openings: Sequence[str], carries: np.ndarray) -> bool:
    stems = [word[:STEM] for word in split_words(tag.replace("_", " ")) if len(word) > 2 or not word.isascii()]
    mentions = [[stem in opening for opening in openings] for stem in stems]
    if len(tag) <= 2:  # such as `c#` or `r`
        whole = re.compile(rf"(?<!\w){re.escape(tag.lower())}(?![\w+#])")
        mentions.append([bool(whole.search(opening)) for opening in openings])
    return any(
        has[carries].sum() > 1 and has[carries].mean() >= MENTION_GAP + 1.2 * has[~carries].mean()
        for has in map(np.array, mentions)
    )


def _prefix(tag: str) -> str:
    found = _PREFIX.match(tag)
    return found[0].casefold() if found else ""


def _presence(documents: Sequence[Collection[str]], terms: list[str]) -> sparse.csr_array:
    """(documents, terms), with 1 where a document has the term."""
    if not terms:
        return sparse.csr_array((len(documents), 0), dtype=np.float32)
    vectorizer = CountVectorizer(analyzer=list, vocabulary=terms, binary=True, dtype=np.float32)
    return sparse.csr_array(vectorizer.transform(documents))


def _phrases(text: str, words: list[str], stop_words: set[str]) -> list[str]:
    """The distinct words, and the pairs of them that stand side by side in the text."""
    found = [word for word in words if word not in stop_words]
    for first, second in pairwise(words):
        if first in stop_words or second in stop_words or first == second:
            continue
        if (pair := f"{first} {second}") in text or (pair := first + second) in text:
            found.append(pair)
    return list(dict.fromkeys(found))


def _key(tag: str) -> str:
    """A tag as a text would spell it: `Air-Travel` is `air travel`."""
    return " ".join(tag.lower().replace("-", " ").replace("_", " ").split()) or tag


def is_excluded(term: str, patterns: Iterable[str]) -> bool:
    return any(term.casefold() == pattern or fnmatchcase(term.casefold(), pattern) for pattern in patterns)
