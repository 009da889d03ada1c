"""What a Hub encoder adds to a multi-facet model, other languages, and runs that release 0.1 began."""

import numpy as np
import pytest
from facet_support import (
    THEME_OF,
    THEMES,
    context_settings,
    facet_model_folder,
    glove_file,
    make_articles,
    prose_file,
    tiny,
)

from keygen2vec import Corpus, UserError, load_model, split_sentences, train_facets
from keygen2vec.facets.diagnostics import foresight
from keygen2vec.facets.examples import ContextCutter
from keygen2vec.facets.prose import as_sentences
from keygen2vec.utils.backbone import Backbone

TEXTS = split_sentences(" ".join(make_articles(6)))
PAIRS = TEXTS, TEXTS[7:] + TEXTS[:7]


def backbone_cosines(backbone, *, centred):
    a, b = map(Backbone.load(backbone).embed, PAIRS)
    a, b = (a - a.mean(0), b - a.mean(0)) if centred else (a, b)
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_the_small_encoder_learns_its_teachers_similarities(tiny_backbone, tmp_path):
    def agreement(teacher):
        config = tiny(60, loss={"teacher": teacher})
        model = train_facets(prose_file(), tmp_path / str(teacher), word_space=tiny_backbone, config=config)
        return np.corrcoef(model.similarity(*PAIRS, "emb"), backbone_cosines(tiny_backbone, centred=True))[0, 1]

    assert agreement(1) > max(0.85, agreement(0) + 0.05)


def test_pretrained_starts_from_its_backbones_score_and_takes_lone_sentences(tiny_backbone, tmp_path):
    model = train_facets({"text": TEXTS}, tmp_path, preset="pretrained", backbone=tiny_backbone, config=tiny())
    own = backbone_cosines(tiny_backbone, centred=False)
    np.testing.assert_allclose(model.similarity(*PAIRS, "emb"), own, atol=1e-4)
    model.config.encoder_share, model.config.word_share = 1.0, 0.0
    np.testing.assert_allclose(model.similarity(*PAIRS), own, atol=1e-4)


def test_a_products_name_is_in_the_word_space(tiny_backbone, tmp_path):
    texts = {"text": [*TEXTS, *(f"The Hyperloop is with the {word}." for word in THEMES["code"])]}
    model = train_facets(texts, tmp_path, preset="pretrained", backbone=tiny_backbone, config=tiny())
    assert "hyperloop" in model.word_space.entries


def test_foresight_is_high_only_for_a_texts_own_context():
    model = load_model(facet_model_folder())
    examples = ContextCutter(model.word_space, context_settings()).cut(as_sentences([Corpus.of(make_articles(3))]))
    scores = foresight(model, examples)
    assert scores["foresight"] > 0.9 and scores["foresight_of_own_words"] == 1
    contexts = examples[:]["context_ids"]
    swapped = examples.remove_columns("context_ids").add_column("context_ids", contexts[9:] + contexts[:9])
    assert foresight(model, swapped)["foresight"] < 0.1


def test_the_commoner_word_is_taken_for_the_broader(tmp_path):
    text = " ".join(make_articles()) + " The oven is with the oven. The oven is the oven." * 200
    model = train_facets({"text": [text]}, tmp_path, word_space=glove_file(), config=tiny())
    assert (model.similarity(THEMES["code"], ["oven"] * 8, "hypernymy") > 0).all()


def test_german_has_its_own_short_forms_and_stop_words(tiny_backbone, tmp_path):
    sentences = ["Der Drucker ist z. B. am 3. Mai wieder nicht gestartet.", "Wir haben ihn und den Rechner geprüft."]
    assert split_sentences(" ".join(sentences)) == sentences
    texts = [f"Der Drucker hat {word} nicht gestartet. Wir haben {word} und den Rechner geprüft." for word in THEME_OF]
    space = train_facets({"text": texts}, tmp_path, word_space=tiny_backbone, config=tiny()).word_space
    assert space.read(["der Drucker und wir"])[0].is_stop.tolist() == [True, False, True, True]


def test_code_does_not_end_a_sentence():
    assert split_sentences("Call Ti.UI.createView() first. It fails.") == [
        "Call Ti.UI.createView() first.",
        "It fails.",
    ]


@pytest.mark.parametrize("options", [{"word_space": "no.vec"}, {"preset": "pretrained", "backbone": "./no.vec"}])
def test_a_wrong_encoder_is_refused_before_the_corpus_is_read(options, tmp_path):
    with pytest.raises(UserError, match=r"no\.vec"):
        train_facets(tmp_path / "missing.txt", tmp_path / "out", **options)


def test_too_little_text_does_not_recommend_the_preset_in_use(tiny_backbone, tmp_path):
    (tmp_path / "little.txt").write_text(" ".join(TEXTS[:3]))
    with pytest.raises(UserError, match=r"too small.*the word space's language\.$"):
        train_facets(tmp_path / "little.txt", tmp_path / "out", preset="pretrained", backbone=tiny_backbone)
