"""Later runs: following an earlier one, and the user's edits."""

import csv
import json
from zlib import crc32

import numpy as np
import pytest
from vector_support import WordModel

from keygen2vec import ClusterAssigner, UserError, assign_documents, cluster_documents
from keygen2vec.scripts.cli import main
from keygen2vec.utils.cache import MOST_MODELS, cache_folder


class OtherModel(WordModel):
    """Its vectors have nothing in common with WordModel's, and it takes each of `synonyms` for its value."""

    def __init__(self, **synonyms):
        super().__init__()
        self.synonyms = synonyms

    def _word(self, word):
        return np.random.default_rng([1, crc32(self.synonyms.get(word, word).encode())]).normal(size=48)


def about(**sizes):
    return [f"{theme} {theme} {theme} {theme}{row}" for theme, size in sizes.items() for row in range(size)]


def groups(clustering):
    return [(group.name, group.size) for group in clustering.clusters]


def changes(clustering):
    return [(change.kind, change.cluster, change.other) for change in clustering.changes]


@pytest.fixture
def model():
    return WordModel()


@pytest.fixture
def old(model, tmp_path):
    cluster_documents(model, about(espresso=40, tulip=30, violin=20), clusters=3).save(tmp_path / "old", draw_map=False)
    return tmp_path / "old"


def edit(folder, text):
    (folder / "edits.yaml").write_text(text, encoding="utf-8")


def test_the_same_documents_change_nothing(model, old):
    again = cluster_documents(model, about(espresso=40, tulip=30, violin=20), follow=old)
    with (old / "assignments.csv").open(encoding="utf-8-sig") as file:
        assert again.sublabels.tolist() == [int(row["subcluster"]) for row in csv.DictReader(file)]
    assert again.changes == []


@pytest.mark.parametrize("another_model", [False, True])
def test_numbers_and_edited_names_last_while_groups_come_and_go(model, old, tmp_path, another_model):
    path = old / "clusters.json"
    path.write_text(path.read_text().replace('"name": "violin"', '"name": "Strings"'))
    model = OtherModel() if another_model else model
    later = cluster_documents(model, about(violin=70, espresso=45, glacier=25), follow=old)
    assert groups(later) == [("espresso", 45), ("tulip", 0), ("Strings", 70), ("glacier", 25)]
    assert changes(later) == [("gone", 1, None), ("new", 3, None)]

    later.save(tmp_path / "later", draw_map=False)
    third = cluster_documents(model, about(tulip=30, glacier=25, falcon=20), follow=tmp_path / "later")
    assert groups(third) == [("espresso", 0), ("tulip", 30), ("Strings", 0), ("glacier", 25), ("falcon", 20)]


def test_another_model_needs_none_of_the_old_documents_but_their_table(old):
    assert cluster_documents(OtherModel(), ["a violin", "a tulip"], follow=old).labels.tolist() == [2, 1]
    with pytest.raises(UserError, match="another model.*follow="):
        assign_documents(OtherModel(), ["tulip"], old)
    (old / "assignments.csv").unlink()
    with pytest.raises(UserError, match="put its assignments.csv beside it"):
        cluster_documents(OtherModel(), ["tulip"], follow=old)


def test_groups_that_a_new_model_cannot_tell_apart_merge(old):
    later = cluster_documents(OtherModel(violin="tulip"), about(espresso=40, tulip=30, violin=20), follow=old)
    assert groups(later) == [("espresso", 40), ("tulip", 50), ("violin", 0)]
    assert changes(later) == [("merged", 2, 1)]


def test_a_group_that_a_new_model_sees_as_two_splits(tmp_path):
    texts = about(espresso=60, tulip=40, violin=30)
    cluster_documents(OtherModel(violin="tulip"), texts, clusters=2).save(tmp_path, draw_map=False)
    later = cluster_documents(WordModel(), texts, follow=tmp_path)
    assert later.labels.tolist() == [1] * 60 + [0] * 40 + [2] * 30
    assert changes(later) == [("split", 2, 0)]


