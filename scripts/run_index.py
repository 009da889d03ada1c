"""Keep documents in an index on the disk: search them, and find what a new one duplicates."""

import argparse
import logging
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from .arguments import add_data, add_facets, add_model, columns_from, facets_from, positive_int, share
from .searching import (
    LINE_WIDTH,
    add_filters,
    add_keep_boilerplate,
    add_query,
    add_top_k,
    filter_from,
    print_found,
    print_hits,
)
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..search.filters import Filter
    from ..search.index import Index

logger = logging.getLogger(__name__)

MATCHES_PRINTED, MATCHES_IN_JSON = 3, 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, (add_own, action) in ACTIONS.items():
        add_own(actions.add_parser(name, help=action.__doc__, description=action.__doc__))


def run(args: argparse.Namespace) -> None:
    _, action = ACTIONS[args.action]
    action(args)


def _add_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", metavar="INDEX", type=Path, help="the folder that `index build` made")


def _add_duplicate_of(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--duplicate-of",
        metavar="COLUMN",
        help="the id that each row duplicates (default: duplicate_of, dupe_of or Jira's links; '' for none)",
    )


def _filter(args: argparse.Namespace, index: "Index") -> "Filter":
    with index.session.reading() as now:
        return filter_from(args, now)


def _build_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("--out", metavar="INDEX", type=Path, required=True, help="a new folder, or an index to replace")
    parser.add_argument(
        "--transformer",
        metavar="NAME",
        nargs="?",
        const=True,
        default=False,
        help="also read titles with a Hub sentence encoder (default: MiniLM): better and slower",
    )
    _add_duplicate_of(parser)
    add_keep_boilerplate(parser)


def _build(args: argparse.Namespace) -> None:
    """Store documents and the model's search vector in a folder that stands alone."""
    from ..search.refitting import claim_index
    from ..utils.processes import is_main

    # The claim comes before torch is imported, since only what is written after it outlives the build.
    with claim_index(args.out, [args.data, args.model]) if is_main() else nullcontext():
        from ..loading import load_model
        from ..search.building import build_index

        with build_index(
            load_model(args.model),
            args.data,
            args.out,
            transformer=args.transformer,
            duplicate_of=args.duplicate_of,
            keep_boilerplate=args.keep_boilerplate,
            columns=columns_from(args),
            split=args.split,
        ) as index:
            logger.info(f"{args.out} holds {len(index):,} documents.")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    add_data(parser)


def _add(args: argparse.Namespace) -> None:
    """Add documents to an index, all or none. A known id is updated."""
    from ..search.index import Index

    with Index(args.index) as index:
        changes = index.add(args.data, columns=columns_from(args), split=args.split)
        logger.info(
            f"Added {changes.added:,}, replaced {changes.replaced:,}, and found {changes.unchanged:,} there already. "
            f"{args.index} holds {len(index):,} documents."
        )


def _remove_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    parser.add_argument("ids", metavar="ID", nargs="+", help="the documents' ids")
    parser.add_argument("--missing-ok", action="store_true", help="pass over ids that the index lacks")


def _remove(args: argparse.Namespace) -> None:
    """Erase documents from an index."""
    from ..search.index import Index

    with Index(args.index) as index:
        removed = index.remove(args.ids, missing_ok=args.missing_ok)
        logger.info(f"Removed {removed:,}. {args.index} holds {len(index):,} documents.")


def _link_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    parser.add_argument("ids", metavar="ID", nargs=2, help="two documents, in either order")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--not", dest="duplicate", action="store_false", help="they are not: never match them again")
    other.add_argument("--undo", action="store_true", help="forget the decision on them")


def _link(args: argparse.Namespace) -> None:
    """Record that two documents are duplicates, or that they are not."""
    from ..search.index import Index

    pair = " and ".join(map(printable, args.ids))
    with Index(args.index) as index:
        if not args.undo:
            index.link(*args.ids, duplicate=args.duplicate)
            logger.info(f"Recorded that {pair} are {'' if args.duplicate else 'not '}duplicates.")
        elif index.unlink(*args.ids):
            logger.info(f"Forgot the decision on {pair}.")
        else:
            raise UserError(f"Nobody has decided on {pair}. To overrule the tracker's own link, give --not.")


