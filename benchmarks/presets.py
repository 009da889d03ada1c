"""Train presets with their defaults and score them on the test split: the tables of docs/results.md.

    python benchmarks/presets.py CORPUS... --out DIR [--methods fast,best,paper,backbone,fast+extracted]

A corpus is a folder with train and test splits. Each row is printed as JSON and kept, so a stopped run goes on.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def train(corpus: Path, method: str, out: Path) -> dict[str, float]:
    """Run the real command, and measure all of it, start-up included."""
    preset, _, extracted = method.partition("+")
    command = [sys.executable, "-m", "keygen2vec", "train", str(corpus), "--out", str(out), "--preset", preset]
    began = time.monotonic()
    process = subprocess.Popen(command + ["--resume"] + ["--extract-keywords"] * bool(extracted), stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Training {method} on {corpus} failed.")
    return {
        "wall_seconds": time.monotonic() - began,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss / 2**20,
    }


def untouched_backbone() -> Any:
    from sentence_transformers import SentenceTransformer

    from keygen2vec.training.settings import load_settings

    model = SentenceTransformer(load_settings("best")["model"]["backbone"])
    return SimpleNamespace(encode=lambda texts: model.encode(texts, normalize_embeddings=True))


def measure(corpus: Path, method: str, out: Path) -> dict[str, Any]:
    cost = {} if method == "backbone" else train(corpus, method, out)
    from keygen2vec import evaluate_model, load_documents, load_model

    model = untouched_backbone() if method == "backbone" else load_model(out)
    scores = evaluate_model(model, load_documents(corpus, split="test", topic="required"))
    return {"corpus": corpus.name, "method": method} | {
        name: round(value, 3) for name, value in (scores | cost).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--methods", default="backbone,fast,best,paper")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for corpus in args.corpora:
        for method in args.methods.split(","):
            row = args.out / f"{corpus.name}-{method}.json"
            if not row.exists():
                row.write_text(json.dumps(measure(corpus, method, row.with_suffix(""))))
            print(row.read_text(), flush=True)


if __name__ == "__main__":
    main()
