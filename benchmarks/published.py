"""Make the published benchmark page. Run it again to go on after a stop.

    python benchmarks/published.py CORPORA [--out docs/benchmark]

CORPORA holds a folder for each corpus; docs/corpora.md says how to make them.
"""

import argparse
from pathlib import Path

from keygen2vec import benchmark
from keygen2vec.scripts.cli import report_to_stderr

SMALL_CORPORA = ("titles-5", "toy-12", "packages-10")
SHORT_TEXTS = ("titles-11", *SMALL_CORPORA, "packages-6", "zh-news")
LONG_TEXTS = ("de-books", "tickets-titanium", "tickets-hadoop")
CORE = ("fast", "minilm", "bertopic", "fasttext", "tfidf-ovr", "napkinxc", "index", "index-transformer", "bm25")
# The paper's model and baselines, and the peers that are too slow or too alike for the core.
OTHERS = (
    *("paper", "st-finetuned", "model2vec", "fc-mult-cls", "softm-mult-lbl", "sigm-mult-lbl", "s2s-ae", "lda"),
    *("d2v-dbow", "d2v-pvdm", "tfidf", "avg-w2v50", "dc-w2v50", "avg-pmi50", "dc-pmi50", "fast-extracted"),
)
STUDIED = ("fast", "fasttext", "napkinxc", "tfidf-ovr", "setfit", "softm-mult-lbl", "fc-mult-cls", "tfidf")
STUDIES = ("few-shot", "cross-cutting", "noise", "lda", "pictures")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, default=Path("docs/benchmark"))
    args = parser.parse_args()
    report_to_stderr()
    benchmark([args.corpora / name for name in SHORT_TEXTS], args.out, methods=("best", *CORE))
    benchmark([args.corpora / name for name in LONG_TEXTS], args.out, methods=CORE)  # `best` would take hours
    benchmark([args.corpora / name for name in SMALL_CORPORA], args.out, methods=OTHERS)
    benchmark([args.corpora / SMALL_CORPORA[0]], args.out, methods=STUDIED, studies=STUDIES)


if __name__ == "__main__":
    main()
