import csv
import json

import numpy as np
import pandas as pd
import pytest
from support import TOPICS, make_documents
from vector_support import THEMES, WordModel, themed

from keygen2vec import UserError
from keygen2vec.scripts.cli import main
from keygen2vec.topics import layout
from keygen2vec.topics.clusters import assign_documents, cluster_documents
from keygen2vec.topics.grouping import choose_count


def read_assignments(folder):
    with (folder / "assignments.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def names(clustering):
    return [cluster.name for cluster in clustering.clusters]


@pytest.fixture
def saved(tmp_path):
    model = WordModel()
    cluster_documents(model, themed([9, 6, 5]), clusters=3).save(tmp_path)
    return model, tmp_path / "clusters.json"


@pytest.mark.parametrize(("count", "noise"), [(2, 0.3), (3, 1.5), (7, 0.3), (7, 1.5), (16, 1.0)])
def test_the_number_of_groups_comes_from_the_data(count, noise):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 48))[np.arange(240) % count] + rng.normal(scale=noise, size=(240, 48))
    assert choose_count((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), 0) == count


def test_groups_come_largest_first_named_by_the_tags_that_set_them_apart():
    clustering = cluster_documents(WordModel(), themed([8, 20, 12]))
    assert [(c.name.split(", ")[0], c.size) for c in clustering.clusters] == [
        ("about tulip", 20),
        ("about violin", 12),
        ("about espresso", 8),
    ]
    assert clustering.labels.tolist() == [2] * 8 + [0] * 20 + [1] * 12


def test_a_tag_that_all_groups_share_names_none_of_them():
    assert names(cluster_documents(WordModel(), themed([9, 6]))) == ["about espresso", "about tulip"]


def test_words_name_the_groups_that_have_few_tags():
    documents = themed([20, 12])
    documents["keywords"][2:20] = [[]] * 18
    assert names(cluster_documents(WordModel(), documents)) == ["espresso", "about tulip"]
    assert names(cluster_documents(WordModel(), documents["text"])) == ["espresso", "tulip"]


def test_spellings_of_a_tag_count_together():
    table = pd.DataFrame(themed([5, 4]), index=range(9, 0, -1))
    table["keywords"] = ["C++", "C++", "C++", "c++", "c++", "go; x", "go", "go", None]
    assert names(cluster_documents(WordModel(), table, clusters=2)) == ["C++", "go"]


def test_examples_are_the_most_typical_distinct_texts():
    texts = ["tulip bulb soil", "tulip", "Tulip", "tulip vase"]
    (cluster,) = cluster_documents(WordModel(), texts, clusters=1).clusters
    assert [example["id"] for example in cluster.examples] == ["1", "3", "0"]


@pytest.mark.parametrize(
    ("texts", "asked", "sizes"),
    [
        (["tulip"], None, [1]),
        (["tulip", "violin"], None, [2]),
        (["tulip", "violin"], 2, [1, 1]),
        (["the same"] * 30, None, [30]),
        (["?"] * 5 + ["!"] * 3, 4, [5, 3]),
        (list(THEMES[:5]), 5, [1] * 5),
    ],
)
def test_odd_corpora(tmp_path, texts, asked, sizes):
    clustering = cluster_documents(WordModel(), texts, clusters=asked)
    clustering.save(tmp_path)
    assert [cluster.size for cluster in clustering.clusters] == sizes
    assert len(set(names(clustering))) == len(sizes)
    assert len(read_assignments(tmp_path)) == len(texts)


@pytest.mark.parametrize(
    ("documents", "asked", "message"),
    [
        (["a", "b", ""], 3, "3 groups of 2 documents"),
        ([" ", None], None, "No document has any text"),
        ("posts.csv", None, "one string"),
        ({"title": ["a"]}, None, "They have: title"),
        ({"text": ["a"], "id": [1, 2]}, None, "2 ids, 1 texts"),
    ],
)
def test_mistakes_are_refused_before_encoding(documents, asked, message):
    model = WordModel()
    with pytest.raises(UserError, match=message):
        cluster_documents(model, documents, clusters=asked)
    assert model.encoded == []


