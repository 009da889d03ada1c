import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import PRESET_CHANGES, make_documents, run_without_package
from tracker_support import later_tickets, make_tickets

from keygen2vec import KeyGen2VecModel, load_model, tag_documents, tag_texts, tag_thresholds, train
from keygen2vec.evaluation.tagging import calibration_error

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


@pytest.fixture
def model(tracker_model):
    return load_model(tracker_model)


def chances(model, text):
    return dict(model.suggest_tags(text, 100)[0])


def test_two_right_tags_are_both_likely_and_a_random_one_keeps_its_share(model):
    found = chances(model, "dough yeast oven lamb")
    assert min(found["bread"], found["slow-roast"], found["kitchen"]) > 0.8
    assert found["C++"] < 0.1
    urgent = [dict(tags)["urgent"] for tags in model.suggest_tags([row["text"] for row in later_tickets()], 100)]
    assert 0.25 < np.mean(urgent) < 0.5 and np.quantile(urgent, 0.99) < 0.7


def test_probabilities_hold_on_later_documents(model):
    later = later_tickets()
    texts, tags = [row["text"] for row in later], [row["keywords"] for row in later]
    assert (
        calibration_error(model.suggest_tags(texts), tags)
        < 0.05
        < calibration_error(model.generate_keywords(texts), tags)
    )


def test_the_newest_documents_are_held_out_and_then_learnt(model):
    evidence = model.suggester.evidence
    support = dict(zip(model.config.tags, evidence.support.tolist(), strict=True))
    assert evidence.totals[0] == 120 and support["legacy"] == 0
    assert model.suggest_tags("2 4 6 a", 1)[0][0][0] == model.generate_keywords("2 4 6 a", 1)[0][0][0] == "fresh"
    assert chances(model, "mower blade")["legacy"] < 0.3


def test_a_small_undated_corpus_is_cross_fitted(trained_model):
    assert load_model(trained_model).suggester.evidence.totals[0] == 240


def test_one_date_for_all_is_no_order(train_fast):
    rows = [row | {"date": "2024-01-01"} for row in sorted(make_documents(120), key=lambda row: row["topic"])]
    model = load_model(train_fast(rows))
    assert model.suggester.evidence.totals[0] == 120 and model.suggester.evidence.right.sum() > 150


def test_empty_and_unreadable_texts_get_no_tags_and_strange_ones_low_probabilities(model):
    assert model.suggest_tags(["", "  ", None, "-", "???", "😡😡", "เครื่องพิมพ์"]) == [[]] * 7
    assert model.suggest_tags([]) == []
    assert max(chances(model, "qwxz jkkj vvbn").values()) < 0.3


def test_a_result_depends_on_neither_the_batch_nor_top_k(model):
    texts = [row["text"] for row in later_tickets(20)]
    together = model.rank_tags(texts, 50)
    for text, numbers, probabilities in zip(texts, together.numbers, together.probabilities, strict=True):
        alone = model.rank_tags(text, 3)
        assert alone.numbers[0].tolist() == numbers[:3].tolist()
        np.testing.assert_allclose(alone.probabilities[0], probabilities[:3], atol=1e-4)


@pytest.mark.parametrize("variant", PRESET_CHANGES)
def test_every_preset_is_calibrated_and_score_stays_a_share(variant, train_tiny):
    model = load_model(train_tiny(variant))
    (found,) = tag_texts(model, "dough yeast oven lamb", top_k=9)
    assert {tag["tag"] for tag in found if tag["probability"] > 0.6} == {"bread", "slow-roast"}
    assert {tag["tag"]: tag["score"] for tag in found} == pytest.approx(
        dict(model.generate_keywords("dough yeast oven lamb", 9)[0]), abs=1e-3
    )


def test_it_all_works_with_torch_and_transformers_alone(model, tracker_model, tmp_path):
    shutil.copytree(tracker_model, tmp_path / "model")
    code = """
import json
from transformers import AutoModel, pipeline
model = AutoModel.from_pretrained("model", trust_remote_code=True)
model.add_tags({"spy": "agent bot"})
model.save_pretrained("again")
pipe = pipeline("text-classification", model="again", trust_remote_code=True)
results = [pipe("dough"), pipe(["thorn", ""], batch_size=2), pipe("dough", top_k=None), pipe(["dough", "spy"], top_k=2)]
print(json.dumps([model.suggest_tags(["dough"], top_k=2), *results]))
"""
    tags, one, two, every, tops = json.loads(run_without_package(code, tmp_path))
    assert dict(tags[0]) == pytest.approx(dict(model.suggest_tags("dough", 2)[0]), abs=1e-5)
    assert one == tops[0][:1] == [{"label": tags[0][0][0], "score": pytest.approx(tags[0][0][1])}]
    assert [found["label"] for found in two] == ["Roses", None]
    assert {found["label"] for found in every} == {*model.config.tags, "spy"}


