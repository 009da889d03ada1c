"""Why the index is SQLite with usearch: it beside LanceDB and tantivy, on the same texts and vectors.

pip install lancedb tantivy
python benchmarks/search_stores.py MODEL DATA FOLDER [--documents 50000]

A query gets 60 candidates by vector and 60 by its words that are not common, and reads their texts.
"""

import argparse
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
import tantivy

from keygen2vec import Corpus, load_model
from keygen2vec.search.features import quantize
from keygen2vec.search.neighbours import add_to_graph, new_graph
from keygen2vec.text.words import split_words

COUNT, QUERIES, COMMON = 60, 50, 0.01

Search = Callable[[list[str], np.ndarray], list[int]]  # gives the rows that the vector found


def with_lancedb(folder: Path, texts: list[str], vectors: np.ndarray) -> Search:
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    table = lancedb.connect(folder).create_table("t", pa.table({"row": range(len(texts)), "text": texts, "v": column}))
    table.create_fts_index("text")
    table.create_index("cosine", vector_column_name="v", index_type="IVF_HNSW_SQ", m=16, ef_construction=64)

    def search(words: list[str], vector: np.ndarray) -> list[int]:
        table.search(" ".join(words), query_type="fts").select(["row", "text", "_score"]).limit(COUNT).to_arrow()
        near = table.search(vector, "v").distance_type("cosine").select(["row", "text", "_distance"])
        return near.limit(COUNT).to_arrow()["row"].to_pylist()

    return search


def with_sqlite(folder: Path, texts: list[str], vectors: np.ndarray) -> Search:
    nearest = with_usearch(folder, vectors)
    with sqlite3.connect(folder / "db") as store:
        store.execute("CREATE VIRTUAL TABLE t USING fts5 (text)")
        store.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(texts))

    def search(words: list[str], vector: np.ndarray) -> list[int]:
        expression, rows = " OR ".join(f'"{word}"' for word in words), nearest(vector)
        store.execute("SELECT rowid, text FROM t(?) ORDER BY rank LIMIT ?", [expression, COUNT]).fetchall()
        store.execute("SELECT text FROM t WHERE rowid IN (SELECT value FROM json_each(?))", [str(rows)]).fetchall()
        return rows

    return search


def with_tantivy(folder: Path, texts: list[str], vectors: np.ndarray) -> Search:
    nearest, builder = with_usearch(folder, vectors), tantivy.SchemaBuilder()
    builder.add_text_field("text", stored=True)
    builder.add_integer_field("row", indexed=True)
    index = tantivy.Index(schema := builder.build(), str(folder))
    writer = index.writer()
    for row, text in enumerate(texts):
        writer.add_document(tantivy.Document(row=row, text=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(words: list[str], vector: np.ndarray) -> list[int]:
        rows = nearest(vector)
        by_words = index.parse_query(" ".join(f'"{word}"' for word in words), ["text"])
        for query in (by_words, tantivy.Query.term_set_query(schema, "row", rows)):
            for _, address in searcher.search(query, COUNT, count=False).hits:
                searcher.doc(address)
        return rows

    return search


def with_usearch(folder: Path, vectors: np.ndarray) -> Callable[[np.ndarray], list[int]]:
    graph = new_graph(vectors.shape[1])
    add_to_graph(graph, np.arange(len(vectors)), quantize(vectors))
    graph.save(folder / "graph")
    return lambda vector: graph.search(quantize(vector[None])[0], COUNT).keys.tolist()


def import_seconds(modules: str) -> float:
    code = f"import time, numpy; start = time.process_time(); import {modules}; print(time.process_time() - start)"
    return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=50_000)
    args = parser.parse_args()
    texts = Corpus.of(args.data, split="test").texts[: args.documents + QUERIES]
    vectors, words = load_model(args.model).encode(texts), list(map(split_words, texts))
    counts = Counter(word for own in words for word in own)
    rare = [[word for word in own if counts[word] < COMMON * len(texts)] or own for own in words[:QUERIES]]
    exact = np.argsort(-vectors[:QUERIES] @ vectors[QUERIES:].T)[:, :10]
    stores = {"lancedb": with_lancedb, "sqlite3, usearch.index": with_sqlite, "tantivy, usearch.index": with_tantivy}
    for modules, build in stores.items():
        (folder := args.folder / build.__name__).mkdir(parents=True)
        start = time.process_time()
        search = build(folder, texts[QUERIES:], vectors[QUERIES:])
        search(rare[0], vectors[0])
        built = time.process_time()
        found = list(map(search, rare, vectors))
        query = 1000 * (time.process_time() - built) / QUERIES
        recall = np.mean([np.isin(best, rows) for best, rows in zip(exact, found, strict=True)])
        size = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
        print(
            f"{modules}: import {import_seconds(modules):.2f} CPU s, build {built - start:.0f} CPU s, "
            f"query {query:.1f} CPU ms, vector recall {recall:.3f}, {size:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
