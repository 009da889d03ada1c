"""Add documents to an index, all or none. A known id is replaced."""

import argparse
import logging

from .arguments import add_data, columns_from
from .index_shared import add_index

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_data(parser)


def run(args: argparse.Namespace) -> None:
    from ..search.index import Index

    with Index(args.index) as index:
        changes = index.add(args.data, columns=columns_from(args), split=args.split)
        logger.info(
            f"Added {changes.added:,}, replaced {changes.replaced:,}, and found {changes.unchanged:,} there already. "
            f"{args.index} holds {len(index):,} documents."
        )
