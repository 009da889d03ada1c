import json
import random
import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
from facet_support import THEME_OF, THEMES, facet_model_folder, glove_file, make_articles, prose_file, tiny
from support import run_without_package

from keygen2vec import UserError, load_model
from keygen2vec.facets.diagnostics import distinct_meanings
from keygen2vec.facets.trainer import train_facets
from keygen2vec.facets.word_mover import word_mover_similarity
from keygen2vec.models.modeling_multifacet import METHODS

STEW, BROTH, THORN = "The lamb is with the stew.", "The broth is with the lamb.", "The thorn is with the petal."
ODD = ["", "   ", "the is the", "zzz qqq", "😀", "\ud83d", "[SEP]", None]


@pytest.fixture(scope="module")
def model():
    return load_model(facet_model_folder(), "multifacet")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gives_nearly_the_same_vectors(model, dtype):
    half = type(model).from_pretrained(facet_model_folder(), dtype=dtype)
    assert (half.encode([STEW, THORN]) * model.encode([STEW, THORN])).sum(1).min() > 0.98
    assert np.isfinite(half.encode(ODD)).all()


def test_one_long_document_keeps_to_the_sentence_limit(tmp_path):
    (tmp_path / "book.txt").write_text(" ".join([STEW, BROTH, THORN] * 100))
    config = tiny(1, contexts={"max_sentences": 60})
    train_facets(tmp_path / "book.txt", tmp_path / "out", word_space=glove_file(), config=config)
    assert "57 sentences" in (tmp_path / "out" / "README.md").read_text()


def test_facets_are_distinct_words_of_the_texts_theme(model):
    found, guesses = [], []
    for own in (pair for words in THEMES.values() for pair in pairwise(words)):
        nearest = {words[0][0] for words in model.nearest_words("The {} is with the {}.".format(*own))}
        found += [word in nearest for word in own]
        guesses += [THEME_OF[word] == THEME_OF[own[0]] for word in nearest - set(own)]
    assert np.mean(found) > 0.8
    assert np.mean(guesses) > 0.6  # chance is under a third
    assert distinct_meanings(model, [STEW, THORN]) >= 3


def test_vectors_are_unit_and_do_not_depend_on_the_batch(model):
    texts = [STEW, "oven", THORN * 40, *ODD]
    facets, vectors = model.encode_facets(texts), model.encode(texts)
    assert facets.shape == (11, 4, 31) and vectors.shape == (11, 31) and facets.dtype == vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(facets, axis=2), 1) and np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.allclose(model.encode_facets(texts, batch_size=1), facets, atol=1e-4)
    assert np.allclose(model.facet_weights(texts).sum(1), 1)
    assert model.encode([]).shape == (0, 31) and model.similarity([], []).shape == (0,)


def test_importance_is_the_best_cosine_with_a_facet(model):
    found = model.word_importance("The LAMB, with zzz.")
    assert [word for word, _ in found] == ["The", "LAMB", "with", "zzz"]
    lamb = model.word_space.read(["lamb"])[0].unit_vectors[0].numpy()
    cosines = model.encode_facets("The LAMB, with zzz.")[0] @ lamb
    assert found[1][1] == pytest.approx(cosines.max()) and found[1][1] > 3 * found[0][1] and found[3][1] == 0
    assert model.word_importance("") == []


@pytest.mark.parametrize("method", [method for method in METHODS if method != "hypernymy"])
def test_each_score_is_symmetric_and_prefers_the_related_text(model, method):
    scores = model.similarity([STEW, BROTH, STEW], [BROTH, STEW, THORN], method=method)
    assert scores[0] == pytest.approx(scores[1], abs=1e-4) and scores[0] > scores[2]


@pytest.mark.parametrize("method", METHODS)
def test_a_side_with_no_known_word_scores_zero(model, method):
    assert model.similarity(["", "zzz qqq", STEW], ["", STEW, "😀"], method).tolist() == [0, 0, 0]
    assert np.isfinite(model.similarity(ODD, [STEW] * len(ODD), method)).all()


