"""Our speed as a ratio to a peer's, side by side on the same threads. OMP_NUM_THREADS and RAYON_NUM_THREADS set those.

    python benchmarks/speed.py CORPUS [--parts train,encode,best,paper]

CORPUS is a folder with train and test splits. `encode` uses the models that `train` makes, so it runs that too.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
import torch
from datasets import Dataset
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

from keygen2vec import export_model2vec, load_documents, load_model, train
from keygen2vec.backbone import Backbone
from keygen2vec.benchmarking.baselines.fast_text import SETTINGS, as_line, write_examples
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.benchmarking.baselines.sentence_encoders import FineTunedEncoder
from keygen2vec.data.pairs import count_tags, expand_pairs
from keygen2vec.training.batching import epoch_batches
from keygen2vec.training.keygen.presets import keygen_settings
from keygen2vec.training.keygen.start import new_model
from keygen2vec.training.keygen.task import KeyGenTask

TRANSFORMER_TEXTS = 1000
TRANSFORMER_DOCUMENTS = 1280  # 20 batches
PAPER_BATCHES = 20


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The shortest wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def rate(work: Callable[[list[str]], Any], texts: list[str]) -> float:
    return len(texts) / seconds(partial(work, texts), repeats=3)


def report(work: str, ours: float, theirs: float, peer: str, unit: str) -> None:
    print(f"{work}: {ours:,.1f} {unit}; {peer}: {theirs:,.1f}; ratio {ours / theirs:.2f}", flush=True)


def train_fast(corpus: Path, documents: Dataset, folder: Path) -> None:
    """Two whole processes. fastText's reads a file that is ready for it."""
    Backbone.load(Setup.backbone).token_vectors()  # cached from here on
    command = [sys.executable, "-m", "keygen2vec", "train", corpus, "--preset", "fast", "--out", folder / "fast"]
    ours = seconds(partial(subprocess.run, command, check=True, stdout=sys.stderr))
    write_examples(documents, folder / "train.txt")
    settings = SETTINGS | {"input": str(folder / "train.txt"), "epoch": 25, "thread": torch.get_num_threads()}
    script = f"import fasttext; fasttext.train_supervised(**{settings}).save_model({str(folder / 'fasttext.bin')!r})"
    report(
        "train fast",
        ours,
        seconds(partial(subprocess.run, [sys.executable, "-c", script], check=True)),
        "fastText",
        "s",
    )


def encode_fast(texts: list[str], folder: Path) -> None:
    model, peer = load_model(folder / "fast"), fasttext.load_model(str(folder / "fasttext.bin"))
    export_model2vec(model, folder / "model2vec")
    exported, lines = StaticModel.from_pretrained(folder / "model2vec"), [as_line(text) for text in texts]
    minilm = rate(SentenceTransformer(Setup.backbone).encode, texts[:TRANSFORMER_TEXTS])
    report("fast, encode", rate(model.encode, texts), minilm, "MiniLM", "texts/s")
    theirs = rate(lambda batch: [peer.get_sentence_vector(line) for line in batch], lines)
    report("fast in model2vec", rate(exported.encode, texts), theirs, "fastText", "texts/s")
    report(
        "fast, tags",
        rate(model.generate_keywords, texts),
        rate(partial(peer.predict, k=5), lines),
        "fastText",
        "texts/s",
    )


def compare_best(documents: Dataset, texts: list[str], folder: Path) -> None:
    """One epoch each over the same documents, loading included."""
    documents, texts = documents.shuffle(seed=0).take(TRANSFORMER_DOCUMENTS), texts[:TRANSFORMER_TEXTS]
    ours = seconds(partial(train, documents, folder / "best", preset="best", epochs=1))
    theirs = seconds(partial(FineTunedEncoder(Setup(folder), epochs=1).fit, documents))
    report("best, an epoch", ours, theirs, "sentence-transformers", "s")
    theirs = rate(SentenceTransformer(Setup.backbone).encode, texts)
    report("best, encode", rate(load_model(folder / "best").encode, texts), theirs, "sentence-transformers", "texts/s")


def compare_paper(documents: Dataset) -> None:
    """The same updates on the same batches, with each document encoded once, or once for each of its tags."""
    settings = keygen_settings("paper")
    model = new_model(settings.model, list(count_tags(documents)), documents).train()
    pairs = expand_pairs(documents, model.tokenize, model.config.tags)
    task, optimizer = (
        KeyGenTask(model, pairs, pairs, settings.keywords),
        torch.optim.Adam(model.parameters(), fused=True),
    )
    planned = epoch_batches(pairs.with_format("numpy")[:]["length"], settings.training.batch_size, 0, 0)
    shared = [pairs[rows.tolist()] for rows in planned[:PAPER_BATCHES]]
    apart = [
        {
            "input_ids": [ids for ids, labels in zip(rows["input_ids"], rows["labels"], strict=True) for _ in labels],
            "labels": [[label] for labels in rows["labels"] for label in labels],
        }
        for rows in shared
    ]

    def updates(batches: list[dict[str, list]]) -> None:
        for rows in batches:
            task.loss(model, task.collate(rows), 0).backward()
            optimizer.step()
            optimizer.zero_grad()

    ours, theirs = (PAPER_BATCHES / seconds(partial(updates, batches), repeats=2) for batches in (shared, apart))
    report("paper", ours, theirs, "each pair on its own", "updates/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--parts", default="train,encode,best,paper")
    args = parser.parse_args()
    documents, parts = load_documents(args.corpus, split="train"), args.parts.split(",")
    texts = load_documents(args.corpus, split="test")[:]["text"]
    with TemporaryDirectory() as name:
        if "train" in parts or "encode" in parts:
            train_fast(args.corpus, documents, Path(name))
        if "encode" in parts:
            encode_fast(texts, Path(name))
        if "best" in parts:
            compare_best(documents, texts, Path(name))
    if "paper" in parts:
        compare_paper(documents)


if __name__ == "__main__":
    main()
