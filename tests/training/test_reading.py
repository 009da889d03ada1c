"""Languages and boilerplate, from the corpus to the saved model."""

import json
import logging
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import sparse
from support import make_documents, run_without_package
from training_support import assert_same_weights, tiny

from keygen2vec import UserError, load_model, train
from keygen2vec.text.languages import ENGLISH_BACKBONE, MULTILINGUAL_BACKBONE
from keygen2vec.training.choices import GPU_BACKBONE
from keygen2vec.training.token_table import add_contexts
from keygen2vec.utils.backbone import Backbone

NOTICE = "Zanzibar gateway scanned this mail for viruses"
ENGLISH = "The printer on floor {} has not worked since yesterday"
GERMAN = "Der Drucker im zweiten Stock funktioniert seit gestern nicht mehr, Nummer {}"
THAI = "กระดาษมีปัญหาอีกแล้ว{}"
QUICK = {"training": {"epochs": 1}}
FEW_STEPS = {"training": {"max_steps": 2}}


def mail(text):
    return f"{NOTICE}\n{text}\nBest regards,\nQuillon Vexley"


def documents_of(texts):
    return [{"text": text, "keywords": ["ab"[row % 2]]} for row, text in enumerate(texts)]


@pytest.fixture(scope="module")
def mails():
    return [document | {"text": mail(document["text"])} for document in make_documents(120)]


@pytest.fixture(scope="module")
def mail_model(mails, tiny_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mail")
    train(mails, folder, preset="fast", backbone=tiny_backbone, config=tiny("fast", **QUICK))
    return folder


@pytest.fixture
def asked(monkeypatch, tiny_backbone):
    """The backbones that were asked for. Each is the tiny one."""
    names, load = [], Backbone.load
    monkeypatch.setattr(Backbone, "load", lambda name, cure: names.append(name) or load(tiny_backbone))
    return names


@pytest.mark.parametrize(("german", "backbone"), [(0, ENGLISH_BACKBONE), (8, MULTILINGUAL_BACKBONE)])
def test_the_backbone_is_picked_by_language_even_for_a_minority(german, backbone, asked, tmp_path, caplog):
    texts = list(map(ENGLISH.format, range(50)))
    caplog.set_level(logging.INFO, "keygen2vec")
    train(documents_of(texts + list(map(GERMAN.format, range(german)))), tmp_path, preset="fast", config=QUICK)
    assert asked == [backbone]
    assert f"Picked the backbone {backbone}" in caplog.text
    assert ("not in English (de)" in caplog.text) == bool(german)
    assert f"base_model: {backbone}" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("preset", "has_gpu", "text", "backbone"),
    [
        ("best", True, ENGLISH, GPU_BACKBONE),
        ("best", False, ENGLISH, ENGLISH_BACKBONE),
        ("best", True, GERMAN, MULTILINGUAL_BACKBONE),
        ("fast", True, ENGLISH, ENGLISH_BACKBONE),
    ],
)
def test_only_english_fine_tuning_on_a_gpu_takes_the_larger_backbone(
    preset, has_gpu, text, backbone, asked, tmp_path, monkeypatch
):
    monkeypatch.setattr("keygen2vec.training.choices.has_cuda", lambda: has_gpu)
    model = train(documents_of(map(text.format, range(30))), tmp_path, preset=preset, config=FEW_STEPS)
    assert asked == [backbone] == [model.config.backbone_name]


def test_a_backbone_that_cannot_read_the_texts_is_refused_and_another_named(tiny_backbone, tmp_path):
    with pytest.raises(UserError, match=f"cannot read 100% of the texts.*{MULTILINGUAL_BACKBONE}"):
        train(documents_of(map(THAI.format, range(30))), tmp_path, preset="fast", backbone=tiny_backbone)


def test_boilerplate_does_not_reach_the_vector_unless_it_is_turned_off(mail_model):
    model = load_model(mail_model)
    np.testing.assert_array_equal(*model.encode([mail("dough yeast"), "dough yeast"]))
    fingerprint, model.config.boilerplate = model.fingerprint(), None
    assert not np.allclose(*model.encode([mail("dough yeast"), "dough yeast"]), atol=1e-3)
    assert model.fingerprint() != fingerprint


