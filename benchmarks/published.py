"""Make the published benchmark page. Run it again to go on after a stop.

    python benchmarks/published.py CORPORA [--out build/benchmark] [--anew]

CORPORA holds a folder for each corpus; docs/corpora.md says how to make them. docs/benchmark is a copy of the
output, less its trials. A peer keeps the scores that it has there while its libraries are the same, unless `--anew`.
Other data under the same name is refused.
"""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from shutil import copy

from keygen2vec import benchmark
from keygen2vec.benchmarking.plots import PICTURED_METHODS
from keygen2vec.benchmarking.trials import Trial
from keygen2vec.scripts.cli import report_to_stderr
from keygen2vec.utils.outputs import claim_output, staged_folder

PUBLISHED = Path(__file__).parents[1] / "docs" / "benchmark"
OURS = ("best", "fast", "paper", "fast-extracted", "index", "index-transformer")
SHORT_TEXTS = ("titles-11", "titles-5", "toy-12", "packages-10", "packages-6", "banking77")
TRACKERS = ("tickets-jqueryui", "tickets-titanium", "tickets-hadoop")
SLOW_FOR_BEST = ("support-thunderbird", "nlbse24", "zh-news", "de-books", *TRACKERS[1:])
TAGGERS = ("fasttext", "tfidf-ovr", "napkinxc")
CORE = ("fast", "minilm", "bertopic", *TAGGERS, "index", "index-transformer", "bm25", "semhash")
PAPERS_NETWORKS = ("paper", "fc-mult-cls", "softm-mult-lbl", "sigm-mult-lbl")
# The paper's other baselines, and the peers that are too slow or too alike for the core.
OTHERS = (
    *("st-finetuned", "model2vec", "s2s-ae", "lda", "d2v-dbow", "d2v-pvdm", "tfidf"),
    *("avg-w2v50", "dc-w2v50", "avg-pmi50", "dc-pmi50", "fast-extracted"),
)
STUDIED_CORPUS = "titles-5"
STUDIED = ("fast", "fasttext", "napkinxc", "tfidf-ovr", "setfit", "softm-mult-lbl", "fc-mult-cls", "tfidf")
STUDIES = ("few-shot", "cross-cutting", "noise", "lda", "pictures")
RUNS = (
    ((*SHORT_TEXTS, "tickets-jqueryui"), ("best", *CORE), ()),
    (SLOW_FOR_BEST, CORE, ()),
    ((*SHORT_TEXTS, *TRACKERS[:2], "support-thunderbird", "nlbse24"), ("annif",), ()),
    (TRACKERS[:2], ("fast", *TAGGERS, "annif"), ("fields",)),
    (("titles-5", "toy-12", "packages-10"), PAPERS_NETWORKS, ()),
    (("titles-5", "toy-12"), OTHERS, ()),
    ((STUDIED_CORPUS,), STUDIED, STUDIES),
)


def release(version: str) -> str:
    return version.partition("+")[0]  # torch names its build there


def reuse_peers(out: Path) -> None:
    with claim_output(out, "benchmark", folder=True, unchecked=["trials"]), staged_folder(out) as staging:
        copy(PUBLISHED / "inputs.json", staging)
    for result in json.loads((PUBLISHED / "results.json").read_bytes()):
        libraries = result.get("versions", {}).items()
        is_unchanged = all(release(version(name)) == release(then) for name, then in libraries if name != "keygen2vec")
        is_pictured = result["corpus"] == STUDIED_CORPUS and result["method"] in PICTURED_METHODS and "all" in result
        if is_unchanged and result["method"] not in OURS and not is_pictured:  # a picture needs the vectors
            folder = Trial(result["corpus"], result["method"], result["seed"], result["variant"]).folder(out)
            folder.mkdir(parents=True)
            (folder / "result.json").write_text(json.dumps(result), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/benchmark"))
    parser.add_argument("--anew", action="store_true", help="run the peers again too")
    args = parser.parse_args()
    report_to_stderr()
    if not args.anew and not args.out.exists():
        reuse_peers(args.out)
    for corpora, methods, studies in RUNS:
        benchmark([args.corpora / name for name in corpora], args.out, methods=methods, studies=studies)


if __name__ == "__main__":
    main()
