"""How good a preset's tags and their probabilities are, and what they add to its training time.

python benchmarks/tag_quality.py DATA... [--preset fast] [--peers napkinxc tfidf-ovr fasttext] [--keep DIR]

Each DATA has train and test splits. Every threshold is chosen from what training measured, never from the test split.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import numpy as np

from keygen2vec import Corpus, KeyGen2VecModel, report_tags, train
from keygen2vec.benchmarking.baselines.method import Setup
from keygen2vec.benchmarking.baselines.registry import methods
from keygen2vec.data.selection import usable_for_training
from keygen2vec.evaluation.tagging import calibration_error, score_tagging
from keygen2vec.tagging.fitting import SuggesterFit
from keygen2vec.tagging.record import Records
from keygen2vec.tagging.trust import TagRecord
from keygen2vec.training import stages

TAGGING_STEPS = [(stages, "refit"), *((SuggesterFit, step) for step in ("__init__", "calibrate", "refit"))]


@contextmanager
def timing_steps(seconds: list[float]) -> Iterator[None]:
    def timed(step: Any) -> Any:
        def run(*arguments: Any, **options: Any) -> Any:
            start, result = time.process_time(), step(*arguments, **options)
            seconds.append(time.process_time() - start)
            return result

        return run

    with ExitStack() as stack:
        for owner, name in TAGGING_STEPS:
            stack.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        yield


def first_right(suggested: Any, tags: list[list[str]]) -> float:
    return score_tagging(suggested, tags, ks=(1,))["precision_at_1"]


def micro_f1(model: KeyGen2VecModel, suggested: list[list[tuple[str, float]]], tags: list[list[str]]) -> float:
    """At the threshold that was best on the held-out documents."""
    record = TagRecord.of(model.config.tags, Records.of(model).tags, 10)

    def held_out_f1(threshold: float) -> float:
        kept, right = record.counts(threshold)
        return 2 * right.sum() / (kept.sum() + record.uses)

    threshold = max(np.arange(0.05, 1, 0.05), key=held_out_f1)
    marks = [
        tag.casefold() in map(str.casefold, own)
        for row, own in zip(suggested, tags, strict=True)
        for tag, chance in row
        if chance >= threshold
    ]
    return 2 * sum(marks) / (len(marks) + sum(map(len, tags)))


def measure(data: Path, preset: str, peers: list[str], folder: Path) -> None:
    test = usable_for_training(Corpus.of(data, split="test"))
    texts, tags = test.texts, test.tags
    if preset != "none":
        start, steps = time.process_time(), list[float]()
        with timing_steps(steps):
            model = train(data, folder / f"{data.name}-{preset}", preset=preset, resume=True)
        rest = time.process_time() - start - sum(steps)
        suggested, report = model.suggest_tags(texts, 10), report_tags(model, test)
        print(
            f"{data.name}, {preset}: first tag right {first_right(suggested, tags):.3f} "
            f"(own score alone {first_right(model.generate_keywords(texts, 1), tags):.3f}), "
            f"micro-F1 {micro_f1(model, suggested, tags):.3f}, "
            f"calibration error {calibration_error([row[:5] for row in suggested], tags):.3f}, "
            f"at precision {report.promised}: {report.precision or 0:.3f} with recall {report.recall:.3f}; "
            f"CPU seconds: {rest:.0f} and {sum(steps):.0f} more for the tags {np.round(steps).tolist()}",
            flush=True,
        )
    for name in peers:
        with TemporaryDirectory() as own:
            peer = methods()[name].make(Setup(Path(own)))
            peer.fit(usable_for_training(Corpus.of(data, split="train")))
            right = first_right(peer.generate_keywords(texts), tags)
        print(f"{data.name}, {name}: first tag right {right:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--preset", default="fast", help="or none, for the peers alone")
    parser.add_argument("--peers", nargs="*", default=[])
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for data in args.data:
            measure(data, args.preset, args.peers, args.keep or Path(scratch))


if __name__ == "__main__":
    main()
