"""Sort documents into named groups, find what is rising, and write a page to pass on."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from ..text.titles import title_of
from .arguments import add_data, add_facets, add_model, corpus_from, facets_from, positive_int
from .terminal import printable

if TYPE_CHECKING:
    from ..topics.result import Clustering

logger = logging.getLogger(__name__)

SHOWN = 5  # sub-groups, values of a column and workflow tags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a folder for the tables and the page")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--clusters", metavar="N", type=positive_int, help="the number of groups (default: from the data)")
    how.add_argument("--assign-to", metavar="DIR", type=Path, help="use the groups saved there, exactly as they are")
    parser.add_argument(
        "--follow", metavar="OLD_DIR", type=Path, help="keep that run's numbers, names and edits, and say what changed"
    )
    parser.add_argument("--edits", metavar="FILE", type=Path, help="renames, merges and seeds (default: edits.yaml)")
    parser.add_argument(
        "--exclude",
        metavar="TERM",
        nargs="+",
        action="extend",
        help="tags and words to keep out of names: 'qe-*'",
    )
    parser.add_argument("--by", metavar="COLUMN", help="break each group down by this column")
    parser.add_argument(
        "--recent-days", metavar="N", type=positive_int, help="what is recent for `rising` (default: a few are tried)"
    )
    parser.add_argument("--keep-boilerplate", action="store_true", help="read forms, signatures and quoted mail too")
    add_facets(parser, "give each group a summary")
    parser.add_argument("--no-map", action="store_true", help="leave the map out of the page; it is the slow part")
    parser.add_argument("--title", metavar="TEXT", help="the page's heading (default: the dates or the count)")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="the seed (default: 0)")


def run(args: argparse.Namespace) -> None:
    from ..loading import load_model
    from ..topics.columns import column_values
    from ..topics.pipeline import assign_documents, cluster_documents
    from ..topics.result import PAGE_NAME
    from ..topics.saved import claim_clustering, read_start

    _check_assigning(args)
    _use_edits_in_out(args)
    _, state = read_start(args.assign_to or args.follow, args.edits)
    with claim_clustering(args.out, state, [args.data, args.model, args.facets]):
        model, facets = load_model(args.model), facets_from(args)
        corpus = corpus_from(args, model)
        if args.by:
            column_values(corpus, args.by)  # refuses an unknown column before the work
        if args.assign_to:
            clustering = assign_documents(model, corpus, args.assign_to, recent_days=args.recent_days, facets=facets)
        else:
            names = ("clusters", "seed", "follow", "edits", "recent_days", "keep_boilerplate")
            options = {name: getattr(args, name) for name in names}
            clustering = cluster_documents(model, corpus, exclude=args.exclude or (), facets=facets, **options)
        if not args.no_map:
            logger.info("Drawing the map.")
        clustering.save(args.out, title=args.title, draw_map=not args.no_map, by=args.by)

    _print_groups(clustering, args.by)
    _print_news(clustering, followed=bool(args.follow))
    if tags := clustering.workflow_tags:
        more = f" and {len(tags) - SHOWN:,} more" if len(tags) > SHOWN else ""
        logger.info(printable(f"Kept out of names, as they seem to name no subject: {', '.join(tags[:SHOWN])}{more}."))
    logger.info(f"Wrote the tables and the page to {args.out}. Open {args.out / PAGE_NAME} in a browser.")


def _check_assigning(args: argparse.Namespace) -> None:
    if not args.assign_to:
        return
    if args.assign_to.resolve() in (args.out.resolve(), args.out.resolve() / "clusters.json"):
        raise UserError(f"That would replace the saved clustering in {args.out}. Give --out another folder.")
    if args.follow or args.edits or args.exclude or args.keep_boilerplate:
        raise UserError(
            "--assign-to changes no group, so it takes no --follow, --edits, --exclude or --keep-boilerplate. "
            "Use --follow in its place."
        )


def _use_edits_in_out(args: argparse.Namespace) -> None:
    """A run that is told of no other edits respects those in its own folder."""
    from ..topics.edits import edits_in
    from ..topics.saved import FILE_NAME

    if args.assign_to or args.follow or args.edits or not (edits := edits_in(args.out)).path.exists():
        return
    args.edits = edits.path
    if edits.has_numbers and (args.out / FILE_NAME).exists():
        logger.info(f"Following the groups in {args.out}, since its edits.yaml speaks of them.")
        args.follow = args.out


def _print_groups(clustering: "Clustering", by: str | None) -> None:
    table = clustering.breakdown(by) if by else None
    print("group     size  name, a typical document, and the largest sub-groups")
    for cluster in (cluster for cluster in clustering.clusters if cluster.merged_into is None):
        print(f"{cluster.id:>5} {cluster.size:>8,}  {printable(cluster.name)}")
        lines = [title_of(example["text"]) for example in cluster.summary or cluster.examples[:1]]
        subs = [sub for sub in cluster.subclusters if sub.size]
        if len(subs) > 1:
            lines += [f"- {sub.name} ({sub.size:,})" for sub in subs[:SHOWN]]
            lines += [f"- and {len(subs) - SHOWN} more"] if len(subs) > SHOWN else []
        if table is not None and cluster.size:
            top = table.loc[cluster.id].nlargest(SHOWN).items()
            lines.append(f"{by}: " + ", ".join(f"{value or '(empty)'} {n / cluster.size:.0%}" for value, n in top if n))
        for line in lines:
            print(f"{'':18}{printable(line, 100)}")


def _print_news(clustering: "Clustering", *, followed: bool) -> None:
    if outliers := int(clustering.outliers[clustering.labels >= 0].sum()):
        print(f"\nDocuments that fit no group well: {outliers:,}")
    if clustering.rising:
        print("\nrising  expected  since       name")
        for topic in clustering.rising:
            caveat = f"  (one author filed {topic.one_author:,} of them)" if topic.one_author else ""
            print(f"{topic.recent:>6,} {topic.expected:>9,}  {topic.since}  {printable(topic.name)}{caveat}")
    elif clustering.periods:
        print("\nNothing is rising more than chance explains.")
    if followed:
        lines = [change.text for change in clustering.changes] or ["No group is new, gone, split or merged."]
        print("", *map(printable, lines), sep="\n")
