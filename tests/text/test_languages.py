import csv

import pytest

from keygen2vec import load_model
from keygen2vec.data import inspect_documents
from keygen2vec.data.extraction import extract_keywords
from keygen2vec.scripts.cli import main
from keygen2vec.text import coverage
from keygen2vec.text.languages import MULTILINGUAL_BACKBONE, foreign_shares
from keygen2vec.text.sampling import TextSample

JARGON = ["iOS: TableView crash", "NPE in FSNamesystem", "404 on /api/v2", "OCaml bindings", "12345", "", "😀"]
THAI = [f"{thing}{fault}" for thing in ("กระดาษ", "เครือข่าย", "บัญชี") for fault in ("มีปัญหา", "เสีย", "ช้ามาก")]


def test_english_jargon_is_not_taken_for_another_language():
    assert foreign_shares(JARGON) == {}


def test_each_language_of_a_mixed_corpus_has_its_share():
    texts = ["The printer is out of paper", "La imprimante ne fonctionne plus depuis hier", *THAI[:2]]
    assert foreign_shares(texts) == {"th": 0.5, "fr": 0.25}


def test_inspect_names_the_backbone_that_training_would_pick():
    languages = inspect_documents(THAI)["languages"]
    assert (languages["backbone"], languages["besides_english"]) == (MULTILINGUAL_BACKBONE, {"th": 1.0})


def test_inspect_lists_the_boilerplate_and_shows_what_is_left(tmp_path, capsys):
    with (tmp_path / "form.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *([f"### What happened?\nDesk {row} has no power"] for row in range(20))])
    main(["inspect", str(tmp_path / "form.csv")])
    printed = capsys.readouterr().out
    assert "100%  ### What happened?" in printed
    assert "\n  Desk 0 has no power\n" in printed


def test_keywords_of_a_script_without_spaces_are_real_words():
    keywords = {word for row in extract_keywords(THAI) for word in row}
    assert {"กระดาษ", "บัญชี", "ปัญหา"} <= keywords


def test_a_sample_of_a_stream_is_even():
    sample = TextSample(500)
    sample.add(["early"] * 3000 + ["late"] * 1000)
    assert sample.texts.count("late") == pytest.approx(125, abs=30)


@pytest.mark.parametrize(("text", "is_identified"), [("Yeast dough", False), ("Der Drucker druckt nichts", True)])
def test_languages_are_not_loaded_for_texts_of_known_words(text, is_identified, train_tiny, monkeypatch):
    asked, model = [], load_model(train_tiny("fast"))
    monkeypatch.setattr(coverage, "_knows_only_english", lambda _: True)
    monkeypatch.setattr(coverage, "foreign_shares", lambda texts: asked.append(texts) or {})
    coverage.report_unread(model, [text])
    assert bool(asked) == is_identified