def test_word_scores_have_their_exact_values(model):
    same_theme = 0.49 / 1.49
    assert model.similarity("lamb", "stew", "avg")[0] == pytest.approx(same_theme)
    assert model.similarity(STEW, THORN, "avg", importance=True) < model.similarity(STEW, THORN, "avg") / 2
    pytest.importorskip("ot")
    scores = word_mover_similarity(model, ["lamb thorn thorn thorn", "zzz", ""], ["stew thorn", "lamb", ""])
    assert scores.tolist() == pytest.approx([0.5 + same_theme / 4, 0, 0])
    plain = word_mover_similarity(model, STEW, THORN)
    assert word_mover_similarity(model, STEW, THORN, "prob_wmd") < plain
    assert word_mover_similarity(model, STEW, THORN, importance=True) < plain


def test_hypernymy_is_positive_when_the_first_text_predicts_the_second(model):
    forwards, backwards = model.similarity(["lamb thorn", "lamb"], ["lamb", "lamb thorn"], "hypernymy")
    assert forwards > 0.1 and backwards == pytest.approx(-forwards, abs=1e-4)


def test_the_explanation_pairs_the_shared_word(model):
    best = {match["words_a"][0]: match for match in model.match_facets(STEW, BROTH)}["lamb"]
    assert best["words_b"][0] == "lamb" and best["cosine"] > 0.9 and best["weight"] > 0.2


def test_a_summary_covers_each_theme_whatever_the_order(model):
    sentences = [text + "." for article in make_articles(3) for text in article.rstrip(".").split(". ")]
    blind = model.summarize(sentences, use_position=False)
    assert [THEME_OF[text.split()[1]] for text in blind] == ["cooking", "code", "garden"]
    random.Random(0).shuffle(sentences)
    assert model.summarize(sentences, use_position=False) == [text for text in sentences if text in blind]


def test_position_decides_between_equals(model):
    assert model.summarize([STEW, THORN], 1) == [STEW] and model.summarize([THORN, STEW], 1) == [THORN]


