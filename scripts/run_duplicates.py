"""List groups of documents that say the same thing."""

import argparse
import logging
from dataclasses import asdict

from .arguments import add_data, add_model, columns_from
from .terminal import print_json, printable

logger = logging.getLogger(__name__)

ROWS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("--threshold", metavar="X", type=float, help="the lowest cosine that counts (default: 0.96)")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each group: ids, texts, scores")


def run(args: argparse.Namespace) -> None:
    from ..data import load_documents
    from ..loading import load_model
    from ..search.duplicates import DEFAULT_THRESHOLD, find_duplicates

    threshold = DEFAULT_THRESHOLD if args.threshold is None else args.threshold
    model = load_model(args.model)
    documents = load_documents(args.data, columns_from(args), split=args.split, keywords="ignored")
    groups = find_duplicates(model, documents, threshold=threshold)
    for group in groups:
        if args.json:
            print_json(asdict(group))
            continue
        ids = [printable(name) for name in group.ids[:ROWS_SHOWN]]
        for name, score, text in zip(ids, group.scores, group.texts, strict=False):
            print(f"{score:.3f}  {name:<{max(map(len, ids))}}  {printable(text, 160)}")
        if len(group.ids) > ROWS_SHOWN:
            print(f"and {len(group.ids) - ROWS_SHOWN:,} more, which --json lists")
        print()
    if groups:
        members = sum(len(group.ids) for group in groups)
        logger.info(f"{members:,} of {len(documents):,} documents have a duplicate. Groups: {len(groups):,}.")
    else:
        logger.info(f"No duplicates at a cosine of {threshold} or more. A lower --threshold finds looser matches.")
