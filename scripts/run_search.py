"""Find documents by words, meaning, error codes and quoted phrases. For many queries, see `index`."""

import argparse
import logging
from dataclasses import asdict

from .arguments import add_data, add_model, corpus_from
from .index_shared import add_keep_boilerplate, add_query, add_top_k
from .terminal import print_json, printable

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_query(parser)
    add_top_k(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines: id, score, text, keywords, relevance")
    add_keep_boilerplate(parser)


def run(args: argparse.Namespace) -> None:
    from ..loading import load_model
    from ..search.search_index import SearchIndex
    from ..text.terms import check_query

    check_query(args.query)
    model = load_model(args.model)
    index = SearchIndex(model, corpus_from(args, model), keep_boilerplate=args.keep_boilerplate)
    hits = index.search(args.query, top_k=args.top_k)
    width = max((len(printable(hit.id)) for hit in hits), default=0)
    for hit in hits:
        if args.json:
            print_json(asdict(hit))
        else:
            print(f"{hit.relevance:.3f}  {printable(hit.id):<{width}}  {printable(hit.preview, 160)}")
    if not hits:
        logger.info("Nothing was found.")