def test_half_precision_keeps_the_word_model(model, tracker_model):
    half = KeyGen2VecModel.from_pretrained(tracker_model, dtype=torch.bfloat16)
    assert chances(half, "dough yeast") == pytest.approx(chances(model, "dough yeast"), abs=0.05)


def test_the_word_model_reads_what_a_person_sees(model):
    model.config.boilerplate = {"markup": True}
    assert chances(model, '<p class="thorn petal prune">dough&nbsp;yeast</p>') == chances(model, "dough yeast")


def test_a_tag_with_no_example_is_found_by_its_name_or_description(train_fast):
    rows = [row for row in make_documents(400) if "Roses" not in row["keywords"]]
    model = load_model(train_fast([row | {"text": f"{row['text']} {row['keywords'][0]}"} for row in rows]))
    before = model.generate_keywords("thorn petal", 20)
    model.add_tags({"flowers": "thorn, petal, prune", "parking": ""})
    assert model.suggest_tags("parking", 1)[0][0][0] == "parking"
    assert chances(model, "thorn petal")["flowers"] > 5 * chances(model, "dough yeast")["flowers"]
    assert model.generate_keywords("thorn petal", 20) == before
    for name, cause in [("BREAD", "already knows"), ("เครื่อง", "cannot read"), (" ", "cannot read")]:
        with pytest.raises(ValueError, match=cause):
            model.add_tags(name)


def test_going_on_from_a_model_carries_its_evidence_forward(model, tracker_model, train_fast):
    new = [row for row in make_tickets(48, seed=3, first_day=600) if "kitchen" in row["keywords"]]
    second = load_model(train_fast(new, start_from=tracker_model))
    assert second.suggester.evidence.totals[0] >= model.suggester.evidence.totals[0]
    found = tag_texts(second, "template pointer", threshold=tag_thresholds(second, 0.8))
    assert [tag["tag"] for tag in found[0]] == ["C++"]


def test_a_released_model_tags_and_says_that_it_has_no_calibration(caplog):
    model = load_model(RELEASED / "fast")
    texts = json.loads((RELEASED / "fast" / "expected.json").read_bytes())["texts"][:2]
    records = list(tag_documents(model, [*texts, ""]))
    assert [[tag["tag"] for tag in record["tags"]] for record in records] == [
        *([tag for tag, _ in tags] for tags in model.generate_keywords(texts)),
        [],
    ]
    assert all(tag["probability"] == tag["score"] for tag in records[0]["tags"])
    assert caplog.text.count("no calibration") == 1


def test_a_few_documents_do_not_calibrate_a_released_model(tmp_path, caplog):
    rows = [row for row in make_documents(40) if row["topic"] == "cooking"]
    model = train(rows, tmp_path, start_from=RELEASED / "fast", epochs=1)
    assert model.config.suggester is None and "has none either" in caplog.text
    assert model.config.tag_thresholds == load_model(RELEASED / "fast").config.tag_thresholds


def test_where_each_document_has_one_tag_the_probabilities_share_one(train_fast):
    def one_each(count, seed):
        return [row | {"keywords": [row["topic"]]} for row in make_documents(count, seed)]

    first = train_fast(one_each(300, 0))
    for folder in (first, train_fast(one_each(60, 1), start_from=first, tag_changes={"cooking": "food"})):
        model, later = load_model(folder), one_each(90, 2)
        mixed = model.rank_tags(["dough yeast template pointer", "thorn petal oven lamb"], 3).probabilities
        assert mixed.sum(1).max() <= 1 and model.config.tags_per_document == 1
        found = [tags[0] for tags in model.suggest_tags([row["text"] for row in later])]
        assert [tag.replace("food", "cooking") for tag, _ in found] == [row["topic"] for row in later]
        assert np.median([chance for _, chance in found]) > 0.9
