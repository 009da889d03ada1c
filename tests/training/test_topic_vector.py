"""The topic vector learns from every document, and from each tag as far as it marks a topic."""

import logging
import random

import numpy as np
import pytest
import torch
from model2vec import StaticModel
from support import make_documents, run_without_package
from training_support import tiny

from keygen2vec import export_model2vec, export_onnx, load_model, train
from keygen2vec.evaluation.clustering import score_clustering

TEST = make_documents(90, seed=1)
TEXTS, TOPICS = [row["text"] for row in TEST], [row["topic"] for row in TEST]
PRIORITIES = {"high": "now", "low": "later", "medium": "soon"}


def with_priorities(documents):
    """One word of each text gives its only tag away, and neither says anything of the topic."""
    chance = random.Random(0)
    drawn = [(row, chance.choice(list(PRIORITIES))) for row in documents]
    return [row | {"text": f"{row['text']} {PRIORITIES[tag][0]}", "keywords": [tag]} for row, tag in drawn]


def nmi(vectors):
    return score_clustering(np.asarray(vectors), TOPICS, runs=1)["nmi"]


def assert_same_tags(first, second):
    np.testing.assert_allclose(*(model.rank_tags(TEXTS).probabilities for model in (first, second)), atol=1e-6)


@pytest.fixture(scope="module")
def fit(tiny_backbone, tmp_path_factory):
    def fitted(documents, preset="fast", **keywords):
        folder, config = tmp_path_factory.mktemp(preset), tiny(preset, keywords=keywords, training={"epochs": 3})
        train(documents, folder, preset=preset, backbone=tiny_backbone, config=config)
        return folder

    return fitted


@pytest.fixture(scope="module")
def folders(fit):
    return {preset: fit(make_documents(360), preset) for preset in ("fast", "best")}


def test_a_tag_that_the_text_gives_away_is_suggested_but_does_not_become_the_groups(fit):
    model, test = load_model(fit(with_priorities(make_documents(360)))), with_priorities(TEST)
    texts = [row["text"] for row in test]
    assert nmi(model.encode_contexts(texts)) < 0.1
    assert nmi(model.encode(texts)) > 0.4
    first = [found[0][0] for found in model.suggest_tags(texts)]
    assert np.mean([[tag] == row["keywords"] for tag, row in zip(first, test, strict=True)]) > 0.9


def test_each_tag_is_weighed_by_itself(fit, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    chance = random.Random(0)
    rows = [row | {"keywords": [row["topic"], chance.choice(["P-low", "P-high"])]} for row in make_documents(360)]
    model = load_model(fit(rows))
    weights = dict(zip(model.config.tags, model.config.tag_weights, strict=True))
    assert weights["garden"] > 0.9 and weights["P-low"] < 0.1
    assert "do not shape the topics: P-" in caplog.text
    assert nmi(model.encode(TEXTS)) > 0.9


def test_the_later_stages_change_no_tag(folders, fit, monkeypatch):
    monkeypatch.setattr("keygen2vec.training.stages.learn_search_vector", lambda *_, **__: None)
    monkeypatch.setattr("keygen2vec.training.stages.learn_topic_vector", lambda *_, **__: None)
    whole, plain = load_model(folders["fast"]), load_model(fit(make_documents(360)))
    np.testing.assert_allclose(plain.encode(TEXTS), whole.encode_contexts(TEXTS), atol=1e-6)
    assert whole.fingerprint() != plain.fingerprint()
    for model in (whole, plain):
        model.add_tags("dough")
    assert_same_tags(whole, plain)


def test_untagged_rows_help_to_place_the_topics(fit, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    documents = [row | {"keywords": []} if number >= 60 else row for number, row in enumerate(make_documents(360))]
    assert load_model(fit(documents)).config.topic_map["documents"] == 360
    assert "too few to learn topics" not in caplog.text
    assert load_model(fit(documents[:60])).topic_map is None
    assert "too few to learn topics" in caplog.text


def test_a_model_with_no_tags_groups_and_says_that_it_cannot_tag(fit, caplog, tmp_path):
    folder = fit([row["text"] for row in make_documents(600)])
    model = load_model(folder)
    assert "cannot tag" in caplog.text and not model.can_tag
    assert nmi(model.encode(TEXTS)) > nmi(model.encode_contexts(TEXTS)) + 0.1
    for method in (model.suggest_tags, model.generate_keywords, model.add_tags):
        with pytest.raises(ValueError, match="no tags"):
            method("dough")
    later = train(make_documents(), tmp_path, start_from=folder, config={"training": tiny("fast")["training"]})
    assert later.suggest_tags("dough yeast")[0][0][0] == "bread"


def test_untagged_documents_leave_an_earlier_models_tags_as_they_were(folders, tmp_path):
    later = train([row["text"] for row in make_documents(320, seed=2)], tmp_path, start_from=folders["fast"])
    assert_same_tags(later, load_model(folders["fast"]))


def test_a_small_update_keeps_the_map_and_a_large_one_fits_it_anew(folders, tmp_path):
    earlier = load_model(folders["fast"])
    for count in (30, 320):
        later = train(make_documents(count, seed=2), tmp_path / str(count), start_from=folders["fast"], epochs=1)
        assert torch.equal(later.topic_map.weight, earlier.topic_map.weight) == (count == 30)
        assert nmi(later.encode(TEXTS)) > 0.9


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_every_way_of_encoding_gives_the_mapped_vector(preset, folders, tmp_path):
    model = load_model(folders[preset])
    vectors, tokens = model.encode(TEXTS), model.tokenizer(TEXTS, padding=True, return_tensors="pt")
    assert np.abs(vectors - model.encode_contexts(TEXTS).numpy()).max() > 0.1
    for output in (model(**tokens), model.get_text_features(**tokens)):
        np.testing.assert_allclose(output.pooler_output.detach(), vectors, atol=1e-4)
    export_onnx(model, tmp_path / "onnx")
    exported = load_model(tmp_path / "onnx")
    np.testing.assert_allclose(exported.encode(TEXTS), vectors, atol=1e-4)
    np.testing.assert_allclose(exported.rank_tags(TEXTS).probabilities, model.rank_tags(TEXTS).probabilities, atol=1e-3)
    if preset == "fast":
        export_model2vec(model, tmp_path / "static")
        np.testing.assert_allclose(StaticModel.from_pretrained(tmp_path / "static").encode(TEXTS), vectors, atol=2e-3)


def test_the_map_gives_float32_under_autocast(folders):
    model = load_model(folders["best"])
    with torch.autocast("cpu", torch.bfloat16):
        found = model.encode(TEXTS)
    assert (found * model.encode(TEXTS)).sum(1) == pytest.approx(1, abs=0.01)


def test_the_map_travels_with_the_model(folders, tmp_path):
    code = f"""
from transformers import AutoModel
print(*AutoModel.from_pretrained({str(folders["fast"])!r}, trust_remote_code=True).encode("dough loaf")[0])
"""
    printed = np.array(run_without_package(code, tmp_path).split(), float)
    np.testing.assert_allclose(printed, load_model(folders["fast"]).encode("dough loaf")[0], atol=1e-5)
