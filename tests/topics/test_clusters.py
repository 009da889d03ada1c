import csv
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from sklearn.metrics import adjusted_rand_score
from support import TOPICS, make_documents
from vector_support import THEMES, WordModel, themed

from keygen2vec import ClusterAssigner, UserError, assign_documents, cluster_documents, load_model
from keygen2vec.scripts.cli import main
from keygen2vec.topics import report
from keygen2vec.topics.kmeans import grow_tree
from keygen2vec.utils.linalg import unit


def read_assignments(folder):
    with (folder / "assignments.csv").open(encoding="utf-8-sig", newline="") as file:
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
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    labels = grow_tree(vectors, None, 0).place(vectors).groups
    assert labels.max() + 1 == count
    assert adjusted_rand_score(np.arange(240) % count, labels) > 0.85


def blobs(topics, parts, spread, noise, documents):
    """Each topic has parts that lie `spread` from it."""
    rng = np.random.default_rng(0)
    centres = np.repeat(rng.normal(size=(topics, 128)), parts, axis=0) + rng.normal(0, spread, (topics * parts, 128))
    return unit(centres[np.arange(documents) % len(centres)] + rng.normal(0, noise, (documents, 128)))


def test_topics_with_clean_parts_are_not_cut_into_them():
    assert len(grow_tree(blobs(5, 8, 0.5, 1, 1200), None, 0).live_groups) == 5


def test_noisy_vectors_do_not_end_in_two_groups():
    assert len(grow_tree(blobs(8, 1, 0, 4, 600), None, 0).live_groups) >= 5


def test_groups_come_largest_first_named_by_the_tags_that_set_them_apart():
    clustering = cluster_documents(WordModel(), themed([8, 20, 12]))
    assert [(c.name.split(", ")[0], c.size) for c in clustering.clusters] == [
        ("about tulip", 20),
        ("about violin", 12),
        ("about espresso", 8),
    ]
    assert clustering.labels.tolist() == [2] * 8 + [0] * 20 + [1] * 12


def two_levels():
    """Three themes of two kinds each."""
    kinds = [(theme, f"{theme}{kind}") for theme in THEMES[:3] for kind in "ab"]
    return [f"{theme} {theme} {theme} {kind} {kind} item{row}" for row, (theme, kind) in enumerate(kinds * 20)]


def test_sub_groups_lie_inside_their_group_and_are_named_against_their_siblings():
    clustering = cluster_documents(WordModel(), two_levels(), clusters=3)
    found = {
        group.name.split()[0].rstrip(","): sorted(sub.name.split()[-1] for sub in group.subclusters)
        for group in clustering.clusters
    }
    assert found == {theme: [f"{theme}a", f"{theme}b"] for theme in THEMES[:3]}
    for group in clustering.clusters:
        for sub in group.subclusters:
            assert clustering.labels[clustering.sublabels == sub.id].tolist() == [group.id] * 20


def test_the_order_of_the_rows_makes_no_difference():
    documents = pd.DataFrame(make_documents(300))
    first = cluster_documents(WordModel(), documents)
    shuffled = documents.sample(frac=1, random_state=0)
    second = cluster_documents(WordModel(), shuffled)
    assert names(first) == names(second)
    assert first.sublabels[shuffled.index].tolist() == second.sublabels.tolist()
    np.testing.assert_array_equal(first.vectors[shuffled.index], second.vectors)


@pytest.mark.parametrize("count", [1, 2, 9, 40, 110])
def test_the_count_that_is_asked_for_is_given(count):
    clustering = cluster_documents(WordModel(), themed([60, 40, 20]), clusters=count)
    assert len(clustering.clusters) == len(set(clustering.labels)) == len(set(names(clustering))) == count


def test_a_document_gets_its_second_best_group_and_a_mark_if_it_fits_none():
    texts = [*themed([30, 20, 12])["text"], "tulip tulip tulip violin violin", "walrus anvil"]
    clustering = cluster_documents(WordModel(), texts, clusters=3)
    assert (clustering.labels[-2], clustering.second_labels[-2]) == (1, 2)
    assert clustering.outliers[-1] and clustering.outliers[:-2].sum() <= 3


def test_forms_and_signatures_make_no_groups():
    signatures = [
        "Kind regards\nAda at the Lisbon office of Example Limited",
        "Sent from my phone so please excuse the typos",
    ]
    texts = [f"{text}\n\n{signatures[row % 2]}" for row, text in enumerate(themed([40, 30])["text"])]
    clustering = cluster_documents(WordModel(), texts, clusters=2)
    assert (names(clustering), clustering.corpus.texts) == (["espresso", "tulip"], texts)
    kept = cluster_documents(WordModel(), texts, clusters=2, keep_boilerplate=True)
    assert adjusted_rand_score(np.arange(70) % 2, kept.labels) == 1


