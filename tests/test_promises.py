"""Programs written against a release, and what they saved, keep working. tests/released holds what was released."""

import ast
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from interface import facts

import keygen2vec
from keygen2vec import assign_documents, load_model, train

RELEASED = Path(__file__).with_name("released")
MODELS = sorted(path.parent for path in RELEASED.glob("format-*/*/model.safetensors"))
# A layer may import those before it.
LAYERS = "models data evaluation hub training export search tagging topics serving benchmarking".split()  # noqa: SIM905


def expected(folder):
    return json.loads((folder / "expected.json").read_bytes())


def test_no_public_name_flag_or_setting_is_lost():
    released = set((RELEASED / "interface.txt").read_text().splitlines())
    assert "keygen2vec train --preset fast" in released
    assert released - set(facts()) == set()


def test_there_is_a_saved_model_of_each_kind():
    assert {folder.name for folder in MODELS} >= {"paper", "fast", "best", "facets-small", "facets-pretrained"}


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_released_model_gives_what_it_gave(folder):
    model, saved = load_model(folder), expected(folder)
    np.testing.assert_allclose(model.encode(saved["texts"]), saved["vectors"], atol=1e-4)
    if "tags" in saved:
        assert [[tag for tag, _ in row] for row in model.generate_keywords(saved["texts"], 2)] == saved["tags"]
    else:
        np.testing.assert_allclose(
            model.similarity(saved["texts"], saved["texts"][::-1]), saved["similarity"], atol=1e-4
        )


@pytest.mark.parametrize("release", sorted(RELEASED.glob("format-*")), ids=lambda folder: folder.name)
class TestRelease:
    def test_its_clustering_takes_new_documents(self, release):
        saved = expected(release / "clustering")
        clustering = assign_documents(load_model(release / "fast"), saved["texts"], release / "clustering")
        assert [clustering.clusters[label].name for label in clustering.labels] == saved["names"]

    def test_its_checkpoint_resumes(self, release, tmp_path):
        saved = expected(release / "checkpoint")
        shutil.copy(release / "checkpoint" / "checkpoint.pt", tmp_path)
        model = train(
            release / "checkpoint" / "data.jsonl", tmp_path, preset="paper", config=saved["settings"], resume=True
        )
        np.testing.assert_allclose(model.encode(saved["texts"]), saved["vectors"], atol=1e-3)


def test_imports_point_one_way():
    root = Path(keygen2vec.__file__).parent
    for rank, layer in enumerate(LAYERS):
        for path in (root / layer).rglob("*.py"):
            depth = len(path.relative_to(root).parts)
            imports = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
            reached = {(node.module or node.names[0].name).split(".")[0] for node in imports if node.level == depth}
            assert not reached & {*LAYERS[rank + 1 :], "scripts"}, path
            assert layer != "models" or not reached, path
