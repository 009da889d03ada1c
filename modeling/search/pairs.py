"""Which of a corpus's texts duplicate which. Texts are numbered from the oldest."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from . import ranking
from .bags import WORDS
from .features import Features, quantize
from .neighbours import nearest_pairs

NEIGHBOURS = 15
PAIRS_AT_ONCE = 10_000
# Texts this close with no word in common are texts that the model could not read, such as two in an unknown script.
TOO_CLOSE_FOR_A_PARAPHRASE = 0.99
ROUNDING = 1e-6

Group = dict[int, float]  # each text, oldest first, with the probability of its link


class Pairs:
    """Each of the texts `among` with its nearest by `vectors`, and the probability that they are duplicates."""

    def __init__(
        self, features: Features, ranker: ranking.Ranker, dated: np.ndarray, vectors: np.ndarray, among: np.ndarray
    ) -> None:
        self._features, self._ranker, self._dated = features, ranker, dated
        self.later, self.earlier = (among[side] for side in nearest_pairs(vectors[among], NEIGHBOURS))
        self.signals = self._compare(self.later, self.earlier)
        self._crowds = np.zeros(len(features))
        similarities = self._ranker.similarities(self.signals)
        ends, similarities = np.concatenate([self.later, self.earlier]), np.tile(similarities, 2)
        order = np.argsort(ends, kind="stable")
        texts, starts = np.unique(ends[order], return_index=True)
        self._crowds[texts] = [ranking.crowd_of(own) for own in np.split(similarities[order], starts)[1:]]
        self.probabilities = self._probabilities(self.later, self.signals)

    def probabilities_with(self, later: list[int], earlier: int) -> np.ndarray:
        pairs = np.array(later), np.full(len(later), earlier)
        return self._probabilities(pairs[0], self._compare(*pairs))

    def _compare(self, later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        parts = [np.zeros((0, len(ranking.SIGNALS)))]
        starts = range(0, len(later), PAIRS_AT_ONCE)
        for start in tqdm(starts, "Comparing", disable=None, leave=False) if len(starts) > 1 else starts:
            own, others = later[start : start + PAIRS_AT_ONCE], earlier[start : start + PAIRS_AT_ONCE]
            queries, query_rows = np.unique(own, return_inverse=True)
            gaps = np.where(self._dated[own], own - others - 1, ranking.FAR_IN_TIME)
            parts.append(ranking.compare(self._features[queries], query_rows, self._features[others], gaps))
        return np.vstack(parts)

    def _probabilities(self, later: np.ndarray, signals: np.ndarray) -> np.ndarray:
        evidence = self._ranker.evidence(signals, self._crowds[later], self._dated[later])
        return self._ranker.probabilities(signals, evidence)


def around_originals(
    features: Features, ranker: ranking.Ranker, dated: np.ndarray, among: np.ndarray, lowest: float
) -> list[Group]:
    """Two groups join only if each text of the newer duplicates the very oldest of the other, so nothing chains."""
    pairs = Pairs(features, ranker, dated, features.details, among)
    likely = np.flatnonzero(pairs.probabilities >= lowest)
    original_of: dict[int, int] = {}
    groups: dict[int, Group] = {}
    refused = set()
    for pair in likely[np.argsort(-pairs.probabilities[likely], kind="stable")]:
        ends = int(pairs.earlier[pair]), int(pairs.later[pair])
        older, newer = sorted(original_of.get(text, text) for text in ends)
        if older == newer or (older, newer) in refused:
            continue
        joining = list(groups.get(newer, [newer]))
        is_known = (older, *joining) == ends
        probabilities = pairs.probabilities[[pair]] if is_known else pairs.probabilities_with(joining, older)
        if probabilities.min() < lowest:
            refused.add((older, newer))
            continue
        groups.pop(newer, None)
        group = groups.setdefault(older, {older: probabilities.max()})
        group |= zip(joining, probabilities, strict=True)
        original_of |= dict.fromkeys(joining, older)
    return [dict(sorted(group.items())) for group in groups.values()]


def chains(
    features: Features,
    ranker: ranking.Ranker,
    dated: np.ndarray,
    among: np.ndarray,
    views: list[np.ndarray],
    lowest: float,
) -> list[Group]:
    """Texts that are joined through any number of pairs whose cosine in all `views` is at least `lowest`."""
    pairs = Pairs(features, ranker, dated, quantize(views[-1]), among)
    linked, probabilities = DisjointSet(), np.zeros(len(features))
    for later, earlier, words, probability in zip(
        pairs.later.tolist(), pairs.earlier.tolist(), pairs.signals[:, WORDS], pairs.probabilities, strict=True
    ):
        cosine = min(vectors[later] @ vectors[earlier] for vectors in views)
        if cosine >= lowest - ROUNDING and (words > 0 or cosine < TOO_CLOSE_FOR_A_PARAPHRASE):
            for text in (later, earlier):
                linked.add(text)
                probabilities[text] = max(probabilities[text], probability)
            linked.merge(later, earlier)
    return [{text: probabilities[text] for text in sorted(texts)} for texts in linked.subsets()]