def test_boilerplate_can_be_kept(mails, tmp_path):
    model = train(mails, tmp_path, preset="paper", config=tiny(**QUICK), keep_boilerplate=True)
    assert not model.reader.boilerplate.drops_lines
    assert "zanzibar" in model.tokenizer.get_vocab()


def test_no_saved_file_shows_the_boilerplate(mails, tmp_path):
    train(mails, tmp_path, preset="paper", config=tiny(**QUICK), extract_keywords=True)
    saved = b"".join(path.read_bytes().lower() for path in tmp_path.iterdir())
    assert b"dough" in saved
    assert b"zanzibar" not in saved and b"vexley" not in saved


def test_every_way_of_running_the_model_drops_the_same_lines(mail_model, tmp_path):
    code = f"""
import json
from transformers import AutoModel, AutoTokenizer, pipeline
texts, trust = [{mail("dough yeast")!r}], dict(trust_remote_code=True)
AutoModel.from_pretrained({str(mail_model)!r}, **trust).save_pretrained("again")
model, tokenizer = AutoModel.from_pretrained("again", **trust), AutoTokenizer.from_pretrained("again", **trust)
print(json.dumps([
    model.encode(texts)[0].tolist(),
    model(**tokenizer(texts, return_tensors="pt")).pooler_output[0].tolist(),
    pipeline("feature-extraction", "again", **trust)(texts[0])[0],
]))"""
    expected = load_model(mail_model).encode("dough yeast")
    np.testing.assert_allclose(json.loads(run_without_package(code, tmp_path)), expected.repeat(3, 0), atol=1e-5)


def test_sentence_transformers_drops_them_too(mail_model):
    from sentence_transformers import SentenceTransformer

    vectors = SentenceTransformer(str(mail_model), trust_remote_code=True).encode([mail("dough yeast")])
    np.testing.assert_allclose(vectors, load_model(mail_model).encode("dough yeast"), atol=1e-5)


def test_training_further_keeps_the_earlier_boilerplate(mail_model, tmp_path):
    model = train(make_documents(60), tmp_path, start_from=mail_model, config=QUICK)
    assert model.tokenize([mail("dough")]) == model.tokenize(["dough"])


def test_training_only_the_used_rows_changes_nothing(corpus, tiny_backbone, tmp_path, monkeypatch):
    arguments = {"preset": "fast", "backbone": tiny_backbone, "config": tiny("fast", **QUICK)}
    train(corpus, tmp_path / "used", **arguments)
    monkeypatch.setattr("keygen2vec.training.stages.training_used_rows", lambda *_: nullcontext())
    train(corpus, tmp_path / "all", **arguments)
    assert_same_weights(tmp_path / "used", tmp_path / "all", 1e-5)


def test_tokens_that_share_texts_move_together_and_unused_ones_stay():
    start = np.eye(7, dtype=np.float32) * 7**0.5
    table, texts = start.copy(), [[1, 1, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 0]] * 10
    add_contexts(table, np.zeros(7), sparse.csr_array(np.array(texts, np.float32)))
    assert table[0] @ table[1] > 0 > table[0] @ table[3]
    np.testing.assert_array_equal(table[6], start[6])


def test_a_large_vocabulary_trains_from_its_estimated_table(corpus, tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setattr("keygen2vec.utils.token_vectors.SPREAD_TOKENS", 10)
    for module in ("utils.token_vectors", "training.token_table"):
        monkeypatch.setattr(f"keygen2vec.{module}.WHOLE_VOCABULARY", 20)
    model = train(corpus, tmp_path, preset="fast", backbone=tiny_backbone, config=tiny("fast"))
    bread, stew, code, *unseen = model.encode(["dough yeast", "stew broth", "template pointer", "x", "z"])
    assert bread @ stew > bread @ code
    assert unseen[0] @ unseen[1] < 0.99
