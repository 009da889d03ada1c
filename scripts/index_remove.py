"""Remove documents from an index."""

import argparse
import logging

from .index_shared import add_index

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("ids", metavar="ID", nargs="+", help="the documents' ids")
    parser.add_argument("--missing-ok", action="store_true", help="pass over ids that the index lacks")


def run(args: argparse.Namespace) -> None:
    from ..search.index import Index

    with Index(args.index) as index:
        removed = index.remove(args.ids, missing_ok=args.missing_ok)
        logger.info(f"Removed {removed:,}. {args.index} holds {len(index):,} documents.")
