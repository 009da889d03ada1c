from pathlib import PureWindowsPath

import numpy as np
import pytest
from vector_support import WordModel

from keygen2vec import Filter, SearchIndex, UserError
from keygen2vec.search import neighbours, store

FILLER = " ".join(f"filler{number}" for number in range(3000))
EXACT = [
    ("E0308", f"Build fails\n{FILLER} error[E0308]: mismatched types", ["E0309", "error E03080", "E 0308"]),
    ("0x80070005", "Update stops\nIt ends with (0X80070005).", ["0x80070057", "80070005"]),
    ("NullPointerException", f"Crash\n{FILLER} java.lang.NullPointerException: x", ["null pointer exception"]),
    ("foo.bar_baz", f"Slow\n{FILLER} at app.foo.bar_baz(line 3)", ["foo bar baz", "foo.bar", "foo.bar_bazz"]),
    ("c++", "Templates in C++, and more", ["c", "c#"]),
    ("cafe", "Le Café est fermé", ["cafes"]),
    ("打印机", "办公室的打印机又卡纸了", ["打印文件", "印机"]),
    ("รหัสผ่าน", "วันนี้ลืมรหัสผ่านอีกแล้ว", ["รหัสยืนยัน"]),
    ("프린터", "사무실 프린터가 고장났어요", ["프린트"]),
    ("किताब", "मेरी किताब खो गई", ["कातिब"]),
    ("E0308", "编译报错Ｅ０３０８怎么办", ["编译报错E0309怎么办"]),
    ("🔥", "the laptop is on 🔥", ["the laptop is 👍"]),
]


@pytest.fixture(params=["on disk", "in memory"])
def searcher(request, index_of):
    return index_of if request.param == "on disk" else lambda documents: SearchIndex(WordModel(), documents)


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize(("query", "holder", "near_misses"), EXACT, ids=range(len(EXACT)))
def test_the_one_text_that_holds_a_word_comes_first_and_alone_if_quoted(searcher, query, holder, near_misses):
    index = searcher([*near_misses, "unrelated words", holder])
    assert index.search(query)[0].text == holder
    assert [hit.text for hit in index.search(f'"{query}"')] == [holder]


def test_every_holder_of_a_code_comes_before_texts_that_only_look_like_the_query(searcher):
    holders = [f"Ticket {number}\n{FILLER[: 40 * number]} got E0308" for number in range(150)]
    index = searcher([*(f"error E0309 number {number}" for number in range(150)), *holders])
    assert {hit.text for hit in index.search("error E0308", top_k=150)} == set(holders)


def test_a_text_with_all_the_words_deep_inside_beats_a_title_with_some(searcher):
    index = searcher([f"Weekly notes\n{FILLER} the kubelet was evicted", "evicted", "tenant evicted", "other words"])
    assert index.search("kubelet evicted")[0].id == "0"


def test_a_phrase_needs_its_words_whole_and_in_order(searcher):
    index = searcher(
        ["Disk is FULL, again", "full is the disk", "the disk is fully read", "the disk\nis  full", "a -> b"]
    )
    assert sorted(ids(index.search('again "disk is full"'))) == ["0", "3"]
    assert sorted(ids(index.search("“disk is full”"))) == ["0", "3"]
    assert index.search('"disk is full" "missing"') == []
    assert ids(index.search('"->"')) == ["4"]


@pytest.mark.parametrize(
    "query", ["NOT disk", 'disk" OR', "terms:disk *", "NEAR(disk) ^", "disk'; DROP--", "disk\0\ud83d"]
)
def test_a_query_is_only_text(searcher, query):
    assert searcher(["the disk", "a tulip"]).search(query)[0].id == "0"


def test_blank_documents_are_left_out_and_a_blank_query_is_refused(searcher):
    index = searcher(["violin", "", "tulip"])
    assert ids(index.search("tulip", top_k=50)) == ["2", "0"]
    with pytest.raises(UserError, match="query is empty"):
        index.search(" ")
    with pytest.raises(UserError, match="top_k"):
        index.search("tulip", top_k=0)


def test_the_released_score_is_still_the_models_cosine():
    model, texts = WordModel(), ["tulip bulb", "tulip tulip violin", "falcon"]
    hits = SearchIndex(model, texts).search("tulip bulb")
    assert [hit.score for hit in hits] == pytest.approx(model.encode(texts) @ model.encode(["tulip bulb"])[0], abs=1e-4)
    assert hits[0].relevance > hits[1].relevance > hits[2].relevance


