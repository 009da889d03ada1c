"""Train a KeyGen2Vec model on documents, tagged or not."""

import argparse
from pathlib import Path
from typing import Any

from ..training.presets import keygen_presets
from .arguments import add_data, add_training, columns_from
from .publishing import published

LEARNING = (
    *("preset", "config", "backbone", "start_from", "seed", "epochs"),
    *("teacher", "extract_keywords", "keep_boilerplate", "fields", "tag_changes"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_training(parser)
    add_learning(parser)


def add_learning(parser: argparse.ArgumentParser) -> None:
    """What `triage init` and `triage replay` take too."""
    parser.add_argument(
        "--preset",
        choices=["auto", *keygen_presets()],
        default="auto",
        help="paper: as published, no download; fast: a token table; best: a fine-tuned encoder (default: auto)",
    )
    parser.add_argument(
        "--backbone",
        metavar="NAME",
        help="the Hub encoder or folder that fast and best start from (default: by language)",
    )
    parser.add_argument(
        "--from", dest="start_from", metavar="MODEL", help="go on from a trained model, adding new tags"
    )
    parser.add_argument("--teacher", metavar="MODEL", help="a trained model whose groups fast learns to copy")
    parser.add_argument("--extract-keywords", action="store_true", help="derive tags from the texts, if there are none")
    parser.add_argument("--keep-boilerplate", action="store_true", help="read forms, signatures and quoted replies too")
    parser.add_argument(
        "--fields", metavar="A,B", help="columns, or families of tags such as 'P-*', of which a ticket has one value"
    )
    parser.add_argument("--tag-changes", metavar="FILE", type=Path, help="rename and drop tags: see `tag --labels`")


def learning_from(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_learning` and `add_settings`, as `train` takes them."""
    return {name: getattr(args, name) for name in LEARNING}


def run(args: argparse.Namespace) -> None:
    from ..training.trainer import train

    with published(args):
        reading = {"columns": columns_from(args), "split": args.split}
        train(args.data, args.out, resume=args.resume, stream=args.stream, **reading, **learning_from(args))
