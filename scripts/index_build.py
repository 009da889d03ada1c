"""Learn from documents how to search them, and store both in a folder that stands alone."""

import argparse
import logging
from contextlib import nullcontext
from pathlib import Path

from .arguments import add_data, add_model, columns_from
from .index_shared import add_keep_boilerplate

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("--out", metavar="INDEX", type=Path, required=True, help="a new folder, or an index to replace")
    parser.add_argument(
        "--transformer",
        metavar="NAME",
        nargs="?",
        const=True,
        default=False,
        help="also read titles with a Hub sentence encoder (default: MiniLM): better and slower",
    )
    parser.add_argument("--duplicate-of", metavar="COLUMN", help="known links, to fit the ranking to")
    add_keep_boilerplate(parser)


def run(args: argparse.Namespace) -> None:
    from ..loading import load_model
    from ..search.building import build_index, claim_index
    from ..utils.processes import is_main

    with (
        claim_index(args.out, [args.data, args.model]) if is_main() else nullcontext(),
        build_index(
            load_model(args.model),
            args.data,
            args.out,
            transformer=args.transformer,
            duplicate_of=args.duplicate_of,
            keep_boilerplate=args.keep_boilerplate,
            columns=columns_from(args),
            split=args.split,
        ) as index,
    ):
        logger.info(f"{args.out} holds {len(index):,} documents.")
