"""Groups that a release saved take new documents, and can be followed."""

import pytest
from released_support import RELEASED, expected, released, short_name

from keygen2vec import assign_documents, cluster_documents, load_model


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
