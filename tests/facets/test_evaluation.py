import json

import numpy as np
import pytest
from facet_support import facet_model_folder, make_articles
from support import write_jsonl

from keygen2vec import UserError, load_model
from keygen2vec.facets import evaluation, protocols
from keygen2vec.facets.baselines import pacsum, textgraph
from keygen2vec.scripts.cli import main

PAIRS = [("lamb stew", "lamb stew", 5), ("lamb stew", "oven", 3), ("thorn", "petal", 2), ("lamb", "thorn", 0)]
ARTICLE = "The lamb is stew. The thorn is petal. The bot is neural. The oven is with the loaf."


def by_lookup(scores):
    return lambda a, b: np.array([scores.get(pair, 0.0) for pair in zip(a, b, strict=True)])


@pytest.fixture
def sets(tmp_path):
    tables = {
        "stsb/test": [{"sentence1": a, "sentence2": b, "score": score} for a, b, score in PAIRS],
        "stsb/train": [{"sentence1": text, "sentence2": text, "score": 5} for text in make_articles(3)],
        "bird/all": [{"phrase1": a, "phrase2": b, "score": score} for a, b, score in PAIRS],
        "semeval2013-5a/test": [{"phrase": a, "word": b, "label": int(score > 0)} for a, b, score in PAIRS],
        "hypenet/test": [{"hyponym": a, "hypernym": b, "label": int(score > 0)} for a, b, score in PAIRS],
        "turney2012/all": [{"phrase": "lamb stew", "answer": "broth", "distractors": ["thorn", "bot"]}],
        "cnndm/test": [{"article": ARTICLE, "highlights": "The lamb is stews."}],
    }
    for name, rows in tables.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_jsonl(tmp_path / f"{name}.jsonl", rows)
    return tmp_path


def test_low_is_the_half_with_the_lowest_gold_scores():
    table = {"sentence1": list("abcd"), "sentence2": list("abcd"), "score": [3, 0, 4, 1]}
    scores = protocols.stsb(lambda a, b: np.array([3.0, 1, 4, 0]), table)
    assert scores == pytest.approx({"pearson": 0.9, "pearson_low": -1})


def test_turney_counts_the_reversed_phrase_as_wrong_and_shares_ties():
    table = {"phrase": ["a b", "c d"], "answer": ["x", "x"], "distractors": [list("pqrs")] * 2}
    scores = protocols.turney(by_lookup({("a b", "x"): 1, ("b a", "x"): 1}), table)
    assert scores == pytest.approx({"accuracy_5": (1 + 1 / 5) / 2, "accuracy_10": (1 / 2 + 1 / 10) / 2})


def test_hypernymy_direction_counts_a_tie_as_half():
    table = {"hyponym": ["cat", "oak", "sea"], "hypernym": ["animal", "tree", "sky"], "label": [1, 1, 0]}
    scores = protocols.hypenet(by_lookup({("cat", "animal"): 2, ("sea", "sky"): 1}), table)
    assert scores == pytest.approx({"average_precision": (1 + 2 / 3) / 2, "best_f1": 0.8, "direction": 0.75})


def test_textgraph_takes_the_hub_and_pacsum_the_earlier_of_two():
    assert textgraph(np.array([[1, 0.5, 0], [0.5, 1, 0.5], [0, 0.5, 1]]), 1) == [1]
    assert pacsum(np.array([[1, 0, 0], [0, 1, 0.9], [0, 0.9, 1]]), 3) == [1, 0, 2]


def test_evaluate_runs_every_set_beside_every_baseline(sets, tiny_backbone, monkeypatch, capsys):
    for library in ("ot", "rouge_score"):
        pytest.importorskip(library)
    for name in ("BERT", "ENGLISH_BACKBONE"):
        monkeypatch.setattr(evaluation, name, tiny_backbone)
    assert main(["facets", "evaluate", str(facet_model_folder()), str(sets), "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert {name: len(methods) for name, methods in results.items()} == {
        "stsb": 16, "semeval2013-5a": 8, "turney2012": 8, "bird": 8, "hypenet": 10, "cnndm": 13,
    }  # fmt: skip
    assert results["stsb"]["Facets"]["pearson"] > 0.85 and results["turney2012"]["Facets"]["accuracy_5"] == 1
    assert results["semeval2013-5a"]["Avg"] == {"average_precision": 1, "best_f1": 1}
    assert results["hypenet"]["MiniLM"]["direction"] == 0.5
    assert results["cnndm"]["Lead-3"] == pytest.approx({"rouge1": 0.5, "rouge2": 6 / 14, "words": 12})


def test_evaluate_prints_a_table_of_the_chosen_sets(sets, capsys):
    options = ["--sets", "turney2012", "--baselines", "none"]
    assert main(["facets", "evaluate", str(facet_model_folder()), str(sets), *options]) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert rows[:2] == [["turney2012", "accuracy_5"], ["Facets", "1.000"]] and len(rows) == 4


@pytest.mark.parametrize(
    ("row", "chosen", "message"),
    [
        ({"phrase1": "a", "phrase2": "b"}, "bird", "no column score"),
        ({"phrase1": "a", "phrase2": "b", "score": "high"}, "bird", "row 1: the score must be a number"),
        ({}, "birds", "Unknown test set"),
        ({}, "cnndm-realsumm", "has no folder cnndm-realsumm"),
    ],
)
def test_a_wrong_set_is_refused_before_any_download(sets, row, chosen, message):
    write_jsonl(sets / "bird/all.jsonl", [row])
    with pytest.raises(UserError, match=message):
        evaluation.evaluate_facets(load_model(facet_model_folder()), sets, sets=[chosen])