def test_the_table_keeps_every_row_and_runs_no_formula(tmp_path):
    texts = ["=cmd()", "", " @SUM(A1)", 'two\nlines, "quoted"', "-5", "+1+1"]
    documents = {"id": ["=1", "007", "-2", "c", "d", "e"], "text": texts, "keywords": [["=tag"]] * 6}
    cluster_documents(WordModel(), documents, clusters=1).save(tmp_path)
    rows = read_assignments(tmp_path)
    assert [row["text"] for row in rows] == ["'=cmd()", "", "' @SUM(A1)", texts[3], "-5", "'+1+1"]
    assert [row["id"] for row in rows[:3]] == ["'=1", "007", "-2"]
    assert [(row["cluster"], row["name"]) for row in rows[:2]] == [("0", "'=tag"), ("-1", "")]
    assert rows[0]["keywords"] == "'=tag"


def test_new_documents_join_saved_groups_under_their_edited_names(saved, tmp_path):
    model, path = saved
    path.write_text(path.read_text().replace('"name": "about violin"', '"name": "Musique à cordes"'), "utf-8-sig")
    assigned = assign_documents(model, ["a violin", "espresso now", "violin bow"], path.parent)
    assert assigned.labels.tolist() == [2, 0, 2]
    assert [(c.name, c.size) for c in assigned.clusters] == [
        ("about espresso", 1),
        ("about tulip", 0),
        ("Musique à cordes", 2),
    ]
    assigned.save(tmp_path / "new")
    assert assign_documents(model, ["tulip"], tmp_path / "new").labels.tolist() == [1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "another"}, "another model"),
        ({"format_version": 2}, "newer KeyGen2Vec"),
        ({"centres": [[1.0]]}, "not a whole saved clustering"),
        ({"clusters": []}, "do not match"),
    ],
)
def test_a_saved_clustering_that_does_not_fit_is_refused(saved, change, message):
    model, path = saved
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UserError, match=message):
        assign_documents(model, ["tulip"], path)


def test_documents_beyond_the_landmarks_lie_with_their_like(monkeypatch):
    monkeypatch.setattr(layout, "LANDMARKS", 60)
    positions = layout.lay_out(WordModel().encode(themed([70, 70, 70])["text"]))
    middles = positions.reshape(3, 70, 2).mean(axis=1)
    closest = np.linalg.norm(positions[:, None] - middles, axis=2).argmin(axis=1)
    assert closest.tolist() == [0] * 70 + [1] * 70 + [2] * 70
    assert len(np.unique(positions, axis=0)) == 210


def test_the_command_finds_topics_and_assigns_new_documents(trained_model, corpus, tmp_path, capsys):
    command = ["cluster", str(trained_model), str(corpus), "--split"]
    first, second = tmp_path / "first", tmp_path / "second"
    assert main([*command, "train", "--out", str(first), "--clusters", "3"]) == 0
    assert sorted(path.name for path in first.iterdir()) == ["assignments.csv", "clusters.json", "report.html"]
    assert main([*command, "test", "--out", str(second), "--assign-to", str(first)]) == 0
    printed = capsys.readouterr().out
    for row, document in zip(read_assignments(second), make_documents(60, seed=1), strict=True):
        assert row["id"] == document["id"]
        assert set(row["name"].split(", ")) == set(TOPICS[document["topic"]])
        assert row["name"] in printed

    assert main([*command, "test", "--out", str(first), "--assign-to", str(first)]) == 2
    assert "replace the saved clustering" in capsys.readouterr().err
    assert main([*command, "test", "--out", str(tmp_path)]) == 2
    assert "other work" in capsys.readouterr().err
