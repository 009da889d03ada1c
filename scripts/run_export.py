"""Write a `fast` model in another library's format."""

import argparse
from pathlib import Path

from .arguments import add_model
from .terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--format", choices=["model2vec"], default="model2vec", help="the format (default: model2vec)")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier export")


def run(args: argparse.Namespace) -> None:
    from ..export.static_model import claim_model2vec, export_model2vec
    from ..loading import load_model

    with claim_model2vec(args.out):
        export_model2vec(load_model(args.model), args.out)
    print(f"Exported to {printable(str(args.out))}")
