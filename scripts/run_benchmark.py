"""Compare KeyGen2Vec with the paper's baselines and today's peers, on your own data."""

import argparse
from pathlib import Path

from .arguments import add_columns, columns_from, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help="files, folders or Hub data set ids")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or one to go on in")
    parser.add_argument(
        "--methods", metavar="NAME,...", type=_names, help="such as fast,minilm,fasttext (default: all the main ones)"
    )
    parser.add_argument(
        "--studies",
        metavar="NAME,...",
        type=_names,
        default=[],
        help="any of noise, lda, cross-cutting, few-shot, fields, pictures",
    )
    parser.add_argument("--seeds", metavar="N", type=positive_int, default=1, help="runs of each method (default: 1)")
    parser.add_argument("--backbone", metavar="NAME", help="the Hub encoder or folder to use in place of MiniLM")
    parser.add_argument(
        "--word-vectors",
        metavar="NAME=FILE",
        type=_named_file,
        action="append",
        default=[],
        help="a GloVe or word2vec file, for the methods avg-NAME and dc-NAME; may be repeated",
    )
    parser.add_argument(
        "--duplicate-of", metavar="COLUMN", help="known duplicates, for retrieval (default: duplicate_of)"
    )
    add_columns(parser.add_argument_group("reading DATA"))


def run(args: argparse.Namespace) -> None:
    from ..benchmarking.benchmark import benchmark

    benchmark(
        args.data,
        args.out,
        methods=args.methods,
        studies=args.studies,
        seeds=args.seeds,
        backbone=args.backbone,
        word_vectors=dict(args.word_vectors),
        columns=columns_from(args),
        duplicate_of=args.duplicate_of,
    )
    print((args.out / "results.md").read_text(encoding="utf-8"), end="")


def _names(value: str) -> list[str]:
    return value.lower().replace(",", " ").split()


def _named_file(value: str) -> tuple[str, Path]:
    name, _, path = value.partition("=")
    if not path:
        raise argparse.ArgumentTypeError(f"expected NAME=FILE, such as glove100=glove.6B.100d.txt, not {value!r}")
    return name.lower(), Path(path).expanduser()
