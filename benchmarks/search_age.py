"""What an index loses when its search vector and word statistics are up to a year old.

python benchmarks/search_age.py MODEL DATA

The duplicates of the train split's last year look for their originals, in an index that was fitted before that year
and in one that was fitted after it. MODEL gives only the tokenizer and the start: the search vector is trained anew.
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np

from keygen2vec import Corpus, build_index, load_model
from keygen2vec.search.evaluation import summarize_ranks
from keygen2vec.search.links import Links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    args = parser.parse_args()
    model, corpus = load_model(args.model), Corpus.of(args.data, split="train")
    model.search, links = None, Links(list(corpus))
    assert corpus.dates is not None
    is_recent = corpus.dates > corpus.dates.max() - np.timedelta64(365, "D")
    before, year = (corpus.select(np.flatnonzero(rows)) for rows in (~is_recent, is_recent))
    duplicates = [document for document in year if document.id in links.linked]
    print(f"{len(duplicates)} duplicates among {len(year):,} documents, after {len(before):,}")
    for name, fitted_to in (("before the year", before), ("after it", corpus)):
        with TemporaryDirectory() as folder, build_index(model, fitted_to, folder, duplicate_of="") as index:
            index.add(year, refit=False)
            ranks = [
                next((rank for rank, hit in enumerate(hits, 1) if hit.id in links.partners(query.id)), np.inf)
                for query, hits in zip(duplicates, index.match(duplicates, top_k=30), strict=True)
            ]
        print(f"fitted {name}: {summarize_ranks(ranks)}")


if __name__ == "__main__":
    main()
