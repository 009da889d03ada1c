"""Telling tags about the work (`P-high`, `needs-review`, `qe-3.1`) from tags about the subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from ..text.words import split_words

USES_TO_JUDGE = 10
LEAST_DOCUMENTS = 200  # fewer titles predict no tag, whatever it is about
MOST_TAGS_JUDGED = 400
DOCUMENTS_TO_JUDGE_ON = 12_000
MENTION_GAP = 0.05  # how much more often its own documents must mention a tag than the others do
PREDICTABLE = 0.9  # the area under the ROC curve
STEM = 5
_VERSION = re.compile(r"\d\.\d")
_FAMILY = re.compile(r"\w+?(?=[-_:/])")


def find_workflow_tags(
    openings: Sequence[str], titles: Sequence[Sequence[str]], tags: Sequence[Sequence[str]]
) -> list[str]:
    """The tags that their documents do not mention, and that the titles' words do not predict. Commonest first.

    The model's vectors cannot tell: it was trained to predict these very tags.
    """
    every_tag = [tag for tag, _ in Counter(tag for own in tags for tag in own).most_common()]
    step = -(-len(tags) // DOCUMENTS_TO_JUDGE_ON)
    openings, titles, tags = openings[::step], titles[::step], tags[::step]
    uses = Counter(tag for own in tags for tag in own).most_common(MOST_TAGS_JUDGED)
    judged = [tag for tag, count in uses if USES_TO_JUDGE <= count <= len(tags) - USES_TO_JUDGE]
    words = sorted({word for own in titles for word in own})
    if len(tags) < LEAST_DOCUMENTS or not judged or not words:
        # One tag that every tagged document has, beside others, only tells the tagged from the rest.
        tagged = sum(map(bool, tags))
        return [tag for tag, count in uses if count == tagged and tag in judged and len(every_tag) > 1]
    carries = presence(tags, judged).toarray().astype(bool)
    # A rare tag has few examples to be predicted from, so it gets the benefit of the doubt.
    areas = _predictability(presence(titles, words), carries) + 0.4 / np.sqrt(carries.sum(axis=0))
    is_workflow = {
        tag: not (area >= PREDICTABLE and not _VERSION.search(tag)) and not _is_mentioned(tag, openings, own)
        for tag, area, own in zip(judged, areas, carries.T, strict=True)
    }
    families = _workflow_families(is_workflow)
    return [tag for tag in every_tag if is_workflow.get(tag) or _family(tag) in families]


def presence(documents: Sequence[Collection[str]], terms: list[str]) -> sparse.csr_array:
    """(documents, terms), with 1 where a document has the term."""
    if not terms:
        return sparse.csr_array((len(documents), 0), dtype=np.float32)
    vectorizer = CountVectorizer(analyzer=list, vocabulary=terms, binary=True, dtype=np.float32)
    return sparse.csr_array(vectorizer.transform(documents))


def _predictability(words: sparse.csr_array, carries: np.ndarray) -> np.ndarray:
    """For each tag, how well nearness to its other documents ranks a document that has it above one that has not."""
    features = sparse.csr_array(TfidfTransformer().fit_transform(words))
    total, uses = len(carries), carries.sum(axis=0)
    to_itself = features.multiply(features).sum(axis=1)[:, None]
    to_tagged = (features @ (features.T @ carries.astype(np.float32)) - carries * to_itself) / (uses - carries)
    to_all = ((features @ features.sum(axis=0))[:, None] - to_itself) / (total - 1)
    ranks = rankdata((to_tagged - to_all).round(6), axis=0)
    return ((ranks * carries).sum(axis=0) - uses * (uses + 1) / 2) / (uses * (total - uses))


def _is_mentioned(tag: str, openings: Sequence[str], carries: np.ndarray) -> bool:
    for word in split_words(tag.replace("_", " ")):
        if len(word) > 2 or not word.isascii():
            has = np.array([word[:STEM] in opening for opening in openings])
            if has[carries].sum() > 1 and has[carries].mean() >= MENTION_GAP + 1.2 * has[~carries].mean():
                return True
    return False


def _workflow_families(is_workflow: dict[str, bool]) -> set[str]:
    """Prefixes such as `qe` and `P`. Their verdict also covers the tags that are too rare to judge."""
    verdicts = defaultdict(list)
    for tag, verdict in is_workflow.items():
        verdicts[_family(tag)].append(verdict)
    return {family for family, own in verdicts.items() if family and len(own) >= 3 and np.mean(own) >= 0.75}


def _family(tag: str) -> str:
    found = _FAMILY.match(tag)
    return found[0].casefold() if found else ""
