"""Score a multi-facet model on similarity, phrase and summary test sets, beside baselines."""

import argparse
from pathlib import Path

from .arguments import add_model, positive_int
from .terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        type=Path,
        help="holds a folder for each set: stsb, semeval2013-5a, turney2012, bird, hypenet, cnndm, cnndm-realsumm",
    )
    parser.add_argument("--sets", metavar="NAME,...", help="the sets to run (default: all that FOLDER holds)")
    parser.add_argument("--split", metavar="NAME", default="test", help="for sets that have splits (default: test)")
    parser.add_argument(
        "--baselines",
        choices=["all", "fast", "none"],
        default="all",
        help="fast leaves out BERT and MiniLM, which need a download and most of the time (default: all)",
    )
    parser.add_argument("--limit", metavar="N", type=positive_int, help="use only each set's first N rows")
    parser.add_argument("--json", action="store_true", help="print JSON: set, then method, then measure")


def run(args: argparse.Namespace) -> None:
    from ..facets.facet_suite import evaluate_facets
    from ..loading import load_model

    sets = args.sets.replace(",", " ").split() if args.sets else None
    model = load_model(args.model, "multifacet")
    results = evaluate_facets(
        model, args.folder, sets=sets, split=args.split, baselines=args.baselines, limit=args.limit
    )
    if args.json:
        print_json(results, indent=2)
    else:
        print("\n\n".join(_table(name, methods) for name, methods in results.items()))


def _table(name: str, methods: dict[str, dict[str, float]]) -> str:
    measures = list(dict.fromkeys(measure for scores in methods.values() for measure in scores))
    rows = [[name, *measures]]
    rows += [[method, *(_cell(scores.get(measure)) for measure in measures)] for method, scores in methods.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}" if value > 1.001 else f"{value:.3f}"
