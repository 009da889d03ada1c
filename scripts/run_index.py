"""Keep documents in an index on the disk: search them, and find what a new one duplicates."""

import argparse

from . import index_add, index_build, index_evaluate, index_match, index_remove, index_search
from .arguments import add_actions

ACTIONS = {
    "build": index_build,
    "add": index_add,
    "remove": index_remove,
    "search": index_search,
    "match": index_match,
    "evaluate": index_evaluate,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)


def run(args: argparse.Namespace) -> None:
    ACTIONS[args.action].run(args)
