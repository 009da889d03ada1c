"""Keep documents in an index on the disk: search them, and find what a new one duplicates."""

import argparse

from . import index_add, index_build, index_evaluate, index_match, index_remove, index_search

ACTIONS = {
    "build": index_build,
    "add": index_add,
    "remove": index_remove,
    "search": index_search,
    "match": index_match,
    "evaluate": index_evaluate,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, module in ACTIONS.items():
        module.add_arguments(actions.add_parser(name, help=module.__doc__, description=module.__doc__))


def run(args: argparse.Namespace) -> None:
    ACTIONS[args.action].run(args)
