"""Checks that need a GPU, and the speed of `fast` and `best` there beside sentence-transformers.

    python benchmarks/gpu.py [CORPUS] [--device cuda]

Without CORPUS it takes the demo's tickets. It exits with 1 if a check fails.
"""

import argparse
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np
from sentence_transformers import SentenceTransformer

from keygen2vec import UserError, load_documents, load_model, train, train_facets, using_device
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.training.keygen_task import KeyGenTask

DOCUMENTS, STEPS = 2000, 12
SHORT = {"training": {"max_steps": STEPS}}


def rate(encode: Callable[[list[str]], Any], texts: list[str]) -> float:
    encode(texts[:100])  # kernels load on first use
    start = time.perf_counter()
    encode(texts)
    return len(texts) / (time.perf_counter() - start)


def train_with_a_break(run: Callable[..., Any]) -> Any:
    loss = KeyGenTask.loss

    def interrupting(task: KeyGenTask, model: Any, batch: Any, step: int) -> Any:
        if step == 1 and task.model.training:
            signal.raise_signal(signal.SIGINT)
        return loss(task, model, batch, step)

    with mock.patch.object(KeyGenTask, "loss", interrupting), suppress(KeyboardInterrupt):
        run()
    return run(resume=True)


def agrees_with_the_cpu(model: Any, folder: Path, texts: list[str]) -> bool:
    with using_device("cpu"):
        return bool((model.encode(texts) * load_model(folder).encode(texts)).sum(1).min() > 0.999)


def run_checks(corpus: str, device: str, folder: Path) -> dict[str, bool]:
    documents = load_documents(corpus)
    documents = documents.take(min(len(documents), DOCUMENTS))
    texts, checks = documents[:]["text"], {}
    for preset in ("paper", "fast", "best"):
        whole, broken = (
            partial(train, documents, folder / preset / name, preset=preset, config=SHORT) for name in "ab"
        )
        model = whole()
        checks[f"{preset} trains on {device}"] = model.device.type == device.partition(":")[0]
        checks[f"{preset} gives the CPU's vectors"] = agrees_with_the_cpu(model, folder / preset / "a", texts[:64])
        checks[f"{preset} suggests tags"] = all(model.suggest_tags(texts[:8]))
        resumed = train_with_a_break(broken)
        checks[f"{preset} resumes exactly"] = np.array_equal(resumed.encode(texts[:64]), model.encode(texts[:64]))
        peer = rate(SentenceTransformer(model.config.backbone_name or Setup.backbone, device=device).encode, texts)
        ours = rate(load_model(folder / preset / "a").encode, texts)
        print(f"{preset}: {ours:,.0f} texts/s; sentence-transformers: {peer:,.0f}; ratio {ours / peer:.2f}", flush=True)
    facets = train_facets(documents, folder / "facets", preset="phrase", config=SHORT)
    checks["facets give the CPU's vectors"] = agrees_with_the_cpu(facets, folder / "facets", texts[:64])
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default=str(files("keygen2vec.data") / "demo_tickets.jsonl"))
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    try:
        with using_device(args.device), TemporaryDirectory() as folder:
            checks = run_checks(args.corpus, args.device, Path(folder))
    except UserError as error:
        sys.exit(str(error))
    for name, passed in checks.items():
        print("ok    " if passed else "FAILED", name)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
