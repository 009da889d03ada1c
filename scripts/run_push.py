"""Upload a model, an export or the clustering metric to a private repository on the Hugging Face Hub."""

import argparse

from ..errors import UserError
from .arguments import add_visibility


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", nargs="?", help="a model's folder or Hub id, or an export")
    parser.add_argument("repo", metavar="REPO", help="the repository, as USER/NAME")
    parser.add_argument("--metric", action="store_true", help="upload the metric as a Space, in place of a model")
    add_visibility(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.model) == args.metric:
        raise UserError("Give either MODEL REPO or --metric REPO.")
    from ..hub.upload import push_metric, push_model

    if args.metric:
        print(push_metric(args.repo, private=not args.public))
    else:
        print(push_model(args.model, args.repo, private=not args.public))
