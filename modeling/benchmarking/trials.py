"""One method on one corpus with one seed, in a process of its own, so that its memory and its crashes are its own."""

import json
import logging
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from pathlib import Path
from shutil import move, rmtree
from urllib.parse import quote

import numpy as np
import torch
from scipy import sparse

from ..errors import first_line
from ..evaluation.clustering import score_clustering
from ..evaluation.tagging import score_tagging
from ..hub.card import public_name
from ..utils.hardware import has_cuda, has_fast_bfloat16
from ..utils.linalg import sample_rows
from ..utils.outputs import staged_file
from .baselines.method import Method, Setup, threads
from .baselines.networks import Preset
from .baselines.registry import methods
from .corpora import FEW_SHOT, PLAIN, VARIANTS, Splits, having, sample, topics_of, with_topics
from .retrieval import DUPLICATES, RETRIEVERS, measure_retrieval
from .routing import FIELDS, measure_fields
from .scores import Result

logger = logging.getLogger(__name__)

ALL_ROWS = 5000  # the All column scores a sample of train and test together
PICTURED_ROWS = 1500
LIBRARIES = {"keygen2vec", "torch", "transformers", "scikit-learn", "gensim", "fasttext", "model2vec", "bertopic"}
LIBRARIES |= {"sentence-transformers", "umap-learn", "napkinxc", "setfit", "semhash"}
_FOLDERS = re.compile(r"(?<![\w/:])(?:/[^/'\"\n]+)+/")  # an absolute path, up to its last part


@dataclass(frozen=True)
class Trial:
    corpus: str
    method: str
    seed: int = 0
    variant: str = PLAIN

    def folder(self, out: Path) -> Path:
        return out / "trials" / quote(self.corpus, safe="") / f"{self.method}.{self.variant}.{self.seed}"


def saved_results(out: Path) -> list[Result]:
    return [json.loads(path.read_bytes()) for path in sorted(out.glob("trials/*/*/result.json"))]


def run_trial(
    trial: Trial, corpus: Splits, out: Path, backbone: str, word_vectors: dict[str, Path], models: Path
) -> None:
    """Leave the trial's scores, or its error, in its folder. One that has its scores already is not run again."""
    folder = trial.folder(out)
    path = folder / "result.json"
    if path.exists() and "error" not in json.loads(path.read_bytes()):
        return
    logger.info("Running %s on %s (%s, seed %d).", trial.method, trial.corpus, trial.variant, trial.seed)
    rmtree(folder, ignore_errors=True)
    (folder / "model").mkdir(parents=True)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])  # importing torch anew would take longer than most trials
    try:
        with ProcessPoolExecutor(1, context) as process:
            setup = Setup(folder / "model", trial.seed, backbone, word_vectors, models)
            result = process.submit(measure, trial, corpus, setup).result()
        result |= {"backbone": public_name(backbone), "processor": _processor()}
        if corpus.linked and trial.method in RETRIEVERS and trial == Trial(trial.corpus, trial.method):
            move(setup.folder, models / trial.method)
    except Exception as error:
        result = {"error": _FOLDERS.sub("", first_line(error))}  # the results are made to be shared
        logger.warning("%s failed on %s: %s", trial.method, trial.corpus, first_line(error))
    finally:
        for made in ("model", "index"):  # these can hold whole documents
            rmtree(folder / made, ignore_errors=True)
    with staged_file(path) as staged:
        staged.write_text(json.dumps(asdict(trial) | result, indent=1), encoding="utf-8")


def measure(trial: Trial, corpus: Splits, setup: Setup) -> Result:
    if trial.variant == DUPLICATES:
        with redirect_stdout(sys.stderr):
            scores = measure_retrieval(trial.method, corpus, setup)
        return {"about": RETRIEVERS[trial.method].about} | scores | _environment()
    entry = methods(setup.word_vectors)[trial.method]
    if trial.variant == FIELDS:
        with redirect_stdout(sys.stderr):
            return {"about": entry.about, FIELDS: measure_fields(entry.make, corpus, setup)} | _environment()
    method, corpus = entry.make(setup), VARIANTS[trial.variant](corpus)
    takes_untagged = isinstance(method, Preset) and method.preset != "paper"
    documents = with_topics(corpus.train) if entry.reads_topics else corpus.for_learning(untagged=takes_untagged)
    with redirect_stdout(sys.stderr):
        result: Result = {"about": entry.about}
        with _timed(result, "fit"):
            method.fit(documents)
        if corpus.has_topics:
            result |= _cluster(method, corpus, trial, setup.folder.parent)
        tagged = having(corpus.test, corpus.test.tags)
        if tagged and trial.variant in (PLAIN, FEW_SHOT) and (suggested := method.generate_keywords(tagged.texts)):
            result["tags"] = score_tagging(suggested, tagged.tags)
    return result | _environment()


def _processor() -> str:
    """Times compare only among trials that agree in this."""
    name = torch.cuda.get_device_name() if has_cuda() else torch.cpu.get_capabilities().get("cpu_name") or "CPU"
    return f"{name}, {'with' if has_fast_bfloat16() else 'without'} bfloat16"


def _environment() -> Result:
    import resource  # Windows has none, and the other commands must work there

    peaks = (resource.getrusage(whose).ru_maxrss for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = max(peaks) * (1 if sys.platform == "darwin" else 1024)
    versions = {found.name: found.version for found in distributions() if found.name in LIBRARIES}
    return {"peak_gb": peak / 1e9, "threads": threads(), "versions": dict(sorted(versions.items()))}


def _cluster(method: Method, corpus: Splits, trial: Trial, folder: Path) -> Result:
    test = with_topics(corpus.test)
    result: Result = {}
    with _timed(result, "encode"):
        vectors = method.encode(test.texts)
    if vectors is None:
        return {}
    result["test"] = score_clustering(vectors, topics_of(test))
    if trial.variant == PLAIN and trial.seed == 0:
        mixed = sample(with_topics(corpus.train) + test, ALL_ROWS)
        if (all_vectors := method.encode(mixed.texts)) is not None:
            result["all"] = score_clustering(all_vectors, topics_of(mixed))
        if not sparse.issparse(vectors):
            rows = sample_rows(len(test), PICTURED_ROWS)
            np.savez(folder / "pictured.npz", vectors=vectors[rows], topics=np.array(topics_of(test))[rows])
    return result


@contextmanager
def _timed(result: Result, work: str) -> Iterator[None]:
    wall, cpu = time.monotonic(), _cpu_seconds()
    yield
    result[work] = {"wall_seconds": time.monotonic() - wall, "cpu_seconds": _cpu_seconds() - cpu}


def _cpu_seconds() -> float:
    """With those of the commands that a peer has run."""
    return time.process_time() + os.times().children_user + os.times().children_system