@pytest.mark.parametrize(("count", "kind"), [(2, "merged"), (4, "split")])
def test_following_with_a_count_merges_or_splits(model, old, count, kind):
    later = cluster_documents(model, about(espresso=40, tulip=30, violin=20), follow=old, clusters=count)
    assert len(set(later.labels)) == count
    assert [change.kind for change in later.changes] == [kind]


def test_a_document_on_a_border_stays_where_it_was(model, tmp_path):
    texts = [*about(espresso=40, tulip=30), "espresso tulip"]
    first = cluster_documents(model, texts, clusters=2)
    first.save(tmp_path, draw_map=False)
    for seed in range(6):  # each model leans its own way
        other = OtherModel(espresso=f"a{seed}", tulip=f"b{seed}")
        assert cluster_documents(other, texts, follow=tmp_path).labels.tolist() == first.labels.tolist()


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_real_id_keeps_an_edited_document_in_place_and_a_row_number_does_not(model, tmp_path, has_ids):
    def table(*last):
        texts = [*about(espresso=40, tulip=30), *last]
        return {"text": texts} | ({"id": [f"T-{row}" for row in range(len(texts))]} if has_ids else {})

    cluster_documents(model, table("espresso espresso tulip"), clusters=2).save(tmp_path, draw_map=False)
    leaning = " ".join(["tulip"] * 17 + ["espresso"] * 14)
    assert cluster_documents(model, table(leaning), follow=tmp_path).labels[-1] == (0 if has_ids else 1)


def test_another_projects_documents_under_the_same_ids_are_new(model, tmp_path):
    ids = list(range(70))
    cluster_documents(model, {"id": ids, "text": about(espresso=40, tulip=30)}).save(tmp_path, draw_map=False)
    later = cluster_documents(model, {"id": ids, "text": about(glacier=40, tulip=30)}, follow=tmp_path)
    assert changes(later) == [("gone", 0, None), ("new", 2, None)]


def test_a_new_model_each_week_does_not_fill_the_disk(old):
    for _ in range(MOST_MODELS + 2):
        cluster_documents(model := WordModel(), about(espresso=40, tulip=30), follow=old)
    kept = list(cache_folder("vectors-1", model.name).parent.iterdir())
    assert len(kept) == MOST_MODELS and model.name in [folder.name for folder in kept]


def test_renames_merges_and_seeds_hold_from_run_to_run(model, old, tmp_path):
    edit(
        old,
        "# ours\nrename: {0: no}\nrename_subgroups: {0: 3.10}\nmerge: [[2, 1]]\nseed:\n  Dark mode: [night theme]\n",
    )
    texts = [*about(espresso=40, tulip=30, violin=20), *(f"espresso Night-Theme case{row}" for row in range(4))]
    expected = [("no", 40), ("tulip", 0), ("violin", 50), ("Dark mode", 4)]
    second = cluster_documents(model, texts, follow=old)
    assert (groups(second), changes(second)) == (expected, [("merged", 1, 2), ("new", 3, None)])
    assert "3.10" in [sub.name for sub in second.clusters[0].subclusters]

    second.save(tmp_path / "second", draw_map=False)
    assert (tmp_path / "second" / "edits.yaml").read_text().startswith("# ours")
    third = cluster_documents(OtherModel(), texts, follow=tmp_path / "second")
    assert (groups(third), third.changes) == (expected, [])
    found = ClusterAssigner(model, tmp_path / "second").assign(["tulip tulip", "violin violin violin night theme"])
    assert [own.name for own in found] == ["violin", "Dark mode"]


def test_assigning_takes_the_renames_and_merges(model, old):
    edit(old, "rename:\n  1: Flowers\nmerge:\n  - 1, 2\n")
    assert groups(assign_documents(model, ["violin", "tulip"], old)) == [("espresso", 0), ("Flowers", 2), ("violin", 0)]


def test_an_empty_name_asks_for_a_new_one(model, old):
    edit(old, 'rename: {1: ""}')
    texts = [*about(espresso=40), *(f"petal {text}" for text in about(tulip=30)), *["espresso tulip espresso"] * 20]
    assert cluster_documents(model, texts, follow=old).clusters[1].name.startswith("petal")
    assert ClusterAssigner(model, old).assign(["tulip"])[0].name == "tulip"


