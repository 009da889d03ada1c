"""How well `fast` routes a tracker's next tickets, beside a linear SVM, and what going on from the model does.

python benchmarks/fields.py DATA --fields component,type [--renewal]

It learns from the last 8,000 tickets of the train split, and is judged on the first 1,000 of the test split. With
--renewal it goes on with the first 300 of those, and with its mistakes among them, and is judged on the next 1,000.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from keygen2vec import Corpus, KeyGen2VecModel, Tagger, judge, train
from keygen2vec.benchmarking.routing import JUDGED, LEARNT
from keygen2vec.data.fields import field_values
from keygen2vec.evaluation.tagging import calibration_error
from keygen2vec.tagging.record import Trial
from keygen2vec.text.titles import title_of

NEW = 300
HALF_LIFE = 1500  # of a ticket's weight for the SVM, and after as many a value is out of use


def svm_accuracy(past: Corpus, later: Corpus, name: str) -> float:
    """The better of an SVM on TF-IDF of the text and the title, and one that also has the author."""
    both, values = past + later, np.array(field_values(past + later, name))
    parts = [
        TfidfVectorizer(**options).fit(texts[: len(past)]).transform(texts)
        for texts, options in (
            (both.texts, {"ngram_range": (1, 2), "min_df": 2, "sublinear_tf": True}),
            (list(map(title_of, both.texts)), {"ngram_range": (1, 2), "sublinear_tf": True}),
            (both.authors or [""] * len(both), {"analyzer": lambda author: [author]}),
        )
    ]
    known = np.flatnonzero(values != "")
    learnt, judged = known[known < len(past)], known[known >= len(past)]
    learnt = learnt[np.isin(values[learnt], values[len(past) - HALF_LIFE : len(past)])]
    weights, accuracies = 0.5 ** ((len(past) - learnt) / HALF_LIFE), []
    for features in (sparse.hstack(parts[:2], "csr"), sparse.hstack(parts, "csr")):
        svm = LinearSVC(C=0.5, tol=0.01, random_state=0).fit(features[learnt], values[learnt], weights)
        accuracies.append(svm.score(features[judged], values[judged]))
    return max(accuracies)


def print_fields(model: KeyGen2VecModel, past: Corpus, later: Corpus) -> None:
    thresholds = judge(model, 0.9).field_thresholds
    for name, answers in Trial.of(model, later).fields.items():
        given, suggested, chances, right, commonest = (part[answers.given != ""] for part in answers)
        error = calibration_error([[pair] for pair in zip(suggested, chances, strict=True)], [[own] for own in given])
        applied = right[chances >= thresholds.get(name, np.inf)]
        routed = (
            f"{len(applied) / len(right):.2f} routed, {applied.mean():.3f} rightly" if len(applied) else "not applied"
        )
        print(
            f"{name}: right {right.mean():.3f}, SVM {svm_accuracy(past, later, name):.3f}, commonest lately "
            f"{commonest.mean():.3f}, calibration error {error:.3f}; at precision 0.9: {routed}",
            flush=True,
        )


def print_renewal(label: str, model: KeyGen2VecModel, later: Corpus) -> None:
    trial = Trial.of(model, later)
    applied = sum(len(answer["tags"]) for answer in Tagger(model, precision=0.8).documents(later))
    fields = ", ".join(f"{name} {own.right[own.given != ''].mean():.3f}" for name, own in trial.fields.items())
    print(
        f"{label}: first tag {trial.right[trial.is_tagged(), 0].mean():.3f}, {applied} tags applied; {fields}",
        flush=True,
    )


def renew(model: KeyGen2VecModel, folder: Path, test: Corpus) -> None:
    new, later = Trial.of(model, test.select(range(NEW))), test.select(range(NEW, NEW + JUDGED))
    mistakes = new.corpus.select(np.flatnonzero(new.is_tagged() & ~new.right[:, 0]))
    print_renewal("before", model, later)
    for label, corpus in (("new tickets", new.corpus), ("corrections", mistakes)):
        print_renewal(f"{len(corpus)} {label}", train(corpus, folder / label, start_from=folder / "model"), later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fields", required=True)
    parser.add_argument("--renewal", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    args = parser.parse_args()
    past, test = (Corpus.of(args.data, split=split) for split in ("train", "test"))
    past = past.select(range(len(past))[-LEARNT:])
    with TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        model = train(past, folder / "model", preset="fast", fields=args.fields)
        print_fields(model, past, test.select(range(JUDGED)))
        if args.renewal:
            renew(model, folder, test)


if __name__ == "__main__":
    main()
