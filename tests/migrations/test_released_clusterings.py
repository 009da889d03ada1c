"""Groups that a release saved take new documents, and can be followed."""

import shutil

import numpy as np
import openpyxl
import pytest
from released_support import RELEASED, expected, released, short_name
from support import make_documents

from keygen2vec import UserError, assign_documents, cluster_documents, load_model
from keygen2vec.data.writers import write_table


@pytest.mark.parametrize("folder", released("format-*/clustering"), ids=short_name)
def test_new_documents_go_where_they_went(folder):
    saved = expected(folder)
    clustering = assign_documents(load_model(folder.with_name("fast")), saved["texts"], folder)
    assert [clustering.clusters[label].name for label in clustering.labels] == saved["names"]


@pytest.mark.parametrize("model", ["format-1/fast", "format-2/fast"], ids=["same model", "another model"])
def test_flat_groups_keep_their_numbers_and_names_when_followed(model, tmp_path):
    folder = RELEASED / "format-1" / "clustering-with-table"
    saved, model = expected(folder, "followed.json")[model], load_model(RELEASED / model)
    for followed, out in [(folder, tmp_path / "next"), (tmp_path / "next", tmp_path / "last")]:
        clustering = cluster_documents(model, folder / "later.jsonl", follow=followed)
        assert [group.name for group in clustering.clusters] == saved["names"]
        assert list(clustering.labels) == saved["labels"]
        assert [change.kind for change in clustering.changes] == saved["changes"]
        clustering.save(out, draw_map=False)


def test_flat_groups_gain_sub_groups_when_followed():
    folder = RELEASED / "format-1" / "clustering"
    model, documents = load_model(folder.with_name("fast")), make_documents()
    before, later = assign_documents(model, documents, folder), cluster_documents(model, documents, follow=folder)
    assert [group.name for group in later.clusters] == [group.name for group in before.clusters]
    assert np.mean(later.labels == before.labels) > 0.97
    assert min(len(group.subclusters) for group in later.clusters) > 1


@pytest.mark.parametrize("name", ["format-1/clustering-with-table", "format-2/clustering"])
def test_a_released_folder_is_followed_into_itself_and_loses_no_edit(name, tmp_path):
    shutil.copytree(RELEASED / name, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("[el][xa]*", "f*"))
    (tmp_path / "edits.yaml").write_text("rename: {1: Ours}")
    write_table(tmp_path / "assignments.xlsx", [{"id": ["a"]}])  # as 0.2 wrote workbooks
    table = (tmp_path / "assignments.csv").read_bytes().replace(b"\n", b",my note\n")
    (tmp_path / "assignments.csv").write_bytes(table.replace(b"\r,", b","))
    before, model = (tmp_path / "assignments.csv").read_bytes(), load_model((RELEASED / name).with_name("fast"))
    for _ in range(2):
        clustering = cluster_documents(model, make_documents(), follow=tmp_path)
        clustering.save(tmp_path, draw_map=False)
        assert clustering.clusters[1].name == "Ours"
        assert [path.read_bytes() for path in tmp_path.glob("earlier-runs/*/assignments.csv")] == [before]


def test_a_released_workbook_that_a_spreadsheet_has_saved_stays(tmp_path):
    folder = RELEASED / "format-2" / "clustering"
    shutil.copy(folder / "clusters.json", tmp_path)
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "my note"])
    workbook.save(tmp_path / "assignments.xlsx")
    with pytest.raises(UserError, match="assignments.xlsx"):
        cluster_documents(load_model(folder.with_name("fast")), make_documents(), follow=tmp_path).save(tmp_path)
