"""Measure how well an index finds known duplicates, beside BM25."""

import argparse
from dataclasses import asdict

from .arguments import add_data, columns_from
from .index_shared import add_index
from .terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_data(parser)
    parser.add_argument("--duplicate-of", metavar="COLUMN", required=True, help="the id that each row duplicates")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from ..search.evaluation import evaluate_index
    from ..search.index import Index

    with Index(args.index) as index:
        result = evaluate_index(index, args.data, args.duplicate_of, columns=columns_from(args), split=args.split)
        likely = index.likely
    if args.json:
        print_json(asdict(result), indent=1)
        return
    print(f"Where the originals of {result.duplicates:,} duplicates rank:")
    print(f"{'':<8}{'recall@1':>10}{'recall@5':>10}{'recall@10':>11}{'MRR':>8}")
    for name, figures in result.rankings.items():
        print("{:<8}{:>10.3f}{:>10.3f}{:>11.3f}{:>8.3f}".format(name.replace("bm25", "BM25"), *figures.values()))
    print("\nFirst matches by probability. A real duplicate with no recorded link counts as wrong.")
    print(f"{'at least':<10}{'flagged':>8}{'precision':>11}{'recall':>8}")
    for row in result.thresholds:
        precision = f"{row['precision']:.3f}" if row["flagged"] else "-"
        note = "  likely" if row["probability"] == likely else ""
        print(f"{row['probability']:<10.2f}{row['flagged']:>8.1%}{precision:>11}{row['recall']:>8.3f}{note}")
