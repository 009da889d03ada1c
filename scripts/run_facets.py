"""Train and use multi-facet embeddings: several readable vectors for each sentence or phrase."""

import argparse

from . import facets_evaluate, facets_show, facets_similarity, facets_summarize, facets_train

ACTIONS = {
    "train": facets_train,
    "show": facets_show,
    "similarity": facets_similarity,
    "summarize": facets_summarize,
    "evaluate": facets_evaluate,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, module in ACTIONS.items():
        module.add_arguments(actions.add_parser(name, help=module.__doc__, description=module.__doc__))


def run(args: argparse.Namespace) -> None:
    ACTIONS[args.action].run(args)
