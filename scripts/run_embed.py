"""Write a vector for each document."""

import argparse
from pathlib import Path

from .arguments import add_data, add_model, columns_from
from .terminal import printable, with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="FILE.npy, or FILE.parquet with the ids"
    )


def run(args: argparse.Namespace) -> None:
    from ..coverage import reporting_unread
    from ..data.documents import counting_empty_texts, iter_documents
    from ..export.embedding_files import claim_embeddings, write_embeddings

    with claim_embeddings(args.out, inputs=[args.data]):
        from ..loading import load_model

        model = load_model(args.model)
        batches = iter_documents(args.data, columns_from(args, model), split=args.split, keywords="ignored")
        batches = reporting_unread(model, counting_empty_texts(batches))
        rows = write_embeddings(model, with_progress(batches, "embedding"), args.out)
    print(f"Wrote {rows} vectors to {printable(str(args.out))}")
