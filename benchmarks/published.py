"""Make the published benchmark page. Run it again to go on after a stop.

    python benchmarks/published.py CORPORA [--out build/benchmark]

CORPORA holds a folder for each corpus; docs/corpora.md says how to make them. docs/benchmark is a copy of the
output, less its trials.
"""

import argparse
from pathlib import Path

from keygen2vec import benchmark
from keygen2vec.scripts.cli import report_to_stderr

SHORT_TEXTS = ("titles-11", "titles-5", "toy-12", "packages-10", "packages-6", "zh-news")
LONG_TEXTS = ("de-books", "tickets-titanium", "tickets-hadoop")
CORE = ("fast", "minilm", "bertopic", "fasttext", "tfidf-ovr", "napkinxc", "index", "index-transformer", "bm25")
PAPERS_NETWORKS = ("paper", "fc-mult-cls", "softm-mult-lbl", "sigm-mult-lbl")
# The paper's other baselines, and the peers that are too slow or too alike for the core.
OTHERS = (
    *("st-finetuned", "model2vec", "s2s-ae", "lda", "d2v-dbow", "d2v-pvdm", "tfidf"),
    *("avg-w2v50", "dc-w2v50", "avg-pmi50", "dc-pmi50", "fast-extracted"),
)
STUDIED = ("fast", "fasttext", "napkinxc", "tfidf-ovr", "setfit", "softm-mult-lbl", "fc-mult-cls", "tfidf")
STUDIES = ("few-shot", "cross-cutting", "noise", "lda", "pictures")
RUNS = (
    (SHORT_TEXTS, ("best", *CORE), ()),
    (LONG_TEXTS, CORE, ()),  # `best` would take hours
    (("titles-5", "toy-12", "packages-10"), PAPERS_NETWORKS, ()),
    (("titles-5", "toy-12"), OTHERS, ()),
    (("titles-5",), STUDIED, STUDIES),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/benchmark"))
    args = parser.parse_args()
    report_to_stderr()
    for corpora, methods, studies in RUNS:
        benchmark([args.corpora / name for name in corpora], args.out, methods=methods, studies=studies)


if __name__ == "__main__":
    main()
