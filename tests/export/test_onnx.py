import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import make_documents

from keygen2vec import UserError, assign_documents, cluster_documents, export_onnx, load_model, train
from keygen2vec.export import onnx_graph
from keygen2vec.scripts.cli import main

TEXTS = ["Why is my dough flat?", "i do my " * 9 + "is spy " * 200, "unheard zebra 如何", ""]
ALONE = """
import json, sys
sys.modules.update(dict.fromkeys(["keygen2vec", "torch", "transformers"]))
import numpy, onnxruntime, tokenizers
tokenizer, session = tokenizers.Tokenizer.from_file("tokenizer.json"), onnxruntime.InferenceSession("model.onnx")
tokenizer.enable_padding()
tokenizer.no_truncation()
tokens = tokenizer.encode_batch(json.load(sys.stdin))
inputs = {"input_ids": [t.ids for t in tokens], "attention_mask": [t.attention_mask for t in tokens]}
print(json.dumps([output.tolist() for output in session.run(["sentence_embedding", "logits"], inputs)]))
"""


@pytest.fixture(scope="module", params=["fast", "best"])
def pair(request, train_tiny, tmp_path_factory):
    """A model and the folder of its export."""
    out = tmp_path_factory.mktemp("onnx")
    assert main(["export", str(train_tiny(request.param)), "--format", "onnx", "--out", str(out)]) == 0
    return load_model(train_tiny(request.param)), out


def test_onnxruntime_and_a_tokenizer_alone_give_the_vectors_and_logits(pair):
    model, out = pair
    done = subprocess.run(
        [sys.executable, "-c", ALONE], cwd=out, input=json.dumps(TEXTS), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    vectors, logits = json.loads(done.stdout)
    np.testing.assert_allclose(vectors, model.encode(TEXTS), atol=1e-4)
    expected = model(**model.tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.detach()
    np.testing.assert_allclose(logits, expected, atol=2e-3)
    assert b"site-packages" not in (out / "model.onnx").read_bytes()


def test_embed_and_tag_run_on_the_export(pair, corpus, tmp_path, capsys):
    model, out = pair

    def outputs(folder):
        assert main(["embed", str(folder), str(corpus), "--split", "test", "--out", str(tmp_path / "v.npy")]) == 0
        capsys.readouterr()
        assert main(["tag", str(folder), str(corpus), "--split", "test", "--top-k", "1"]) == 0
        tags = [json.loads(line)["tags"][0] for line in capsys.readouterr().out.splitlines()]
        return np.load(tmp_path / "v.npy"), [tag["tag"] for tag in tags], [tag["probability"] for tag in tags]

    ours, theirs = outputs(out), outputs(model.name_or_path)
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-4)
    assert ours[1] == theirs[1] and ours[2] == pytest.approx(theirs[2], abs=0.02)


def test_what_an_export_cannot_do_is_refused(pair, corpus, tmp_path):
    model, out = pair
    with pytest.raises(UserError, match="cannot be trained"):
        train(corpus, tmp_path / "more", start_from=out)
    with pytest.raises(UserError, match="cannot explain"):
        load_model(out).attended_words(["dough"], [["bread"]])
    with pytest.raises(UserError, match="Only a `fast` or `best`"):
        export_onnx(load_model(out), tmp_path / "again")
    cut = shutil.copytree(out, tmp_path / "cut")
    (cut / "model.onnx").write_bytes((out / "model.onnx").read_bytes()[:999])
    with pytest.raises(UserError, match="model.onnx cannot be opened"):
        load_model(cut)
    with pytest.raises(UserError, match="other work"):
        export_onnx(model, model.name_or_path)


def test_quantizing_over_an_earlier_export_shrinks_it_and_keeps_the_groups(pair, tmp_path):
    model, out = pair[0], shutil.copytree(pair[1], tmp_path / "out")
    size, texts = (out / "model.onnx").stat().st_size, [row["text"] for row in make_documents(30)]
    assert 0.98 < export_onnx(model, out, quantize=True) < 1
    small = load_model(out)
    assert (out / "model.onnx").stat().st_size < size and small.fingerprint() != model.fingerprint()
    clustering = cluster_documents(model, texts, clusters=3)
    clustering.save(tmp_path / "groups")
    assert np.mean(assign_documents(small, texts, tmp_path / "groups").labels == clustering.labels) > 0.9


def test_a_quantized_vector_does_not_depend_on_its_batch(pair, tmp_path):
    export_onnx(pair[0], tmp_path, quantize=True)
    small, texts = load_model(tmp_path), [row["text"] for row in make_documents(30)] + TEXTS
    np.testing.assert_allclose(small.encode(texts), [small.encode(text)[0] for text in texts], atol=1e-5)


def test_an_export_that_strays_is_not_written(trained_model, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_graph.Graph, "cut_to_limit", lambda graph, ids, mask: (ids.roll(1, 0), mask.roll(1, 0)))
    model = load_model(trained_model)
    with pytest.raises(UserError, match="strays"):
        export_onnx(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("variant", "cause"), [("paper", "not `paper`"), ("best-decoder", "model.head")])
def test_other_models_are_refused(variant, cause, train_tiny, tmp_path, capsys):
    assert main(["export", str(train_tiny(variant)), "--format", "onnx", "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()
