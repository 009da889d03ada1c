"""What a trained model's folder must not show: changed tags, local paths, and the secrets of a few documents."""

import shutil

import pytest
from support import make_documents, write_jsonl
from training_support import tiny

from keygen2vec import UserError, evaluate_model, load_model, report_tags, train
from keygen2vec.data.hidden_tag_changes import PRIVATE_FILE, HiddenTagChanges, apply_tag_changes
from keygen2vec.data.tag_changes import read_tag_changes
from keygen2vec.models.boilerplate import hash_line

CHANGES = {"customer-acme-breach": None, "Project-Zircon": "bread"}
QUICK = {"training": {"epochs": 1}}


def saved_bytes(folder):
    return b"".join(path.read_bytes().lower() for path in folder.iterdir())


@pytest.fixture(scope="module")
def rows():
    def with_secrets(tags):
        return [*("Project-Zircon" if tag == "bread" else tag for tag in tags), "Customer-ACME-breach"]

    return [row | {"keywords": with_secrets(row["keywords"])} for row in make_documents()]


@pytest.fixture(scope="module")
def changed(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    return folder, train(rows, folder, preset="paper", config=tiny(**QUICK), tag_changes=CHANGES)


def test_the_old_names_of_changed_tags_are_in_no_file_and_the_changes_still_apply(changed, rows, tmp_path):
    folder, returned = changed
    further = train(rows, tmp_path, start_from=folder, config=QUICK)
    assert further.config.tags == returned.config.tags and "bread" in further.config.tags
    for own in (folder, tmp_path):
        assert b"acme" not in saved_bytes(own) and b"zircon" not in saved_bytes(own)
    for model in (returned, load_model(tmp_path)):
        assert evaluate_model(model, rows) == evaluate_model(model, make_documents())
    assert report_tags(further, rows) == report_tags(further, make_documents())


def test_a_model_that_came_without_its_private_file_does_not_learn_a_dropped_tag(changed, rows, tmp_path, caplog):
    shared = shutil.copytree(changed[0], tmp_path / "shared", ignore=shutil.ignore_patterns(PRIVATE_FILE))
    with pytest.raises(UserError, match="give `tag_changes.*again"):
        train(rows, tmp_path / "out", start_from=shared, config=QUICK)
    further = train(rows, tmp_path / "out", start_from=shared, config=QUICK, tag_changes=CHANGES)
    assert further.config.tags == changed[1].config.tags
    assert apply_tag_changes(load_model(shared), [["Project-Zircon"]]) == [["Project-Zircon"]]
    assert PRIVATE_FILE in caplog.text


def test_the_changes_of_a_released_model_are_hidden_in_the_next(changed, rows, tmp_path):
    released = load_model(changed[0])
    released.config.changed_tags, released.config.tag_changes = 0, read_tag_changes(CHANGES)
    released.save_pretrained(tmp_path / "released")
    further = train(rows, tmp_path / "out", start_from=tmp_path / "released", config=QUICK)
    assert b"acme" not in saved_bytes(tmp_path / "out")
    assert apply_tag_changes(further, [["project-zircon", "customer-acme-breach"]]) == [["bread"]]


def test_later_changes_chain_with_earlier_ones():
    first = HiddenTagChanges().followed_by(read_tag_changes({"a": "b", "c": None, "d": "e"}))
    both = first.followed_by(read_tag_changes({"b": "f", "g": "c", "d": "h"}))
    assert both.apply([[tag] for tag in "Abcdgx"]) == [["f"], ["f"], [], ["h"], [], ["x"]]


def test_no_file_holds_a_local_path(tiny_backbone, train_tiny, tmp_path):
    home = tmp_path / "quillon-vexley"
    backbone, teacher = (
        shutil.copytree(tiny_backbone, home / "encoder"),
        shutil.copytree(train_tiny("fast"), home / "t"),
    )
    data = write_jsonl(home / "data.jsonl", make_documents())
    train(data, home / "fast", preset="fast", backbone=str(backbone), teacher=teacher, config=tiny("fast", **QUICK))
    train(data, home / "best", preset="best", backbone=str(backbone), config=tiny("best", **QUICK))
    train(data, home / "further", start_from=home / "best", config=QUICK)
    assert not [name for name in ("fast", "best", "further") if b"vexley" in saved_bytes(home / name)]


def test_a_secret_of_a_few_documents_is_in_neither_the_vocabulary_nor_the_boilerplate(tmp_path):
    def mail(number, text):
        signature = "Door code 481516 481516" if number < 5 else "Quillon Vexley"
        return f"Hello\n{text}\nMore on this later, part {number}\nBest regards,\n{signature}"

    rows = [row | {"text": mail(number, row["text"])} for number, row in enumerate(make_documents())]
    model = train(rows + rows[:2] * 5, tmp_path, preset="paper", config=tiny(**QUICK))
    assert "dough" in model.tokenizer.get_vocab() and "481516" not in model.tokenizer.get_vocab()
    assert hash_line("Quillon Vexley") in model.reader.boilerplate.hashes
    assert hash_line("Door code 481516 481516") not in model.reader.boilerplate.hashes
