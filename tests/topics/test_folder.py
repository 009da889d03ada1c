"""A run never replaces what a person has edited in a clustering's folder, unless it carries that on."""

import json

import pytest
from vector_support import WordModel, themed

from keygen2vec import UserError, cluster_documents

MODEL = WordModel()


def run(out, **options):
    clustering = cluster_documents(MODEL, themed([9, 6]), **options)
    clustering.save(out, draw_map=False)
    return [group.name for group in clustering.clusters]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


EDITS = {
    "a rename": ("edits.yaml", "# 3: Payments", "1: Flowers"),
    "a comment": ("edits.yaml", "# 3: Payments", "# ask Ada about group 1"),
    "a name in clusters.json": ("clusters.json", '"name": "about tulip"', '"name": "Flowers"'),
}


@pytest.fixture
def weeks(tmp_path):
    run(tmp_path / "w1")
    run(tmp_path / "w2")
    return tmp_path / "w1", tmp_path / "w2"


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("applied", [False, True], ids=["fresh", "applied since"])
def test_a_run_that_does_not_carry_an_edit_on_is_refused(weeks, edit, applied):
    (first, second), (name, old, new) = weeks, EDITS[edit]
    change(first / name, old, new)
    if applied:
        run(first, follow=first)
    before = contents(first)
    for follow in (None, second):
        with pytest.raises(UserError, match="that this run would lose"):
            run(first, follow=follow)
    assert contents(first) == before


@pytest.mark.parametrize("edit", EDITS)
def test_two_folders_may_take_turns_while_the_edits_grow(weeks, edit):
    (first, second), (name, old, new) = weeks, EDITS[edit]
    change(first / name, old, new)
    names = run(second, follow=first)
    change(second / "edits.yaml", "rename:\n", "rename:\n  0: Coffee\n")
    assert run(first, follow=second) == ["Coffee", names[1]]
    assert new in (first / name).read_text()


def test_a_copy_of_the_users_own_file_of_edits_may_be_replaced(tmp_path):
    for name in ("Flowers", "Bulbs"):
        (tmp_path / "mine.yaml").write_text(f"rename: {{1: {name}}}")
        assert run(tmp_path / "out", edits=tmp_path / "mine.yaml")[1] == name


def test_edits_that_were_written_before_the_first_run_are_no_copy(tmp_path):
    (tmp_path / "edits.yaml").write_text("rename: {1: Flowers}")
    run(tmp_path, edits=tmp_path / "edits.yaml")
    with pytest.raises(UserError, match="that this run would lose"):
        run(tmp_path)


@pytest.mark.parametrize("name", ["assignments.csv", "assignments.xlsx", "report.html", "clusters.json"])
def test_what_no_run_can_carry_on_is_never_replaced(weeks, name):
    path = weeks[0] / name
    is_json = name == "clusters.json"
    path.write_bytes(path.read_bytes().replace(b"{", b'{"note": "ours",', 1) if is_json else path.read_bytes() + b"\n")
    before = contents(weeks[0])
    with pytest.raises(UserError, match="was edited"):
        run(weeks[0], follow=weeks[0])
    assert contents(weeks[0]) == before


def test_another_layout_of_the_json_is_no_edit(weeks):
    path = weeks[0] / "clusters.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=4))
    assert run(weeks[0]) == ["about espresso", "about tulip"]


def test_someone_elses_clusters_json_is_other_work(tmp_path):
    (tmp_path / "clusters.json").write_text('{"hosts": []}')
    with pytest.raises(UserError, match="other work"):
        run(tmp_path)
