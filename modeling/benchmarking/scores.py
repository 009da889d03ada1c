"""Looking figures up among the trials' results."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from .corpora import PLAIN

Result = dict[str, Any]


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