@pytest.mark.parametrize("keep_boilerplate", [False, True])
@pytest.mark.parametrize(
    "markup",
    [
        '<div class="mail body"> <p style="margin: 0"> {} &nbsp; &nbsp; </p> </div>',
        "{}\n![Screen Shot at noon](https://files.example.org/user/images/shot.png)",
        "{}\n!screen shot.png|thumbnail!\n{{color:red}} {{color}}",
    ],
    ids=["html", "markdown", "jira"],
)
def test_groups_and_names_go_by_what_a_person_sees(markup, keep_boilerplate):
    texts = [markup.format(text) if row % 2 else text for row, text in enumerate(themed([40, 30])["text"])]
    clustering = cluster_documents(WordModel(), texts, clusters=2, keep_boilerplate=keep_boilerplate)
    assert (names(clustering), clustering.labels.tolist()) == (["espresso", "tulip"], [0] * 40 + [1] * 30)
    assert not clustering.outliers[1::2].all() and clustering.corpus.texts == texts


def test_texts_that_the_model_cannot_read_join_no_group(trained_model):
    model = load_model(trained_model)
    assert cluster_documents(model, ["tulip", "สวัสดี", "tulip café"]).labels.tolist() == [0, -1, 0]
    with pytest.raises(UserError, match="can read none"):
        cluster_documents(model, ["สวัสดี", "ขอบคุณ"])


def test_the_users_columns_come_through_and_break_the_groups_down(tmp_path):
    documents = themed([4, 3]) | {
        "status": ["open", "open", "done", None, "done", "done", "done"],
        "name": list("abcdefg"),
    }
    documents["id"][0] = "12345678901234567"
    clustering = cluster_documents(WordModel(), documents, clusters=2)
    assert clustering.breakdown("status").to_dict("list") == {"done": [1, 3], "open": [2, 0], "": [1, 0]}
    clustering.save(tmp_path, by="status", draw_map=False)

    rows = read_assignments(tmp_path)
    assert list(rows[0])[5:8] + list(rows[0])[-2:] == ["keywords", "subcluster", "subname", "status", "name (input)"]
    assert [row["name (input)"] for row in rows] == list("abcdefg")
    header, first, *_ = CalamineWorkbook.from_path(tmp_path / "assignments.xlsx").get_sheet_by_index(0).to_python()
    assert (header, first[0], first[-2]) == (list(rows[0]), "12345678901234567", "open")
    assert json.loads((tmp_path / "clusters.json").read_bytes())["breakdown"]["clusters"]["1"] == {"done": 3}
    with pytest.raises(UserError, match="no column 'state'.*status, name"):
        clustering.breakdown("state")


def test_an_assigner_agrees_with_the_clustering_from_any_thread(tmp_path):
    model, texts = WordModel(), [*two_levels(), " "]
    clustering = cluster_documents(model, texts, clusters=3)
    clustering.save(tmp_path, draw_map=False)
    assigner = ClusterAssigner(model, tmp_path)
    with ThreadPoolExecutor(4) as pool:
        found = [own for (own,) in pool.map(assigner.assign, ([text] for text in texts))]
    columns = (clustering.labels, clustering.sublabels, clustering.second_labels, clustering.outliers)
    assert [(a.cluster, a.subcluster, a.second_cluster, a.outlier) for a in found] == list(zip(*columns, strict=True))
    assert found[0].name == names(clustering)[found[0].cluster]
    assert assigner.assign(["walrus anvil"])[0].outlier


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
    assert names(cluster_documents(WordModel(), table, clusters=2)) == ["C++, espresso", "tulip, go"]


def test_examples_are_the_most_typical_distinct_texts():
    texts = ["tulip bulb soil", "tulip", "Tulip", "tulip vase"]
    (cluster,) = cluster_documents(WordModel(), texts, clusters=1).clusters
    assert [example["text"].lower() for example in cluster.examples] == ["tulip", "tulip vase", "tulip bulb soil"]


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
        ("posts.csv", None, "does not exist"),
        ({"text": ["a"], "id": [1, 2]}, None, "different numbers of cells"),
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
    assert [row["text"] for row in rows] == ["'=cmd()", "", "'@SUM(A1)", texts[3], "-5", "'+1+1"]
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
        ({"format_version": 99}, "newer KeyGen2Vec"),
        ({"subcentres": {}}, "not a whole saved clustering"),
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
    monkeypatch.setattr(report, "LANDMARKS", 60)
    positions = report.lay_out(WordModel().encode(themed([70, 70, 70])["text"]))
    middles = positions.reshape(3, 70, 2).mean(axis=1)
    closest = np.linalg.norm(positions[:, None] - middles, axis=2).argmin(axis=1)
    assert closest.tolist() == [0] * 70 + [1] * 70 + [2] * 70
    assert len(np.unique(positions, axis=0)) == 210


def test_the_command_finds_topics_and_assigns_new_documents(trained_model, corpus, tmp_path, capsys):
    command = ["cluster", str(trained_model), str(corpus), "--split"]
    first, second = tmp_path / "first", tmp_path / "second"
    assert main([*command, "train", "--out", str(first), "--clusters", "3"]) == 0
    assert sorted(path.name for path in first.glob("[!.]*")) == [
        "assignments.csv",
        "assignments.xlsx",
        "clusters.json",
        "edits.yaml",
        "report.html",
    ]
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
    assert main(["cluster", str(trained_model), str(first / "assignments.csv"), "--out", str(first)]) == 2
    assert len(read_assignments(first)) == 240
