"""An index that a release built answers as it did, and takes more documents."""

import shutil
import sqlite3
from functools import partial

import pytest
from released_support import expected, released, short_name

from keygen2vec import Index


@pytest.fixture(params=released("format-*/index*"), ids=short_name)
def opened(request, tmp_path):
    with Index(shutil.copytree(request.param, tmp_path / "index")) as index:
        yield index, expected(request.param)


def check_answers(index, saved):
    document = index.get(saved["document"]["id"])
    assert {name: getattr(document, name) for name in saved["document"]} == saved["document"]
    for text, before in zip(saved["texts"], saved["matches"], strict=True):
        found = {hit.id: hit.probability for hit in index.match_one(text, top_k=2)}
        assert found == pytest.approx(dict(before), abs=1e-3)
    if "previews" in saved:
        assert len(index) == saved["count"]
        assert list(map(index.preview, saved["texts"])) == saved["previews"]
        assert [[hit.id for hit in index.search(text, top_k=3)] for text in saved["previews"]] == saved["found"]


def test_it_answers_as_it_did_and_reading_writes_nothing(opened):
    index, saved = opened
    before = {path: path.read_bytes() for path in index.folder.iterdir()}
    check_answers(index, saved)
    assert {path: path.read_bytes() for path in index.folder.iterdir()} == before


def test_it_opens_on_a_read_only_disk(opened, monkeypatch):
    index, saved = opened

    def read_only(connect, address, *args, **kwargs):  # permissions do not stop root
        return connect(address.replace("mode=rw", "mode=ro"), *args, **kwargs)

    monkeypatch.setattr(sqlite3, "connect", partial(read_only, sqlite3.connect))
    with Index(index.folder) as again:
        check_answers(again, saved)


def test_a_write_upgrades_it_and_it_still_answers_as_it_did(opened):
    index, saved = opened
    check_answers(index, saved)
    with Index(index.folder) as writer:
        writer.remove([], missing_ok=True)
        assert '"format_version": 2' in (index.folder / "index.json").read_text()
        check_answers(writer, saved)
    check_answers(index, saved)


def test_an_export_is_read_by_the_id_column_that_the_release_read(opened):
    index, _ = opened
    index.add([{"id": "90017", "number": "17", "title": "walrus tusk", "text": "walrus tusk"}])
    assert index.get("90017") and not any(each.id == "17" and "walrus" in each.text for each in index.documents())


def test_it_takes_more_and_opens_again(opened):
    index, _ = opened
    count = len(index)
    index.put("new", "zebra crossing")
    assert index.add([{"text": "walrus tusk"}]).added == 1  # numbered past the ids that are there
    with Index(index.folder) as again:
        assert len(again) == count + 2
        assert again.search("zebra")[0].id == "new"
        again.remove("new")
        again.refit()
        assert again.search("walrus")[0].text == "walrus tusk"
