"""The arguments and the printing that the search commands share."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING

from .arguments import positive_int
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..search.filters import Filter
    from ..search.hits import Hit
    from ..search.retrieval import Snapshot

logger = logging.getLogger(__name__)

LINE_WIDTH = 120


def add_query(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help='words, error codes, "quoted phrases" that must occur, or an id')


def add_top_k(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--top-k", metavar="N", type=positive_int, default=10, help="how many to list (default: 10)")


def add_keep_boilerplate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep-boilerplate", action="store_true", help="let forms, signatures and notices count")


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("finding only some of the documents")
    group.add_argument(
        "--tag", metavar="TAG", action="append", default=[], help="with this tag; repeat to need several"
    )
    group.add_argument("--since", metavar="DATE", help="dated then or later, as in 2024-03-12")
    group.add_argument("--until", metavar="DATE", help="dated then or earlier")
    group.add_argument(
        "--where",
        metavar="COLUMN=VALUE",
        type=_condition,
        action="append",
        default=[],
        help="with this value; repeat a column to allow several. COLUMN!=VALUE is without it",
    )


def filter_from(args: argparse.Namespace, now: "Snapshot") -> "Filter":
    """The filter on the command line. A value that no document has may be a typo, so it gets a warning."""
    from ..search.filters import Filter

    columns: dict[str, list[str]] = {}
    without: dict[str, list[str]] = {}
    for name, is_wanted, value in args.where:
        (columns if is_wanted else without).setdefault(name, []).append(value)
    only = Filter(args.tag, args.since, args.until, columns, without)
    for message in only.unknown_values(now.store, now.settings):
        logger.warning(message)
    return only


def print_found(hits: "Sequence[Hit]", as_json: bool) -> None:
    if as_json:
        for hit in hits:
            print_json(asdict(hit))
    else:
        print_hits(hits)
    if not hits:
        logger.info("Nothing was found.")
    elif not any(hit.shared or hit.score == 1 for hit in hits):
        logger.info("None of these has a rare word of the query. They are only the nearest.")


def print_hits(hits: "Sequence[Hit]", indent: str = "", aspects: Sequence[dict[str, list]] = ()) -> None:
    """Each hit's title, and under it why it was found."""
    width = max((len(printable(hit.id)) for hit in hits), default=0)
    for hit, compared in zip_longest(hits, aspects):
        figure = f"{hit.score:.3f}" if hit.probability is None else chance(hit.probability)
        start = f"{indent}{figure}  {printable(hit.id):<{width}}  "
        print(f"{start}{f'{hit.date[:10]}  ' if hit.date else ''}{_state(hit)}{printable(hit.preview, LINE_WIDTH)}")
        words = {"shared": hit.shared, "lacks": hit.only_in_query}
        if hit.relation:
            words = {"only the new": hit.only_in_query, "only this": hit.only_in_document}
        for line in (_verdict(hit), _labelled(words), _labelled(_aspect_words(compared)) if compared else ""):
            if line:
                print(" " * len(start) + line)


def _state(hit: "Hit") -> str:
    if hit.open is None:
        return ""
    return "[open]  " if hit.open else f"[closed{f': {printable(hit.resolution, 30)}' if hit.resolution else ''}]  "


def _verdict(hit: "Hit") -> str:
    relation = "LIKELY A DUPLICATE" if hit.likely else hit.relation if hit.relation != "similar" else None
    parts = (relation, hit.reason, hit.via and f"found through its duplicate {hit.via}")
    return printable("; ".join(filter(None, parts)), LINE_WIDTH)


def _labelled(words: dict[str, list[str]]) -> str:
    return "; ".join(f"{label}: {listed(own)}" for label, own in words.items() if own)


def _aspect_words(compared: dict[str, list]) -> dict[str, list[str]]:
    shared = [a if a.casefold() == b.casefold() else f"{a} ~ {b}" for a, b in compared["shared"]]
    return {"both are about": shared, "the new also": compared["only_a"], "this also": compared["only_b"]}


def chance(probability: float) -> str:
    return "same" if probability == 1 else f"{probability:4.0%}"


def listed(words: list[str]) -> str:
    return ", ".join(printable(word, 40) for word in words)


def _condition(value: str) -> tuple[str, bool, str]:
    name, equals, wanted = value.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected COLUMN=VALUE, such as status=open, not {value!r}")
    return name.removesuffix("!").strip().casefold(), not name.endswith("!"), wanted
