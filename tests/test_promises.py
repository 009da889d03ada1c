"""Programs written against a release, and what they saved, keep working. tests/released holds what was released."""

import ast
import inspect
import json
import re
import shutil
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from training_support import on_step

import keygen2vec
from keygen2vec import Index, assign_documents, load_model, train

RELEASED = Path(__file__).with_name("released")
MODELS = sorted(path.parent for path in RELEASED.glob("format-*/*/config.json"))
# A layer may import those before it.
LAYERS = "models utils text data migrations evaluation hub tagging training facets export search topics serving benchmarking".split()  # noqa: SIM905, E501


def expected(folder):
    return json.loads((folder / "expected.json").read_bytes())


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
        assert index.get(saved["document"]["id"]) == keygen2vec.Document(**saved["document"])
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
