"""Looking figures up among the trials' results, and holding them against the paper's claims."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from .corpora import NOISE_LEVELS, PLAIN

Result = dict[str, Any]
CLOCK_TICK = 1e-3
PRESETS = ("paper", "fast", "best")
NEAR = 0.9


class Scores:
    """The trials that finished. A figure is named by its path in a result, such as "test.nmi"."""

    def __init__(self, results: Iterable[Result]) -> None:
        self.results = [result for result in results if "error" not in result]
        self.corpora = list(dict.fromkeys(result["corpus"] for result in self.results))

    def methods(self, corpus: str | None = None, variant: str = PLAIN) -> list[str]:
        found = (r["method"] for r in self.results if r["variant"] == variant and corpus in (None, r["corpus"]))
        return list(dict.fromkeys(found))

    def each_seed(self, corpus: str, method: str, figure: str = "test.nmi", variant: str = PLAIN) -> list[float]:
        group, _, name = figure.rpartition(".")
        trials = (r for r in self.results if (r["corpus"], r["method"], r["variant"]) == (corpus, method, variant))
        return [found[name] for trial in trials if name in (found := trial.get(group, {}) if group else trial)]

    def mean(self, corpus: str, method: str, figure: str = "test.nmi", variant: str = PLAIN) -> float | None:
        values = self.each_seed(corpus, method, figure, variant)
        return fmean(values) if values else None

    @property
    def pacesetter(self) -> str:
        """The method that times are multiples of."""
        return "fasttext" if "fasttext" in self.methods() else self.methods()[0]

    def time_ratio(self, corpus: str, method: str, work: str) -> float | None:
        """The CPU time of `work` ("fit" or "encode") over the pacesetter's, if both ran on like hardware."""
        ours, theirs = (self._seconds(corpus, name, work) for name in (method, self.pacesetter))
        ratios = [fmean(ours[hardware]) / fmean(times) for hardware, times in theirs.items() if hardware in ours]
        return fmean(ratios) if ratios else None

    def _seconds(self, corpus: str, method: str, work: str) -> dict[tuple[str, int], list[float]]:
        times: dict[tuple[str, int], list[float]] = {}
        for r in self.results:
            if (r["corpus"], r["method"], r["variant"]) == (corpus, method, PLAIN) and work in r:
                seconds = max(r[work]["cpu_seconds"], CLOCK_TICK)
                times.setdefault((r.get("processor", ""), r["threads"]), []).append(seconds)
        return times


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
    """Each claim, the method that it is asked of, and the comparison of test NMI that a corpus passes or fails."""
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
