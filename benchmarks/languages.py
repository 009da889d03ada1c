"""Train with no backbone named, and score on the test split.

    python benchmarks/languages.py CORPUS [--preset fast] [--documents N] [--test-documents N] [--first-run]

CORPUS is a folder with train and test splits. --first-run starts with no distilled tokens.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import Dataset
from huggingface_hub import constants

from keygen2vec import evaluate_model, load_documents, train


def sample(corpus: Path, split: str, size: int | None) -> Dataset:
    documents = load_documents(corpus, split=split, topic="optional" if split == "test" else "ignored")
    return documents.shuffle(seed=0, keep_in_memory=True).take(size) if size else documents


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--documents", type=int)
    parser.add_argument("--test-documents", type=int)
    parser.add_argument("--first-run", action="store_true")
    parser.add_argument("--out", type=Path, help="keep the model here")
    args = parser.parse_args(arguments)

    documents = sample(args.corpus, "train", args.documents)
    with TemporaryDirectory() as scratch:
        if args.first_run:
            constants.HF_ASSETS_CACHE = scratch
        wall, cpu = time.perf_counter(), time.process_time()
        model = train(documents, args.out or Path(scratch, "model"), preset=args.preset, config=args.config)
        times = f"{time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} CPU s"
    scores = evaluate_model(model, sample(args.corpus, "test", args.test_documents))
    shown = ", ".join(f"{name} {scores[name]:.3f}" for name in ("nmi", "nmi_std", "precision_at_1") if name in scores)
    print(f"{args.corpus.name}, {args.preset}, {len(documents):,} documents: {shown}; trained in {times}", flush=True)


if __name__ == "__main__":
    main()
