"""Score a preset on two published classification sets. Run it again to go on after a stop.

    python benchmarks/classifiers.py CORPORA --preset best [--sets banking77 nlbse24] [--backbone NAME] [--dev]

banking77 is scored by accuracy. nlbse24 has one model for each of five repositories, and is scored by their mean F1.
With --dev, a fifth of the train split is scored and the test split is not read: choose settings there.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pandas as pd
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import train_test_split

from keygen2vec import train
from keygen2vec.training import stages

COLUMNS = ["text", "keywords"]


def parts(folder: Path, dev: bool) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """For each model, the rows to learn and the rows to score."""

    def read(split: str) -> dict[str, pd.DataFrame]:
        rows = pd.read_json(folder / f"{split}.jsonl.gz", lines=True)
        return dict(list(rows.groupby("repository"))) if "repository" in rows else {"all": rows}

    if not dev:
        tests = read("test")
        return {name: (rows, tests[name]) for name, rows in read("train").items()}
    return {
        name: tuple(train_test_split(rows, test_size=0.2, random_state=0, stratify=rows.keywords.str[0]))
        for name, rows in read("train").items()
    }


def measure(learnt: pd.DataFrame, scored: pd.DataFrame, args: argparse.Namespace) -> dict[str, float]:
    start = time.process_time()
    # The two vectors are learnt after the tags and change none of them, so their time is saved.
    skipped = mock.patch.multiple(stages, learn_search_vector=mock.DEFAULT, learn_topic_vector=mock.DEFAULT)
    with TemporaryDirectory() as out, skipped:
        model = train(learnt[COLUMNS], out, preset=args.preset, backbone=args.backbone, config=args.config)
    seconds = time.process_time() - start
    first = [tags[0][0] if tags else "" for tags in model.suggest_tags(scored.text, 1)]
    right = scored.keywords.str[0]
    return {
        "accuracy": accuracy_score(right, first),
        "f1": f1_score(right, first, average="weighted"),
        "cpu_s": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sets", nargs="+", default=["banking77", "nlbse24"])
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--backbone")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("build/classifiers.json"))
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    done = json.loads(args.out.read_text()) if args.out.exists() else {}
    for name in args.sets:
        run = " ".join(map(str, filter(None, [name, args.preset, args.backbone, args.config, args.dev and "dev"])))
        scores = done.setdefault(run, {})
        for part, (learnt, scored) in parts(args.corpora / name, args.dev).items():
            if part not in scores:
                scores[part] = measure(learnt, scored, args)
                args.out.write_text(json.dumps(done, indent=2))
        table = pd.DataFrame(scores).T
        print(run, pd.concat([table, table.mean().to_frame("mean").T]).round(3), sep="\n")


if __name__ == "__main__":
    main()
