import ast
import re
import sys
from collections import Counter
from itertools import combinations
from math import log
from pathlib import Path

import evaluate
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from keygen2vec.evaluation.clustering import metric_path
from keygen2vec.evaluation.clustering_quality.clustering_quality import compare_partitions

CLUSTERS = [1] * 6 + [2] * 6 + [3] * 5
CLASSES = list("xxxxxoxoooodxxddd")
PERFECT = pytest.approx({"purity": 1, "nmi": 1, "pair_f1": 1})


@pytest.fixture
def metric(tmp_path):
    return evaluate.load(metric_path(), cache_dir=str(tmp_path))


def brute_force(clusters, classes):
    n = len(clusters)
    items = list(zip(clusters, classes, strict=True))
    purity = sum(max(Counter(c for k, c in items if k == cluster).values()) for cluster in set(clusters)) / n
    information = sum(
        count / n * log(n * count / (clusters.count(k) * classes.count(c))) for (k, c), count in Counter(items).items()
    )
    entropy = -sum(count / n * log(count / n) for side in (clusters, classes) for count in Counter(side).values()) / 2
    pairs = Counter((a[0] == b[0], a[1] == b[1]) for a, b in combinations(items, 2))
    right, wrong = 2 * pairs[True, True], pairs[True, False] + pairs[False, True]
    return {
        "purity": purity,
        "nmi": information / entropy if entropy else 1,
        "pair_f1": right / (right + wrong) if right + wrong else 1,
    }


def test_the_textbook_example(metric):
    scores = metric.compute(predictions=CLUSTERS, references=CLASSES)
    assert scores == pytest.approx({"purity": 0.71, "nmi": 0.36, "pair_f1": 0.48}, abs=0.005)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(-2, 4), st.sampled_from(["a", "A", "7", "007", ""])), min_size=1, max_size=30))
def test_agrees_with_brute_force(items):
    clusters, classes = map(list, zip(*items, strict=True))
    assert compare_partitions(clusters, classes) == pytest.approx(brute_force(clusters, classes), abs=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        ["7", "007", "7", "7.0"],
        [1.2, 1.7, 1.2, 1],
        [1, "one", 1.0, 2**70],
        np.array([5, 6, 5, -1]),
        torch.tensor([5, 6, 5, -1]),
        pd.Series(["a", "b", "a", "c"], index=[9, 8, 7, 6]),
    ],
)
def test_labels_of_any_kind_stay_apart(metric, labels):
    assert metric.compute(predictions=labels, references=[0, 1, 0, 2]) == PERFECT
    assert metric.compute(predictions=list("abac"), references=labels) == PERFECT


def test_items_can_be_added_one_by_one(metric):
    for cluster, label in zip(CLUSTERS, CLASSES, strict=True):
        metric.add(prediction=cluster, reference=label)
    assert metric.compute() == pytest.approx(brute_force(CLUSTERS, CLASSES))


def test_it_combines_with_other_metrics(metric, tmp_path):
    both = evaluate.combine({"a": metric, "b": evaluate.load(metric_path(), cache_dir=str(tmp_path / "b"))})
    both.add_batch(predictions=CLUSTERS[2:], references=CLASSES[2:])
    both.add(predictions=CLUSTERS[0], references=CLASSES[0])
    both.add(prediction=CLUSTERS[1], reference=CLASSES[1])
    expected = {f"{part}_{name}": value for part in "ab" for name, value in brute_force(CLUSTERS, CLASSES).items()}
    assert both.compute() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("clusters", "classes", "message"),
    [
        ([1, 2], [1], "Mismatch"),
        ([], [], "at least one item"),
        ([1, None], [1, 2], "not None"),
        ([1, 2], [1, float("nan")], "not nan"),
    ],
)
def test_bad_labels_are_refused(metric, clusters, classes, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=clusters, references=classes)


def test_many_distinct_labels_need_no_dense_table(metric):
    clusters, classes = np.arange(200_000) // 2, np.arange(200_000) // 4
    expected = {"purity": 1, "nmi": normalized_mutual_info_score(classes, clusters), "pair_f1": 0.5}
    assert metric.compute(predictions=clusters, references=classes) == pytest.approx(expected)


def test_the_module_imports_only_what_its_space_installs():
    folder = Path(metric_path())
    nodes = list(ast.walk(ast.parse((folder / f"{folder.name}.py").read_text(encoding="utf-8"))))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    required = set(re.findall(r"^\w+", (folder / "requirements.txt").read_text(), re.MULTILINE))
    assert imported - sys.stdlib_module_names == required


def test_the_cards_example_prints_what_it_says(capsys):
    card = Path(metric_path(), "README.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    exec(example, {})
    assert example.endswith(f"# {capsys.readouterr().out}")
