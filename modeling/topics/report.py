"""What the one-file page holds: the documents, their groups, and a place on a flat map for each."""

from collections import Counter
from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from ..data.corpus import Corpus
from ..data.writers import guard_inside
from ..text.titles import title_of
from ..utils.linalg import nearest, sample_rows
from .columns import page_columns
from .periods import Periods, usable_days
from .records import Cluster, RisingTopic
from .terms import in_one_spelling

# Long texts are cut so that the page holds about this many characters of them, or SHORTEST_EXCERPT of each.
TEXT_BUDGET = 30_000_000
SHORTEST_EXCERPT = 200
LONGEST_EXCERPT = 5000
GRID = 20_000
# t-SNE lays out this many distinct vectors, whatever the corpus's size. The rest settle among them.
LANDMARKS = 5000
NEIGHBOURS = 6
# How far apart, in t-SNE's units, two landmarks may lie and still count as one neighbourhood.
NEIGHBOURHOOD = 4.0


def default_title(corpus: Corpus, periods: Periods | None) -> str:
    if periods is None or corpus.dates is None:
        return f"Topics in {len(corpus):,} document{'s' if len(corpus) != 1 else ''}"
    days = usable_days(corpus.dates)
    return f"Topics from {np.nanmin(days)} to {np.nanmax(days)}"


def groups_data(clusters: list[Cluster]) -> list[dict[str, Any]]:
    """Those that have documents, the largest first."""
    return [
        {
            "id": group.id,
            "name": group.name,
            "size": group.size,
            "example": title_of(group.examples[0]["text"]) if group.examples else "",
            "summary": [sentence["text"] for sentence in group.summary],
            "subgroups": [
                {"id": sub.id, "name": sub.name, "size": sub.size, "group": group.id}
                for sub in group.subclusters
                if sub.size
            ],
        }
        for group in sorted(clusters, key=lambda group: -group.size)
        if group.size
    ]


def trends_data(rising: list[RisingTopic], periods: Periods | None, rows: np.ndarray) -> dict[str, Any]:
    """`rows` are the input rows of the page's documents."""
    places = np.zeros(rows.max() + 1, dtype=int)
    places[rows] = np.arange(len(rows))
    return {
        "rising": [
            {key: getattr(topic, key) for key in ("name", "recent", "expected", "since")}
            | {"oneAuthor": topic.one_author, "rows": places[topic.rows].tolist()}
            for topic in rising
        ],
        "periods": periods and {"unit": periods.unit, "starts": _day_numbers(np.array([*periods.starts, periods.end]))},
    }


def documents_data(corpus: Corpus, by: str | None) -> dict[str, Any]:
    tags = in_one_spelling(corpus.tags)
    tag_numbers = {tag: n for n, (tag, _) in enumerate(Counter(t for own in tags for t in own).most_common())}
    limit = int(np.clip(TEXT_BUDGET // len(corpus), SHORTEST_EXCERPT, LONGEST_EXCERPT))
    texts = [text if len(text) <= limit else text[:limit] + "…" for text in corpus.texts]
    return {
        "ids": corpus.ids,
        "texts": texts,
        "guardedTexts": {row: safe for row, text in enumerate(texts) if (safe := guard_inside(text)) != text},
        "cutAt": limit if max(map(len, corpus.texts)) > limit else None,
        "tagNames": list(tag_numbers),
        "tags": [[tag_numbers[tag] for tag in own] for own in tags],
        "days": None if corpus.dates is None else _day_numbers(corpus.dates),
        "columns": page_columns(corpus, by),
    }


def map_data(vectors: np.ndarray, order: np.ndarray) -> dict[str, Any]:
    x, y = (lay_out(vectors)[order] * GRID).round().astype(int).T.tolist()
    return {"x": x, "y": y}


def _day_numbers(dates: np.ndarray) -> list[int | None]:
    days = dates.astype("datetime64[D]")
    return np.where(np.isnat(days), np.array(None), days.astype(np.int64)).tolist()


def lay_out(vectors: np.ndarray, seed: int = 0) -> np.ndarray:
    """(n, 2) positions between 0 and 1 that keep similar documents close."""
    rng = np.random.default_rng(seed)
    landmarks = np.unique(vectors[sample_rows(len(vectors), LANDMARKS, seed)], axis=0)
    anchors = _lay_out_landmarks(landmarks, seed)
    cosines, rows = nearest(vectors, landmarks, NEIGHBOURS)

    # A document whose neighbours lie in two regions joins the closest one's, instead of the void between them.
    around = anchors[rows]  # (n, NEIGHBOURS, 2)
    near = np.linalg.norm(around - around[:, :1], axis=2) <= NEIGHBOURHOOD
    weights = near / (np.maximum(1 - cosines, 0) + 1e-4) ** 2
    positions = (around * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    if len(vectors) > len(landmarks):  # or many would hide behind one landmark
        positions += rng.normal(scale=0.5, size=positions.shape)

    positions -= (positions.max(axis=0) + positions.min(axis=0)) / 2
    return positions / (np.ptp(positions, axis=0).max() or 1) + 0.5


def _lay_out_landmarks(landmarks: np.ndarray, seed: int) -> np.ndarray:
    count = len(landmarks)
    if count < 5:  # too few for t-SNE
        angles = 2 * np.pi * np.arange(count) / count
        return 2 * NEIGHBOURHOOD * np.column_stack([np.cos(angles), np.sin(angles)])
    return TSNE(perplexity=min(30, (count - 1) / 3), max_iter=600, random_state=seed).fit_transform(landmarks)
