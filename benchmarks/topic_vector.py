"""Test NMI of the topic vector, beside the context that the tag head reads and the untouched backbone.

    python benchmarks/topic_vector.py CORPUS... [--preset fast] [--documents N] [--tags PREFIX...] [--thin SHARE]

CORPUS is a folder with train and test splits. The options make its tags worse, as a real tracker's are.
"""

import argparse
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from keygen2vec import load_documents, load_model, train
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.utils.backbone import Backbone

Rows = list[dict[str, Any]]


def read(corpus: Path, split: str, size: int | None, topic_tags: list[str]) -> Rows:
    """With `topic_tags`, the rows that have exactly one of them, which becomes their topic."""
    rows = load_documents(corpus, split=split, topic="optional").to_list()
    if topic_tags:
        found = [(row, set(row["keywords"]).intersection(topic_tags)) for row in rows]
        rows = [row | {"topic": topics.pop()} for row, topics in found if len(topics) == 1]
    return random.Random(0).sample(rows, size) if size and size < len(rows) else rows


def with_worse_tags(rows: Rows, prefixes: list[str], kept_share: float) -> Rows:
    chance, starts = random.Random(0), tuple(prefixes or [""])
    return [
        {
            "text": row["text"],
            "keywords": [tag for tag in row["keywords"] if tag.startswith(starts) and chance.random() < kept_share],
        }
        for row in rows
    ]


def measure(corpus: Path, args: argparse.Namespace, folder: Path) -> None:
    start, kept = time.process_time(), folder / f"{corpus.name}-{args.preset}"
    if not (kept / "config.json").exists():
        rows = with_worse_tags(read(corpus, "train", args.documents, args.topic_tags), args.tags, args.thin)
        train(rows, kept, preset=args.preset, backbone=args.backbone, resume=True)
    seconds, model = time.process_time() - start, load_model(kept, "keygen2vec")
    test = read(corpus, "test", args.test_documents, args.topic_tags)
    texts, topics = [row["text"] for row in test], [row["topic"] for row in test]
    views = {"topic vector": model.encode(texts), "context": model.encode_contexts(texts).cpu().numpy()}
    if args.untouched:
        vectors = Backbone.load(model.config.backbone_name or args.backbone).embed(texts)
        views["backbone"] = vectors / (vectors**2).sum(1, keepdims=True) ** 0.5
    scores = ", ".join(f"{name} {score_clustering(view, topics)['nmi']:.3f}" for name, view in views.items())
    print(f"{corpus.name}, {args.preset}: {scores}; {model.config.topic_map}; {seconds:.0f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--backbone")
    parser.add_argument("--documents", type=int)
    parser.add_argument("--test-documents", type=int)
    parser.add_argument("--tags", nargs="+", default=[], help="train on only the tags that start so")
    parser.add_argument("--thin", type=float, default=1.0, help="the share of the tags' uses to keep")
    parser.add_argument("--topic-tags", nargs="+", default=[], help="for a corpus with no topics, such as components")
    parser.add_argument("--untouched", action="store_true", help="score the backbone too")
    parser.add_argument("--keep", type=Path, help="a folder for the models. One that is there is not trained again")
    args = parser.parse_args()
    for corpus in args.corpora:
        with TemporaryDirectory() as scratch:
            measure(corpus, args, args.keep or Path(scratch))


if __name__ == "__main__":
    main()
