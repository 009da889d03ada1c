"""Train a multi-facet model on plain text."""

import argparse

from ..training.presets import facet_presets
from .arguments import add_encoding, add_training, columns_from, positive_int
from .publishing import published


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> None:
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
