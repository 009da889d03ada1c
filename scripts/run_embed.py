"""Write a vector for each document."""

import argparse
from pathlib import Path

from .arguments import add_data, add_model, add_task, columns_from
from .terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_task(parser)
    parser.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="FILE.npy, or FILE.parquet with the ids"
    )


def run(args: argparse.Namespace) -> None:
    from .. import embed_documents, load_model
    from ..utils.processes import is_main

    rows = embed_documents(
        load_model(args.model), args.data, args.out, task=args.task, columns=columns_from(args), split=args.split
    )
    if is_main():
        print(f"Wrote {rows} vectors to {printable(str(args.out))}")
