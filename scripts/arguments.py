"""Arguments that several commands share."""

import argparse
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ..errors import COLUMNS_FIELDS

if TYPE_CHECKING:
    from ..data import Columns
    from ..data.corpus import Corpus
    from ..models.modeling_multifacet import MultiFacetModel


def positive_int(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {value!r}")
    return int(value)


def share(value: str) -> float:
    if not 0 <= float(value) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, not {value!r}")
    return float(value)


def add_actions(parser: argparse.ArgumentParser, modules: dict[str, ModuleType]) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, module in modules.items():
        module.add_arguments(actions.add_parser(name, help=module.__doc__, description=module.__doc__))


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's folder or Hub id")
    add_device(parser)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda, cuda:1 or mps (default: a CUDA GPU, or the CPU)")


def add_task(parser: argparse.ArgumentParser) -> None:
    purposes = "the vector for grouping (the default), or the one for finding similar texts"
    parser.add_argument("--task", choices=["topic", "search"], default="topic", help=purposes)


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, a folder, a Hub data set id, or - for standard input")
    group = parser.add_argument_group("reading DATA")
    group.add_argument("--split", metavar="NAME", help="the split to read, or several, as in train+test")
    add_columns(group)


def add_columns(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--text", metavar="COLUMN", nargs="+", action="extend", help="the text's column, or several to join"
    )
    group.add_argument("--keywords", metavar="COLUMN", help="the tags' column, or several, as in bug,feature,docs")
    group.add_argument("--topic", metavar="COLUMN", help="the topics' column, read only for scoring")
    group.add_argument("--id", metavar="COLUMN", help="the ids' column, or several, as in project,number")
    group.add_argument("--date", metavar="COLUMN", help="when it was filed (default: date, or a tracker's name)")
    group.add_argument("--author", metavar="COLUMN", help="who filed it (default: author, or a tracker's name)")
    group.add_argument("--closed", metavar="COLUMN", help="when it was closed; empty while open (default: closed)")
    group.add_argument("--date-order", choices=["day-first", "month-first", "year-first"], help="for 03/04/24")
    group.add_argument("--tag-separator", metavar="TEXT", help='what parts the tags in a cell, such as " "')
    add_encoding(group)


def add_encoding(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1252 or utf-16 (default: UTF-8)")


def columns_from(args: argparse.Namespace, model: object = None) -> "Columns":
    """The columns on the command line, and those that `model` remembers."""
    from ..data import Columns

    named = Columns(**{name: value for name, value in vars(args).items() if name in COLUMNS_FIELDS})
    return named.remembering(model)


def corpus_from(args: argparse.Namespace, model: object = None) -> "Corpus":
    from ..data.corpus import Corpus

    return Corpus.of(args.data, columns_from(args, model), args.split)


def add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder for the model")
    add_settings(parser)
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
    parser.add_argument("--stream", action="store_true", help="read DATA anew each epoch, and store none of it")
    parser.add_argument("--push-to-hub", metavar="REPO", help="upload the model when it is trained")
    add_visibility(parser)


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", type=Path, help="YAML whose settings replace the preset's")
    parser.add_argument("--seed", metavar="N", type=int, help="the seed (default: 0)")
    parser.add_argument("--epochs", metavar="N", type=positive_int, help="the most passes, even over a small corpus")
    add_device(parser)


def add_visibility(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--public", action="store_true", help="let anyone download what is pushed")
    group.add_argument("--private", action="store_true", help="push only to a private repository (the default)")


def add_facets(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--facets", metavar="MODEL", help=f"a multi-facet model, to {purpose}")


def facets_from(args: argparse.Namespace) -> "MultiFacetModel | None":
    if not args.facets:
        return None  # without importing torch
    from ..loading import load_model

    return load_model(args.facets, "multifacet")
