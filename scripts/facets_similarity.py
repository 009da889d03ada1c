"""Score how alike two texts are, and say which facets matched."""

import argparse
from pathlib import Path

from .arguments import add_model
from .terminal import print_json, printable

WORD_METHODS = ("avg", "prob_avg", "sif", "wmd", "prob_wmd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("text_a", metavar="TEXT_A")
    parser.add_argument("text_b", metavar="TEXT_B")
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=["facets", "sc", "emb", *WORD_METHODS, "hypernymy"],
        default="facets",
        help="the score (default: facets). hypernymy is above 0 if TEXT_A seems the more specific",
    )
    parser.add_argument(
        "--importance", action="store_true", help=f"weigh words by importance, in {', '.join(WORD_METHODS)}"
    )
    parser.add_argument("--explain", action="store_true", help="pair each facet of TEXT_A with the closest of TEXT_B")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="also write a page with the facets aligned")


def run(args: argparse.Namespace) -> None:
    from ..errors import UserError
    from ..facets import word_mover
    from ..facets.page import save_facet_page
    from ..loading import load_model

    if args.importance and args.method not in WORD_METHODS:
        raise UserError(f"--importance weighs words, so it needs one of these as --method: {', '.join(WORD_METHODS)}.")
    model = load_model(args.model, "multifacet")
    question = args.text_a, args.text_b, args.method
    if args.method in word_mover.METHODS:
        (score,) = word_mover.word_mover_similarity(model, *question, importance=args.importance)
    else:
        (score,) = model.similarity(*question, importance=args.importance)
    if args.out:
        save_facet_page(model, [args.text_a, args.text_b], args.out, aligned=True)
    matches = model.match_facets(args.text_a, args.text_b) if args.explain else []
    if args.json:
        print_json({"method": args.method, "score": float(score)} | ({"matches": matches} if args.explain else {}))
        return
    print(f"{score:.4f}")
    if args.explain:
        print("weight  cosine  facet of A ~ closest facet of B")
    for match in matches:
        words = " ~ ".join(", ".join(match[side]) for side in ("words_a", "words_b"))
        print(f"{match['weight']:6.2f}  {match['cosine']:6.2f}  {printable(words)}")
