from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from support import make_documents, write_jsonl
from training_support import tiny

from keygen2vec import (
    Columns,
    Corpus,
    Document,
    UserError,
    evaluate_model,
    iter_documents,
    load_documents,
    load_model,
    train,
)
from keygen2vec.scripts.cli import main

TABLE = {"id": ["a", "b"], "text": ["one", "two"], "tags": ["x, y", ""], "votes": [3, None], "note": [" =1 ", "é"]}
RECORDS = [dict(zip(TABLE, cells, strict=True)) for cells in zip(*TABLE.values(), strict=True)]


@pytest.mark.parametrize("kind", ["columns", "records", "frame", "dataset", "file"])
def test_every_kind_of_source_gives_the_same_documents(kind, tmp_path):
    source = {
        "columns": TABLE,
        "records": RECORDS,
        "frame": pd.DataFrame(TABLE),
        "dataset": Dataset.from_dict(TABLE),
        "file": write_jsonl(tmp_path / "a.jsonl", RECORDS),
    }[kind]
    corpus = Corpus.of(source)
    assert (corpus.ids, corpus.texts, corpus.tags) == (["a", "b"], ["one", "two"], [["x", "y"], []])
    assert corpus.has_ids and corpus.dates is None
    three = "3" if kind == "file" else 3  # JSON's numbers stay as they were written
    assert corpus.select([1, 0]).other.to_pydict() == {"votes": [None, three], "note": ["é", " =1 "]}
    assert load_documents(source).column_names == ["id", "text", "keywords"]
    assert load_documents(source, other_columns=True)[:]["note"] == TABLE["note"]
    assert next(iter_documents(source, other_columns=True))["note"] == TABLE["note"]


@pytest.mark.parametrize("make", [list, tuple, iter, np.array, pd.Series])
def test_texts_alone_are_numbered(make):
    corpus = Corpus.of(make(["one", "two"]))
    assert (corpus.ids, corpus.texts, corpus.has_ids) == (["0", "1"], ["one", "two"], False)


def test_a_column_that_mixes_types_or_takes_one_of_our_names_is_kept():
    rows = [{"subject": "a", "text": "x", "size": 1}, {"subject": "b", "text": "y", "size": ["L"], "late": True}]
    assert load_documents(rows, Columns(text="subject"), other_columns=True).to_dict() == {
        "id": ["0", "1"],
        "text": ["a", "b"],
        "keywords": [[], []],
        "text (input)": ["x", "y"],
        "size": ["1", '["L"]'],
        "late": [None, True],
    }


@pytest.mark.parametrize(
    ("source", "cause"), [({"text": ["a"], "id": [1, 2]}, "1 for text, 2 for id"), ({"text": "abc"}, "one value")]
)
def test_columns_that_do_not_make_a_table_are_refused(source, cause):
    with pytest.raises(UserError, match=cause):
        load_documents(source)


def test_a_model_remembers_its_columns_and_still_reads_the_usual_ones(tmp_path, capsys):
    usual = make_documents(30)
    rows = [{"Subject": row["text"], "Labels": row["keywords"], "body": "junk"} for row in usual]
    config = tiny(training={"epochs": 1})
    train(rows, tmp_path / "first", preset="paper", config=config, columns=Columns("subject", "labels"))
    train(rows, tmp_path / "second", start_from=tmp_path / "first", epochs=1)
    model = load_model(tmp_path / "second")
    assert model.config.columns == {"text": ["subject"], "keywords": "labels"}
    assert evaluate_model(model, rows) == evaluate_model(model, [row | {"topic": ""} for row in usual])

    data, out = write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / "vectors.npy"
    for flags, texts in [([], [row["text"] for row in usual]), (["--text", "body"], ["junk"] * 30)]:
        assert main(["embed", str(tmp_path / "second"), str(data), "--out", str(out), *flags]) == 0
        np.testing.assert_allclose(np.load(out), model.encode(texts), atol=1e-5)


def test_each_caller_reads_the_name_that_they_can_type(tmp_path, capsys):
    data = write_jsonl(tmp_path / "a.jsonl", [{"question": "a"}])
    assert main(["inspect", str(data)]) == 2 and "with --text." in capsys.readouterr().err
    with pytest.raises(UserError, match=r"with `columns=Columns\(text=...\)`"):
        load_documents(data)


def test_a_made_up_id_never_meets_a_real_one(tmp_path):
    blank = Corpus.of({"id": ["1", "", ""], "text": ["a", "b", "b"]})
    assert blank.made_up == [False, True, True] and len({*blank.ids, "0", "2"}) == 5
    write_jsonl(tmp_path / "a.jsonl", [{"text": "a"}, {"text": "b"}])
    write_jsonl(tmp_path / "b.jsonl", [{"id": 1, "text": "c"}])
    joined = Corpus.of(tmp_path / "a.jsonl") + Corpus.of(tmp_path / "b.jsonl")
    assert Corpus.of(tmp_path).ids == next(iter_documents(tmp_path))["id"] == joined.ids
    assert joined.made_up == [True, True, False] and len(set(joined.ids)) == 3
    late = Corpus.of([{"text": "a"}] * 70 + [{"id": "3", "text": "b"}])
    assert len(set(late.ids)) == 71 and late.made_up == [True] * 70 + [False]


def test_several_columns_make_one_id_and_stay_columns():
    corpus = Corpus.of({"Project": ["web", "app"], "id": [1, 1], "text": ["a", "b"]}, Columns(id="project,id"))
    assert corpus.ids == ["web:1", "app:1"] and "Project" in corpus.other.column_names


def test_an_update_changes_only_what_its_source_gives():
    def updated(row):
        new = Corpus.of([{"id": "1", "text": "new"} | row])
        return stored.updated_by(next(iter(new)), new.given)

    stored = Document("1", "old", ["x"], "2024-03-12T00:00:00Z", {"team": "web"}, "kim", "2024-04-01T00:00:00Z")
    assert updated({}) == replace(stored, text="new")
    emptied = updated({"tags": "", "closed": "", "team": "app"})
    assert (emptied.keywords, emptied.closed, emptied.columns["team"], emptied.date) == ([], None, "app", stored.date)
