"""Real processes that are killed, run out of disk, or write at the same time."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from support import write_jsonl

from keygen2vec import Index, IndexBusy
from keygen2vec.scripts.cli import main
from keygen2vec.search import neighbours

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals and limits on a file's size"),
]

# Imports once, then runs `index add` in a child of its own for each line that it reads, and prints how that ended.
# The child stops at the given SQL statement, or at the write that passes the given size of a file.
RUNNER = """
import os, resource, signal, sqlite3, sys
import keygen2vec.text.boilerplate, keygen2vec.data.corpus, keygen2vec.search.index
from keygen2vec.scripts.cli import build_parser, main
from keygen2vec.search import neighbours
neighbours.MOST_OUTSIDE_GRAPH = 20
build_parser()
connect = sqlite3.connect

def stop_at(mark, stop):
    stops = [stop]  # only once
    def traced(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.set_trace_callback(lambda sql: mark in sql and stops and os.kill(os.getpid(), stops.pop()))
        return connection
    sqlite3.connect = traced

for line in sys.stdin:
    how, where, folder, data = line.rstrip().split("\\t")
    if not (child := os.fork()):
        if how in ("full", "killed while writing"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(where), int(where)))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN if how == "full" else signal.SIG_DFL)
        else:
            stop_at(where, signal.SIGKILL if how == "killed" else signal.SIGSTOP)
        os._exit(main(["index", "add", folder, data]))
    status = os.waitpid(child, os.WUNTRACED)[1]
    if os.WIFSTOPPED(status):
        print(child, flush=True)
        status = os.waitpid(child, 0)[1]
    print(os.waitstatus_to_exitcode(status), flush=True)
"""


@pytest.fixture(scope="module")
def runner():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", RUNNER], text=True, **pipes) as process:
        yield process


def add(runner, *arguments):
    print(*arguments, sep="\t", file=runner.stdin, flush=True)
    return int(runner.stdout.readline())


@pytest.fixture
def job(index_of, tickets, tmp_path, monkeypatch):
    """An index with a graph, and a file that replaces one document and adds enough for a new graph."""
    monkeypatch.setattr(neighbours, "MOST_OUTSIDE_GRAPH", 20)
    rows = tickets(160)
    index = index_of(rows[:100])
    index.close()
    return index.folder, write_jsonl(tmp_path / "new.jsonl", [rows[0] | {"text": "replaced"}, *rows[100:]])


def state(folder):
    with Index(folder) as index, index.session.reading() as now:
        assert now.store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        tables = ("documents", "states", "features", "vectors", "words")
        (count,) = {now.store.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}
    with Index(folder) as index:
        assert index.search(index.get("T0-0").text)[0].id == "T0-0"
        return {(100, False): "before", (160, True): "after"}[count, index.get("T0-0").text == "replaced"]


def test_after_a_kill_or_a_full_disk_it_is_as_before_or_after_and_the_command_finishes(runner, job, tmp_path):
    folder, data = job
    size = (folder / "documents.sqlite").stat().st_size
    statements = ["BEGIN IMMEDIATE", "DELETE FROM words", "T0-130", "'graph_end'", "'revision'"]
    cases = [("killed", mark, -signal.SIGKILL, "before") for mark in statements]
    cases += [("killed", "busy_timeout = 0", -signal.SIGKILL, "after")]
    for limit in (1000, 30_000, size // 2, size + 10_000):  # in the journal, the graph, and twice inside the commit
        cases += [("full", limit, 2, "before"), ("killed while writing", limit, -signal.SIGXFSZ, "before")]
    for number, (how, where, code, expected) in enumerate(cases):
        copy = shutil.copytree(folder, tmp_path / str(number))
        assert add(runner, how, where, copy, data) == code, (how, where)
        if how == "full":
            assert runner.stderr.readline().startswith("error: Cannot write")
        assert state(copy) == expected, (how, where)
        assert main(["index", "add", str(copy), str(data)]) == 0
        assert state(copy) == "after"
        assert len(list(copy.glob("parts/graph-*"))) == 1
        assert not list(copy.glob("*journal"))


def test_readers_go_on_beside_a_writer_and_a_second_writer_waits_or_is_refused(runner, job, tmp_path):
    folder, data = job
    writer = add(runner, "paused", "'revision'", folder, data)
    try:
        assert state(folder) == "before"
        with Index(folder, wait=0) as impatient, pytest.raises(IndexBusy, match="Another run"):
            impatient.put("x", "refused")
        code = "import sys, keygen2vec as k; i = k.Index(sys.argv[1]); print(flush=True); i.put('y', 'waited')"
        second = subprocess.Popen([sys.executable, "-c", code, folder], stdout=subprocess.PIPE)
        second.stdout.readline()
        assert state(folder) == "before"
    finally:
        os.kill(writer, signal.SIGCONT)
    assert int(runner.stdout.readline()) == 0
    second.communicate()
    with Index(folder) as index:
        assert (len(index), index.get("x"), index.get("y").text) == (161, None, "waited")


def test_searching_needs_no_torch_and_writes_nothing(job):
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); sys.modules['torch'] = None\n"
        "from keygen2vec.scripts.cli import main; sys.exit(main(['index', 'search', sys.argv[1], 'abc', '--json']))"
    )
    done = subprocess.run([sys.executable, "-B", "-c", code, job[0]], capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 10), done.stderr
