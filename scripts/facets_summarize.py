"""Choose the sentences that best cover an article."""

import argparse
import sys
from pathlib import Path

from .arguments import add_encoding, add_model, positive_int
from .terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("article", metavar="FILE", help="a text file, or - for standard input")
    parser.add_argument("--count", metavar="N", type=positive_int, default=3, help="sentences to choose (default: 3)")
    parser.add_argument("--no-position", action="store_true", help="ignore the sentences' order, as Chang et al. do")
    add_encoding(parser)


def run(args: argparse.Namespace) -> None:
    from ..errors import UserError
    from ..facets.prose import decode_text, read_text
    from ..loading import load_model
    from ..text.sentences import split_sentences

    if args.article == "-":
        text = decode_text(sys.stdin.buffer.read(), "The input", args.encoding)
    elif " " in args.article and not Path(args.article[:200]).exists():
        raise UserError(
            f"There is no file {printable(args.article, 60)}. Give the article as a file, or pipe it in with -."
        )
    else:
        text = read_text(Path(args.article), args.encoding)
    if not (sentences := split_sentences(text)):
        raise UserError("The article has no sentences, so there is nothing to summarise.")
    model = load_model(args.model, "multifacet")
    for sentence in model.summarize(sentences, args.count, use_position=not args.no_position):
        print(printable(sentence))
