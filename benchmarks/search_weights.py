"""Fit the default rankers to the train splits of some trackers, and measure the verdict on their test splits.

python benchmarks/search_weights.py FOLDER DATA... [--write]

`--write` replaces modeling/search/default_rankers.json. Models and indexes are made in FOLDER, unless they are there.
A model, its index's statistics and the links all come from the train split alone.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from keygen2vec import Corpus, Index, build_index, load_model, train
from keygen2vec.search.evaluation import Outcome, summarize
from keygen2vec.search.fitting import MOST_DUPLICATES, MOST_OTHERS, Example, fit, sample
from keygen2vec.search.links import Links
from keygen2vec.search.matching import Match
from keygen2vec.search.ranking import DEFAULTS_FILE, LIKELY, Ranker, ranker_name
from keygen2vec.search.relations import KINDS
from keygen2vec.search.retrieval import Snapshot
from keygen2vec.search.store import Store

# A user's file may lack any of these, so each query counts again with less and less known.
FORGETTING = {
    "links": "",
    "state": "DELETE FROM links",
    "dates": "UPDATE states SET author = NULL, closed = NULL",
    "texts": "UPDATE documents SET date = NULL",
}
TRACKER_WEIGHT = 1500  # queries that each tracker counts as in each of those, so that the largest does not decide
# The start gives words a say, as the links alone would drop them from a search.
WEIGHTS = {"words": 3, "word pairs": 0, "title letters": 3, "query covered": 3, "copied": 0, "static vectors": 8}
STATE = ("open", "lately closed", "same author", "minutes apart", "same author, minutes apart")
PAIR = (*STATE, "same author, by vectors", "duplicates drawn", "drew one lately", *KINDS)
QUERY = ("dated", "knows closings", "knows author", "author's tickets", "author's duplicates", "share of duplicates")
TEXTS = ("copied", "near copy", "identical", "title letters", "planned, by similarity")
SHORTLIST = ("closeness in time", "share of the odds", "author's share of the closest", "duplicates of the closest")
START = Ranker(
    WEIGHTS | {"dense vectors": 0, "closeness in time": 4, "low hubness": 5} | dict.fromkeys(PAIR, 0),
    {"bias": -5, "similarity": 10, "density": -5} | dict.fromkeys((*TEXTS, *SHORTLIST, *PAIR, *QUERY), 0),
    {"same text": 1, "sent twice": 0.5},
)

Queries = list[tuple[Example, bool]]  # each with whether it is a recorded duplicate


@dataclass
class Tracker:
    name: str
    train: dict[str, Queries]  # by what is known
    test: dict[str, Queries]


def open_index(data: str, folder: Path, titles_only: bool) -> Index:
    if (folder / "index").exists():
        return Index(folder / "index")
    older, newer = (Corpus.of(data, split=split) for split in ("train", "test"))
    if titles_only:
        older, newer = (replace(part, texts=[each.title for each in part]) for part in (older, newer))
    if not (folder / "model").exists():
        train(older, folder / "model", preset="fast")
    index = build_index(load_model(folder / "model"), older, folder / "index", transformer=True, duplicate_of="")
    index.add(newer, refit=False)
    return index


def study(data: str, folder: Path, titles_only: bool) -> Tracker:
    older, newer = (list(Corpus.of(data, split=split)) for split in ("train", "test"))
    links, store = Links(older + newer), Store()
    with open_index(data, folder, titles_only) as index, index.session.reading() as now:
        now.store.copy_to(store)
        state, row_of = now.state, store.rows_of(each.id for each in older + newer)
    for each in older:
        if each.id in links.linked:
            store.execute("INSERT INTO links VALUES (?, ?)", [row_of[each.id], each.columns["duplicate_of"]])

    tracker, offered = Tracker(Path(data).name, {}, {}), dict[int, np.ndarray]()
    for known, forget in FORGETTING.items():
        store.execute(forget)
        now = Snapshot(store, state)
        for documents, found in ((older, tracker.train), (newer, tracker.test)):
            if documents is newer and (titles_only or known == "texts"):
                continue
            found[known] = []
            for name, weight in queries_of([each.id for each in documents], links, few=titles_only or known == "texts"):
                match, row = Match.of_row(now, row_of[name]), row_of[name]
                if known == "texts":
                    match.offered[len(older) + 1 :] = False  # no link of the test split is fitted to
                own = match.weigh(offered[row]) if row in offered and known != "texts" else match.candidates()
                offered[row], right = own.rows, np.isin(own.rows, [row_of[other] for other in links.partners(name)])
                found[known].append((Example(own, right, np.ones_like(right), weight), name in links.linked))
    return tracker


def queries_of(names: list[str], links: Links, few: bool) -> Iterator[tuple[str, float]]:
    is_duplicate, share = np.array([name in links.linked for name in names]), 3 if few else 1
    weights = sample(np.flatnonzero(is_duplicate), MOST_DUPLICATES // share)
    weights |= sample(np.flatnonzero(~is_duplicate), MOST_OTHERS // share)
    return ((names[place], weights[place]) for place in sorted(weights))


def examples_in(queries: Queries, has_dense: bool, total: float | None = None) -> list[Example]:
    scale = 1 if total is None else total / sum(example.weight for example, _ in queries)
    examples = []
    for example, _ in queries:
        signals = example.candidates.signals
        found = replace(example.candidates, signals=signals | {"dense vectors": signals["dense vectors"] * has_dense})
        examples.append(replace(example, candidates=found, weight=example.weight * scale))
    return examples


def fit_defaults(trackers: list[Tracker], has_dense: bool) -> Ranker:
    parts = (queries for tracker in trackers for queries in tracker.train.values())
    examples = [example for queries in parts for example in examples_in(queries, has_dense, TRACKER_WEIGHT)]
    start = replace(START, weights=START.weights | {"dense vectors": 5 * has_dense})
    # The floors stay, as these trackers seldom link what is plainly the same. A tracker's own links move them.
    return replace(fit(start, examples), floors=START.floors)


def report(label: str, ranker: Ranker, queries: Queries) -> None:
    result = summarize([Outcome.of(ranker, each.candidates, each.right, yes, each.weight) for each, yes in queries])
    ranks, (likely,) = result.rankings["index"], (row for row in result.thresholds if row["probability"] == LIKELY)
    figures = ranks["recall_at_1"], ranks["recall_at_10"], likely["precision"], likely["recall"]
    print(f"| {label} |", *(f"{figure:.3f} |" for figure in (*figures, result.calibration_error)), flush=True)


def measure(trackers: list[Tracker], defaults: dict[str, Ranker]) -> None:
    print("| Tracker, and what is known | First | Top 10 | Precision | Recall | Calibration error |")
    for tracker in trackers:
        for has_dense in (False, True):
            own = fit(defaults[ranker_name(True, has_dense)], examples_in(tracker.train["links"], has_dense))
            report(f"{tracker.name}, own links{', --transformer' * has_dense}", own, tracker.test["links"])
        others = fit_defaults([other for other in trackers if other is not tracker], has_dense=False)
        for known in ("state", "dates"):
            report(f"{tracker.name}, {known}, the others' defaults", others, tracker.test[known])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--write", action="store_true")
    args, defaults = parser.parse_args(), {}
    for kind in ("titles", "texts"):
        trackers = [study(data, args.folder / f"{Path(data).name}-{kind}", kind == "titles") for data in args.data]
        for has_dense in (False, True):
            defaults[ranker_name(kind == "texts", has_dense)] = fit_defaults(trackers, has_dense)
    if args.write:
        DEFAULTS_FILE.write_text(json.dumps({name: asdict(defaults[name]) for name in defaults}, indent=2) + "\n")
    measure(trackers, defaults)


if __name__ == "__main__":
    main()
