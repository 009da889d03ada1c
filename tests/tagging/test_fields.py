import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from support import run_without_package, write_jsonl
from tracker_support import later_tickets, make_tickets, with_fields

from keygen2vec import (
    Corpus,
    KeyGen2VecModel,
    Tagger,
    UserError,
    build_index,
    export_onnx,
    judge,
    load_model,
    propose_fields,
)
from keygen2vec.data.fields import field_values

LATER = with_fields(later_tickets(), seed=1)
TEXTS, AUTHORS = [row["text"] for row in LATER], [row["author"] for row in LATER]


@pytest.fixture
def model(routing_model):
    return load_model(routing_model)


def share_right(found, name):
    return np.mean([own[name][0] == row[name] for own, row in zip(found, LATER, strict=True)])


def test_the_text_and_the_author_tell_a_field(model):
    found, anonymous = model.suggest_fields(TEXTS, AUTHORS), model.suggest_fields(TEXTS)
    assert min(share_right(found, "component"), share_right(found, "assignee")) > 0.97
    assert np.mean([own["assignee"][1] for own in anonymous]) == pytest.approx(0.5, abs=0.1)
    assert model.suggest_fields("template pointer")[0]["T-*"][0] == "T-code"
    assert all(chances.sum(1).max() <= 1 + 1e-5 for chances in model.field_probabilities(TEXTS, AUTHORS).values())
    assert {chance for own in model.suggest_fields(["", None, "???"]) for _, chance in own.values()} == {0}
    assert model.suggest_fields([]) == []


def test_blanks_people_who_left_and_families_are_not_suggested(model, routing_model):
    assert {name: set(values) for name, values in model.config.fields.items()} == {
        "component": {"Kitchen", "Rest"},
        "assignee": {"Eve", "Max"},
        "priority": {"low", "high"},
        "T-*": {"T-code", "T-other"},
    }
    assert "T-code" not in model.config.tags
    assert not any(b"-author" in path.read_bytes() for path in routing_model.iterdir())


def test_a_field_that_is_no_better_than_its_commonest_value_is_never_applied(model):
    verdicts = {row.field: row for row in judge(model, 0.6).fields}
    assert verdicts["priority"].safe == "no" and "no better than the commonest" in verdicts["priority"].reason
    assert verdicts["component"].safe == "yes" and verdicts["component"].commonest < 0.75
    for answer in Tagger(model, precision=0.6)(TEXTS[:20], AUTHORS[:20]):
        assert answer["fields"]["priority"]["value"] is None and answer["fields"]["priority"]["probability"] > 0


