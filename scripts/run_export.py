"""Write a model in another library's format."""

import argparse
from pathlib import Path

from ..errors import UserError
from .arguments import add_model
from .terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--format",
        choices=["model2vec", "onnx"],
        default="model2vec",
        help="model2vec: a fast model's vectors (the default); onnx: a fast or best model's vectors and tags",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier export")
    parser.add_argument("--quantize", action="store_true", help="with onnx: store the weights as 8-bit integers")


def run(args: argparse.Namespace) -> None:
    if args.quantize and args.format != "onnx":
        raise UserError("--quantize needs --format onnx.")
    from .. import export_model2vec, export_onnx, load_model

    if args.format == "onnx":
        cosine = export_onnx(load_model(args.model, "keygen2vec"), args.out, quantize=args.quantize)
        print(
            f"Exported to {printable(str(args.out))}. Its vectors have a mean cosine of {cosine:.4f} with the model's."
        )
    else:
        export_model2vec(load_model(args.model), args.out)
        print(f"Exported to {printable(str(args.out))}")
