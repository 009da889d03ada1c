"""What every command promises alike: the ways to read DATA, and the rule for outputs."""

import argparse
import io
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import make_documents

from keygen2vec.scripts.cli import build_parser, main
from keygen2vec.utils.outputs import RECORD_SUFFIX, claim_output, lock_folder

# Each command, and the name of its output. A name with no ending is a folder's.
WRITERS = {
    "embed M DATA": "out.parquet",
    "tag M DATA": "out.csv",
    "tag M DATA --audit": "out.xlsx",
    "tag M DATA --report": "out.html",
    "tag M DATA --labels": "out.csv",
    "duplicates M DATA": "out.csv",
    "cluster M DATA --no-map": "out",
    "index build M DATA": "out",
}
ROWS = [f"{row['text']} é {number}\t{' '.join(row['keywords'])}\n" for number, row in enumerate(make_documents(40))]
EXPORT = "".join(["Subject\tTags\n", *ROWS]).encode("utf-16")
READING = ["--encoding", "utf-16", "--tag-separator", " ", "--text", "subject"]


@pytest.fixture
def run(trained_model, tmp_path, monkeypatch):
    def run(command, data="-", out=None, model=trained_model):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EXPORT)))
        words = [{"M": model, "DATA": data}.get(word, word) for word in command.split()]
        return main([*map(str, words), *(["--out", str(out)] if out else []), *READING])

    return run


def commands(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)


def test_every_command_that_reads_tags_reads_them_alike():
    usages = [command.format_usage() for command in commands(build_parser())]
    readers = [usage for usage in usages if "--keywords" in usage]
    assert len(readers) > 10
    assert not [usage for usage in readers if not all(flag in usage for flag in ("--encoding", "--tag-separator"))]


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_reads_a_piped_export_and_replaces_its_own_output(run, tmp_path, command):
    out = tmp_path / WRITERS[command]
    assert [run(command, out=out), run(command, out=out)] == [0, 0]
    assert [path for path in tmp_path.iterdir() if not path.name.endswith(RECORD_SUFFIX)] == [out]
    assert all(path.name == RECORD_SUFFIX for path in out.glob(".*"))


@pytest.mark.parametrize("command", WRITERS)
def test_other_work_is_refused(run, tmp_path, capsys, command):
    out = tmp_path / WRITERS[command]
    theirs = out if out.suffix else out / "report.html"
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("my thesis")
    assert run(command, out=out) == 2
    assert "other work" in capsys.readouterr().err and theirs.read_text() == "my thesis"


@pytest.mark.parametrize("command", WRITERS)
def test_a_second_writer_is_refused(run, tmp_path, capsys, command):
    out = tmp_path / WRITERS[command]
    with claim_output(out, "notes") if out.suffix else lock_folder(out), ThreadPoolExecutor() as other:
        assert other.submit(run, command, out=out).result() == 2
    assert "Another run is writing" in capsys.readouterr().err


@pytest.mark.parametrize("command", [command for command, out in WRITERS.items() if out.endswith(".csv")])
def test_an_earlier_output_is_not_replaced_while_it_is_the_input(run, tmp_path, capsys, command):
    out = tmp_path / "out.csv"
    assert run(command, out=out) == 0
    before = shutil.copy(out, tmp_path / "before")
    assert run(command, data=out, out=out) == 2
    assert "which this command reads" in capsys.readouterr().err and out.read_bytes() == before.read_bytes()


@pytest.mark.parametrize("command", [command for command, out in WRITERS.items() if out == "out"])
def test_an_output_inside_the_folder_of_data_is_not_read_by_the_next_run(run, tmp_path, command):
    (tmp_path / "tickets.tsv").write_bytes(EXPORT)
    assert [run(command, data=tmp_path, out=tmp_path / "out") for _ in range(2)] == [0, 0]


def test_cluster_does_not_replace_the_table_that_it_reads(run, tmp_path, capsys):
    assert run("cluster M DATA --no-map", out=tmp_path) == 0
    assert run("cluster M DATA", data=tmp_path / "assignments.csv", out=tmp_path) == 2
    assert "which this command reads" in capsys.readouterr().err