ROWS = [
    {"id": "a", "text": "disk one", "tags": ["iOS", "ui"], "date": "2024-01-01T10:00", "Status": "Open", "team": 1},
    {"id": "b", "text": "disk two", "tags": ["iOS"], "date": "2024-02-01T23:30", "Status": "closed", "team": 2},
    {"id": "c", "text": "disk three", "tags": [], "date": None, "Status": None, "team": None},
]


def test_filters(searcher, index_of):
    index, on_disk = searcher(ROWS), index_of(ROWS)
    for only, expected in [
        (Filter(tags=["ios"]), "ab"),
        (Filter(tags=["ios", "UI"]), "a"),
        (Filter(tags=["unknown"]), ""),
        (Filter(since="2024-01-02"), "b"),
        (Filter(until="2024-02-01"), "ab"),
        (Filter(until="2024-02-01T23:00"), "a"),
        (Filter(columns={"status": "open"}), "a"),
        (Filter(columns={"Status": ["closed", ""]}), "bc"),
        (Filter(until="1 February 2024", since=20240102), "b"),
        (Filter(without={"status": "closed"}), "ac"),
        (Filter(columns={"team": "2"}, tags=["iOS"]), "b"),
    ]:
        assert "".join(sorted(ids(index.search("disk", only=only)))) == expected, only
        assert "".join(sorted(ids(on_disk.match_one("disk", only=only)))) == expected, only


def test_a_document_is_found_by_its_id_but_not_by_a_row_number(searcher):
    index = searcher([{"id": "T-17", "text": "violin"}, {"id": "42", "text": "tulip"}, {"id": "c", "text": "T-17 42"}])
    assert [ids(index.search(query))[:2] for query in ("t-17", "#42")] == [["T-17", "c"], ["42", "c"]]
    assert ids(searcher(["violin", "tulip", "error 1"]).search("1"))[0] == "2"


def test_words_are_found_as_a_person_sees_them(searcher):
    index = searcher(["Menu\n<p>The caf&eacute; is <b>closed</b> today</p>", "closed today is the cafe"])
    assert ids(index.search('"café is closed today"')) == ["0"]
    forwarded = "Fwd: see below\n-----Original Message-----\nFrom: a@example.org\nThe kiln shows no temperature"
    assert "kiln" in searcher([forwarded, "violin"]).search("kiln temperature")[0].shared


@pytest.mark.parametrize("query", [" ".join(f'"w{n}"' for n in range(201)), "a " * 60_000, f'"{"a " * 1500}"'], ids=len)
def test_a_query_past_a_limit_is_refused(index_of, query):
    with pytest.raises(UserError, match="limit is|may quote"):
        index_of(["violin"]).search(query)


def test_the_address_of_a_windows_share_has_no_host():
    assert store._address(PureWindowsPath(r"\\host\share\idx")) == "file:////host/share/idx"
    assert store._address(PureWindowsPath(r"C:\my idx")) == "file:///C:/my%20idx"


def test_a_filter_that_cannot_be_meant_is_refused(index_of):
    index = index_of(ROWS)
    for only, message in [
        (Filter(columns={"state": "open"}), 'no column "state".*Status'),
        (Filter(since="last week"), "not a date"),
        (Filter(since="2024-03-01", until="2024-01-01"), "Swap"),
    ]:
        with pytest.raises(UserError, match=message):
            index.search("disk", only=only)
    with pytest.raises(UserError, match="no dates"):
        index_of(["disk"]).search("disk", only=Filter(since="2024-01-01"))


@pytest.mark.parametrize("few_enough", [0, 5000])
def test_the_graph_finds_what_exact_search_does_after_changes_and_under_a_filter(
    index_of, tickets, monkeypatch, few_enough
):
    monkeypatch.setattr(neighbours, "MOST_OUTSIDE_GRAPH", 50)
    monkeypatch.setattr(neighbours, "FEW_ENOUGH_TO_READ", few_enough)
    rows = tickets(400)
    index = index_of(rows[:300])
    index.add(rows[300:380])
    index.add(rows[380:])
    index.remove([row["id"] for row in rows[:100]])
    assert len(list((index.folder / "parts").glob("graph-*"))) == 1
    with index.session.reading() as now:
        live, vectors = now.store.vectors("> 0")
        assert now.settings["graph_end"] == 380
        for allowed in (None, np.arange(now.size) % 3 == 0):
            for vector in vectors[::30]:
                passing = np.ones(len(live), bool) if allowed is None else allowed[live]
                exact = live[passing][np.argsort(-neighbours.unit(vectors[passing]) @ vector)[:3]]
                assert set(exact) <= set(now.neighbours.nearest(vector, 20, allowed)) <= set(live[passing])
