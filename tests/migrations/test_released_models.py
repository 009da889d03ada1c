"""A model that a release saved gives what it gave."""

import numpy as np
import pytest
from released_support import RELEASED, expected, released, short_name

from keygen2vec import load_model

MODELS = [path.parent for path in released("format-*/*/config.json")]


def test_there_is_a_saved_model_of_each_kind():
    assert {folder.name for folder in MODELS} >= {"paper", "fast", "best", "facets-small", "facets-pretrained"}


@pytest.mark.parametrize("folder", MODELS, ids=short_name)
def test_a_model_gives_what_it_gave(folder):
    model, saved = load_model(folder), expected(folder)
    np.testing.assert_allclose(model.encode(saved["texts"]), saved["vectors"], atol=1e-4)
    if "tags" in saved:
        assert [[tag for tag, _ in row] for row in model.generate_keywords(saved["texts"], 2)] == saved["tags"]
        for found, before in zip(model.suggest_tags(saved["texts"], 2), saved.get("probabilities", []), strict=False):
            assert dict(found) == pytest.approx(dict(before), abs=1e-3)
        assert model.config.tag_changes == saved.get("tag_changes", {})
    else:
        assert "summary" not in saved or model.summarize(saved["texts"], 1) == saved["summary"]
        np.testing.assert_allclose(
            model.similarity(saved["texts"], saved["texts"][::-1]), saved["similarity"], atol=1e-4
        )


@pytest.mark.parametrize("folder", MODELS, ids=short_name)
def test_a_model_reads_markup_and_quoted_mail_as_it_did(folder):
    saved = expected(folder.parent, "markup.json")
    np.testing.assert_allclose(load_model(folder).encode(saved["texts"]), saved["vectors"][folder.name], atol=1e-4)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("folder", released("format-*/facets-*"), ids=short_name)
def test_a_facet_model_keeps_its_summaries_importances_and_similarities(folder, saved_again, tmp_path):
    model, saved = load_model(folder), expected(folder.parent, "facets.json")
    if saved_again:
        model.save_pretrained(tmp_path)
        model = load_model(tmp_path)
    sentences, gave = saved["sentences"], saved["models"][folder.name]
    for use_position, key in [(True, "summaries"), (False, "summaries_in_any_order")]:
        assert [model.summarize(sentences, len(summary), use_position=use_position) for summary in gave[key]] == gave[
            key
        ]
    for sentence, importances in zip(sentences, gave["importances"], strict=False):
        assert model.word_importance(sentence) == [(word, pytest.approx(x, abs=1e-4)) for word, x in importances]
    assert [[word for word, _ in near] for near in model.nearest_words(sentences[0], 1)] == gave["nearest_words"]
    for method, scores in gave["similarity"].items():
        np.testing.assert_allclose(model.similarity(sentences, sentences[::-1], method), scores, atol=1e-3)
    weighed = model.similarity(sentences, sentences[::-1], "sif", importance=True)
    np.testing.assert_allclose(weighed, gave["sif_with_importance"], atol=1e-3)


def test_no_stored_thing_holds_an_absolute_path():
    for path in RELEASED.rglob("*"):
        assert not path.is_file() or not any(root in path.read_bytes() for root in (b"/tmp/", b"/home/")), path
