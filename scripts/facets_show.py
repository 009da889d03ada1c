"""Show each facet's nearest words, and each word's importance."""

import argparse
from pathlib import Path

from .arguments import add_model, positive_int
from .terminal import print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="+", help="a sentence, a phrase or a word, in quotes")
    parser.add_argument("--top-k", metavar="N", type=positive_int, default=3, help="words for each facet (default: 3)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each text")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="also write a page with the words shaded")


def run(args: argparse.Namespace) -> None:
    from ..errors import UserError
    from ..facets.page import save_facet_page
    from ..loading import load_model

    if not all(text.strip() for text in args.texts):
        raise UserError("A text is empty, so there is nothing to show. Give a sentence, a phrase or a word.")
    model = load_model(args.model, "multifacet")
    if args.out:
        save_facet_page(model, args.texts, args.out, top_k=args.top_k)
    for number, text in enumerate(args.texts):
        nearest, weights = model.nearest_words(text, args.top_k), model.facet_weights(text)[0].tolist()
        importance = model.word_importance(text)
        if args.json:
            facets = [{"weight": weight, "words": words} for weight, words in zip(weights, nearest, strict=True)]
            print_json({"text": text, "facets": facets, "importance": importance})
            continue
        print(f"\n{printable(text)}" if number else printable(text))
        print("facet  weight  nearest words")
        for facet in sorted(range(len(weights)), key=lambda facet: -weights[facet]):
            words = ", ".join(f"{word} {cosine:.2f}" for word, cosine in nearest[facet])
            print(f"{facet:5}  {weights[facet]:6.2f}  {printable(words)}")
        print(printable("importance: " + ", ".join(f"{word} {weight:.2f}" for word, weight in importance)))
