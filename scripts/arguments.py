"""Arguments that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..data import Columns


def positive_int(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {value!r}")
    return int(value)


def share(value: str) -> float:
    if not 0 <= float(value) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {value!r}")
    return float(value)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's folder or Hub id")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, a folder or a Hub data set id")
    group = parser.add_argument_group("reading DATA")
    group.add_argument("--split", metavar="NAME", help="the split to read, or several, as in train+test")
    add_columns(group)


def add_columns(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--text", metavar="COLUMN", nargs="+", action="extend", help="the text's column, or several to join"
    )
    group.add_argument("--keywords", metavar="COLUMN", help="the tags' column")
    group.add_argument("--topic", metavar="COLUMN", help="the topics' column, read only for scoring")
    group.add_argument("--id", metavar="COLUMN", help="the ids' column (without one: the row number)")


def columns_from(args: argparse.Namespace) -> "Columns":
    from ..data import Columns

    return Columns(text=tuple(args.text) if args.text else None, keywords=args.keywords, topic=args.topic, id=args.id)


def add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder for the model")
    parser.add_argument("--config", metavar="FILE", type=Path, help="YAML whose settings replace the preset's")
    parser.add_argument("--seed", metavar="N", type=int, help="the seed (default: 0)")
    parser.add_argument("--epochs", metavar="N", type=positive_int, help="the most passes, even over a small corpus")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
    parser.add_argument("--stream", action="store_true", help="read DATA anew each epoch, and store none of it")
    parser.add_argument("--push-to-hub", metavar="REPO", help="upload the model when it is trained")
    parser.add_argument("--private", action="store_true", help="push only to a private repository")
