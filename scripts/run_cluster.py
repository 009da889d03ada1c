"""Sort documents into named groups, and draw their map."""

import argparse
import logging
from pathlib import Path

from ..errors import UserError
from ..outputs import check_output_folder
from .arguments import add_data, add_model, columns_from, positive_int
from .terminal import printable

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        required=True,
        help="a folder for assignments.csv, clusters.json, report.html",
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--clusters", metavar="N", type=positive_int, help="the number of groups (default: from the data)")
    how.add_argument("--assign-to", metavar="DIR", type=Path, help="use the groups that an earlier run saved there")
    parser.add_argument("--title", metavar="TEXT", help="the report's heading (default: the name of DATA)")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="the seed (default: 0)")


def run(args: argparse.Namespace) -> None:
    from ..data import load_documents
    from ..loading import load_model
    from ..topics.clusters import OUTPUT_FILES, assign_documents, cluster_documents

    check_output_folder(args.out, OUTPUT_FILES)
    if args.assign_to and args.assign_to.resolve() in (args.out.resolve(), args.out.resolve() / "clusters.json"):
        raise UserError(f"That would replace the saved clustering in {args.out}. Give --out another folder.")
    model = load_model(args.model)
    documents = load_documents(args.data, columns_from(args), split=args.split)
    if args.assign_to:
        clustering = assign_documents(model, documents, args.assign_to)
    else:
        clustering = cluster_documents(model, documents, clusters=args.clusters, seed=args.seed)

    logger.info("Drawing the map.")
    clustering.save(args.out, title=args.title or printable(Path(args.data).absolute().name))
    print("group     size  name and a typical document")
    for cluster in clustering.clusters:
        print(f"{cluster.id:>5} {cluster.size:>8,}  {printable(cluster.name)}")
        for example in cluster.examples[:1]:
            print(f"{'':18}{printable(example['text'], 100)}")
    logger.info(f"Wrote {', '.join(OUTPUT_FILES)} to {args.out}. Open {args.out / 'report.html'} in a browser.")
