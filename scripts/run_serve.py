"""Open the triage desk, and answer over HTTP: embeddings, fields, tags, duplicates, search and topics."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's folder or Hub id, or a folder from `triage init`")
    parser.add_argument("--index", metavar="INDEX", type=Path, help="a folder from `index build`")
    parser.add_argument("--topics", metavar="DIR", type=Path, help="a folder from `cluster`, made with this model")
    parser.add_argument("--host", metavar="ADDRESS", default="127.0.0.1", help="where to listen (default: 127.0.0.1)")
    parser.add_argument("--port", metavar="N", type=int, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_argument(
        "--allow-no-key", action="store_true", help="listen beyond this machine without KEYGEN2VEC_API_KEY"
    )
    parser.add_argument("--apply", action="store_true", help="with a triage folder: act on the tracker's webhooks")


def run(args: argparse.Namespace) -> None:
    from ..serving.server import serve

    serve(
        args.model,
        index=args.index,
        topics=args.topics,
        host=args.host,
        port=args.port,
        allow_no_key=args.allow_no_key,
        apply=args.apply,
    )
