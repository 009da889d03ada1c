"""Do the whole job on 170 bundled tickets: topics and a rising one, tags, a duplicate, and the page."""

import argparse
import logging
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING

from ..text.titles import title_of

if TYPE_CHECKING:
    from ..models.modeling_keygen2vec import KeyGen2VecModel
    from ..search.index import Index
    from ..topics.result import Clustering

logger = logging.getLogger(__name__)

TICKETS = "demo_tickets.jsonl"
NEW_TICKETS = (
    "We were billed two times\nThe same subscription payment was charged to our card twice this month.",
    "Android app closes when adding a picture\nI pick a photo from the gallery and it crashes.",
    "Can the webhook include the author?\nOur endpoint needs to know who made the change.",
)
TOPICS_FOLDER = "topics"
# Few passes, over the upper layers alone: these tickets are easy, and a first try should be quick.
QUICK = {"training": {"epochs": 3, "batch_size": 32}, "keywords": {"frozen_share": 0.5}}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, help="a new or empty folder to keep the model and page in")


def run(args: argparse.Namespace) -> None:
    from ..search.building import build_index
    from ..topics.pipeline import cluster_documents
    from ..topics.result import PAGE_NAME

    tickets = Path(str(files("keygen2vec.data") / TICKETS))
    with TemporaryDirectory() as scratch:
        model = _train(tickets, args.out or Path(scratch, "model"))
        clustering = cluster_documents(model, tickets)
        _print_topics(clustering)
        with build_index(model, tickets, Path(scratch, "index")) as index:
            _print_triage(model, index)
    topics = args.out / TOPICS_FOLDER if args.out else Path(mkdtemp(prefix="keygen2vec-demo-"))
    clustering.save(topics, title="The demo's tickets")
    print(f"\nOpen the page in a browser: {(topics / PAGE_NAME).resolve().as_uri()}")
    print("\nThese tickets are easy, so this says nothing of real scores. Now try your own:\n")
    print("  keygen2vec train YOUR_FILE.csv --out model\n  keygen2vec cluster model YOUR_FILE.csv --out topics")


def _train(tickets: Path, out: Path) -> "KeyGen2VecModel":
    from ..training.trainer import train
    from ..utils.backbone import BackboneUnavailable

    try:
        return train(tickets, out, preset="best", config=QUICK)
    except BackboneUnavailable:
        logger.warning("The pretrained encoder cannot be downloaded, so the demo learns from scratch, and less well.")
        return train(tickets, out, preset="paper")


def _print_topics(clustering: "Clustering") -> None:
    print(f"\n{len(clustering.labels)} model-written tickets, grouped by what their tags taught the model:\n")
    for group in clustering.clusters:
        title = title_of(group.examples[0]["text"])
        print(f"{group.size:>4}  {group.name}\n        {title}")
    for topic in clustering.rising:
        print(f"\nRising: {topic.name}. {topic.recent} tickets since {topic.since}, and {topic.earlier} before.")


def _print_triage(model: "KeyGen2VecModel", index: "Index") -> None:
    print("\nNew tickets, with their tags and the tickets that they may duplicate:")
    for text, tags in zip(NEW_TICKETS, model.suggest_tags(NEW_TICKETS, top_k=3), strict=True):
        print(f"\n  {index.preview(text)}\n    tags: {', '.join(f'{tag} {chance:.0%}' for tag, chance in tags)}")
        (closest,) = index.match_one(text, top_k=1)
        verdict = "likely duplicate" if (closest.probability or 0) >= index.likely else "no likely duplicate; closest"
        print(f"    {verdict}: {closest.id}, {closest.preview} ({closest.probability:.0%})")
