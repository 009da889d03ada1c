"""Upload a model, or the clustering metric, to the Hugging Face Hub."""

import argparse

from ..errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", nargs="?", help="a model's folder or Hub id")
    parser.add_argument("repo", metavar="REPO", help="the repository, as USER/NAME")
    parser.add_argument("--metric", action="store_true", help="upload the metric as a Space, in place of a model")
    parser.add_argument("--private", action="store_true", help="push only to a private repository")


def run(args: argparse.Namespace) -> None:
    if bool(args.model) == args.metric:
        raise UserError("Give either MODEL REPO or --metric REPO.")
    from ..hub.upload import push_metric, push_model

    if args.metric:
        print(push_metric(args.repo, private=args.private))
    else:
        print(push_model(args.model, args.repo, private=args.private))