def test_odd_documents_have_summaries(model):
    assert model.summarize([]) == model.summarize(["", " "]) == []
    assert model.summarize([STEW, STEW.upper(), THORN, STEW]) == [STEW, THORN]
    assert len(model.summarize(["zzz", "qqq", "the", "\u200b"], 2)) == 2
    assert len(model.summarize(["\u200b", "\u200c"], 1)) == 1
    book = [f"The lamb is w{number}." for number in range(3000)] + ["Thorn petal prune shrub."]
    assert len(set(model.summarize(book, 5))) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.summarize(STEW), "list of sentences"),
        (lambda model: model.summarize([STEW], 0), "count must be"),
        (lambda model: model.nearest_words([STEW]), "one text"),
        (lambda model: model.similarity([STEW], [STEW, STEW]), "1 and 2"),
        (lambda model: model.similarity(STEW, STEW, "wmd"), "word_mover_similarity"),
        (lambda model: model.similarity(STEW, STEW, importance=True), "applies to avg"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_automodel_needs_no_package_even_after_saving_again(model, tiny_backbone, tmp_path):
    shutil.copytree(facet_model_folder(), tmp_path / "small")
    pretrained = train_facets(
        prose_file(), tmp_path / "hub", preset="pretrained", backbone=tiny_backbone, config=tiny()
    )
    code = f"""
import json, shutil
from transformers import AutoModel, AutoTokenizer
texts = {[STEW, BROTH, THORN]}
for name in ("small", "hub"):
    AutoModel.from_pretrained(name, trust_remote_code=True).save_pretrained(name + "2")
    shutil.rmtree(name)
    model = AutoModel.from_pretrained(name + "2", trust_remote_code=True)
    batch = AutoTokenizer.from_pretrained(name + "2", trust_remote_code=True)(texts, padding=True, return_tensors="pt")
    print(json.dumps([
        model.fingerprint(), model.summarize(texts, 2), [near[0][0] for near in model.nearest_words(texts[0])],
        model(**batch).pooler_output.tolist(), model.similarity(texts, texts[::-1], "sif", importance=True).tolist(),
    ]))
"""
    texts = [STEW, BROTH, THORN]
    for ours, line in zip((model, pretrained), run_without_package(code, tmp_path).splitlines(), strict=True):
        fingerprint, summary, nearest, vectors, scores = json.loads(line)
        assert (fingerprint, summary) == (ours.fingerprint(), ours.summarize(texts, 2))
        assert nearest == [near[0][0] for near in ours.nearest_words(STEW)]
        assert np.allclose(vectors, ours.encode(texts), atol=1e-4)
        assert np.allclose(scores, ours.similarity(texts, texts[::-1], "sif", importance=True), atol=1e-4)
    backbone = type(pretrained.encoder.backbone).from_pretrained(tiny_backbone).state_dict()
    assert all(torch.equal(backbone[name], value) for name, value in pretrained.encoder.backbone.state_dict().items())


@pytest.mark.parametrize("loss", ["nnsc", "kmeans"])
def test_the_posters_model_learns_from_contexts_alone(tmp_path, loss):
    layers = {"encoder_layers": 1, "decoder_layers": 1, "dropout": 0.0, "decoder_dropout": 0.0}
    config = tiny(120, model=layers, word_space={"lowercase": True}, training={"learning_rate": 0.01})
    model = train_facets(prose_file(), tmp_path, preset="paper", loss=loss, word_space=glove_file(), config=config)
    assert model.decoder.pointer is None
    for text, theme in ((STEW, "cooking"), (THORN, "garden")):
        heaviest = model.facet_weights(text)[0].argmax()
        assert THEME_OF[model.nearest_words(text)[heaviest][0][0]] == theme


def test_a_distilled_space_spells_words_that_it_lacks(tiny_backbone, tmp_path):
    model = train_facets(prose_file(), tmp_path, preset="phrase", word_space=tiny_backbone, config=tiny())
    same, other = model.similarity(["zlatko", "zlatko"], ["Zlatko", "quimby"], "avg")
    assert same == pytest.approx(1) and other < 0.9
    assert not any(word.startswith(("##", "[")) for near in model.nearest_words("oven", 999) for word, _ in near)


def test_word_vectors_can_be_trained_on_the_corpus_or_taken_from_a_model(model, tmp_path):
    reused = train_facets(prose_file(), tmp_path / "a", word_space=facet_model_folder(), facets=1, config=tiny())
    assert torch.equal(reused.word_space.vectors, model.word_space.vectors)
    assert reused.encode_facets(STEW).shape == (1, 1, 31)
    pytest.importorskip("gensim")
    trained = train_facets(prose_file(), tmp_path / "b", word_space="corpus", config=tiny(word_space={"dim": 8}))
    assert trained.config.word_dim == 8 and set(THEME_OF) < set(trained.word_space.entries)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "too small to train on: 0 sentences"),
        ("The lamb is with the stew. " * 99, {}, "too small to train on: 0 sentences"),
        (make_articles()[0], {}, "too small to train on: 6 sentences"),
        ("", {"word_space": "missing.txt"}, "missing.txt do not exist"),
        ("", {"backbone": "any"}, "needs `preset='pretrained'`"),
        ("", {"loss": "mse"}, "'nnsc' or 'kmeans'"),
        ("", {"config": {"model": {"hidden_size": 7}}}, "multiple of num_attention_heads"),
    ],
)
def test_training_refuses_what_cannot_work(tmp_path, text, options, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(UserError, match=message):
        train_facets(tmp_path / "a.txt", tmp_path / "out", **{"word_space": glove_file(), **options})
    assert not list(tmp_path.glob("out/*"))
