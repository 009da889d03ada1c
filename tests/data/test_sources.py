import json
import logging
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from keygen2vec import UserError
from keygen2vec.data import Columns, iter_documents, list_splits, load_documents


def write(folder, *names):
    """Each file holds one document, whose text is the file's name."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps({"text": name, "keywords": ["a"], "topic": "t"}))
    return folder


def texts(*source, **options):
    return load_documents(*source, **options)["text"][:]


@pytest.mark.parametrize(
    "names",
    [
        ("train.jsonl", "dev.jsonl", "test.jsonl"),
        ("tickets_Train.json", "tickets_valid.json", "tickets_test.json"),
        ("train/part.jsonl", "val/part.jsonl", "test/part.jsonl"),
        tuple(f"data/{split}-00000-of-00001.jsonl" for split in ("train", "validation", "test")),
    ],
)
def test_splits_are_found_by_name(tmp_path, names, caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    write(tmp_path, *names, ".hidden/train.jsonl", "README.md")
    assert list_splits(tmp_path) == ["train", "validation", "test"]
    assert texts(tmp_path, split="train+dev") == list(names[:2])
    assert not caplog.text
    assert load_documents(tmp_path).to_dict() == {"id": ["0", "1", "2"], "text": list(names), "keywords": [["a"]] * 3}
    assert "Reading every split (train, validation, test)" in caplog.text


def test_a_folder_with_no_splits_is_read_in_natural_order(tmp_path):
    write(tmp_path, "part-10.jsonl", "part-2.jsonl", "latest.jsonl")
    assert list_splits(tmp_path) == list_splits(tmp_path / "latest.jsonl") == []
    assert texts(tmp_path) == ["latest.jsonl", "part-2.jsonl", "part-10.jsonl"]
    with pytest.raises(UserError, match="has no splits. Leave out `split`"):
        texts(tmp_path, split="test")


def test_only_the_split_asked_for_is_opened(tmp_path, caplog):
    write(tmp_path, "train.jsonl", "extra.jsonl")
    (tmp_path / "test.parquet").write_text("broken")
    assert texts(tmp_path, split="train") == ["train.jsonl"]
    assert "Left out files whose names give no split" in caplog.text
    with pytest.raises(UserError, match='no split "validation". Give `split` one of: train, test'):
        texts(tmp_path, split="dev")


def test_folders_that_are_empty_or_hold_the_same_data_twice(tmp_path):
    with pytest.raises(UserError, match="holds no data files"):
        texts(tmp_path)
    with pytest.raises(UserError, match="both train.csv and train.jsonl"):
        texts(write(tmp_path, "train.jsonl", "train.csv"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("data/ticket.jsonl", "does not exist. Did you mean data/tickets.jsonl"),
        ("data/other", "does not exist. Check the path"),
        ("dta/tickets.jsonl", "does not exist. Check the path"),
        ("dat", r"does not exist. Did you mean data\?"),
        ("dta/tickets", "is not a file or folder here. Check the path"),
    ],
)
def test_a_mistyped_path_is_called_one(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(write(tmp_path, "data/tickets.jsonl"))
    with pytest.raises(UserError, match=f"^{source} {message}"):
        texts(source)


def test_datasets_give_the_names_of_class_labels(tmp_path):
    names = ClassLabel(names=["tea", "coffee"])
    features = Features({"text": Value("string"), "keywords": List(names), "topic": names})
    table = Dataset.from_dict({"text": ["b", "a"], "keywords": [[], [1, 0]], "topic": [-1, 1]}, features).select([1, 0])
    splits = DatasetDict({"extra": table, "train": table})
    splits.save_to_disk(str(tmp_path / "saved"))
    table.to_parquet(tmp_path / "a.parquet")
    expected = {"id": ["0", "1"], "text": ["a", "b"], "keywords": [["coffee", "tea"], []], "topic": ["coffee", ""]}
    for source in (table, tmp_path / "a.parquet", tmp_path / "saved" / "train"):
        assert load_documents(source, topic="required").to_dict() == expected
    for source in (splits, tmp_path / "saved"):
        assert list_splits(source) == ["train", "extra"]
        assert load_documents(source, split="extra", topic="required").to_dict() == expected


def test_a_data_frame_keeps_every_row():
    frame = pd.DataFrame(
        {"text": ["a", None, pd.NA], "tags": [np.array(["x", "y"]), np.nan, "z"]}, index=pd.Index([5, 6, 7], name="id")
    )
    assert load_documents(frame).to_dict() == {
        "id": ["5", "6", "7"],
        "text": ["a", "", ""],
        "keywords": [["x", "y"], [], ["z"]],
    }


def test_text_columns_are_joined(caplog):
    caplog.set_level(logging.INFO, "keygen2vec")
    frame = pd.DataFrame({"Title": ["a", "c"], "Body": ["b", ""], "Tags": ["x", "y"]})
    for columns in (Columns(), Columns(text=("title", "body")), Columns(text=("title, body",))):
        assert texts(frame, columns) == ["a\nb", "c"]
    assert 'Taking the text from "Title" + "Body" and the tags from "Tags"' in caplog.text
    assert texts(frame.assign(**{"title,body": "own"}), Columns(text="title,body")) == ["own", "own"]


@pytest.mark.parametrize(
    ("columns", "options", "name", "flag"),
    [
        (Columns(text=("text,answer",)), {}, "answer", "--text"),
        (Columns(), {"keywords": "required"}, "keywords", "--keywords"),
        (Columns(keywords="label"), {}, "label", "--keywords"),
        (Columns(), {"topic": "required"}, "topic", "--topic"),
        (Columns(id="key"), {}, "key", "--id"),
    ],
)
def test_a_missing_column_lists_those_found_and_the_flag(columns, options, name, flag):
    with pytest.raises(UserError, match=f'no column "{name}". Its columns are: "text", "labels". .*{flag[2:]}='):
        load_documents(pd.DataFrame({"text": ["a"], "labels": ["x"]}), columns, **options)


def test_ignored_columns_are_never_read():
    class Unreadable:
        def __str__(self):
            raise AssertionError("this cell was read")

    frame = pd.DataFrame({"text": ["a"], "keywords": [Unreadable()], "topic": [Unreadable()]})
    assert load_documents(frame, keywords="ignored").to_dict() == {"id": ["0"], "text": ["a"], "keywords": [[]]}
    assert "topic" not in load_documents(frame[["text"]], topic="optional").column_names


def test_topics_that_differ_by_case_are_one():
    frame = pd.DataFrame({"text": list("abc"), "topic": ["Tea", " TEA", "coffee"]})
    assert load_documents(frame, topic="required")["topic"][:] == ["Tea", "Tea", "coffee"]


def test_batches_arrive_before_the_rest_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n' * 100 + "broken")
    batches = iter_documents(tmp_path / "a.jsonl", batch_size=2)
    assert next(batches) == {"id": ["0", "1"], "text": ["a", "a"], "keywords": [[], []]}
    assert next(batches)["id"] == ["2", "3"]
    with pytest.raises(UserError, match="line 101"):
        list(batches)


def test_nothing_is_cached_or_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = tmp_path / "a.csv"
    path.write_text("text\nold")
    old = load_documents(path)
    path.write_text("text\nnew")
    assert texts(path) == ["new"]
    assert pickle.loads(pickle.dumps(old)).map(lambda row: {"text": row["text"] + "!"})["text"][:] == ["old!"]
    assert list(tmp_path.iterdir()) == [path]