def test_a_new_subject_is_noticed_though_it_resembles_an_old_one(model, old):
    texts = [
        *about(espresso=40, tulip=30, violin=20),
        *(f"violin cello cello cello c{row} d{row}" for row in range(20)),
    ]
    later = cluster_documents(model, texts, follow=old)
    assert [change.kind for change in later.changes] == ["new"]
    assert not set(later.sublabels[90:]) & set(later.sublabels[:90])


def test_a_seed_by_name_alone_starts_a_first_run(model, tmp_path):
    edit(tmp_path, "seed:\n  Violin:\n")
    found = cluster_documents(model, about(espresso=40, tulip=30, violin=20), clusters=3, edits=tmp_path / "edits.yaml")
    assert groups(found) == [("espresso", 40), ("tulip", 30), ("Violin", 20)]


def test_excluding_a_word_renames_only_the_groups_that_it_named(model, old):
    texts = [f"{text} grinder" for text in about(espresso=40)] + [f"{text} vase" for text in about(tulip=30)]
    assert groups(cluster_documents(model, texts, follow=old, exclude=["espresso"]))[:2] == [
        ("grinder", 40),
        ("tulip", 30),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rename: {7: x}", "names group 7, but the groups go from 0 to 2"),
        ("rename: {tulip: x}", "Groups go by number"),
        ("renames: {1: x}", "The sections are rename"),
        ("merge: [1, 2]", "two groups or more on one line"),
        ("rename:\n  1: a: b", "near line 2"),
        ("rename: {1: a}\nrename: {2: b}", "rename is given twice"),
        ("just words", "at the top"),
    ],
)
def test_a_mistake_in_the_edits_is_named_before_any_work(old, text, message):
    edit(old, text)
    model = WordModel()
    with pytest.raises(UserError, match=message):
        cluster_documents(model, ["tulip"], follow=old)
    assert model.encoded == []


def test_a_group_that_has_grown_gets_sub_groups(model, tmp_path):
    cluster_documents(model, about(espresso=40, tulip=10), clusters=2).save(tmp_path, draw_map=False)
    tulips = [f"tulip tulip tulip {kind} {kind} row{row}" for kind in ("bulb", "vase") for row in range(22)]
    cluster_documents(model, [*about(espresso=40), *tulips], follow=tmp_path).save(tmp_path, draw_map=False)
    later = cluster_documents(model, [*about(espresso=40), *tulips], follow=tmp_path)
    assert later.labels.tolist() == [0] * 40 + [1] * 44
    assert len(set(later.sublabels[40:62])) == len(set(later.sublabels[62:])) == 1 < len(set(later.sublabels[40:]))


@pytest.mark.parametrize(
    ("title", "joins"),
    [
        ("C++ crashes", True),
        ("my NIGHT_theme", True),
        ("夜间模式坏了", True),
        ("C crashes", False),
        ("midnight theme", False),
    ],
)
def test_a_seed_marks_whole_words_in_any_script(model, old, tmp_path, title, joins):
    edit(old, "seed:\n  Mine: [c++, night theme, 夜间]")
    cluster_documents(model, [*about(espresso=40), "night theme"], follow=old).save(old, draw_map=False)
    assert (ClusterAssigner(model, old).assign([f"espresso espresso {title}"])[0].name == "Mine") == joins


def test_the_command_respects_the_edits_in_its_own_folder(trained_model, corpus, tmp_path, capsys):
    command = ["cluster", str(trained_model), str(corpus), "--out", str(tmp_path), "--no-map", "--split"]
    assert main([*command, "train", "--clusters", "3"]) == 0
    edit(tmp_path, (tmp_path / "edits.yaml").read_text().replace("# 3: Payments", "2: Payments"))
    for extra in ([], ["--follow", str(tmp_path)]):
        assert main([*command, "train+test", *extra]) == 0
        assert json.loads((tmp_path / "clusters.json").read_bytes())["clusters"][2]["name"] == "Payments"
        assert "Payments" in capsys.readouterr().out
    assert main([*command, "test", "--by", "nothing"]) == 2
    assert "no column 'nothing'" in capsys.readouterr().err
