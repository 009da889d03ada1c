"""List groups of documents that say the same thing, or write the documents without them."""

import argparse
import logging
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .arguments import add_data, add_model, columns_from, corpus_from
from .searching import LINE_WIDTH, add_keep_boilerplate, chance, listed
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..search.duplicates import DuplicateGroup

logger = logging.getLogger(__name__)

ROWS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--min-probability",
        metavar="P",
        type=float,
        help="the lowest that counts; 1 is identical texts (default: the likely ones)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON line for each group: ids, texts, scores, ...")
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="write DATA without its duplicates, as .csv, .xlsx or .parquet. "
        "It drops only identical texts, unless --min-probability is given",
    )
    add_keep_boilerplate(parser)


def run(args: argparse.Namespace) -> None:
    from ..data.writers import claim_table
    from ..loading import load_model
    from ..search.duplicates import find_duplicates, write_without_duplicates

    lowest = args.min_probability
    only_copies = args.out and lowest is None
    with claim_table(args.out, "without duplicates", inputs=[args.data]) if args.out else nullcontext():
        model = load_model(args.model)
        corpus = corpus_from(args, model)
        groups = find_duplicates(
            model,
            corpus,
            min_probability=1 if only_copies else lowest,
            keep_boilerplate=args.keep_boilerplate,
        )
        if args.out:
            rows = write_without_duplicates(
                args.data, groups, args.out, columns=columns_from(args, model), split=args.split
            )
            more = (
                " Only identical texts were dropped; --min-probability 0.5 drops close ones too." if only_copies else ""
            )
            logger.info(f"Wrote {rows:,} of {len(corpus.ids):,} rows to {args.out}.{more}")
    for group in groups:
        print_json(asdict(group)) if args.json else _print_group(group)
    if groups:
        members = sum(len(group.ids) for group in groups)
        logger.info(f"{members:,} of {len(corpus.ids):,} documents have a duplicate. Groups: {len(groups):,}.")
    elif not only_copies:
        logger.info("No duplicates. A lower --min-probability finds looser matches.")


def _print_group(group: "DuplicateGroup") -> None:
    ids = [printable(name) for name in group.ids[:ROWS_SHOWN]]
    for name, probability, preview, words in zip(
        ids, group.probabilities, group.previews, group.differences, strict=False
    ):
        start = f"{chance(probability)}  {name:<{max(map(len, ids))}}  "
        print(start + printable(preview, LINE_WIDTH))
        if words:
            print(f"{' ' * len(start)}differs in: {listed(words)}")
    if len(group.ids) > ROWS_SHOWN:
        print(f"and {len(group.ids) - ROWS_SHOWN:,} more, which --json lists")
    print()