def _search_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    add_query(parser)
    add_top_k(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines: id, score, text, keywords, and why")
    add_filters(parser)


def _search(args: argparse.Namespace) -> None:
    """Find documents by words, meaning, error codes and quoted phrases."""
    from ..search.index import Index

    with Index(args.index) as index:
        print_found(index.search(args.query, top_k=args.top_k, only=_filter(args, index)), args.json)


def _match_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    add_data(parser)
    parser.add_argument(
        "--top-k",
        metavar="N",
        type=positive_int,
        help=f"how many to list for each (default: {MATCHES_PRINTED}, or {MATCHES_IN_JSON} with --json)",
    )
    parser.add_argument("--min-probability", metavar="P", type=share, help="list only matches this probable")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each document: id, matches, likely")
    add_facets(parser, "say which aspects each pair shares, and which differ")
    add_filters(parser)


def _match(args: argparse.Namespace) -> None:
    """For each of some documents, list the closest older ones, and mark a likely duplicate."""
    from ..search.index import Index

    facets = facets_from(args)
    with Index(args.index) as index:
        corpus, flagged = index.read(args.data, columns_from(args), args.split), 0
        top_k, lowest = args.top_k or (MATCHES_IN_JSON if args.json else MATCHES_PRINTED), args.min_probability
        found = index.iter_matches(corpus, top_k=top_k, only=_filter(args, index))
        for name, text, hits in zip(corpus.ids, corpus.texts, found, strict=True):
            shown = [hit for hit in hits if (hit.probability or 0) >= (lowest or 0)]
            likely = any(hit.likely for hit in hits) if lowest is None else bool(shown)
            flagged += likely
            aspects = [index.compare(facets, text, hit.text) for hit in shown] if facets else []
            if args.json:
                matches = list(map(asdict, shown))
                for match, compared in zip(matches, aspects, strict=False):
                    match["aspects"] = compared
                print_json({"id": name, "matches": matches, "likely": likely})
                continue
            print(f"{printable(name)}  {printable(index.preview(text), LINE_WIDTH)}")
            print_hits(shown, "  ", aspects)
    kind = "a likely duplicate" if lowest is None else f"a match with a probability of {lowest} or more"
    logger.info(f"{flagged:,} of {len(corpus.ids):,} documents have {kind}.")


def _evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_index(parser)
    add_data(parser)
    _add_duplicate_of(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _evaluate(args: argparse.Namespace) -> None:
    """Measure how well an index finds known duplicates, beside BM25."""
    from ..search.evaluation import evaluate_index
    from ..search.index import Index

    with Index(args.index) as index:
        result = evaluate_index(index, args.data, args.duplicate_of, columns=columns_from(args), split=args.split)
        likely = index.likely
    if args.json:
        print_json(asdict(result), indent=1)
        return
    print(f"Where the originals of {result.duplicates:,} duplicates rank:")
    print(f"{'':<8}{'recall@1':>10}{'recall@5':>10}{'recall@10':>11}{'MRR':>8}")
    for name, figures in result.rankings.items():
        print("{:<8}{:>10.3f}{:>10.3f}{:>11.3f}{:>8.3f}".format(name.replace("bm25", "BM25"), *figures.values()))
    print("\nFirst matches by probability. A real duplicate with no recorded link counts as wrong.")
    print(f"{'at least':<10}{'flagged':>8}{'precision':>11}{'recall':>8}")
    for row in result.thresholds:
        precision = f"{row['precision']:.3f}" if row["flagged"] else "-"
        note = "  likely" if row["probability"] == likely else ""
        print(f"{row['probability']:<10.2f}{row['flagged']:>8.1%}{precision:>11}{row['recall']:>8.3f}{note}")
    print(f"\nOn average, their probability is off by {result.calibration_error:.3f}.")


ACTIONS = {
    "build": (_build_arguments, _build),
    "add": (_add_arguments, _add),
    "remove": (_remove_arguments, _remove),
    "link": (_link_arguments, _link),
    "search": (_search_arguments, _search),
    "match": (_match_arguments, _match),
    "evaluate": (_evaluate_arguments, _evaluate),
}
