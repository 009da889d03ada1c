"""Looking figures up among the trials' results."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from .corpora import PLAIN

Result = dict[str, Any]
CLOCK_TICK = 1e-3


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
