"""Train on 400 bundled questions, then show their groups and some suggested tags."""

import argparse
import logging
import shlex
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .terminal import printable

logger = logging.getLogger(__name__)

GROUPS = 10
UNSEEN = 5
# Few passes, over the upper layers alone: these questions are easy, and a first try should be quick.
QUICK = {"training": {"epochs": 3}, "keywords": {"frozen_share": 0.5}}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, help="a new or empty folder to keep the model in")


def run(args: argparse.Namespace) -> None:
    from ..data import load_documents
    from ..topics.clusters import cluster_documents

    path = str(files("keygen2vec.data") / "demo_questions.jsonl")
    questions = load_documents(path)
    unseen, seen = questions[:UNSEEN]["text"], questions.skip(UNSEEN)
    with TemporaryDirectory() as scratch:
        model = _train(seen, args.out or Path(scratch))

    print(f"\n{len(seen)} model-written questions, grouped by what their tags taught the model:\n")
    for group in cluster_documents(model, seen, clusters=GROUPS).clusters:
        print(f"{group.size:>4}  {group.name}\n        {printable(group.examples[0]['text'], 100)}")
    print("\nTags suggested for questions that it has not seen:\n")
    for text, tags in zip(unseen, model.suggest_tags(unseen, top_k=3), strict=True):
        print(f"  {text}\n        {', '.join(f'{tag} ({score:.2f})' for tag, score in tags)}")
    print("\nThese questions are easy, so this says nothing of real scores. Now try your own:\n")
    print("  keygen2vec train YOUR_FILE.csv --out model\n  keygen2vec cluster model YOUR_FILE.csv --out topics")
    if args.out:
        print(
            "\nOr see the demo's map:\n\n  "
            + shlex.join(["keygen2vec", "cluster", str(args.out), path, "--out", "topics"])
        )


def _train(questions: Any, out: Path) -> Any:
    from ..backbone import BackboneUnavailable
    from ..training.keygen.trainer import train

    try:
        return train(questions, out, preset="best", config=QUICK)
    except BackboneUnavailable:
        logger.warning("The pretrained encoder cannot be downloaded, so the demo learns from scratch, and less well.")
        return train(questions, out, preset="paper")
