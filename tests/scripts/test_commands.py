"""The commands, as a user types them."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from support import PRESET_CHANGES, make_documents, write_jsonl

from keygen2vec import load_model
from keygen2vec.scripts.cli import main
from keygen2vec.training.choices import CHARACTERS_READ, CPU_CHARACTERS, choose_preset, keygen_settings
from keygen2vec.training.settings import load_settings


@pytest.fixture
def run(capsys):
    def succeed(*words):
        capsys.readouterr()
        code, printed = main(list(map(str, words))), capsys.readouterr()
        assert code == 0, printed.err
        return printed

    return succeed


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("id,text\n007,yeast loaf\n8,\n9,Why the THORN petal\n")
    return path


def test_help_imports_nothing_heavy():
    code = "import sys; from keygen2vec.scripts.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "pandas", "datasets", "transformers"} & set(loaded)


def test_embed_keeps_every_row_in_order(run, trained_model, export, tmp_path):
    expected = load_model(trained_model).encode(["yeast loaf", "", "Why the THORN petal"])
    for name in ("v.npy", "v.parquet", "v.parquet"):
        run("embed", trained_model, export, "--out", tmp_path / name)
    table = pd.read_parquet(tmp_path / "v.parquet")
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), expected)
    np.testing.assert_array_equal(np.stack(table.embedding), expected)
    assert list(table.id) == ["007", "8", "9"]


def test_embed_never_replaces_a_table(trained_model, tmp_path):
    path = tmp_path / "rows.parquet"
    pd.DataFrame({"text": ["yeast"]}).to_parquet(path)
    assert main(["embed", str(trained_model), str(path), "--out", str(path)]) == 2
    assert list(pd.read_parquet(path).text) == ["yeast"]


def test_tag_prints_a_line_for_each_row(run, trained_model, export):
    lines = list(map(json.loads, run("tag", trained_model, export, "--top-k", 2, "--explain").out.splitlines()))
    assert [(line["id"], len(line["tags"])) for line in lines] == [("007", 2), ("8", 0), ("9", 2)]
    assert lines[2]["tags"][0]["tag"] == "Roses" and lines[2]["tags"][0]["words"][0]["word"] in ("THORN", "petal")


def test_tag_cuts_at_a_measured_precision(run, trained_model, corpus):
    printed = run("tag", trained_model, corpus, "--split", "test", "--precision", 0.9)
    pairs = zip(map(json.loads, printed.out.splitlines()), make_documents(60, seed=1), strict=True)
    right = [found["tag"] in document["keywords"] for line, document in pairs for found in line["tags"]]
    assert len(right) > 50 and np.mean(right) > 0.8 and "On 240 held-out documents" in printed.err


def test_the_audit_finds_a_planted_tag(run, trained_model, tmp_path):
    planted = {"id": "odd", "text": "yeast loaf dough", "keywords": ["Roses"]}
    data = write_jsonl(tmp_path / "rows.jsonl", [*make_documents(), planted])
    findings = map(json.loads, run("tag", trained_model, data, "--audit").out.splitlines())
    assert {(f["problem"], f["tag"]) for f in findings if f["id"] == "odd"} == {("wrong", "Roses")}


def test_every_public_name_exists():
    import keygen2vec

    assert all(getattr(keygen2vec, name).__name__ == name for name in keygen2vec.__all__)


def test_evaluate_uses_the_test_split_unless_told(run, trained_model, corpus):
    printed = run("evaluate", trained_model, corpus, "--json")
    scores = json.loads(printed.out)
    assert "60 documents of the test split" in printed.err
    assert min(scores[name] for name in ("purity", "nmi", "pair_f1", "precision_at_1", "recall_at_5")) > 0.8
    assert "240 documents" in run("evaluate", trained_model, corpus, "--split", "train").err


def test_train_counts_skipped_rows_and_says_what_auto_picked(run, tiny_backbone, tmp_path):
    rows = [*make_documents(40), {"text": "no tags", "keywords": []}, {"text": "", "keywords": ["x"]}]
    data = write_jsonl(tmp_path / "rows.jsonl", rows)
    errors = run("train", data, "--out", tmp_path / "out", "--backbone", tiny_backbone, "--epochs", 1).err
    assert "Picked the preset best" in errors and "1 of 42" in errors


def test_auto_weighs_the_data_against_the_hardware(monkeypatch):
    large = ["x" * CHARACTERS_READ] * (CPU_CHARACTERS // CHARACTERS_READ + 1)
    for has_gpu, documents, preset in [(False, large, "fast"), (False, large[:9], "best"), (True, large, "best")]:
        monkeypatch.setattr(torch.cuda, "is_available", lambda has_gpu=has_gpu: has_gpu)
        assert choose_preset(documents) == preset
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    assert choose_preset(large[:9], total=len(large)) == "fast"  # a stream's sample


def test_train_can_derive_its_own_keywords(run, tiny_backbone, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", [{"text": row["text"]} for row in make_documents()])
    run("train", data, "--out", tmp_path / "out", "--preset", "fast", "--backbone", tiny_backbone, "--extract-keywords")
    assert load_model(tmp_path / "out").generate_keywords("yeast", 1)[0][0][0] == "yeast"


def test_the_demo_runs_with_no_connection(run, tmp_path, monkeypatch):
    def shortened(preset, *changes):
        return load_settings(preset, *changes, PRESET_CHANGES.get(preset, {}), {"training": {"epochs": 1}})

    monkeypatch.setattr("keygen2vec.training.settings.load_settings", shortened)
    printed = run("demo", "--out", tmp_path)
    assert "learns from scratch" in printed.err and "170 model-written tickets" in printed.out
    assert "webhooks" in load_model(tmp_path).config.tags
    assert re.search(r"Found +T-\d+ .*\n +\d+% of +T-\d+", printed.out) and (tmp_path / "replay.html").is_file()
    assert "Nightly backup failed" in (tmp_path / "topics" / "report.html").read_text()


MISTAKES = {
    "train {data} --out {out} --text body": '"text", "keywords"',
    "train {untagged} --out {out} --preset paper": "--extract-keywords",
    "train {empty} --out {out}": "empty",
    "train {data} --out {folder}": "other work",
    "train {data} --out {model}": "finished model",
    "train {data} --out {out} --backbone no-such/encoder": "Cannot load or download the backbone",
    "train {data} --out {out} --preset paper --backbone x": "Drop --backbone",
    "train {data} --out {out} --preset best --from {model}": "stays one",
    "train {data} --out {out} --config {folder}/absent.yaml": "Cannot read the config",
    "train {data} --out {out} --seed -1": "training.seed",
    "train {data} --out {out} --preset huge": "invalid choice",
    "embed {model} {data} --out {out}.txt": ".npy or .parquet",
    "tag {model} {data} --top-k 0": "1 or more",
    "tag {model} {data} --threshold 7": "from 0 to 1",
    "evaluate {model} {untagged}": "nothing to score",
    "push me/tags": "MODEL REPO",
}
CONFIG_MISTAKES = {
    "training: {epoch: 3}": "Did you mean training.epochs?",
    "epochs: 3": "Did you mean training.epochs?",
    "training: {epochs: many}": "training.epochs is 'many': should be a valid integer",
    "training: {batch_size: 0}": "greater than or equal to 1",
    "training: {trackers: [abacus]}": "abacus",
    "model: {head: beam}": "'decoder' or 'softmax'",
    "- a list": "sections of settings",
    "training: {": "not valid YAML",
}


def assert_refused(words, cause, out, capsys):
    capsys.readouterr()
    assert main(words) == 2
    printed = capsys.readouterr()
    assert printed.err.splitlines()[-1].startswith("error: ") and cause in printed.err.splitlines()[-1]
    assert not printed.out and not list(out.glob("*"))


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_gets_one_line_and_loses_nothing(command, corpus, trained_model, tmp_path, capsys):
    untagged = write_jsonl(tmp_path / "untagged.jsonl", [{"text": "yeast", "keywords": []}] * 30)
    paths = {"data": corpus, "model": trained_model, "out": tmp_path / "out", "folder": tmp_path, "untagged": untagged}
    paths["empty"] = write_jsonl(tmp_path / "nothing.jsonl", [])
    assert_refused([word.format(**paths) for word in command.split()], MISTAKES[command], tmp_path / "out", capsys)


@pytest.mark.parametrize("config", CONFIG_MISTAKES)
def test_a_wrong_config_is_named(config, corpus, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text(config)
    words = ["train", str(corpus), "--out", str(tmp_path / "out"), "--config", str(tmp_path / "config.yaml")]
    assert_refused(words, CONFIG_MISTAKES[config], tmp_path / "out", capsys)


def test_a_config_as_people_save_it(tmp_path):
    (tmp_path / "c.yaml").write_bytes(
        "\ufefftraining:\r\n  learning_rate: 1e-4\r\n  mixed_precision: no\r\nmodel:\r\n".encode()
    )
    training = keygen_settings("best", tmp_path / "c.yaml").training
    assert (training.learning_rate, training.mixed_precision) == (1e-4, "no")
