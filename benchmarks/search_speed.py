"""The speed of a large index: a query beside sentence-transformers' exact search, the whole command, and adding.

python benchmarks/search_speed.py MODEL DATA FOLDER

Indexes of the train split and of a tenth of it are built in FOLDER, unless they are there. Queries are test texts.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from sentence_transformers.util import cos_sim, dot_score, semantic_search

from keygen2vec import Corpus, Index, build_index, load_model
from keygen2vec.search.query import Query
from keygen2vec.search.ranking import compare
from keygen2vec.search.retrieval import search_scores

QUERIES, EXACT_QUERIES, ADDED = 100, 30, 500
COMMAND = """
import sys, time
import keygen2vec.search.index
from keygen2vec.scripts.cli import main
imported, start = time.process_time(), time.perf_counter()
main(["index", "search", *sys.argv[1:]])
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(f"the command: imports {imported:.2f} CPU s, then {time.process_time() - imported:.2f} CPU s "
      f"({time.perf_counter() - start:.2f} s by the clock), {peak} kB at most")
"""


def timed(work: Callable[[Any], object], items: Sequence[Any]) -> str:
    """Mean times, as other jobs disturb the clock but hardly the CPU time."""
    cpu, clock = time.process_time(), time.perf_counter()
    for item in items:
        work(item)
    cpu, clock = (1000 * spent / len(items) for spent in (time.process_time() - cpu, time.perf_counter() - clock))
    return f"{cpu:,.1f} CPU ms, {clock:,.1f} ms by the clock"


def time_queries(index: Index, model: Any, queries: list[str]) -> None:
    index.search("warm")
    print("a query:", timed(index.search, queries))
    # The time of exact search does not depend on the vectors' values.
    table = torch.nn.functional.normalize(torch.rand(len(index), model.config.hidden_size))
    for name, score, count in (("its default cosine", cos_sim, 5), ("dot products", dot_score, 20)):

        def exact(query: str, score: Any = score) -> object:
            return semantic_search(model.encode([query]), table, score_function=score)

        print(f"semantic_search, {name}:", timed(exact, queries[:count]))


def agreement_with_exact_search(index: Index, texts: list[str]) -> float:
    """The share of the hits that are among the ten best when every document is scored."""
    queries = [query for query in map(Query.parse, texts) if not query.phrases]
    with index.session.reading() as now:
        rows, own = now.store.rows(), now.state.features([now.read(query.text) for query in queries])
        scores = np.empty((len(queries), len(rows)))
        for start in range(0, len(rows), 5000):
            part = rows[start : start + 5000]
            others, words = now.store.features(part), now.store.texts(part)
            for number, query in enumerate(queries):
                signals = compare(own[number : number + 1], np.zeros(len(part), int), others)
                scores[number, start : start + 5000] = search_scores(now.state.ranker, signals, query, words)
    tenth = np.sort(scores)[:, -10].round(4)
    return float(
        np.mean([[hit.score >= low for hit in index.search(q.text)] for q, low in zip(queries, tenth, strict=True)])
    )


def time_adding(folder: Path, new: Corpus) -> None:
    copy, cpu, clock = shutil.copytree(folder, folder.with_name("copy")), [], []
    with Index(copy) as index:
        for start in range(0, 3 * ADDED, ADDED):
            before = time.process_time(), time.perf_counter()
            assert index.add(new.select(range(start, start + ADDED))).added == ADDED
            cpu.append(time.process_time() - before[0])
            clock.append(time.perf_counter() - before[1])
        print(
            f"adding {ADDED} to {len(index) - 3 * ADDED:,}: {median(cpu):.2f} CPU s, {median(clock):.2f} s by the clock"
        )
    shutil.rmtree(copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    model, test = load_model(args.model), Corpus.of(args.data, split="test")
    for name, step in (("tenth", 10), ("whole", 1)):
        if not (args.folder / name).exists():
            train = Corpus.of(args.data, split="train")
            train = train.select(range(0, len(train.ids), step))
            build = partial(build_index, model, train)
            print(f"building {len(train.ids):,}:", timed(build, [args.folder / name]))
    queries = test.texts[:: len(test.texts) // QUERIES][:QUERIES]
    with Index(args.folder / "whole") as index:
        time_queries(index, model, queries)
        print(f"in exact search's top 10: {agreement_with_exact_search(index, queries[::3][:EXACT_QUERIES]):.3f}")
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, args.folder / "whole", queries[0]], capture_output=True, check=True
    )
    print(done.stdout.decode().splitlines()[-1])
    for name in ("tenth", "whole"):
        time_adding(args.folder / name, test)


if __name__ == "__main__":
    main()
