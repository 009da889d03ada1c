import datetime
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from vector_support import WordModel

from keygen2vec import Changes, Columns, Document, Filter, Index, UserError, build_index


def test_a_known_id_is_replaced_everywhere(index_of, tickets):
    index = index_of([*tickets(20), {"id": "a", "text": "old violin", "tags": ["music"]}])
    rows = [{"id": "a", "text": "new tulip", "tags": ["garden"]}, {"id": "b", "text": "falcon", "tags": []}]
    assert index.add(rows) == Changes(added=1, replaced=1, unchanged=0)
    assert index.add(rows) == Changes(added=0, replaced=0, unchanged=2)
    assert len(index) == 22
    assert index.search('"violin"') == index.search("tulip", only=Filter(tags=["music"])) == []
    assert [hit.text for hit in index.search("tulip", only=Filter(tags=["garden"]))] == ["new tulip"]


def test_a_document_comes_back_as_it_went_in(index_of):
    index = index_of(["first"])
    columns = {"due": datetime.date(2024, 5, 1), "cost": float("nan"), "who": ["李"], "n": 2**70}
    index.put("007", "a\0b \ud83d", keywords=["x"], date="2024-03-12T15:05+01:00", columns=columns)
    expected = {"due": "2024-05-01", "cost": None, "who": ["李"], "n": 2**70}
    assert index.get("007") == Document("007", "a\0b ?", ["x"], "2024-03-12T14:05:00Z", expected)
    assert index.get("7") is None


def test_documents_without_ids_replace_nothing(index_of):
    index = index_of(["violin", "tulip"])
    assert index.add(["falcon", "violin"]) == Changes(added=1, replaced=0, unchanged=1)
    assert [index.get(name).text for name in "012"] == ["violin", "tulip", "falcon"]


def test_removing_is_all_or_nothing_and_may_empty_the_index(index_of):
    index = index_of(["violin", "tulip"])
    with pytest.raises(UserError, match="id 9, so nothing was removed"):
        index.remove(["0", "9"])
    assert index.remove(["0", "1", "9"], missing_ok=True) == 2
    assert (len(index), index.search("violin"), index.match_one("violin")) == (0, [], [])
    index.put("x", "violin")
    assert [hit.id for hit in index.search("violin")] == ["x"]


def test_it_learns_again_only_when_it_has_doubled(index_of, tickets):
    rows, totals = tickets(45), []
    index = index_of(rows[:20])
    for part in (rows[20:39], rows[39:41], rows[41:]):
        index.add(part)
        with index.session.reading() as now:
            totals.append(now.state.featurizer.total)
    assert totals == [20, 41, 41]
    assert [index.search(row["text"])[0].id for row in rows] == [row["id"] for row in rows]


def test_it_remembers_its_columns(index_of):
    columns = Columns(text="summary", id="key", date="made", date_order="day-first")
    index = index_of([{"key": "a", "summary": "violin", "made": "01/02/2024"}], columns=columns)
    index.add([{"key": "b", "summary": "tulip", "made": "03/04/2024"}])
    assert (index.get("b").text, index.get("b").date) == ("tulip", "2024-04-03T00:00:00Z")


def test_an_open_index_follows_a_rebuild(index_of):
    index = index_of(["violin"])
    assert index.search("violin")[0].text == "violin"
    build_index(WordModel(), ["tulip", "falcon"], index.folder).close()
    assert [hit.text for hit in index.search("falcon")] == ["falcon", "tulip"]


def test_threads_share_an_index(index_of, tickets):
    index = index_of(tickets(10))

    def put_and_find(number):
        index.put(f"n{number}", f"code X{number}00")
        return index.search(f"X{number}00")[0].id

    assert list(ThreadPoolExecutor(4).map(put_and_find, range(16))) == [f"n{number}" for number in range(16)]
    assert len(index) == 26


def test_other_work_a_newer_format_and_damage_are_refused(index_of, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.json").write_text('{"pages": []}')
    with pytest.raises(UserError, match="other work"):
        build_index(WordModel(), ["violin"], tmp_path / "site")
    for folder in ("site", "missing"):
        with pytest.raises(UserError, match="is not an index"):
            Index(tmp_path / folder)

    newer, damaged = index_of(["violin"]), index_of(["violin"])
    mark = newer.folder / "index.json"
    mark.write_text(json.dumps(json.loads(mark.read_text()) | {"format_version": 99}))
    for use in (Index, lambda folder: build_index(WordModel(), ["tulip"], folder)):
        with pytest.raises(UserError, match="format 99.*Upgrade"):
            use(newer.folder)
    damaged.close()
    store = damaged.folder / "documents.sqlite"
    store.write_bytes(store.read_bytes()[:9000])
    with pytest.raises(UserError, match="is damaged"):
        Index(damaged.folder)
