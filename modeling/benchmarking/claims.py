"""The paper's claims, each as a comparison of test NMI that a corpus passes or fails."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .corpora import NOISE_LEVELS
from .scores import Scores

PRESETS = ("paper", "fast", "best")
NEAR = 0.9


class Verdict(NamedTuple):
    held: bool
    ours: float
    theirs: float


def _compare(method: str, rivals: list[str], share: float, scores: Scores, corpus: str) -> Verdict | None:
    ours, theirs = scores.mean(corpus, method), [scores.mean(corpus, rival) for rival in rivals]
    if ours is None or None in theirs:
        return None
    strongest = max(score or 0.0 for score in theirs)
    return Verdict(ours > share * strongest, ours, strongest)


def _withstands_noise(method: str, scores: Scores, corpus: str) -> Verdict | None:
    levels = [scores.mean(corpus, method, variant=f"chi2-{count}") for count in NOISE_LEVELS]
    if None in levels:
        return None
    noisiest, highest = levels[-1] or 0.0, max(score or 0.0 for score in levels)
    return Verdict(noisiest > NEAR * highest, noisiest, highest)


def claims() -> Iterator[tuple[str, str, Callable[[Scores, str], Verdict | None]]]:
    """Each claim, the method that it is asked of, and its test."""
    for preset in PRESETS:
        test = partial(_compare, preset, ["softm-mult-lbl", "sigm-mult-lbl"], 1.0)
        yield "It beats both multi-label classifiers", preset, test
    yield "Softmax beats sigmoid", "softm-mult-lbl", partial(_compare, "softm-mult-lbl", ["sigm-mult-lbl"], 1.0)
    for preset in PRESETS:
        claim = f"It is robust to noise: the noisiest level keeps {NEAR:.0%} of the best level's score"
        yield claim, preset, partial(_withstands_noise, preset)
    for preset in PRESETS:
        claim = f"It comes near topic supervision: {NEAR:.0%} of fc-mult-cls"
        yield claim, preset, partial(_compare, preset, ["fc-mult-cls"], NEAR)
