import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from support import write_jsonl
from tracker_support import make_tickets

from keygen2vec import LabelFinding, UserError, load_model, save_tag_changes
from keygen2vec.data.tag_changes import change_tags, read_tag_changes
from keygen2vec.tagging.similar_tags import TagSpace, spelling_variants, synonyms


def test_the_review_writes_a_file_that_train_takes(run, tracker_model, train_fast, tmp_path):
    data, out = write_jsonl(tmp_path / "tickets.jsonl", make_tickets()), tmp_path / "changes.csv"
    printed = run("tag", tracker_model, data, "--labels", "--out", out).out
    assert (
        "bread -> kitchen" in printed and "kitchen -> bread" not in printed and "legacy: last used on 2020-0" in printed
    )
    assert read_tag_changes(out) == {"slow_cooker": "slow cooker", "legacy": None, "urgent": None}
    model = load_model(train_fast(data, tag_changes=out))
    assert set(load_model(tracker_model).config.tags) - set(model.config.tags) == {"Slow_Cooker", "legacy", "urgent"}
    assert model.config.changed_tags == 3


def space(**tags):
    """Each tag has its documents, and the axes along which its name and its documents lie."""
    tagged = np.array([np.isin(np.arange(100), rows) for rows, _, _ in tags.values()], np.float32).T
    names, centres = (np.eye(20)[[tag[part] for tag in tags.values()]] for part in (1, 2))
    return TagSpace(list(tags), sparse.csr_array(tagged), names, centres)


def test_variants_are_told_from_tags_that_only_look_alike():
    common = {"android": 0, "visa": 1, "windows": 2, "c++": 3, "v1.10": 4, "release-1": 5, "ios7": 6}
    rare = {"andriod": 0, "visas": 1, "window": 9, "c": 3, "v11.0": 4, "release-2": 5, "iOS 7": 6}
    tags = {tag: (range(50), 0, axis) for tag, axis in common.items()} | {t: ([60], 0, a) for t, a in rare.items()}
    found = {tag: (usual, is_sure) for tag, usual, is_sure, _ in spelling_variants(space(**tags))}
    assert found == {
        "iOS 7": ("ios7", True),
        "visas": ("visa", True),
        "window": ("windows", False),
        "andriod": ("android", False),
    }


def test_synonyms_are_alike_in_name_and_use_and_are_chosen_in_turn():
    found = space(
        america=(range(30), 0, 0),
        tax=(range(40, 60), 1, 1),
        usa=(range(30, 40), 0, 0),
        vat=(range(40, 48), 1, 1),
        wifi=(range(70, 75), 2, 2),
    )
    assert [pair[:2] for pair in synonyms(found)] == [("usa", "america")]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_odd_tags_survive_the_file(ending, tmp_path):
    rows = [("-x", "rename", "=y"), ("3.10", "drop", ""), ("a, b", "rename", "Größe"), ("null", "keep", "z")]
    save_tag_changes([LabelFinding(*row, "variant", 1, "") for row in rows], tmp_path / f"changes.{ending}")
    assert read_tag_changes(tmp_path / f"changes.{ending}") == {"-x": "=y", "3.10": None, "a, b": "Größe"}


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_writing_the_file_again_keeps_the_edits(ending, tmp_path):
    def save(*rows):
        save_tag_changes([LabelFinding(*row, "dead", 1, "") for row in rows], tmp_path / f"changes.{ending}")
        return read_tag_changes(tmp_path / f"changes.{ending}")

    assert save() == {}
    save(("turned down", "keep", ""), ("edited", "rename", "other"), ("added", "drop", ""))
    proposed = [(tag, "drop", "") for tag in ("Turned down", "edited", "new")]
    assert save(*proposed) == {"edited": "other", "added": None, "new": None}


NEW = [LabelFinding(tag, "drop", "", "dead", 7, "unused") for tag in ("old", "=new")]


def test_a_table_keeps_the_rows_and_columns_that_a_person_added(tmp_path):
    out = tmp_path / "changes.csv"
    out.write_text("Comment;Tag;Action;to\nask Zoë;old;keep;\njust a note;;;\n;3.10;rename;007\n", encoding="utf-8")
    save_tag_changes(NEW, out)
    assert pd.read_csv(out, dtype=str).fillna("").to_numpy().tolist() == [
        ["ask Zoë", "old", "keep", ""],
        ["just a note", "", "", ""],
        ["", "3.10", "rename", "007"],
        ["", "'=new", "drop", ""],
    ]


def test_a_workbook_keeps_its_sheets_and_colours(tmp_path):
    save_tag_changes(NEW[:1], out := tmp_path / "changes.xlsx")
    workbook = openpyxl.load_workbook(out)
    workbook.active["B2"], workbook.active["H2"].font = "keep", openpyxl.styles.Font(color="FFFF0000")
    workbook.create_sheet("notes")["A1"] = "=1+1"
    workbook.save(out)
    save_tag_changes(NEW, out)
    workbook = openpyxl.load_workbook(out)
    assert workbook["notes"]["A1"].value == "=1+1" and workbook.active["H2"].font.color.rgb == "FFFF0000"
    assert read_tag_changes(out) == {"=new": None} and workbook.active["A3"].data_type == "s"


@pytest.mark.parametrize("content", ["id,text\n1,mine\n", "Checked in May\n\ntag,action,to\nold,keep,\n"])
def test_a_file_that_would_lose_something_is_refused(content, tmp_path):
    (out := tmp_path / "changes.csv").write_text(content)
    with pytest.raises(UserError, match="needs the columns|would lose"):
        save_tag_changes(NEW, out)
    assert out.read_text() == content


def test_renames_follow_one_another():
    changes = read_tag_changes({"A": "b", "b": "C", "c": "C", "d": "e", "e": None})
    assert change_tags([["a", "B", "c", "d", "f"]], changes) == [["C", "f"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tag,action,to\na,rename,b\nb,rename,a\n", "in a circle"),
        ("tag,action,to\na,rename,b\nA,drop,\n", "in two ways"),
        ("tag;action;to\na;merge;b\n", "must be keep, drop, or rename"),
        ("tag,action,to\na,rename,\n", "with a name"),
        ("old,new\na,b\n", "needs the columns"),
    ],
)
def test_a_wrong_edit_is_named(content, cause, tmp_path):
    (tmp_path / "changes.csv").write_text(content)
    with pytest.raises(UserError, match=cause):
        read_tag_changes(tmp_path / "changes.csv")
