"""Do the whole job on 170 bundled tickets: their topics and a rising one, and then a replay of their last month."""

import argparse
import logging
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any

from ..text.titles import title_of

if TYPE_CHECKING:
    from ..topics.result import Clustering

logger = logging.getLogger(__name__)

TICKETS = "demo_tickets.jsonl"
SINCE = "2026-06-01"
TOPICS_FOLDER, REPLAY_PAGE = "topics", "replay.html"
# Few passes, over the upper layers alone: these tickets are easy, and a first try should be quick.
QUICK = {"preset": "best", "config": {"training": {"epochs": 3, "batch_size": 32}, "keywords": {"frozen_share": 0.5}}}
OFFLINE = {"preset": "paper"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, help="a new or empty folder to keep the model and pages in")


def run(args: argparse.Namespace) -> None:
    from ..utils.backbone import BackboneUnavailable

    try:
        _demonstrate(args.out, QUICK)
    except BackboneUnavailable:
        logger.warning("The pretrained encoder cannot be downloaded, so the demo learns from scratch, and less well.")
        _demonstrate(args.out, OFFLINE)


def _demonstrate(out: Path | None, training: dict[str, Any]) -> None:
    from ..topics.pipeline import cluster_documents
    from ..topics.result import PAGE_NAME
    from ..training.trainer import train
    from ..triage.replay import replay_triage
    from ..triage.report import save_replay
    from .triage_output import print_replay

    tickets = Path(str(files("keygen2vec.data") / TICKETS))
    with TemporaryDirectory() as scratch:
        clustering = cluster_documents(train(tickets, out or Path(scratch, "model"), **training), tickets)
    replay = replay_triage(tickets, SINCE, **training)
    pages = (out or Path(mkdtemp(prefix="keygen2vec-demo-"))).resolve()
    clustering.save(pages / TOPICS_FOLDER, title="The demo's tickets")
    save_replay(replay, pages / REPLAY_PAGE)

    _print_topics(clustering)
    print(f"\nWhat triage would have done from {SINCE}:\n")
    print_replay(replay)
    print(f"\nOpen in a browser:\n  {(pages / TOPICS_FOLDER / PAGE_NAME).as_uri()}\n  {(pages / REPLAY_PAGE).as_uri()}")
    print("\nThese tickets are few and easy, so this says nothing of real scores. Now replay your own:\n")
    print("  keygen2vec triage replay YOUR_EXPORT.csv --since DATE")


def _print_topics(clustering: "Clustering") -> None:
    print(f"\n{len(clustering.labels)} model-written tickets, grouped by topic:\n")
    for group in clustering.clusters:
        title = title_of(group.examples[0]["text"])
        print(f"{group.size:>4}  {group.name}\n        {title}")
    for topic in clustering.rising:
        print(f"\nRising: {topic.name}. {topic.recent} tickets since {topic.since}, and {topic.earlier} before.")
