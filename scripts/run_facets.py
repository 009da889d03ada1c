"""Train and use multi-facet embeddings: several readable vectors for each sentence or phrase."""

import argparse
import sys
from pathlib import Path

from ..errors import UserError
from ..training.presets import facet_presets
from .arguments import add_encoding, add_model, add_training, columns_from, positive_int
from .publishing import published
from .terminal import print_json, printable

WORD_METHODS = ("avg", "prob_avg", "sif", "wmd", "prob_wmd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    for name, (add_own, action) in ACTIONS.items():
        add_own(actions.add_parser(name, help=action.__doc__, description=action.__doc__))


def run(args: argparse.Namespace) -> None:
    _, action = ACTIONS[args.action]
    action(args)


def _train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", nargs="+", help="text files, folders, tables or Hub data set ids")
    add_training(parser)
    parser.add_argument(
        "--preset",
        choices=facet_presets(),
        default="small",
        help="small: sentences, on a CPU (the default); pretrained: on top of a Hub encoder, for a few hundred "
        "documents; phrase: phrases and words; poster: the published method; paper: the same at the published sizes",
    )
    parser.add_argument("--facets", metavar="K", type=positive_int, help="vectors for each text (default: 10)")
    parser.add_argument("--loss", choices=["nnsc", "kmeans"], help="sparse coding (the default) or k-means")
    parser.add_argument(
        "--word-space",
        metavar="SOURCE",
        help="a Hub encoder to distil (default: MiniLM), a GloVe or word2vec file, another multi-facet model's folder, "
        "or `corpus` to train word vectors on DATA",
    )
    parser.add_argument("--backbone", metavar="NAME", help="the Hub encoder or folder for --preset pretrained")
    parser.add_argument(
        "--text", metavar="COLUMN", nargs="+", action="extend", help="a table's text column, or several to join"
    )
    parser.add_argument(
        "--split", metavar="NAME", help="the split to read, or several (default: train, if there is one)"
    )
    add_encoding(parser)


def _train(args: argparse.Namespace) -> None:
    """Train a multi-facet model on plain text."""
    from ..facets.trainer import train_facets

    with published(args):
        train_facets(
            args.data,
            args.out,
            preset=args.preset,
            config=args.config,
            facets=args.facets,
            loss=args.loss,
            word_space=args.word_space,
            backbone=args.backbone,
            columns=columns_from(args),
            split=args.split,
            seed=args.seed,
            epochs=args.epochs,
            resume=args.resume,
            stream=args.stream,
        )


def _show_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="+", help="a sentence, a phrase or a word, in quotes")
    parser.add_argument("--top-k", metavar="N", type=positive_int, default=3, help="words for each facet (default: 3)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each text")
    parser.add_argument("--out", metavar="FILE.html", type=Path, help="also write a page with the words shaded")


def _show(args: argparse.Namespace) -> None:
    """Show each facet's nearest words, and each word's importance."""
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


def _similarity_arguments(parser: argparse.ArgumentParser) -> None:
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


def _similarity(args: argparse.Namespace) -> None:
    """Score how alike two texts are, and say which facets matched."""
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


def _summarize_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("article", metavar="FILE", help="a text file, or - for standard input")
    parser.add_argument("--count", metavar="N", type=positive_int, default=3, help="sentences to choose (default: 3)")
    parser.add_argument("--no-position", action="store_true", help="ignore the sentences' order, as Chang et al. do")
    add_encoding(parser)


def _summarize(args: argparse.Namespace) -> None:
    """Choose the sentences that best cover an article."""
    from ..facets.prose import decode_text, read_text, visible_sentences
    from ..loading import load_model

    if args.article == "-":
        text = decode_text(sys.stdin.buffer.read(), "The input", args.encoding)
    elif " " in args.article and not Path(args.article[:200]).exists():
        raise UserError(
            f"There is no file {printable(args.article, 60)}. Give the article as a file, or pipe it in with -."
        )
    else:
        text = read_text(Path(args.article), args.encoding)
    if not (sentences := visible_sentences(text)):
        raise UserError("The article has no sentences, so there is nothing to summarise.")
    model = load_model(args.model, "multifacet")
    for sentence in model.summarize(sentences, args.count, use_position=not args.no_position):
        print(printable(sentence))


def _evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        type=Path,
        help="holds a folder for each set: stsb, semeval2013-5a, turney2012, bird, hypenet, cnndm, cnndm-realsumm",
    )
    parser.add_argument("--sets", metavar="NAME,...", help="the sets to run (default: all that FOLDER holds)")
    parser.add_argument("--split", metavar="NAME", default="test", help="for sets that have splits (default: test)")
    parser.add_argument(
        "--baselines",
        choices=["all", "fast", "none"],
        default="all",
        help="fast leaves out BERT and MiniLM, which need a download and most of the time (default: all)",
    )
    parser.add_argument("--limit", metavar="N", type=positive_int, help="use only each set's first N rows")
    parser.add_argument("--json", action="store_true", help="print JSON: set, then method, then measure")


def _evaluate(args: argparse.Namespace) -> None:
    """Score a multi-facet model on similarity, phrase and summary test sets, beside baselines."""
    from ..facets.evaluation import evaluate_facets
    from ..loading import load_model

    sets = args.sets.replace(",", " ").split() if args.sets else None
    model = load_model(args.model, "multifacet")
    results = evaluate_facets(
        model, args.folder, sets=sets, split=args.split, baselines=args.baselines, limit=args.limit
    )
    if args.json:
        print_json(results, indent=2)
    else:
        print("\n\n".join(_table(name, methods) for name, methods in results.items()))


def _table(name: str, methods: dict[str, dict[str, float]]) -> str:
    measures = list(dict.fromkeys(measure for scores in methods.values() for measure in scores))
    rows = [[name, *measures]]
    rows += [[method, *(_cell(scores.get(measure)) for measure in measures)] for method, scores in methods.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}" if value > 1.001 else f"{value:.3f}"


ACTIONS = {
    "train": (_train_arguments, _train),
    "show": (_show_arguments, _show),
    "similarity": (_similarity_arguments, _similarity),
    "summarize": (_summarize_arguments, _summarize),
    "evaluate": (_evaluate_arguments, _evaluate),
}
