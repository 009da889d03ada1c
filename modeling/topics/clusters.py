"""Named groups of documents, found anew or taken from a saved clustering."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from ..data.corpus import Corpus, Documents, Encoder
from ..errors import UserError
from ..neighbours import nearest
from ..outputs import check_output_folder, staged_folder
from ..vectors import encode_cached
from .assignments import write_assignments
from .grouping import find_centres
from .naming import distinctive_terms, in_one_spelling, meaningful_words, name_groups
from .report import render_report
from .saved_clusters import FILE_NAME, Cluster, read_clusters, write_clusters

OUTPUT_FILES = ("assignments.csv", FILE_NAME, "report.html")
NO_CLUSTER = -1
EXAMPLES = 5
LONGEST_EXAMPLE = 300


@dataclass(frozen=True, eq=False)
class Clustering:
    """`labels` and `similarities` have an entry for each input row. A row with no text has the label -1."""

    clusters: list[Cluster]
    labels: np.ndarray
    similarities: np.ndarray = field(repr=False)
    corpus: Corpus = field(repr=False)
    vectors: np.ndarray = field(repr=False)  # of the rows that have text
    model_fingerprint: str = field(repr=False)

    def save(self, folder: str | Path, *, title: str = "Documents") -> None:
        """Write assignments.csv, clusters.json and report.html, whose heading is `title`."""
        check_output_folder(Path(folder), OUTPUT_FILES)
        with staged_folder(Path(folder), last=FILE_NAME) as staging:
            write_assignments(staging / "assignments.csv", self)
            write_clusters(staging / FILE_NAME, self.clusters, self.model_fingerprint)
            (staging / "report.html").write_text(render_report(self, title=title), encoding="utf-8")


def cluster_documents(
    model: Encoder, documents: Documents, *, clusters: int | None = None, seed: int = 0
) -> Clustering:
    """Group the documents, largest group first. Without `clusters`, the number of groups is chosen from the data."""
    corpus = Corpus.of(documents)
    rows = corpus.rows_with_text()
    if clusters is not None and not 1 <= clusters <= len(rows):
        raise UserError(f"Cannot make {clusters:,} groups of {len(rows):,} documents. Ask for 1 to {len(rows):,}.")
    vectors = encode_cached(model, corpus.select(rows).texts)
    return _describe(model, corpus, rows, vectors, find_centres(vectors, clusters, seed % 2**32))


def assign_documents(model: Encoder, documents: Documents, saved: str | Path) -> Clustering:
    """Put documents into the groups saved in a folder or a clusters.json. Their numbers, names and centres stay."""
    known = read_clusters(Path(saved), model)
    corpus = Corpus.of(documents)
    rows = corpus.rows_with_text()
    vectors = encode_cached(model, corpus.select(rows).texts)
    centres = np.array([cluster.centre for cluster in known], dtype=np.float32)
    return _describe(model, corpus, rows, vectors, centres, [cluster.name for cluster in known])


def _describe(
    model: Encoder,
    corpus: Corpus,
    rows: np.ndarray,
    vectors: np.ndarray,
    centres: np.ndarray,
    names: list[str] | None = None,
) -> Clustering:
    cosines, labels = (column[:, 0] for column in nearest(vectors, centres, 1))
    members, count = corpus.select(rows), len(centres)
    sizes = np.bincount(labels, minlength=count)
    tags = distinctive_terms(in_one_spelling(members.tags), labels, count)
    words = distinctive_terms(meaningful_words(members.texts), labels, count)
    names = names or name_groups(tags, words, sizes, np.bincount(labels, [bool(own) for own in members.tags]))
    most_typical_first = np.split(np.lexsort((-cosines, labels)), np.cumsum(sizes)[:-1])
    clusters = [
        Cluster(
            id=number,
            name=names[number],
            size=int(sizes[number]),
            tags=tags[number],
            words=words[number],
            examples=list(islice(_distinct_examples(members, most_typical_first[number]), EXAMPLES)),
            centre=centres[number].tolist(),
        )
        for number in range(count)
    ]
    all_labels, similarities = np.full(len(corpus.texts), NO_CLUSTER), np.zeros(len(corpus.texts), dtype=np.float32)
    all_labels[rows], similarities[rows] = labels, cosines
    return Clustering(clusters, all_labels, similarities, corpus, vectors, model.fingerprint())


def _distinct_examples(corpus: Corpus, rows: Iterable[int]) -> Iterable[dict[str, str]]:
    seen = set()
    for row in rows:
        text = corpus.texts[row]
        excerpt = text if len(text) <= LONGEST_EXAMPLE else text[:LONGEST_EXAMPLE] + "…"
        if excerpt.casefold() not in seen:
            seen.add(excerpt.casefold())
            yield {"id": corpus.ids[row], "text": excerpt}
