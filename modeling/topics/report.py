"""The one-file page: the tree, the groups over time, a map, and the documents."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from ..data.corpus import Corpus
from .assignments import column_values
from .layout import lay_out
from .periods import usable_days
from .terms import in_one_spelling

if TYPE_CHECKING:
    from .clustering import Clustering

# Long texts are cut so that the page holds about this many characters of them, or SHORTEST_EXCERPT of each.
TEXT_BUDGET = 30_000_000
SHORTEST_EXCERPT = 200
LONGEST_EXCERPT = 5000
GRID = 20_000
# A column is one to filter by if its values are few and short, and recur.
MOST_VALUES = 300
FEW_VALUES = 12
LONGEST_VALUE = 200


def render_report(clustering: "Clustering", *, title: str | None, draw_map: bool, by: str | None) -> str:
    """Users' text reaches the page only as JSON, which the script shows as text nodes."""
    environment = Environment(loader=FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    grouped = np.flatnonzero(clustering.labels >= 0)
    order = np.argsort(-clustering.similarities[grouped], kind="stable")  # the page keeps the most typical first
    data = _documents(clustering, grouped[order], by) | _groups(clustering, grouped[order])
    if draw_map:
        data["x"], data["y"] = (lay_out(clustering.vectors)[order] * GRID).round().astype(int).T.tolist()
    return environment.get_template("report.html").render(title=title or _title(clustering), data=data | {"grid": GRID})


def _title(clustering: "Clustering") -> str:
    if clustering.periods is None or clustering.corpus.dates is None:
        count = np.count_nonzero(clustering.labels >= 0)
        return f"Topics in {count:,} document{'s' if count != 1 else ''}"
    days = usable_days(clustering.corpus.dates[clustering.labels >= 0])
    return f"Topics from {np.nanmin(days)} to {np.nanmax(days)}"


def _groups(clustering: "Clustering", rows: np.ndarray) -> dict[str, Any]:
    places = np.zeros(len(clustering.labels), dtype=int)
    places[rows] = np.arange(len(rows))
    periods = clustering.periods
    return {
        "groups": [
            {
                "id": group.id,
                "name": group.name,
                "size": group.size,
                "example": group.examples[0]["text"].partition("\n")[0] if group.examples else "",
                "summary": [sentence["text"] for sentence in group.summary],
                "subgroups": [
                    {"id": sub.id, "name": sub.name, "size": sub.size, "group": group.id}
                    for sub in group.subclusters
                    if sub.size
                ],
            }
            for group in sorted(clustering.clusters, key=lambda group: -group.size)
            if group.size
        ],
        "rising": [
            {key: getattr(topic, key) for key in ("name", "recent", "expected", "since")}
            | {"rows": places[topic.rows].tolist()}
            for topic in clustering.rising
        ],
        "changes": [change.text for change in clustering.changes],
        "periods": periods and {"unit": periods.unit, "starts": _day_numbers(np.array([*periods.starts, periods.end]))},
    }


def _documents(clustering: "Clustering", rows: np.ndarray, by: str | None) -> dict[str, Any]:
    corpus = clustering.corpus.select(rows)
    tags = in_one_spelling(corpus.tags)
    tag_numbers = {tag: n for n, (tag, _) in enumerate(Counter(t for own in tags for t in own).most_common())}
    limit = int(np.clip(TEXT_BUDGET // len(rows), SHORTEST_EXCERPT, LONGEST_EXCERPT))
    return {
        "ids": corpus.ids,
        "texts": [text if len(text) <= limit else text[:limit] + "…" for text in corpus.texts],
        "cutAt": limit if max(map(len, corpus.texts)) > limit else None,
        "tagNames": list(tag_numbers),
        "tags": [[tag_numbers[tag] for tag in own] for own in tags],
        "group": clustering.labels[rows].tolist(),
        "sub": clustering.sublabels[rows].tolist(),
        "second": clustering.second_labels[rows].tolist(),
        "outliers": np.flatnonzero(clustering.outliers[rows]).tolist(),
        "days": None if corpus.dates is None else _day_numbers(corpus.dates),
        "columns": _columns(corpus, by),
    }


def _day_numbers(dates: np.ndarray) -> list[int | None]:
    days = dates.astype("datetime64[D]")
    return np.where(np.isnat(days), np.array(None), days.astype(np.int64)).tolist()


def _columns(corpus: Corpus, by: str | None) -> list[dict[str, Any]]:
    """The columns to filter by: `by`, and then those with the fewest values. The others stay out of the page."""
    columns = []
    for name in corpus.other.column_names:
        cells = column_values(corpus, name)
        codes = {value: code for code, value in enumerate(dict.fromkeys(cells))}
        filled = sum(map(bool, cells))
        is_category = (
            len(codes) <= min(MOST_VALUES, max(FEW_VALUES, filled / 3)) and max(map(len, codes)) <= LONGEST_VALUE
        )
        if name == by or (is_category and len(codes) > 1):
            columns.append({"name": name, "values": list(codes), "codes": [codes[cell] for cell in cells]})
    return sorted(columns, key=lambda column: (column["name"] != by, len(column["values"])))
