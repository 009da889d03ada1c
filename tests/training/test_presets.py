import shutil

import pytest
from training_support import tiny

from keygen2vec import UserError, load_model
from keygen2vec.facets.settings import FacetSettings
from keygen2vec.scripts.cli import main
from keygen2vec.training import presets
from keygen2vec.training.choices import keygen_settings


def test_a_second_preset_for_an_encoder_is_one_file(corpus, tiny_backbone, tmp_path, monkeypatch):
    configs = shutil.copytree(str(presets.CONFIGS), tmp_path / "configs")
    (configs / "narrow.yaml").write_text("model: {encoder: static, hidden_size: 8}\ntraining: {epochs: 1}")
    monkeypatch.setattr(presets, "CONFIGS", configs)
    out = tmp_path / "out"
    assert main(["train", str(corpus), "--out", str(out), "--preset", "narrow", "--backbone", tiny_backbone]) == 0
    assert load_model(out).encode("dough").shape == (1, 8)


def test_every_shipped_preset_is_valid():
    assert {keygen_settings(name).model.encoder for name in presets.keygen_presets()} >= {"bigru", "static"}
    assert {FacetSettings.load(f"facets-{name}").contexts.unit for name in presets.facet_presets()} == {
        "sentence",
        "phrase",
    }


def test_numbers_may_be_written_as_yaml_reads_them():
    training = keygen_settings("paper", tiny(training={"max_steps": "1e4", "weight_decay": 1})).training
    assert (repr(training.max_steps), repr(training.weight_decay)) == ("10000", "1.0")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("training.epochs", True),
        ("training.epochs", 1.5),
        ("training.learning_rate", "nan"),
        ("training.learning_rate", -1),
        ("training.adam_betas", [0.9, 1]),
        ("model.hidden_size", 33),
        ("model.max_tokens", 3),
        ("model.dropout", 1),
        ("model.encoder", "static"),
        ("model.started_from", "x"),
    ],
)
def test_a_wrong_value_is_refused_by_its_name(name, value):
    with pytest.raises(UserError, match=name):
        keygen_settings("paper", {name: value})
