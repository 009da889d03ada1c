"""Plans the trials, runs those that are not done yet, and writes the results."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import Any

from ..data import Columns
from ..data.sources import Source
from ..errors import UserError, option
from ..hub.card import public_name
from ..utils.outputs import check_output_folder, claim_output, staged_folder
from .baselines.method import Setup, peer_library
from .baselines.registry import TAGGERS
from .baselines.registry import methods as known_methods
from .baselines.word_models import TRAINED_TABLES
from .corpora import FEW_SHOT, LDA_STEPS, NOISE_LEVELS, Splits, load_splits
from .page import render_page
from .plots import draw_all
from .retrieval import DUPLICATES, RETRIEVERS
from .routing import FIELD_METHODS, FIELDS, field_columns
from .scores import Result, Scores
from .trials import Trial, run_trial, saved_results

logger = logging.getLogger(__name__)

STUDIES = ("noise", "lda", "cross-cutting", "few-shot", "fields", "pictures")
DRAWN_STUDIES = {"noise", "lda", "pictures"}
NOISE_METHODS = ("fast", "paper", "fc-mult-cls", "softm-mult-lbl", "sigm-mult-lbl", "lda", "tfidf", "avg-w2v50")
CROSS_CUTTING_METHODS = ("best", "fast", "fasttext")
FEW_SHOT_METHODS = ("best", "fast", "setfit", "napkinxc", "tfidf-ovr")


def benchmark(
    sources: Sequence[Source],
    out: str | Path,
    *,
    methods: Sequence[str] | None = None,
    studies: Sequence[str] = (),
    seeds: int = 1,
    backbone: str | None = None,
    word_vectors: Mapping[str, str | Path] | None = None,
    columns: Columns | None = None,
    duplicate_of: str | None = None,
) -> list[Result]:
    """Score `methods` on each of `sources`, and write results.json, results.md and plots to `out`.

    Finished trials in `out` are kept and reported too, so a stopped run goes on and a later one can add to it.

    Args:
        sources: the corpora, each a source that `load_documents` takes.
        out: a new folder, or one to go on in.
        methods: their names. None takes all the main ones.
        studies: any of "noise", "lda", "cross-cutting", "few-shot", "fields" and "pictures".
        seeds: the number of runs of each method.
        backbone: the Hub encoder or folder to start from. None takes English or multilingual MiniLM, as on a CPU.
        word_vectors: GloVe or word2vec files by name, for the methods avg-NAME and dc-NAME.
        columns: which columns to read, if not the usual ones.
        duplicate_of: the column of known duplicates, to score retrieval on, if it is not `duplicate_of`.
    """
    out = Path(out)
    tables = _check_tables(word_vectors or {})
    known = known_methods(tables)
    chosen = list(methods or [name for name, entry in known.items() if entry.by_default])
    _check_names("method", chosen, list(known | RETRIEVERS))
    _check_names("study", studies, STUDIES)
    if DRAWN_STUDIES & set(studies):
        peer_library("matplotlib")
    if not (out / "inputs.json").exists():
        check_output_folder(out)  # a folder named trials would be someone else's
    with claim_output(out, "benchmark", folder=True, unchecked=["trials"], inputs=sources):
        corpora = [load_splits(source, columns or Columns(), duplicate_of) for source in sources]
        if len({corpus.name for corpus in corpora}) < len(corpora):
            raise UserError("Two corpora have the same name. Rename one, or leave it out.")
        _bind_inputs(out, corpora, backbone, tables)
        for corpus in corpora:
            encoder = backbone or corpus.backbone()
            trials = list(_plan(corpus, [name for name in chosen if name in known and corpus.train], studies, seeds))
            trials = [trial for trial in trials if corpus.has_topics or trial.method in TAGGERS]
            retrievers = [name for name in methods or RETRIEVERS if corpus.linked and name in RETRIEVERS]
            with TemporaryDirectory() as models:
                for trial in trials + [Trial(corpus.name, name, 0, DUPLICATES) for name in retrievers]:
                    run_trial(trial, corpus, out, encoder, tables, Path(models))
        return _report(out, corpora, studies, list(known))


def _plan(corpus: Splits, methods: Sequence[str], studies: Sequence[str], seeds: int) -> Iterator[Trial]:
    name = corpus.name
    yield from (Trial(name, method, seed) for seed in range(seeds) for method in methods if method != "setfit")
    if FEW_SHOT in studies and corpus.train:
        few = [method for method in methods if method in FEW_SHOT_METHODS]
        yield from (Trial(name, method, seed, FEW_SHOT) for seed in range(seeds) for method in few)
    if FIELDS in studies and corpus.train and field_columns(corpus):
        yield from (Trial(name, method, 0, FIELDS) for method in methods if method in FIELD_METHODS)
    if not corpus.has_topics:
        return
    if "cross-cutting" in studies:
        yield from (Trial(name, method, 0, "cross-cutting") for method in methods if method in CROSS_CUTTING_METHODS)
    if "noise" in studies:
        noisy = [method for method in methods if method in NOISE_METHODS]
        yield from (Trial(name, method, 0, f"chi2-{count}") for method in noisy for count in NOISE_LEVELS)
    if "lda" in studies:
        yield from (Trial(name, method, 0, variant) for method, variant in LDA_STEPS.values())


def _report(out: Path, corpora: list[Splits], studies: Sequence[str], order: list[str]) -> list[Result]:
    results = saved_results(out)
    results.sort(key=lambda result: order.index(result["method"]) if result["method"] in order else len(order))
    inputs = json.loads((out / "inputs.json").read_bytes())
    with staged_folder(out) as staging:
        if (out / "plots").exists():  # those of earlier studies stay
            copytree(out / "plots", staging / "plots")
        if DRAWN_STUDIES & set(studies):
            draw_all(Scores(results), corpora if "pictures" in studies else [], out, staging / "plots")
        lines = ",\n".join(json.dumps(result) for result in results)
        page = render_page(results, inputs, sorted(path.name for path in staging.glob("plots/*.png")))
        (staging / "results.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
        (staging / "results.md").write_text(page, encoding="utf-8")
    return results


def _bind_inputs(out: Path, corpora: list[Splits], backbone: str | None, tables: dict[str, Path]) -> None:
    """Trials that share a folder must have seen the same data under each name."""
    now: dict[str, dict[str, Any]] = {
        "corpus": {c.name: {"train": len(c.train), "test": len(c.test), "hash": c.fingerprint()} for c in corpora},
        "word vectors": {name: {"file": path.name, "bytes": path.stat().st_size} for name, path in tables.items()},
        "backbone": {"name": public_name(backbone or Setup.backbone)},
    }
    path = out / "inputs.json"
    for kind, before in (json.loads(path.read_bytes()) if path.exists() else {}).items():
        for name, value in before.items():
            if now[kind].get(name, value) != value:
                raise UserError(f"{out} holds results for another {kind} ({name}). Give {option('out')} a new folder.")
        now[kind] = before | now[kind]
    with staged_folder(out) as staging:
        (staging / path.name).write_text(json.dumps(now, indent=1), encoding="utf-8")


def _check_tables(word_vectors: Mapping[str, str | Path]) -> dict[str, Path]:
    for name, path in word_vectors.items():
        if not re.fullmatch(r"\w[\w-]*", name) or name in TRAINED_TABLES:
            raise UserError(f"Name word vectors with letters, digits and hyphens, not {' or '.join(TRAINED_TABLES)}.")
        if not Path(path).is_file():
            raise UserError(f"The word vectors {path} are not a file. Check the path.")
    return {name: Path(path).resolve() for name, path in word_vectors.items()}


def _check_names(kind: str, given: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise UserError(f"Unknown {kind} {unknown[0]!r}. Choose from {', '.join(known)}.")
