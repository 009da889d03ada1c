"""One picture of quality against speed, on the corpora where the first method ran."""

from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from ..utils.outputs import staged_file
from .baselines.method import peer_library
from .claims import PRESETS
from .scores import Scores

TRADE_OFF = "quality-against-speed.png"
PANELS = (
    ("Topics", "test.nmi", "test NMI", "encode", "time to encode"),
    ("Topics", "test.nmi", "test NMI", "fit", "time to train"),
    ("Tags", "tags.precision_at_1", "first tag right", "fit", "time to train"),
)


def draw_trade_off(scores: Scores, out: Path) -> None:
    panels = [(panel, found) for panel in PANELS if (found := _points(scores, panel[1], panel[3]))]
    if not panels:
        return
    figure = peer_library("matplotlib.figure").Figure((3.8 * len(panels), 3.4), layout="constrained")
    axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axis, ((job, _, quality, _, time), (corpora, points)) in zip(axes, panels, strict=True):
        _scatter(axis, points)
        axis.set(title=f"{job}: mean of {corpora} corpora", ylabel=quality, xscale="log")
        axis.xaxis.set_major_formatter("{x:g}")  # the usual labels are TeX, which our style does not parse
        axis.tick_params(which="minor", labelbottom=False)
        axis.set_xlabel(f"{time}, as a multiple of {scores.pacesetter}'s")
    with staged_file(out / "plots" / TRADE_OFF) as path:
        figure.savefig(path, dpi=110)


def _points(scores: Scores, figure: str, work: str) -> tuple[int, dict[str, tuple[float, float]]] | None:
    """The number of corpora, and each method's mean time and score on them."""
    found = {
        method: {
            corpus: (ratio, score)
            for corpus in scores.corpora
            if (ratio := scores.time_ratio(corpus, method, work)) and (score := scores.mean(corpus, method, figure))
        }
        for method in scores.methods()
    }
    if not (corpora := next(filter(None, found.values()), {}).keys()):
        return None
    complete = {method: [own[name] for name in corpora] for method, own in found.items() if own.keys() >= corpora}
    means = {name: (geometric_mean(x for x, _ in own), fmean(y for _, y in own)) for name, own in complete.items()}
    return len(corpora), means


def _scatter(axis: Any, points: dict[str, tuple[float, float]]) -> None:
    for method, place in points.items():
        colour = "#c2410c" if method in PRESETS else "#555555"
        axis.scatter(*place, color=colour, s=28)
        axis.annotate(method, place, (5, 3), textcoords="offset points", color=colour)
    axis.margins(0.25, 0.12)
