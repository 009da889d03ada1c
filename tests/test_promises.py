"""Programs written against a release, and what they saved, keep working. tests/released holds what was released."""

import ast
import inspect
import json
import pickle
import re
import shutil
import signal
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from interface import facts
from training_support import on_step

import keygen2vec
from keygen2vec import Index, assign_documents, load_model, train

RELEASED = Path(__file__).with_name("released")
MODELS = sorted(path.parent for path in RELEASED.glob("format-*/*/config.json"))
RELEASED_PATHS = {
    "archive.audit": "audit_tags TagFinding",
    "archive.clusters": "Clustering assign_documents cluster_documents",
    "archive.duplicates": "find_duplicates DuplicateGroup",
    "archive.estimator": "KeyGen2Vec",
    "archive.export": "export_model2vec",
    "archive.search": "SearchIndex SearchHit",
    "study.benchmark": "benchmark",
    "training.facets": "train_facets",
    "training.keygen": "train",
    "data": "Columns inspect_documents iter_documents load_documents",
    "data.prose_sentences": "split_sentences",
    "evaluation.facet_suite": "evaluate_facets",
    "evaluation.model_scores": "evaluate_model",
    "hub.upload": "push_metric push_model",
    "loading": "load_model",
}
# A layer may import those before it.
LAYERS = "models data evaluation hub training export search tagging topics serving benchmarking".split()  # noqa: SIM905


def expected(folder):
    return json.loads((folder / "expected.json").read_bytes())


def test_no_public_name_flag_or_setting_is_lost():
    released = set((RELEASED / "interface.txt").read_text().splitlines())
    assert "keygen2vec train --preset fast" in released
    assert released - set(facts()) == set()


@pytest.mark.parametrize("path", RELEASED_PATHS)
def test_a_released_import_path_still_imports(path):
    for name in RELEASED_PATHS[path].split():
        assert getattr(import_module(f"keygen2vec.{path}"), name) is getattr(keygen2vec, name)


def test_an_estimator_that_a_release_pickled_gives_what_it_gave():
    estimator = pickle.loads((RELEASED / "pickles-1" / "estimator.pickle").read_bytes())
    saved = expected(RELEASED / "pickles-1")
    np.testing.assert_allclose(estimator.transform(saved["texts"]), saved["vectors"], atol=1e-4)
    assert estimator.predict(saved["texts"]) == saved["tags"]
    assert estimator.model_.config.columns == {}


@pytest.mark.parametrize("name", keygen2vec.__all__)
def test_a_public_name_explains_its_arguments_and_returns_public_types(name):
    value = getattr(keygen2vec, name)
    arguments = [] if inspect.isclass(value) else list(inspect.signature(value).parameters)
    assert value.__doc__ and not value.__doc__.startswith(f"{name}(")  # a dataclass's own
    assert [argument for argument in arguments if argument not in value.__doc__] == []
    members = [member for key, member in vars(value).items() if key[0] != "_"] if inspect.isclass(value) else [value]
    returned = " ".join(str(getattr(member, "__annotations__", {}).get("return")) for member in members)
    assert set(re.findall(r"keygen2vec[\w.]*\.(\w+)", returned)) <= set(keygen2vec.__all__)


def test_there_is_a_saved_model_of_each_kind():
    assert {folder.name for folder in MODELS} >= {"paper", "fast", "best", "facets-small", "facets-pretrained"}


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_released_model_gives_what_it_gave(folder):
    model, saved = load_model(folder), expected(folder)
    np.testing.assert_allclose(model.encode(saved["texts"]), saved["vectors"], atol=1e-4)
    if "tags" in saved:
        assert [[tag for tag, _ in row] for row in model.generate_keywords(saved["texts"], 2)] == saved["tags"]
        for found, before in zip(model.suggest_tags(saved["texts"], 2), saved.get("probabilities", []), strict=False):
            assert dict(found) == pytest.approx(dict(before), abs=1e-3)
    else:
        assert "summary" not in saved or model.summarize(saved["texts"], 1) == saved["summary"]
        np.testing.assert_allclose(
            model.similarity(saved["texts"], saved["texts"][::-1]), saved["similarity"], atol=1e-4
        )


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("format-*/index")), ids=lambda folder: folder.parent.name)
def test_a_released_index_answers_as_it_did_and_takes_more(folder, tmp_path):
    saved = expected(folder)
    with Index(shutil.copytree(folder, tmp_path / "index")) as index:
        assert vars(index.get(saved["document"]["id"])) == saved["document"]
        for text, before in zip(saved["texts"], saved["matches"], strict=True):
            found = {hit.id: hit.probability for hit in index.match_one(text, top_k=2)}
            assert found == pytest.approx(dict(before), abs=1e-3)
        index.put("new", "zebra crossing")
        assert index.search("zebra")[0].id == "new"


@pytest.mark.parametrize("release", sorted(RELEASED.glob("format-*")), ids=lambda folder: folder.name)
class TestRelease:
    def test_its_clustering_takes_new_documents(self, release):
        saved = expected(release / "clustering")
        clustering = assign_documents(load_model(release / "fast"), saved["texts"], release / "clustering")
        assert [clustering.clusters[label].name for label in clustering.labels] == saved["names"]

    def test_its_checkpoint_resumes_twice(self, release, tmp_path, monkeypatch):
        saved = expected(release / "checkpoint")
        shutil.copy(release / "checkpoint" / "checkpoint.pt", tmp_path)
        data = release / "checkpoint" / "data.jsonl"
        resume = partial(train, data, tmp_path, preset="paper", config=saved["settings"], resume=True)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            on_step(patch, lambda _: signal.raise_signal(signal.SIGINT))
            resume()
        np.testing.assert_allclose(resume().encode(saved["texts"]), saved["vectors"], atol=1e-3)


def test_imports_point_one_way():
    root = Path(keygen2vec.__file__).parent
    for rank, layer in enumerate(LAYERS):
        for path in (root / layer).rglob("*.py"):
            depth = len(path.relative_to(root).parts)
            imports = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
            reached = {(node.module or node.names[0].name).split(".")[0] for node in imports if node.level == depth}
            assert not reached & {*LAYERS[rank + 1 :], "scripts"}, path
            assert layer != "models" or not reached, path
