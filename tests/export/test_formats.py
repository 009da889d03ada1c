"""What holds for every export: the model's vectors with none of our code, a true card, and a way to the Hub."""

import json
import re
import shutil

import numpy as np
import pytest
from hub_server import card_errors
from huggingface_hub import ModelCard
from released_support import RELEASED
from support import PRESET_CHANGES, make_documents

from keygen2vec import export_sentence_transformers, load_model, train
from keygen2vec.scripts.cli import main

EXPORTS = [
    ("fast", "sentence-transformers"),
    ("best", "sentence-transformers"),
    ("fast", "model2vec"),
    ("fast", "onnx"),
]
TASKS = ["topic", "search"]
FORM = (
    "### Steps to reproduce\n<p>{}</p>\n\n- [x] I have searched for 10 similar issues\n![shot](https://a.example/b.png)"
)
DOCUMENTS = [row | {"text": FORM.format(row["text"])} for row in make_documents()]
TEXTS = [row["text"] for row in DOCUMENTS[:30] + make_documents(10, seed=3)] + ["is spy " * 200]


@pytest.fixture(scope="module")
def folders(tiny_backbone, corpus, tmp_path_factory):
    """Models that drop a form and markup, and whose owner has given them a licence."""
    root = tmp_path_factory.mktemp("forms")
    for preset in ("fast", "best"):
        config = PRESET_CHANGES[preset] | {"model": {"max_tokens": 128}}  # model2vec also cuts by characters
        train(DOCUMENTS, root / preset, preset=preset, backbone=tiny_backbone, config=config)
        assert main(["evaluate", str(root / preset), str(corpus), "--update-card"]) == 0
        card = root / preset / "README.md"
        card.write_text(card.read_text().replace("---\n", "---\nlicense: cc-by-4.0\nbase_model: them/encoder\n", 1))
    return root


@pytest.fixture(scope="module", params=[(*pair, task) for pair in EXPORTS for task in TASKS], ids="-".join)
def exported(request, folders, tmp_path_factory):
    preset, library, task = request.param
    out = tmp_path_factory.mktemp("export")
    assert main(["export", str(folders / preset), "--format", library, "--task", task, "--out", str(out)]) == 0
    return load_model(folders / preset), out, library, task


def by_snippet(card, texts):
    names, snippet = {"texts": texts}, re.search("```python\n(.*?)```", card, re.DOTALL)[1]
    exec(re.sub(r'\["How do I.*?\]', "texts", snippet), names)
    return names["vectors"]


def test_the_cards_snippet_gives_the_models_vectors_with_no_code_of_ours(exported):
    model, out, _, task = exported
    assert model.config.boilerplate["hashes"]
    card = (out / "README.md").read_text().replace("path/to/this/folder", out.as_posix())
    cosines = (by_snippet(card, TEXTS) * model.encode(TEXTS, task=task)).sum(1)
    assert cosines.mean() > 0.99 and cosines.min() > 0.96  # a plain mean cannot favour a text's opening
    assert not list(out.rglob("*.py")) and not any("auto_map" in path.read_text() for path in out.rglob("*.json"))


def test_the_card_has_the_models_licence_and_only_results_that_hold_for_the_export(exported):
    _, out, library, task = exported
    card = ModelCard.load(out / "README.md")
    assert not list(card_errors(str(card)))
    assert (card.data.license, card.data.base_model, card.data.library_name) == ("cc-by-4.0", "them/encoder", library)
    measures = {result.metric_type for result in card.data.eval_results}
    assert "cosine_to_model" in measures and ("nmi" in measures) == (task == "topic")
    assert ("precision_at_1" in measures) == ("| bread |" in card.text) == (library == "onnx")


def test_push_takes_an_export_and_nothing_beside_it(exported, hub, tmp_path):
    model, out, _, task = exported
    folder = shutil.copytree(out, tmp_path / "export")
    (folder / "customers.json").write_text("private")
    assert main(["push", str(folder), "me/export"]) == 0
    files = hub.repos["me/export"]
    assert (
        hub.private == {"me/export"} and "customers.json" not in files and "path/to" not in files["README.md"].decode()
    )
    found = by_snippet(files["README.md"].decode(), TEXTS[:2])
    assert (found * model.encode(TEXTS[:2], task=task)).sum(1).min() > 0.98


def test_a_released_model_that_pools_by_attention_is_exported_exactly(tmp_path):
    model = load_model(RELEASED / "format-2" / "best")
    assert export_sentence_transformers(model, tmp_path) > 0.9999


def test_an_export_leaves_nothing_of_the_one_that_it_replaces(folders, tmp_path):
    for preset in ("best", "fast"):
        assert main(["export", str(folders / preset), "--format", "sentence-transformers", "--out", str(tmp_path)]) == 0
    present = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert present == {"export.json", *json.loads((tmp_path / "export.json").read_text())["files"]}


def test_an_onnx_export_reads_code_exactly_as_the_model_does(folders, tmp_path):
    assert main(["export", str(folders / "fast"), "--format", "onnx", "--out", str(tmp_path)]) == 0
    texts = ["my dough `<b>thorn</b> **prune**`", *TEXTS]
    np.testing.assert_allclose(
        load_model(tmp_path).encode(texts), load_model(folders / "fast").encode(texts), atol=1e-5
    )


@pytest.mark.parametrize("command", ["export", "embed"])
def test_a_vector_that_the_model_lacks_is_refused(command, corpus, tmp_path, capsys):
    inputs = [str(RELEASED / "format-2" / "fast"), *[str(corpus)] * (command == "embed")]
    assert main([command, *inputs, "--task", "search", "--out", str(tmp_path / "out.npy")]) == 2
    assert "no search vector" in capsys.readouterr().err and not list(tmp_path.iterdir())
