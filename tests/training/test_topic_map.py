"""The topic vector parts from the tag head's context, and trusts tags only as far as they earn."""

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


@pytest.fixture(scope="module")
def plain(fit):
    return load_model(fit(make_documents(360), topic_map=False))


def test_workflow_tags_are_suggested_but_do_not_become_the_groups(fit, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    model, test = load_model(fit(with_priorities(make_documents(360)))), with_priorities(TEST)
    texts = [row["text"] for row in test]
    assert model.config.topic_map["trust"] < 0.1 and "not much alike" in caplog.text
    assert nmi(model.encode_contexts(texts)) < 0.1
    assert nmi(model.encode(texts)) > 0.4
    assert (
        np.mean([[found[0][0]] == row["keywords"] for found, row in zip(model.suggest_tags(texts), test, strict=True)])
        > 0.9
    )


def test_tags_that_mark_topics_are_trusted(folders):
    model = load_model(folders["fast"])
    assert model.config.topic_map["trust"] > 0.2
    assert nmi(model.encode(TEXTS)) > 0.9


def test_the_map_changes_the_vectors_and_their_fingerprint_but_no_tag(folders, plain):
    mapped = load_model(folders["fast"])
    np.testing.assert_allclose(plain.encode(TEXTS), mapped.encode_contexts(TEXTS), atol=1e-6)
    assert mapped.fingerprint() != plain.fingerprint()
    for model in (mapped, plain):
        model.add_tags("dough")
    for ours, theirs in zip(mapped.suggest_tags(TEXTS), plain.suggest_tags(TEXTS), strict=True):
        assert dict(ours) == pytest.approx(dict(theirs), rel=1e-4)


def test_untagged_rows_help_to_place_the_topics(fit, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    documents = [row | {"keywords": []} if number >= 60 else row for number, row in enumerate(make_documents(360))]
    assert load_model(fit(documents)).config.topic_map["documents"] == 360
    assert "too few to tell" not in caplog.text
    assert load_model(fit(documents[:60])).topic_map is None
    assert "too few to tell" in caplog.text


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


def test_the_map_travels_with_the_model(folders, tmp_path):
    code = f"""
from transformers import AutoModel
print(*AutoModel.from_pretrained({str(folders["fast"])!r}, trust_remote_code=True).encode("dough loaf")[0])
"""
    printed = np.array(run_without_package(code, tmp_path).split(), float)
    np.testing.assert_allclose(printed, load_model(folders["fast"]).encode("dough loaf")[0], atol=1e-5)
