"""Pairs of tags that may be one: spelt nearly alike, or named and used alike."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import regex
from scipy import sparse

from ..data.corpus import Corpus
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..utils.linalg import unit
from .tag_matrix import tag_matrix

SHORTEST_MISSPELT = 6
USED_ALIKE = 0.6  # a cosine between the means of two tags' documents
SYNONYM_USES, SYNONYM_NAMES, SYNONYM_DOCUMENTS = 3, 0.7, 0.8
COMPARED = 4000  # the commonest tags, among which synonyms are sought
ALWAYS_TOGETHER = 0.9

# Separators count between digits (1.10, 11.0) and at the ends (.net, -1); + and # always do.
_SEPARATOR = regex.compile(r"(?<=\p{L})[\s_\-./:]+(?=[\p{L}\p{N}])|(?<=\p{N})[\s_\-./:]+(?=\p{L})")
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")


@dataclass(frozen=True)
class TagSpace:
    """`tags` are the commonest first. `names` and `centres` are centred unit vectors."""

    tags: list[str]
    tagged: sparse.csr_array
    names: np.ndarray
    centres: np.ndarray

    @classmethod
    def of(cls, model: KeyGen2VecModel, corpus: Corpus, vectors: np.ndarray, tags: list[str]) -> "TagSpace":
        tagged, names = tag_matrix(corpus.tags, tags), model.name_vectors(dict.fromkeys(tags, "")).cpu().numpy()
        return cls(tags, tagged, unit(names - names.mean(0)), unit(tagged.T @ (vectors - vectors.mean(0))))


def spelling_variants(space: TagSpace) -> Iterator[tuple[str, str, bool, str]]:
    """The rarer tag, the commoner, whether they are surely one, and how they differ."""
    tags, uses = space.tags, space.tagged.sum(0)
    usual: dict[str, int] = {}
    for number, tag in enumerate(tags):
        if (
            first := usual.setdefault(_SEPARATOR.sub("", unicodedata.normalize("NFKC", tag).casefold()), number)
        ) != number:
            yield tag, tags[first], True, "differs only in spaces or punctuation"

    near: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for spelling, number in usual.items():
        bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", spelling))
        shorter = {bare[:place] + bare[place + 1 :] for place, letter in enumerate(bare) if letter.isalpha()}
        for key in {bare, _singular(bare)} | (shorter if len(bare) >= SHORTEST_MISSPELT else set()):
            near[key].append((bare, number))
    pairs = {pair for group in near.values() if len(group) <= 5 for pair in combinations(group, 2)}
    done = set()
    for (common, first), (rare, second) in sorted(pairs, key=lambda pair: (pair[0][1], pair[1][1])):
        likeness = space.centres[first] @ space.centres[second]
        if second in done or _digits(common) != _digits(rare):
            continue
        if _singular(common) == _singular(rare):
            why, is_sure = "differs only in an accent or a plural", likeness >= USED_ALIKE
        elif likeness >= USED_ALIKE / 2 and (5 * uses[second] <= uses[first] or likeness >= SYNONYM_DOCUMENTS):
            why, is_sure = "differs by a letter", False
        else:
            continue
        done.add(second)
        yield tags[second], tags[first], bool(is_sure), why


def synonyms(space: TagSpace) -> Iterator[tuple[str, str, str]]:
    """The rarer tag, the commoner, and the evidence."""
    uses = space.tagged.sum(0)
    count = min(COMPARED, int((uses >= SYNONYM_USES).sum()))
    if count < 2:
        return
    tags, uses, tagged = space.tags[:count], uses[:count], space.tagged[:, :count]
    names, documents = (vectors[:count] @ vectors[:count].T for vectors in (space.names, space.centres))
    together = (tagged.T @ tagged).toarray()
    likeness = names + documents
    np.fill_diagonal(likeness, -np.inf)
    nearest = likeness.argmax(1)
    for rare, common in enumerate(nearest):
        if common > rare or nearest[common] != rare or _digits(tags[rare]) != _digits(tags[common]):
            continue
        both, words = (
            together[rare, common],
            [set(regex.findall(r"\w+", tags[tag].casefold())) for tag in (rare, common)],
        )
        if both >= max(2 * SYNONYM_USES, ALWAYS_TOGETHER * uses[common]):
            yield tags[rare], tags[common], f"nearly always used together, on {both:,.0f} documents"
        # People choose one of two synonyms. One that mostly comes with the other, or extends its name, is narrower.
        elif (
            documents[rare, common] >= SYNONYM_DOCUMENTS
            and (names[rare, common] >= SYNONYM_NAMES or documents[rare, common] >= 0.95)
            and both <= uses[rare] / 3
            and not (words[0] < words[1] or words[1] < words[0])
        ):
            cosines = f"documents {documents[rare, common]:.2f}, names {names[rare, common]:.2f}"
            yield tags[rare], tags[common], f"used alike, and seldom together (cosines: {cosines})"


def _singular(word: str) -> str:
    return regex.sub(r"(?<=...)(?:ies|y|e?s|e)$", "", word)


def _digits(word: str) -> list[str]:
    return regex.findall(r"\d+", word)
