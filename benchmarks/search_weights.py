"""Fit the default ranking of `modeling/search/ranking.py` to the links inside the train splits of some trackers.

python benchmarks/search_weights.py MODEL FOLDER DATA...

Each tracker counts as it is and as titles alone, with and without its dates. Indexes are built in FOLDER.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from keygen2vec import Corpus, Index, build_index, load_model
from keygen2vec.search import ranking
from keygen2vec.search.fitting import Example, calibrate, example_of, fit_weights, sample_queries
from keygen2vec.search.links import Links
from keygen2vec.search.writing import distinct_filings
from keygen2vec.utils.protocols import Encoder

OTHER_QUERIES = 800
CALIBRATION_PULL = 0.05


def examples_of(model: Encoder, data: str, folder: Path, titles_only: bool) -> list[Example]:
    corpus, train_ids = Corpus.of(data, split="train+test"), set(Corpus.of(data, split="train").ids)
    if titles_only:
        corpus = replace(corpus, texts=[text.partition("\n")[0] for text in corpus.texts])
    train = [filing for filing in distinct_filings(corpus) if filing.document.id in train_ids]
    links, examples = Links([filing.document for filing in train], "duplicate_of"), []
    index = Index(folder) if folder.exists() else build_index(model, corpus, folder, transformer=True)
    with index, index.session.reading() as now:
        for query, weight in zip(*sample_queries(train, links, OTHER_QUERIES), strict=True):
            found = now.match_own(query)
            examples.append(example_of(now, query, found, links, weight))
    return examples


def without(signal: int, examples: list[Example]) -> list[Example]:
    changed = []
    for example in examples:
        found = example.candidates
        signals = found.signals * (np.arange(len(ranking.SIGNALS)) != signal)
        changed.append(
            replace(example, candidates=replace(found, signals=signals, dated=found.dated and signal != ranking.TIME))
        )
    return changed


def fit(examples: list[Example], with_transformer: bool) -> ranking.Ranker:
    """The weights start from a guess that gives words a say, as the links alone would drop them from a search."""
    start = ranking.Ranker((3, 0, 3, 3, 0, 8, 5 * with_transformer, 4, 5), (10, -5, 0, 0, 0, -5))
    examples = examples if with_transformer else without(ranking.DENSE, examples)
    return calibrate(fit_weights(start, examples), examples + without(ranking.TIME, examples), CALIBRATION_PULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", nargs="+")
    args = parser.parse_args()
    model = load_model(args.model)
    for kind in ("whole", "titles"):
        found = (
            examples_of(model, data, args.folder / f"{Path(data).name}-{kind}", kind == "titles") for data in args.data
        )
        examples = [example for each in found for example in each]
        for with_transformer in (False, True):
            print(f"{kind == 'whole', with_transformer}: {fit(examples, with_transformer)},")


if __name__ == "__main__":
    main()
