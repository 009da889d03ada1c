"""A multi-facet model on the test sets of Chang et al. (2021), beside their baselines."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..data import list_splits, read_table
from ..errors import UserError, import_extra
from ..models.modeling_multifacet import MultiFacetModel
from ..text.languages import ENGLISH_BACKBONE
from . import protocols
from .baselines import HubEncoder, Scorer, encoder_methods, facet_methods, frequency_lead, random_scores, word_methods
from .diagnostics import distinct_meanings
from .protocols import Table, score_summaries

logger = logging.getLogger(__name__)

BERT = "google-bert/bert-base-uncased"
# A set's folder -> its protocol (None for summaries) and its columns.
SETS = {
    "stsb": (protocols.stsb, ("sentence1", "sentence2", "score")),
    "semeval2013-5a": (protocols.semeval, ("phrase", "word", "label")),
    "turney2012": (protocols.turney, ("phrase", "answer", "distractors")),
    "bird": (protocols.bird, ("phrase1", "phrase2", "score")),
    "hypenet": (protocols.hypenet, ("hyponym", "hypernym", "label")),
    "cnndm": (None, ("article", "highlights")),
    "cnndm-realsumm": (None, ("article", "highlights")),
}
Results = dict[str, dict[str, dict[str, float]]]  # set -> method -> measure -> value


def evaluate_facets(
    model: MultiFacetModel,
    folder: str | Path,
    *,
    sets: Sequence[str] | None = None,
    split: str = "test",
    baselines: str = "all",
    limit: int | None = None,
) -> Results:
    """Score a multi-facet model beside baselines. The result is keyed by set, then method, then measure.

    Args:
        model: a multi-facet model.
        folder: holds a folder for each test set.
        sets: the sets to run. None takes all that are there.
        split: for the sets that have splits.
        baselines: "all", "fast" (those that need no BERT or MiniLM) or "none".
        limit: use only each set's first rows.
    """
    if baselines not in ("all", "fast", "none"):
        raise UserError(f"baselines must be all, fast or none, not {baselines!r}.")
    tables = {name: _read(Path(folder, name), split, limit) for name in _choose_sets(Path(folder), sets)}
    if "stsb" in tables and baselines != "none":
        import_extra("ot", "facets")
    if any(SETS[name][0] is None for name in tables):
        import_extra("rouge_score", "facets")
    encoders = (HubEncoder(BERT), HubEncoder(ENGLISH_BACKBONE)) if baselines == "all" else None
    results: Results = {}
    for name, table in tables.items():
        logger.info("Scoring %s on %d rows.", name, len(table[SETS[name][1][0]]))
        if (protocol := SETS[name][0]) is None:
            results[name] = score_summaries(model, table, with_baselines=baselines != "none", encoders=encoders)
            continue
        methods = _methods(model, Path(folder, name), baselines != "none")
        methods |= encoder_methods(*encoders) if encoders else {}
        results[name] = {method: protocol(score, table) for method, score in methods.items()}
        if name == "stsb":
            results[name]["Facets"]["distinct_meanings"] = distinct_meanings(model, table["sentence1"])
    return results


def _methods(model: MultiFacetModel, folder: Path, with_baselines: bool) -> dict[str, Scorer]:
    methods = facet_methods(model)
    if folder.name == "hypenet":
        methods = {"Hypernymy": partial(model.similarity, method="hypernymy"), **methods}
    if not with_baselines:
        return methods
    if folder.name == "hypenet":
        methods["Word frequency"] = partial(frequency_lead, model)
    if folder.name != "stsb":
        return methods | {"Avg": partial(model.similarity, method="avg"), "Random": random_scores}
    train = _read(folder, "train", None) if "train" in list_splits(folder) else {"sentence1": [], "sentence2": []}
    return methods | word_methods(model, train["sentence1"] + train["sentence2"])


def _choose_sets(folder: Path, sets: Sequence[str] | None) -> list[str]:
    present = [name for name in SETS if (folder / name).is_dir()]
    for name in sets or ():
        if name not in SETS:
            raise UserError(f"Unknown test set {name!r}. Choose from {', '.join(SETS)}.")
        if name not in present:
            raise UserError(f"{folder} has no folder {name}. Add it, or leave that set out.")
    if not present:
        raise UserError(f"{folder} holds no test set. It needs one or more of these folders: {', '.join(SETS)}.")
    return list(dict.fromkeys(sets or present))


def _read(folder: Path, split: str, limit: int | None) -> Table:
    """A set that has no splits is read whole."""
    rows = read_table(folder, split=split if list_splits(folder) else None)[:limit]
    columns = SETS[folder.name][1]
    if missing := [name for name in columns if name not in rows]:
        raise UserError(
            f"{folder} has no column {missing[0]}. It needs {', '.join(columns)}, and has {', '.join(rows)}."
        )
    table = {name: rows[name] for name in columns}
    for name in table.keys() & {"score", "label"}:
        table[name] = [_number(cell, name, f"{folder}, row {row}") for row, cell in enumerate(table[name], 1)]
    if "label" in table and set(table["label"]) != {0, 1}:
        raise UserError(f"The labels read from {folder} must be 0 and 1, with some of each.")
    if "distractors" in table and not all(isinstance(cell, list) for cell in table["distractors"]):
        raise UserError(f"The distractors in {folder} must be lists. Save the set as JSON lines or Parquet.")
    return table


def _number(cell: str, column: str, place: str) -> float:
    try:
        if math.isfinite(number := float(cell)):
            return number
    except (TypeError, ValueError):
        pass
    raise UserError(f"{place}: the {column} must be a number, not {cell!r}.")
