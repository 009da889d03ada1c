"""What was acknowledged is there afterwards, what was removed is gone, and no document takes another's place."""

import os
import random
import shutil
import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from vector_support import WordModel

from keygen2vec import Changes, Document, Index, UserError, build_index
from keygen2vec.models.boilerplate import hash_line
from keygen2vec.search import neighbours, refitting
from keygen2vec.search.bags import term_keys


def held(index):
    return {document.id: document for document in index.documents()}


def texts(index):
    return sorted(document.text for document in held(index).values())


def test_a_blank_id_replaces_nothing_however_often_it_is_added(index_of):
    index = index_of({"id": ["0", "1", "2"], "text": ["violin", "tulip", "falcon"]})
    rows = {"id": ["3", "", None], "text": ["kiln", "vpn drops", "coffee leaks"]}
    assert [index.add(rows), index.add(rows)] == [Changes(3, 0, 0), Changes(0, 0, 3)]
    assert [index.get(name).text for name in "012"] == ["violin", "tulip", "falcon"]


def test_real_ids_never_meet_the_numbers_of_an_index_that_had_none(index_of):
    index = index_of(["violin", "tulip", "falcon"])
    assert index.add({"id": ["1", "9", "2"], "text": ["kiln", "violin", "falcon"]}) == Changes(1, 2, 0)
    assert [index.get(name).text for name in "192"] == ["kiln", "violin", "falcon"]
    assert texts(index) == ["falcon", "kiln", "tulip", "violin"]
    assert index.put("2", "falcon nests") == Changes(0, 1, 0)


def test_one_text_on_two_dates_is_two_documents(index_of):
    index = index_of({"text": ["reset my password"], "date": ["2024-01-01"]})
    assert index.add({"text": ["reset my password"] * 2, "date": ["2024-02-01", "2024-01-01"]}) == Changes(1, 0, 1)


def test_rows_that_share_an_id_are_versions_or_are_all_kept(index_of, caplog):
    index = index_of({"id": list("aabb"), "text": ["Violin\nold", "Violin\nnew", "tulip", "falcon"]})
    assert (index.get("a").text, index.get("b").text) == ("Violin\nnew", "falcon")
    assert texts(index) == ["Violin\nnew", "falcon", "tulip"]
    assert "1 rows update an earlier row" in caplog.text and "kept under new ids" in caplog.text


def test_another_projects_ids_are_refused_but_edits_pass(index_of, tickets):
    rows = tickets(30)
    index, before = index_of(rows), [row["text"] for row in rows]
    with pytest.raises(UserError, match="replace 10 documents by unrelated texts.*project,id"):
        index.add([other | {"id": row["id"]} for row, other in zip(rows, tickets(10, seed=1), strict=False)])
    assert texts(index) == sorted(before)
    assert index.add([row | {"text": f"{row['text']} and it happened again"} for row in rows]).replaced == 30
    assert index.add([row | {"text": row["text"].partition("\n")[0]} for row in rows]).replaced == 30


def test_an_update_changes_only_what_it_gives(index_of):
    row = {"id": "a", "text": "violin", "tags": ["x"], "date": "2024-01-01", "author": "ada", "closed": "2024-02-01"}
    index = index_of([row | {"team": "red"}])
    before = index.get("a")
    assert (before.author, before.closed) == ("ada", "2024-02-01T00:00:00Z")
    index.add([{"id": "a", "text": "viola"}])
    index.put("a", columns={"size": 2})
    assert index.get("a") == replace(before, text="viola", columns=before.columns | {"size": 2})


def test_an_update_keeps_its_place_among_those_of_its_day(index_of):
    rows = [{"id": name, "text": f"disk full {name}", "date": "2024-01-01"} for name in "ab"]
    index = index_of([*rows, *({"id": name, "text": name, "date": "2024-01-02"} for name in "xyz")])
    rows[0]["text"] += " again"
    index.add(rows[:1])
    for _ in range(2):
        assert [[hit.id for hit in hits] for hits in index.match(rows)] == [[], ["a"]]
        index.refit()


def test_a_date_with_no_zone_or_no_time_hides_nothing(index_of):
    index = index_of([{"id": "a", "text": "disk full", "date": "2024-03-12 15:00"}])
    found = [
        len(index.match_one("disk full", date=date))
        for date in ("2024-03-12T14:10Z", "2024-03-12", "2024-03-12 14:10", "2024-03-11T14:10Z", "2024-03-11")
    ]
    assert found == [1, 1, 0, 0, 0]


@pytest.fixture
def paused_fitting(monkeypatch):
    """`pause()` makes the next fit wait. It gives an event for its start, and one that lets it go on."""

    def pause():
        started, go_on, in_memory = Event(), Event(), refitting.Featurizer.fit
        monkeypatch.setattr(
            refitting.Featurizer, "fit", lambda *args: started.set() or (go_on.wait(60) and in_memory(*args))
        )
        return started, go_on

    return pause


def test_what_is_written_during_a_rebuild_is_kept(index_of, paused_fitting):
    index = index_of({"id": list("abcd"), "text": ["violin", "tulip", "falcon", "denim"]})
    started, go_on = paused_fitting()
    with ThreadPoolExecutor() as pool:
        new = {"id": list("abz"), "text": ["violin", "tulip", "zebra"]}
        build = pool.submit(build_index, WordModel(), new, index.folder)
        assert started.wait(60)
        index.put("a", "violin string"), index.put("c", "falcon"), index.put("n", "kiln"), index.remove("b")
        go_on.set()
        build.result().close()
    assert texts(index) == ["falcon", "kiln", "violin string", "zebra"]
    assert not any(b"tulip" in path.read_bytes() for path in index.folder.rglob("*") if path.is_file())


