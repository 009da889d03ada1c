"""The time of a query and of finding close pairs in the train split, beside sentence-transformers' exact search.

python benchmarks/search_speed.py MODEL DATA
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch
from sentence_transformers.util import dot_score, semantic_search

from keygen2vec.data import load_documents
from keygen2vec.loading import load_model
from keygen2vec.neighbours import sample_rows
from keygen2vec.search.close_pairs import close_pairs
from keygen2vec.search.duplicates import DEFAULT_THRESHOLD
from keygen2vec.search.search_index import SearchIndex
from keygen2vec.vectors import encode_cached

SAMPLE = 5000


def compare_with_exact_search(model_name: str, data: str) -> None:
    model = load_model(model_name)
    texts = list(dict.fromkeys(load_documents(data, split="train", keywords="ignored")["text"][:]))
    index, vectors = SearchIndex(model, texts), encode_cached(model, texts)
    table = torch.from_numpy(vectors)

    def seconds_a_query(search: Callable[[str], object]) -> float:
        start = time.perf_counter()
        for query in texts[:20]:
            search(query)
        return (time.perf_counter() - start) / 20

    ours = seconds_a_query(index.search)
    theirs = seconds_a_query(
        lambda query: semantic_search(torch.from_numpy(model.encode([query])), table, score_function=dot_score)
    )
    print(f"a query of {len(texts):,}: {1000 * ours:.0f} ms; semantic_search: {1000 * theirs:.0f} ms")

    start = time.perf_counter()
    paired = {row for batch in close_pairs(vectors, DEFAULT_THRESHOLD) for rows in batch[:2] for row in rows.tolist()}
    ours, sample, start = time.perf_counter() - start, sample_rows(len(texts), SAMPLE), time.perf_counter()
    exact = semantic_search(table[sample], table, 500, 8000, top_k=2, score_function=dot_score)
    theirs = (time.perf_counter() - start) * len(texts) / len(sample)
    found = [row in paired for row, hits in zip(sample, exact, strict=True) if hits[1]["score"] >= DEFAULT_THRESHOLD]
    print(f"close pairs: {ours:.0f} s; semantic_search, scaled up from {len(sample):,} rows: {theirs:.0f} s")
    print(f"of the {len(found)} of those rows that have a partner, {np.mean(found):.1%} were paired")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    args = parser.parse_args()
    compare_with_exact_search(args.model, args.data)


if __name__ == "__main__":
    main()
