"""Find documents by words, meaning, error codes and quoted phrases."""

import argparse
import logging
from dataclasses import asdict

from .index_shared import add_filters, add_index, add_query, add_top_k, filter_from, print_hits
from .terminal import print_json

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_query(parser)
    add_top_k(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines: id, score, text, keywords, and why")
    add_filters(parser)


def run(args: argparse.Namespace) -> None:
    from ..search.index import Index

    with Index(args.index) as index:
        hits = index.search(args.query, top_k=args.top_k, only=filter_from(args))
    if args.json:
        for hit in hits:
            print_json(asdict(hit))
    else:
        print_hits(hits)
    if not hits:
        logger.info("Nothing was found.")
    elif not any(hit.shared for hit in hits):
        logger.info("None of these has a rare word of the query. They are only the nearest.")
