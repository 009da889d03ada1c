"""The table of assignments: each input row's groups, and then the user's own columns."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..data.corpus import Corpus
from ..data.writers import Batch, with_user_columns
from ..errors import UserError

if TYPE_CHECKING:
    from .clustering import Clustering

BATCH_ROWS = 20_000


def assignment_batches(clustering: "Clustering") -> Iterator[Batch]:
    corpus = clustering.corpus
    names = {group.id: group.name for group in clustering.clusters}
    subnames = {sub.id: sub.name for group in clustering.clusters for sub in group.subclusters}
    for start in range(0, len(corpus.ids), BATCH_ROWS):
        rows = slice(start, start + BATCH_ROWS)
        groups, subgroups = clustering.labels[rows].tolist(), clustering.sublabels[rows].tolist()
        seconds = clustering.second_labels[rows].tolist()
        own = {
            "id": corpus.ids[rows],
            "cluster": groups,
            "name": [names.get(group, "") for group in groups],
            "similarity": clustering.similarities[rows].astype(float).round(4).tolist(),
            "text": corpus.texts[rows],
            "keywords": [", ".join(tags) for tags in corpus.tags[rows]],
            "subcluster": subgroups,
            "subname": [subnames.get(subgroup, "") for subgroup in subgroups],
            "second_cluster": seconds,
            "second_name": [names.get(second, "") for second in seconds],
            "outlier": clustering.outliers[rows].tolist(),
        }
        yield with_user_columns(own, corpus.other.slice(start, BATCH_ROWS).to_pydict())


def column_values(corpus: Corpus, column: str) -> list[str]:
    """One of the user's columns as text, with "" for an empty cell."""
    if column not in corpus.other.column_names:
        others = ", ".join(corpus.other.column_names) or "none but the id, text and tags"
        raise UserError(f"There is no column {column!r} to break the groups down by. The documents have: {others}.")
    return list(map(_as_text, corpus.other[column].to_pylist()))


def _as_text(cell: Any) -> str:
    if isinstance(cell, list):
        return ", ".join(map(_as_text, cell))
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell).strip()