def test_the_command_prints_and_writes_fields(run, routing_model, tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", [{"text": "dough yeast", "author": "Bob-Author", "component": "mine"}])
    fields = json.loads(run("tag", routing_model, data).out)["fields"]
    assert [fields[name]["value"] for name in ("component", "assignee", "priority")] == ["Kitchen", "Eve", "low"]
    assert json.loads(run("tag", routing_model, data, "--threshold", 0.93).out)["fields"]["priority"]["value"] is None
    printed = run("tag", routing_model, data, "--precision", 0.8, "--out", tmp_path / "out.csv")
    (row,) = pd.read_csv(tmp_path / "out.csv").fillna("").to_dict("records")
    assert (row["component"], row["suggested_component"], row["suggested_priority"]) == ("mine", "Kitchen", "")
    assert "priority is never set" in printed.err


def test_reasons_are_the_words_that_decide_and_the_closest_tickets_that_agree(run, model, routing_model, tmp_path):
    build_index(model, with_fields(make_tickets(90)), tmp_path / "index")
    data = write_jsonl(tmp_path / "new.jsonl", [{"id": "new", "text": "my Dough"}])
    answer = json.loads(run("tag", routing_model, data, "--explain", "--index", tmp_path / "index").out)
    words = {tag["tag"]: tag["words"][0]["word"] for tag in answer["tags"] if tag["words"]}
    assert words["bread"] == words["kitchen"] == "Dough"
    known, component = {row["id"]: row for row in with_fields(make_tickets(90))}, answer["fields"]["component"]
    assert component["words"][0]["word"] == "Dough"
    assert [known[one["id"]]["component"] for one in component["similar"]] == ["Kitchen"] * 3


def test_fields_are_proposed_from_columns_and_prefixes(run, tmp_path):
    extra = [{"resolution": "ab"[n % 2], "points": n % 3, "link": f"x{n}", "project": "one"} for n in range(300)]
    rows = [row | more for row, more in zip(with_fields(make_tickets(300)), extra, strict=True)]
    assert propose_fields(Corpus.of(rows)) == ["component", "assignee", "priority", "T-*"]
    assert "--fields 'component,assignee,priority,T-*'" in run("inspect", write_jsonl(tmp_path / "a.jsonl", rows)).out


def test_a_value_is_read_from_an_object_and_is_unknown_if_there_are_several():
    rows = [
        {"text": "a", "assignee": {"login": "eve", "id": 1}, "parts": [{"name": "UI"}], "tags": ["p1"]},
        {"text": "b", "assignee": None, "parts": [{"name": "UI"}, {"name": "API"}], "tags": ["P1", "P2"]},
    ]
    found = [field_values(Corpus.of(rows), name) for name in ("Assignee", "parts", "P*")]
    assert found == [["eve", ""], ["UI", ""], ["p1", ""]]


@pytest.mark.parametrize(
    ("name", "cause"), [("team", "no column 'team'.*component"), ("Q-*", "starts with 'Q-'"), ("id", "its own 'id'")]
)
def test_a_wrong_field_is_refused(name, cause, train_fast):
    with pytest.raises(UserError, match=cause):
        train_fast(with_fields(make_tickets(400)), fields=name)


def test_a_few_undated_tickets_will_do(train_fast):
    rows = [row | {"date": None} for row in with_fields(make_tickets(150))]
    model = load_model(
        train_fast(
            [{name: row[name] for name in ("text", "keywords", "component")} for row in rows], fields="component"
        )
    )
    assert (
        judge(model).fields[0].documents == 150 and share_right(model.suggest_fields(TEXTS, AUTHORS), "component") > 0.8
    )


def test_half_precision_keeps_the_fields(model, routing_model):
    half = KeyGen2VecModel.from_pretrained(routing_model, dtype=torch.bfloat16)
    ours, theirs = (own.field_probabilities(TEXTS, AUTHORS)["assignee"] for own in (half, model))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


@pytest.mark.slow
def test_fields_work_with_torch_and_transformers_alone(model, routing_model, tmp_path):
    shutil.copytree(routing_model, tmp_path / "model")
    code = """
import json
from transformers import AutoModel
print(json.dumps(AutoModel.from_pretrained("model", trust_remote_code=True).suggest_fields(["dough"], ["bob-author"])))
"""
    (expected,) = model.suggest_fields(["dough"], ["bob-author"])
    assert json.loads(run_without_package(code, tmp_path)) == [
        {n: [v, pytest.approx(p)] for n, (v, p) in expected.items()}
    ]


def test_fields_need_no_tags(run, train_fast, tmp_path):
    rows = [row | {"keywords": row["keywords"][-1:]} for row in with_fields(make_tickets(300))]
    folder, data = train_fast(rows, fields="component,T-*"), write_jsonl(tmp_path / "later.jsonl", LATER[:60])
    answer = json.loads(run("tag", folder, data, "--precision", 0.8, "--explain").out.splitlines()[0])
    assert answer["tags"] == [] and answer["fields"]["component"]["value"] == LATER[0]["component"]
    assert "component (" in run("tag", folder, data, "--report", "--update", "--out", tmp_path / "report.csv").out
    assert "no tags" in run("tag", folder, data, "--audit", code=2).err
    assert load_model(train_fast(LATER, start_from=folder)).can_tag


@pytest.mark.slow
def test_an_onnx_export_gives_fields_and_reasons(model, tmp_path):
    export_onnx(model, tmp_path / "onnx")
    ours, theirs = (Tagger(own, explain=True)("my Dough")[0] for own in (model, load_model(tmp_path / "onnx")))
    assert ours["fields"] == theirs["fields"] and theirs["tags"][0]["words"][0]["word"] == "Dough"
