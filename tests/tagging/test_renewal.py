import logging

import numpy as np
import pytest
from support import make_documents
from tracker_support import later_tickets, make_tickets, with_fields

from keygen2vec import Corpus, compare_models, judge, load_model, train

LATER = with_fields(later_tickets(), seed=1)


def probabilities(model, texts):
    return np.array(
        [[dict(tags).get(tag, 0) for tag in ("bread", "C++", "Roses")] for tags in model.suggest_tags(texts, 20)]
    )


def test_new_tickets_are_compared_and_join_the_record(routing_model, train_fast, caplog):
    caplog.set_level(logging.INFO)
    earlier, new = load_model(routing_model), load_model(train_fast(LATER[:200], start_from=routing_model))
    assert {row["part"] for row in new.config.renewal} == {"tags", *earlier.config.fields}
    assert "documents that neither model had learnt, the first tag was right" in caplog.text
    assert judge(new).documents > judge(earlier).documents
    found = {row.part: row for row in compare_models(earlier, new, Corpus.of(LATER))}
    assert found["component"].documents == 200 and found["component"].new > 0.97


def test_what_became_worse_stays_as_it_was(routing_model, train_fast):
    def misled(row):
        return row | {"keywords": ["bread"], "component": "Kitchen"} if "Roses" in row["keywords"] else row

    rows = [*map(misled, LATER[:320]), *LATER[320:]]
    earlier, new = load_model(routing_model), load_model(train_fast(rows, start_from=routing_model))
    kept = {row["part"]: row["kept"] for row in new.config.renewal}
    assert kept == {row["part"]: "earlier" if row["new"] < row["earlier"] else "new" for row in new.config.renewal}
    texts = [row["text"] for row in LATER]
    assert kept["tags"] == "earlier"
    np.testing.assert_allclose(probabilities(new, texts), probabilities(earlier, texts), atol=0.02)


@pytest.mark.parametrize("rows", [LATER, with_fields(make_tickets())], ids=["new", "learnt"])
def test_corrections_are_learnt_and_harm_nothing_else(rows, routing_model, train_fast):
    fixes = [row | {"text": f"sourdough starter {row['text']}"} for row in rows if "C++" in row["keywords"]][:15]
    fixes = [row | {"keywords": ["Roses"], "component": "Kitchen"} for row in fixes]
    earlier, new = load_model(routing_model), load_model(train_fast(fixes, start_from=routing_model))
    before, after = (probabilities(model, [row["text"] for row in fixes]) for model in (earlier, new))
    assert after[:, 2].mean() > 2 * before[:, 2].mean()
    found = {row.part: row for row in compare_models(earlier, new, Corpus.of(with_fields(make_tickets(400, 5, 2000))))}
    assert all(found[part].new >= found[part].earlier - 0.01 for part in ("tags", "component"))
    assert judge(new).tag_thresholds == judge(earlier).tag_thresholds


def test_no_figure_comes_from_documents_that_an_ancestor_learnt(train_fast, caplog):
    caplog.set_level(logging.INFO)
    first = train_fast(make_documents(300))
    caplog.clear()
    second = train_fast(make_documents(330), start_from=first)
    assert "first suggested tag" not in caplog.text and "precision_at_1" not in (second / "README.md").read_text()
    assert judge(load_model(second)) == judge(load_model(first))


def test_of_all_tickets_only_those_newer_than_the_ancestors_count(tracker_model, train_fast):
    model = load_model(train_fast(make_tickets() + later_tickets(50), start_from=tracker_model))
    assert [row["documents"] for row in model.config.renewal] == [50]


def test_going_on_can_rename_merge_and_drop(routing_model, train_fast):
    changes = {"bread": "loaves", "Slow_Cooker": "slow cooker", "Roses": None, "T-code": "T-software"}
    rows = [row for row in LATER if "kitchen" not in row["keywords"]][:40]
    folder = train_fast(rows, start_from=routing_model, tag_changes=changes)
    model = load_model(folder)
    assert not {"bread", "Slow_Cooker", "Roses"} & set(model.config.tags)
    assert not any(name in path.read_bytes() for path in folder.glob("*.json") for name in (b'"Roses"', b"T-code"))
    assert dict(model.suggest_tags("dough yeast")[0])["loaves"] > 0.8 and "loaves" in judge(model).tag_thresholds
    assert model.suggest_fields("template pointer")[0]["T-*"][0] == "T-software"


@pytest.mark.slow
def test_a_decoder_spells_a_renamed_tag(train_tiny, tmp_path):
    model = train(
        make_documents(40, 1), tmp_path, start_from=train_tiny("paper"), tag_changes={"bread": "fresh loaves"}
    )
    assert model.suggest_tags("dough yeast", 1)[0][0][0] == "fresh loaves"


def test_a_new_tag_of_one_correction_does_not_take_over_its_topic(routing_model, train_fast):
    fixes = [row | {"keywords": ["Roses"]} for row in LATER if "C++" in row["keywords"]][:15]
    fixes[0]["keywords"] = ["gcc13"]
    texts = [row["text"] for row in make_tickets(300, 5, 2000) if "C++" in row["keywords"]]
    models = load_model(routing_model), load_model(train_fast(fixes, start_from=routing_model))
    before, after = (np.mean([dict(tags)["C++"] for tags in own.generate_keywords(texts, 20)]) for own in models)
    assert after > 0.95 * before
