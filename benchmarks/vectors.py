"""Test scores of a model's topic vector, search vector and first tag, and the CPU time of its training.

    python benchmarks/vectors.py CORPUS... [--preset fast] [--no-tags] [--untouched] [--topic COLUMN] [--keep DIR]

CORPUS is a folder with train and test splits. The search vector is scored where it records duplicates: each one of the
test split looks for its group among all older documents. With `--dev`, the last fifth of the train split is scored.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from keygen2vec import load_model, train
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.evaluation.tagging import score_tagging
from keygen2vec.utils.backbone import Backbone
from keygen2vec.utils.linalg import unit

Encode = Callable[[list[str]], np.ndarray]


def read(corpus: Path, dev: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    def split(name: str) -> pd.DataFrame:
        return pd.read_json(next(corpus.glob(f"{name}.jsonl*")), lines=True, dtype=False)

    if not dev:
        return split("train"), split("test")
    rows = rows if "date" in (rows := split("train")) else rows.sample(frac=1, random_state=0)
    return rows[: -len(rows) // 5], rows[-len(rows) // 5 :]


def topic_score(encode: Encode, test: pd.DataFrame, column: str, runs: int) -> str:
    labelled = test.dropna(subset=column)
    return f"NMI {score_clustering(encode(list(labelled.text)), labelled[column], runs=runs)['nmi']:.3f}"


def search_score(encode: Encode, older: pd.DataFrame, test: pd.DataFrame) -> str:
    rows = pd.concat([older, test])
    group_of: dict[str, int] = {}
    for row, (own, original) in enumerate(zip(rows.id, rows.duplicate_of, strict=True)):
        group_of[own] = group_of.get(original, row)
    groups, vectors, ranks = np.array([group_of[own] for own in rows.id]), encode(list(rows.text)), []
    for row in range(len(older), len(rows)):
        if groups[row] != row:
            cosines = vectors[:row] @ vectors[row]
            ranks.append(1 + (cosines > cosines[groups[:row] == groups[row]].max()).sum())
    return f"top 10 {np.mean(np.array(ranks) <= 10):.3f}, MRR {np.mean(1 / np.array(ranks)):.3f} of {len(ranks)}"


def measure(corpus: Path, args: argparse.Namespace, folder: Path) -> list[str]:
    (older, test), scores = read(corpus, args.dev), []
    if not (folder / "config.json").exists():
        given = older.filter(["text", "date", *([] if args.no_tags else ["keywords"])])
        start = time.process_time()
        options = {"config": args.config, "teacher": args.teacher, "extract_keywords": args.extract_keywords}
        train(given, folder, preset=args.preset, backbone=args.backbone, resume=True, **options)
        scores.append(f"trained in {time.process_time() - start:.0f} CPU s")
    model = load_model(folder, "keygen2vec")
    topics, searches = (
        {"topic vector": model.encode},
        {"search vector": lambda texts: model.encode(texts, task="search")},
    )
    if args.untouched:
        backbone = Backbone.load(args.backbone or str(model.config.backbone_name))
        topics["backbone"] = searches["backbone"] = lambda texts: unit(backbone.embed(texts))
    if args.topic in test:
        scores += [f"{name}: {topic_score(encode, test, args.topic, args.runs)}" for name, encode in topics.items()]
    if "duplicate_of" in test:
        scores += [f"{name}: {search_score(encode, older, test)}" for name, encode in searches.items()]
    if not args.no_tags and len(tagged := test[test.keywords.map(bool)]):
        found = score_tagging(model.suggest_tags(tagged.text), list(tagged.keywords))
        scores.append(f"first tag {found['precision_at_1']:.3f}")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--preset", default="fast")
    for name in ("--backbone", "--config", "--teacher"):
        parser.add_argument(name, help="as for `train`")
    parser.add_argument("--extract-keywords", action="store_true", help="as for `train`")
    parser.add_argument("--no-tags", action="store_true", help="train without them")
    parser.add_argument("--topic", default="topic", help="the column that the groups are scored against")
    parser.add_argument("--runs", type=int, default=10, help="of k-means")
    parser.add_argument("--untouched", action="store_true", help="score the backbone too")
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the models. One that is there is not trained again")
    args = parser.parse_args()
    for corpus in args.corpora:
        name = "-".join([corpus.name, args.preset, *["no-tags"] * args.no_tags, *["dev"] * args.dev])
        with TemporaryDirectory() as scratch:
            print(f"{name}: {'; '.join(measure(corpus, args, (args.keep or Path(scratch)) / name))}", flush=True)


if __name__ == "__main__":
    main()
