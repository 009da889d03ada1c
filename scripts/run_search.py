"""Find documents by words, meaning, error codes and quoted phrases. For many queries, see `index`."""

import argparse
from dataclasses import replace

from .arguments import add_data, add_model, corpus_from
from .searching import add_filters, add_keep_boilerplate, add_query, add_top_k, filter_from, print_found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_query(parser)
    add_top_k(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines: id, score, text, keywords, relevance")
    add_keep_boilerplate(parser)
    add_filters(parser)


def run(args: argparse.Namespace) -> None:
    from ..loading import load_model
    from ..search.building import SearchIndex
    from ..search.query import Query

    Query.parse(args.query)  # a mistake in it should show before the work
    model = load_model(args.model)
    index = SearchIndex(model, corpus_from(args, model), keep_boilerplate=args.keep_boilerplate)
    hits = index.search(args.query, top_k=args.top_k, only=filter_from(args, index.snapshot))
    print_found(hits if args.json else [replace(hit, score=hit.relevance) for hit in hits], args.json)