def test_no_write_waits_for_a_refit(index_of, paused_fitting):
    index = index_of({"id": list("ab"), "text": ["violin", "tulip"]})
    started, go_on = paused_fitting()
    index.put("c", "falcon"), index.put("d", "denim")
    assert started.wait(60)
    with Index(index.folder, wait=0) as impatient:
        impatient.remove("a")
    index.put("e", "kiln")
    go_on.set()
    index.close()
    with Index(index.folder) as index, index.session.reading() as now:
        assert now.state.featurizer.total == 4
    with Index(index.folder) as index:
        assert texts(index) == ["denim", "falcon", "kiln", "tulip"]


def test_an_open_index_follows_a_folder_that_is_deleted_and_built_again(index_of):
    index = index_of(["violin"])
    shutil.rmtree(index.folder)
    with pytest.raises(UserError, match="is not an index"):
        index.put("a", "lost")
    build_index(WordModel(), ["tulip", "falcon"], index.folder).close()
    index.put("a", "kiln")
    assert texts(index) == ["falcon", "kiln", "tulip"]


def test_remove_leaves_no_trace(index_of, tickets, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_OUTSIDE_GRAPH", 50)
    signature = "Best regards,\nQuillon Vexley"
    secret = [
        {
            "id": f"secret-{n}",
            "text": f"Refund {n} is late\nPay it to DE8937040044 by week {n}\n{signature}",
            "to": "zq@x",
        }
        for n in range(14)
    ]
    index = index_of([*secret, *tickets(1100)])
    index.put("secret-0", "Refund is late\nAsk for Wendeline")
    with index.session.reading() as now:
        vectors = now.state.features([now.read(row["text"]) for row in secret]).static
        (key,) = term_keys(["de8937040044"])
        assert (
            key in now.state.featurizer.keys and hash_line("Quillon Vexley") in now.state.featurizer.boilerplate.hashes
        )

    def traces():
        stored = b"".join(path.read_bytes() for path in index.folder.rglob("*") if path.is_file())
        words = ["vexley", "37040044", "wendeline", "secret-", "zq@x", hash_line("Quillon Vexley")]
        found = [word for word in words if word.encode() in stored.lower()]
        return found + [row for row, vector in enumerate(vectors) if vector.tobytes() in stored]

    assert len(traces()) == 20
    index.remove([row["id"] for row in secret])
    assert traces() == []
    with index.session.reading() as now:
        assert key not in now.state.featurizer.keys
        assert (now.state.featurizer.landmarks @ neighbours.unit(vectors).T).max() < 0.9
    assert index.search(tickets(8)[7]["text"])[0].id == "T0-7"


def killed_at(statement, work):
    """Do `work` in a child process that is killed as it comes to its nth SQL statement. Says whether it finished."""
    if not (child := os.fork()):
        connect, count = sqlite3.connect, iter(range(1, 10**9))

        def traced(*args, **kwargs):
            connection = connect(*args, **kwargs)
            connection.set_trace_callback(lambda _: next(count) == statement and os.kill(os.getpid(), signal.SIGKILL))
            return connection

        sqlite3.connect = traced
        with suppress(BaseException):
            work()
            os._exit(0)
        os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_writes_rebuilds_and_kills_agrees_with_a_dict(tmp_path, seed):
    chance, folder = random.Random(seed), tmp_path / "index"

    def documents(count):
        names = chance.sample([f"T-{number}" for number in range(14)], count)
        return {n: Document(n, f"{n} fails\ncode x{chance.getrandbits(40):x}", [chance.choice("abc")]) for n in names}

    def table(some):
        return [{"id": each.id, "text": each.text, "keywords": each.keywords} for each in some.values()]

    def opened(write):
        def work():
            with Index(folder) as own:
                write(own)

        return work

    def next_step():
        """A write, and what the dict is after it."""
        new, name = documents(chance.randint(1, 4)), chance.choice([*expected, "unknown"])
        kind = chance.choice(["add", "add", "update", "remove", "rebuild", "refit"])
        if kind == "add":
            return opened(lambda own: own.add(table(new))), expected | new
        if kind == "update" and name in expected:
            updated = replace(expected[name], text=f"{name} fails\nedit x{chance.getrandbits(40):x}")
            return opened(lambda own: own.put(name, updated.text)), expected | {name: updated}
        if kind == "remove":
            rest = {other: document for other, document in expected.items() if other != name}
            return opened(lambda own: own.remove(name, missing_ok=True)), rest
        if kind == "rebuild":
            return lambda: build_index(WordModel(), table(new), folder).close(), new
        return opened(Index.refit), expected

    expected = documents(5)
    index, kills = build_index(WordModel(), table(expected), folder), 0
    for _ in range(30):
        work, after = next_step()
        if chance.random() < 0.4 and not killed_at(int(np.exp(chance.uniform(2.5, 5.5))), work):
            assert held(index) in (expected, after)
            after, kills = held(index), kills + 1
        else:
            work()
        if chance.random() < 0.3:
            index.close()
            index = Index(folder)
        expected = after
        assert (held(index), len(index)) == (expected, len(expected))
        for document in expected.values():
            assert [hit.id for hit in index.search(f'"{document.text.split()[-1]}"')] == [document.id]
    index.close()
    assert kills
