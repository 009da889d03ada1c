"""Quality against speed, and the paper's pictures: side studies, t-SNE, silhouettes and the corpus graph."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.manifold import TSNE
from sklearn.metrics import confusion_matrix, silhouette_samples

from ..evaluation.clustering import papers_kmeans
from .baselines.method import peer_library
from .corpora import LDA_STEPS, NOISE_LEVELS, Splits, sample, topics_of, with_topics
from .scores import PRESETS, Scores
from .trials import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TRADE_OFF = "quality-against-speed.png"
PANELS = (
    ("Topics", "test.nmi", "test NMI", "encode", "time to encode"),
    ("Topics", "test.nmi", "test NMI", "fit", "time to train"),
    ("Tags", "tags.precision_at_1", "first tag right", "fit", "time to train"),
)
PICTURED_METHODS = ("best", "fast", "paper", "minilm", "softm-mult-lbl", "fc-mult-cls", "d2v-dbow")
GRAPH_DOCUMENTS, NAMED_TAGS, NAMED_TOPICS = 300, 15, 20
STYLE = {"font.size": 8, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def draw_all(scores: Scores, pictured: list[Splits], out: Path, plots: Path) -> None:
    """Write to the folder `plots`. The vectors of the `pictured` corpora come from the trials in `out`."""
    plots.mkdir(exist_ok=True)
    with peer_library("matplotlib").rc_context(STYLE):
        draw_studies(scores, plots)
        draw_trade_off(scores, plots)
        for corpus in pictured:
            draw_pictures(corpus, out, plots)


def draw_trade_off(scores: Scores, plots: Path) -> None:
    """Quality against speed, on the corpora where the first method ran."""
    panels = [(panel, found) for panel in PANELS if (found := _points(scores, panel[1], panel[3]))]
    if not panels:
        return
    figure = _figure(3.8 * len(panels), 3.4)
    axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axis, ((job, _, quality, _, time), (corpora, points)) in zip(axes, panels, strict=True):
        _scatter(axis, points)
        axis.set(title=f"{job}: mean of {corpora} corpora", ylabel=quality, xscale="log")
        axis.xaxis.set_major_formatter("{x:g}")  # the usual labels are TeX, which our style does not parse
        axis.tick_params(which="minor", labelbottom=False)
        axis.set_xlabel(f"{time}, as a multiple of {scores.pacesetter}'s")
    figure.savefig(plots / TRADE_OFF, dpi=110)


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


def _scatter(axis: "Axes", points: dict[str, tuple[float, float]]) -> None:
    for method, place in points.items():
        colour = "#c2410c" if method in PRESETS else "#555555"
        axis.scatter(*place, color=colour, s=28)
        axis.annotate(method, place, (5, 3), textcoords="offset points", color=colour)
    axis.margins(0.25, 0.12)


def draw_studies(scores: Scores, plots: Path) -> None:
    for corpus in scores.corpora:
        noisy = scores.methods(corpus, f"chi2-{NOISE_LEVELS[0]}")
        steps = {label: nmi for label, (m, v) in LDA_STEPS.items() if (nmi := scores.mean(corpus, m, variant=v))}
        if not noisy and not steps:
            continue
        figure = _figure(5 * (bool(noisy) + bool(steps)), 3.2)
        axes = iter(figure.subplots(1, bool(noisy) + bool(steps), squeeze=False)[0])
        if noisy:
            lines = next(axes)
            for method in noisy:
                levels = [scores.mean(corpus, method, variant=f"chi2-{count}") for count in NOISE_LEVELS]
                lines.plot(NOISE_LEVELS, levels, marker=".", label=method)
            lines.set(title=f"{corpus}: noise", xscale="log", xlabel="words kept for each topic", ylabel="test NMI")
            lines.set_xticks(NOISE_LEVELS, map(str, NOISE_LEVELS))
            lines.minorticks_off()
            lines.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        if steps:
            bars = next(axes)
            bars.barh(list(steps)[::-1], list(steps.values())[::-1])
            bars.set(title=f"{corpus}: LDA", xlabel="test NMI")
        _save(figure, plots, corpus, "studies")


def draw_pictures(corpus: Splits, out: Path, plots: Path) -> None:
    paths = {method: Trial(corpus.name, method).folder(out) / "pictured.npz" for method in PICTURED_METHODS}
    found = {method: np.load(path) for method, path in paths.items() if path.exists()}
    if found:
        figure = _figure(2.3 * len(found) + 2, 7)
        for axes, (method, saved) in zip(figure.subplots(3, len(found), squeeze=False).T, found.items(), strict=True):
            names, topics = np.unique(saved["topics"], return_inverse=True)
            _draw_clusters(axes, method, saved["vectors"], topics)
        _name_topics(figure, list(names))
        figure.suptitle(f"{corpus.name}: t-SNE of test documents by topic and by matched cluster, and silhouettes")
        _save(figure, plots, corpus.name, "clusters")
    if corpus.has_topics:
        _draw_graph(corpus, plots)


def matched_clusters(vectors: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """K-means clusters, each renumbered as the topic that the Hungarian method pairs it with."""
    clusters = papers_kmeans(topics.max() + 1, 0).fit_predict(vectors)
    return linear_sum_assignment(confusion_matrix(clusters, topics), maximize=True)[1][clusters]


def _draw_clusters(axes: Sequence["Axes"], method: str, vectors: np.ndarray, topics: np.ndarray) -> None:
    clusters = matched_clusters(vectors, topics)
    places = TSNE(perplexity=min(30, len(vectors) // 2), max_iter=500, random_state=0).fit_transform(vectors)
    for axis, numbers, title in zip(axes, (topics, clusters), ("topics", "clusters"), strict=False):
        axis.scatter(places[:, 0], places[:, 1], c=_colours(numbers), s=4, linewidths=0)
        axis.set_title(f"{method}: {title}")
        axis.set_axis_off()
    if 1 < len(set(clusters)) < len(vectors):
        silhouettes = silhouette_samples(vectors, clusters)
        order = np.lexsort((silhouettes, clusters))
        axes[2].hlines(range(len(order)), 0, silhouettes[order], colors=_colours(clusters[order]).tolist())
        axes[2].axvline(silhouettes.mean(), color="black", linestyle="--", linewidth=1)
        axes[2].set(title=f"silhouette {silhouettes.mean():.2f}", xlim=(-0.2, 1), yticks=[])


def _draw_graph(corpus: Splits, plots: Path) -> None:
    networkx = peer_library("networkx")
    rows = sample(with_topics(corpus.train), GRAPH_DOCUMENTS)
    if not rows:
        return
    names, topics = np.unique(topics_of(rows), return_inverse=True)
    uses = Counter(tag for tags in rows.tags for tag in tags)
    graph = networkx.Graph()
    for number, (tags, topic) in enumerate(zip(rows.tags, topics_of(rows), strict=True)):
        graph.add_edges_from((number, tag) for tag in tags if uses[tag] > 1)
        graph.add_edge(number, (topic,), weight=0.3)
    places, figure = networkx.spring_layout(graph, iterations=100, method="force", seed=0), _figure(9, 6)
    axis = figure.subplots()
    networkx.draw(graph, places, axis, node_size=3, node_color="grey", edge_color="gainsboro", width=0.4)
    dots = np.array([places[number] for number in range(len(rows))])
    axis.scatter(dots[:, 0], dots[:, 1], c=_colours(topics), s=14, zorder=3)
    hubs = np.array([places[(name,)] for name in names])
    axis.scatter(
        hubs[:, 0], hubs[:, 1], c=_colours(np.arange(len(names))), s=150, marker="*", edgecolors="black", zorder=4
    )
    for tag, _ in uses.most_common(NAMED_TAGS):
        if tag in places:
            axis.annotate(tag[:30], places[tag], ha="center", zorder=5)
    _name_topics(figure, list(names))
    axis.set_title(f"{corpus.name}: {len(rows)} documents (dots), their shared tags (grey) and their topics (stars)")
    _save(figure, plots, corpus.name, "graph")


def _name_topics(figure: "Figure", names: list[str]) -> None:
    patch = peer_library("matplotlib.patches").Patch
    if len(names) <= NAMED_TOPICS:
        handles = [patch(color=colour) for colour in _colours(np.arange(len(names)))]
        figure.legend(handles, [name[:24] for name in names], loc="outside right center", frameon=False)


def _colours(numbers: np.ndarray) -> np.ndarray:
    """The ten strong colours of `tab20`, then the ten pale ones."""
    return peer_library("matplotlib").colormaps["tab20"](2 * numbers % 20 + numbers // 10 % 2)


def _figure(width: float, height: float) -> "Figure":
    return peer_library("matplotlib.figure").Figure((width, height), layout="constrained")


def _save(figure: "Figure", plots: Path, corpus: str, kind: str) -> None:
    figure.savefig(plots / f"{quote(corpus, safe='')}-{kind}.png", dpi=90)
