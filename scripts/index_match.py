"""For each of some documents, find the older ones that it may duplicate."""

import argparse
import logging
from dataclasses import asdict

from .arguments import add_data, add_facets, columns_from, facets_from, share
from .index_shared import LINE_WIDTH, add_filters, add_index, add_top_k, filter_from, print_hits
from .terminal import print_json, printable

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_data(parser)
    add_top_k(parser)
    parser.add_argument(
        "--min-probability",
        metavar="P",
        type=share,
        help="list only matches this probable (default: the likely ones, or all with --json)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON line for each document: id, matches, likely")
    add_facets(parser, "say which aspects each pair shares, and which differ")
    add_filters(parser)


def run(args: argparse.Namespace) -> None:
    from ..search.index import Index

    facets = facets_from(args)
    with Index(args.index) as index:
        corpus, flagged = index.read(args.data, columns_from(args), args.split), 0
        lowest = index.likely if args.min_probability is None else args.min_probability
        found = index.iter_matches(corpus, top_k=args.top_k, only=filter_from(args))
        for name, text, hits in zip(corpus.ids, corpus.texts, found, strict=True):
            likely = [hit for hit in hits if (hit.probability or 0) >= lowest]
            flagged += bool(likely)
            shown = hits if args.json and args.min_probability is None else likely
            aspects = [index.compare(facets, text, hit.text) for hit in shown] if facets else []
            if args.json:
                matches = list(map(asdict, shown))
                for match, compared in zip(matches, aspects, strict=False):
                    match["aspects"] = compared
                print_json({"id": name, "matches": matches, "likely": bool(likely)})
                continue
            print(f"{printable(name)}  {printable(index.preview(text), LINE_WIDTH)}")
            print_hits(likely, "  ", aspects)
            if not likely:
                print("  nothing likely")
    logger.info(f"{flagged:,} of {len(corpus.ids):,} documents have a match with a probability of {lowest} or more.")
