"""Nearest vectors, by usearch's HNSW graph (Malkov and Yashunin, 2018)."""

from pathlib import Path
from typing import cast

import numpy as np
from usearch.index import BatchMatches
from usearch.index import Index as Graph

from ..errors import UserError, first_line
from ..utils.linalg import unit
from ..utils.progress import progress_bar
from .store import ANY_OF, Store, as_list

# The newest vectors stay out of the graph, and are compared one by one. So a write need not rewrite the graph's file,
# and a small index has none.
MOST_OUTSIDE_GRAPH = 40_000
FEW_ENOUGH_TO_READ = 5000
ONE_THREAD_UP_TO = 50_000  # threads build another graph each time
BATCH_SIZE = 10_000
SEARCH_WIDTH = 200


def new_graph(width: int) -> Graph:
    return Graph(ndim=width, metric="l2sq", dtype="i8", connectivity=16, expansion_add=64, expansion_search=32)


def add_to_graph(graph: Graph, keys: np.ndarray, vectors: np.ndarray) -> None:
    meaningful = vectors.any(1)  # a vector of zeros would be near to all
    keys, vectors = keys[meaningful], vectors[meaningful]
    threads = 1 if len(keys) <= ONE_THREAD_UP_TO else 0
    for start in progress_bar(range(0, len(keys), BATCH_SIZE), "Linking"):
        graph.add(keys[start : start + BATCH_SIZE], vectors[start : start + BATCH_SIZE], threads=threads)


def erase_from_graph(graph: Graph, live_rows: np.ndarray) -> None:
    """Overwrite the vectors of all other rows. usearch only marks a removed one, but gives its slot to the next."""
    blank = np.full(graph.ndim, 127, np.int8)  # far from every real vector
    for key in np.setdiff1d(np.asarray(graph.keys, np.int64), live_rows).tolist():
        if not np.array_equal(np.asarray(graph.get(key, dtype="i8")), blank):
            graph.remove(key)
            graph.add(key, blank)


def nearest_pairs(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each int8 vector with its `count` nearest, as later rows and earlier rows. Each pair comes once, in order."""
    rows, graph = np.arange(len(vectors)), new_graph(vectors.shape[1])
    if len(rows) < 2:
        return rows[:0], rows[:0]
    add_to_graph(graph, rows, vectors)
    found = cast(BatchMatches, graph.search(vectors, min(count + 1, len(vectors))))
    real = np.arange(found.keys.shape[1]) < found.counts[:, None]
    own, others = real.nonzero()[0], found.keys[real].astype(np.int64)
    pairs = np.unique((np.maximum(own, others) * len(rows) + np.minimum(own, others))[own != others])
    return pairs // len(rows), pairs % len(rows)


def open_graph(path: Path, *, view: bool) -> Graph:
    try:
        saved = np.memmap(path, mode="r")  # on Windows, usearch itself cannot open a path outside ASCII
        graph = Graph.restore(
            saved.data, view=view, enable_key_lookups=not view, expansion_add=64, expansion_search=SEARCH_WIDTH
        )
    except (RuntimeError, ValueError, FileNotFoundError) as error:
        raise UserError(f"{path} is damaged ({first_line(error)}). Restore it, or build a new index.") from error
    if graph is None:
        raise UserError(f"{path} is missing or damaged. Restore it, or build a new index.")
    vars(graph)["viewed"] = saved if view else None  # usearch does not keep what it views alive
    return graph


class Neighbours:
    """The vectors of a store at one moment: the graph holds its rows up to `graph_end`, some of them deleted since."""

    def __init__(self, store: Store, graph: Graph | None, graph_end: int) -> None:
        self._store, self._graph, self._graph_end = store, graph, graph_end
        self._rows, vectors = store.vectors("> ?", graph_end)
        self._vectors = unit(vectors)

    def nearest(self, vector: np.ndarray, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """Up to `count` rows from the graph and as many from outside it. `allowed` is a mask over all rows."""
        found = [self._from_graph(vector, count, allowed)] if self._graph is not None else []
        places = np.arange(len(self._rows)) if allowed is None else np.flatnonzero(allowed[self._rows])
        if len(places):
            span = self._vectors[places[0] : places[-1] + 1]
            found.append(self._rows[places[best((span @ vector.astype(np.float32))[places - places[0]], count)]])
        return np.concatenate([*found, self._rows[:0]])

    def _from_graph(self, vector: np.ndarray, count: int, allowed: np.ndarray | None) -> np.ndarray:
        """usearch takes no filter, so ask it for more until enough pass, or compare the few that can."""
        assert self._graph is not None
        passing = len(self._graph) if allowed is None else int(allowed[: self._graph_end + 1].sum())
        asked = count * len(self._graph) // max(passing, 1)
        while allowed is None or passing > max(asked, FEW_ENOUGH_TO_READ):
            rows = self._graph.search(vector, max(asked, count)).keys.astype(np.int64)
            rows = rows if allowed is None else rows[allowed[rows]]
            rows = self._store.rows(f"SELECT row FROM vectors WHERE row {ANY_OF}", as_list(rows))
            if len(rows) >= count / 2 or asked >= len(self._graph):
                return rows
            asked *= 4
        rows, vectors = self._store.vectors(ANY_OF, as_list(np.flatnonzero(allowed[: self._graph_end + 1])))
        return rows[best(unit(vectors) @ vector.astype(np.float32), count)] if len(rows) else rows


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, in no order."""
    return np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
