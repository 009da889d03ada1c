"""Write a model in another library's format, which runs with no code of ours."""

import argparse
from pathlib import Path

from ..errors import UserError
from .arguments import add_model, add_task
from .terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--format",
        choices=["sentence-transformers", "model2vec", "onnx"],
        default="model2vec",
        help="model2vec (the default) takes only a fast model, and only onnx gives tags and fields too",
    )
    add_task(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier export")
    parser.add_argument("--quantize", action="store_true", help="with onnx: store the weights as 8-bit integers")


def run(args: argparse.Namespace) -> None:
    if args.quantize and args.format != "onnx":
        raise UserError("--quantize needs --format onnx.")
    from .. import export_model2vec, export_onnx, export_sentence_transformers, load_model

    model = load_model(args.model, "keygen2vec")
    if args.format == "onnx":
        cosine = export_onnx(model, args.out, task=args.task, quantize=args.quantize)
    elif args.format == "model2vec":
        cosine = export_model2vec(model, args.out, task=args.task)
    else:
        cosine = export_sentence_transformers(model, args.out, task=args.task)
    where = printable(str(args.out))
    print(f"Exported the {args.task} vector to {where}. Its mean cosine with the model's is {cosine:.4f}.")
