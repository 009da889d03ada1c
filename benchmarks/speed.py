"""Our speed as a ratio to a peer's, side by side on the same threads. OMP_NUM_THREADS and RAYON_NUM_THREADS set those.

    python benchmarks/speed.py CORPUS [--parts train,encode,start,serve,best,paper]

CORPUS is a folder with train and test splits. `encode`, `start` and `serve` use the models that `train` makes, so they
run that too. `serve` needs ApacheBench (`ab`).
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import fasttext
import torch
from datasets import Dataset
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

from keygen2vec import Corpus, KeyGen2VecModel, export_model2vec, export_onnx, load_documents, load_model, train
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.benchmarking.baselines.sentence_encoders import FineTunedEncoder
from keygen2vec.benchmarking.baselines.taggers import FASTTEXT_SETTINGS, as_line, write_examples
from keygen2vec.data.pairs import count_tags, expand_pairs
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.training.choices import keygen_settings
from keygen2vec.training.keygen_task import KeyGenTask
from keygen2vec.training.loop import epoch_batches
from keygen2vec.training.recipes import new_model
from keygen2vec.utils.backbone import Backbone
from keygen2vec.utils.hardware import has_fast_bfloat16

TRANSFORMER_TEXTS = 500
SCORED_TEXTS = 2000
CLIENTS, REQUESTS = 16, 2000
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
    write_examples(Corpus.of(documents), folder / "train.txt")
    settings = FASTTEXT_SETTINGS | {"input": str(folder / "train.txt"), "epoch": 25, "thread": torch.get_num_threads()}
    script = f"import fasttext; fasttext.train_supervised(**{settings}).save_model({str(folder / 'fasttext.bin')!r})"
    report(
        "train fast",
        ours,
        seconds(partial(subprocess.run, [sys.executable, "-c", script], check=True)),
        "fastText",
        "s",
    )


def encode_fast(texts: list[str], folder: Path) -> None:
    model, peer = load_model(folder / "fast", "keygen2vec"), fasttext.load_model(str(folder / "fasttext.bin"))
    export_model2vec(model, folder / "model2vec")
    exported, lines = StaticModel.from_pretrained(folder / "model2vec"), [as_line(text) for text in texts]
    theirs = rate(lambda batch: [peer.get_sentence_vector(line) for line in batch], lines)
    report("fast, encode", rate(model.encode, texts), theirs, "fastText", "texts/s")
    plain = KeyGen2VecModel.from_pretrained(folder / "fast")
    report("fast, encode under AutoModel", rate(plain.encode, texts), theirs, "fastText", "texts/s")
    report("fast in model2vec", rate(exported.encode, texts), theirs, "fastText", "texts/s")
    theirs = rate(partial(peer.predict, k=5), lines)
    report("fast, generate_keywords", rate(model.generate_keywords, texts), theirs, "fastText", "texts/s")
    report("fast, suggest_tags", rate(model.suggest_tags, texts), theirs, "fastText", "texts/s")


def tag_one(model: Path, text: str, folder: Path) -> None:
    """Whole processes. transformers imports next to nothing until one of its classes is named."""

    def python(*arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True), repeats=3)

    (folder / "one.jsonl").write_text(json.dumps({"text": text}))
    ours = python("-m", "keygen2vec", "tag", model, folder / "one.jsonl")
    for code in ("import torch; from transformers import PreTrainedModel", "import torch, transformers"):
        report("tag, one text", ours, python("-c", code), code, "s")


def load_server(model: Path, text: str, folder: Path) -> None:
    """CLIENTS send one text each, again and again, to a server on loopback. Any failed request stops the benchmark."""

    def requests_a_second(address: str, body: object = None) -> float:
        (folder / "body.json").write_text(json.dumps(body))
        post = ["-p", str(folder / "body.json"), "-T", "application/json"] if body else []
        command = ["ab", "-q", "-l", "-c", str(CLIENTS), "-n", str(REQUESTS), *post, address]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        if "Non-2xx" in printed or not re.search(r"Failed requests: +0\n", printed):
            raise RuntimeError(printed)
        return float(re.findall(r"Requests per second: +(\S+)", printed)[0])

    command = [sys.executable, "-m", "keygen2vec", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr or () if "Listening" in line).split()[-1]
            for route, body in {"/v1/embeddings": {"input": text}, "/tags": {"texts": [text]}}.items():
                rounds = [
                    (requests_a_second(address + route, body), requests_a_second(f"{address}/health")) for _ in range(3)
                ]
                ours, bare = map(median, zip(*rounds, strict=True))
                report(f"serve {route}", ours, bare, "/health", "requests/s")
        finally:
            server.terminate()


def compare_best(documents: Dataset, test: dict[str, list], folder: Path) -> None:
    """One epoch each over the same documents, loading included. Then the model in torch, in ONNX, and in 8 bits."""
    documents = documents.shuffle(seed=0).take(TRANSFORMER_DOCUMENTS)
    ours = seconds(partial(train, documents, folder / "best", preset="best", backbone=Setup.backbone, epochs=1))
    theirs = seconds(partial(FineTunedEncoder(Setup(folder), epochs=1).fit, Corpus.of(documents)))
    report("best, an epoch", ours, theirs, "sentence-transformers", "s")
    compare_onnx(folder / "best", test, folder)


def compare_onnx(best: Path, test: dict[str, list], folder: Path) -> None:
    model, texts = load_model(best, "keygen2vec"), test["text"][:TRANSFORMER_TEXTS]
    export_onnx(model, folder / "onnx")
    export_onnx(model, folder / "int8", quantize=True)
    models = {"torch": model, "ONNX": load_model(folder / "onnx"), "int8 ONNX": load_model(folder / "int8")}
    peer = SentenceTransformer(Setup.backbone)
    theirs = rate(peer.encode, texts)
    for name, own in models.items():
        report(f"best, encode in {name}", rate(own.encode, texts), theirs, "sentence-transformers", "texts/s")
    if has_fast_bfloat16():
        ours, theirs = rate(model.encode, texts), rate(peer.bfloat16().encode, texts)
        report("best, encode in torch", ours, theirs, "sentence-transformers in bfloat16", "texts/s")
    exact, small = (models[name].encode(test["text"]) for name in ("torch", "int8 ONNX"))
    print(f"best in int8: mean cosine {(exact * small).sum(1).mean():.4f}")
    if "topic" in test:
        print(
            "NMI in torch, and in int8:", *(f"{score_clustering(v, test['topic'])['nmi']:.4f}" for v in (exact, small))
        )


def compare_paper(documents: Corpus) -> None:
    """The same updates on the same batches, with each document encoded once, or once for each of its tags."""
    settings = keygen_settings("paper")
    model = new_model(settings.model, list(count_tags(documents.tags)), documents.texts).train()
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
    parser.add_argument("--parts", default="train,encode,start,serve,best,paper")
    args = parser.parse_args()
    documents, parts = load_documents(args.corpus, split="train"), args.parts.split(",")
    test = load_documents(args.corpus, split="test", topic="optional").shuffle(seed=0)
    texts = test[:]["text"]
    with TemporaryDirectory() as name:
        if {"train", "encode", "start", "serve"} & set(parts):
            train_fast(args.corpus, documents, Path(name))
        if "encode" in parts:
            encode_fast(texts, Path(name))
        if "start" in parts:
            tag_one(Path(name, "fast"), texts[0], Path(name))
        if "serve" in parts:
            load_server(Path(name, "fast"), texts[0], Path(name))
        if "best" in parts:
            compare_best(documents, test[:SCORED_TEXTS], Path(name))
    if "paper" in parts:
        compare_paper(Corpus.of(documents))


if __name__ == "__main__":
    main()
