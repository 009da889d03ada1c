"""The one-file page: a map of the documents beside the list of groups."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from plotly.offline import get_plotlyjs

from .layout import lay_out
from .naming import in_one_spelling

if TYPE_CHECKING:
    from .clusters import Clustering

# Long texts are cut so that the page holds about this many characters of them, or SHORTEST_EXCERPT of each.
TEXT_BUDGET = 30_000_000
SHORTEST_EXCERPT = 200
LONGEST_EXCERPT = 5000
GRID = 20_000


def render_report(clustering: "Clustering", *, title: str) -> str:
    """Users' text reaches the page only as JSON, which the script shows through `textContent`, never through plotly."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    template = environment.get_template("report.html")
    return template.render(title=title, data=_page_data(clustering), plotly=get_plotlyjs())


def _page_data(clustering: "Clustering") -> dict[str, Any]:
    rows = np.flatnonzero(clustering.labels >= 0)
    corpus = clustering.corpus.select(rows)
    x, y = (lay_out(clustering.vectors) * GRID).round().astype(int).T.tolist()
    tags = in_one_spelling(corpus.tags)
    tag_numbers = {tag: n for n, (tag, _) in enumerate(Counter(t for own in tags for t in own).most_common())}
    limit = int(np.clip(TEXT_BUDGET // len(rows), SHORTEST_EXCERPT, LONGEST_EXCERPT))
    return {
        "groups": [
            {"name": group.name, "size": group.size, "examples": [example["text"] for example in group.examples]}
            for group in clustering.clusters
        ],
        "tagNames": list(tag_numbers),
        "ids": corpus.ids,
        "texts": [text if len(text) <= limit else text[:limit] + "…" for text in corpus.texts],
        "tags": [[tag_numbers[tag] for tag in own] for own in tags],
        "group": clustering.labels[rows].tolist(),
        "mostTypicalFirst": np.argsort(-clustering.similarities[rows], kind="stable").tolist(),
        "x": x,
        "y": y,
    }
