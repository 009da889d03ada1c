"""Train and use multi-facet embeddings: several readable vectors for each sentence or phrase."""

import argparse

from . import facets_evaluate, facets_show, facets_similarity, facets_summarize, facets_train
from .arguments import add_actions

ACTIONS = {
    "train": facets_train,
    "show": facets_show,
    "similarity": facets_similarity,
    "summarize": facets_summarize,
    "evaluate": facets_evaluate,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)


def run(args: argparse.Namespace) -> None:
    ACTIONS[args.action].run(args)
