"""Find the documents closest in meaning to a query."""

import argparse
from dataclasses import asdict

from .arguments import add_data, add_model, columns_from, positive_int
from .terminal import print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("query", metavar="QUERY", help="what to look for, in quotes")
    parser.add_argument("--top-k", metavar="N", type=positive_int, default=10, help="how many to list (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON lines: id, score, text, keywords")


def run(args: argparse.Namespace) -> None:
    from ..data import load_documents
    from ..loading import load_model
    from ..search.search_index import SearchIndex, check_query

    check_query(args.query)
    index = SearchIndex(load_model(args.model), load_documents(args.data, columns_from(args), split=args.split))
    hits = index.search(args.query, top_k=args.top_k)
    width = max(len(printable(hit.id)) for hit in hits)
    for hit in hits:
        if args.json:
            print_json(asdict(hit))
        else:
            print(f"{hit.score:.3f}  {printable(hit.id):<{width}}  {printable(hit.text, 160)}")
