import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from keygen2vec.errors import UserError
from keygen2vec.utils.outputs import claim_output, staged_file, staged_folder


def write(path, text="ours", kind="notes"):
    with claim_output(path, kind), staged_file(path) as staged:
        staged.write_text(text)


def write_folder(path, kind="notes", **options):
    with claim_output(path, kind, folder=True, **options), staged_folder(path) as staging:
        (staging / "part").mkdir()
        for name in ("a.csv", "part/b.csv"):
            (staging / name).write_text("ours")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def enter(claim):
    with claim:
        pass


def start_writer(claim, staging):
    """Another process, stopped in the middle of its write."""
    code = (
        "from pathlib import Path; from keygen2vec.utils.outputs import *\n"
        f"with {claim}, {staging}:\n print(flush=True); input()"
    )
    writer = subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert writer.stdout.readline()
    return writer


def test_an_input_is_never_replaced_under_any_of_its_names(tmp_path):
    data = tmp_path / "out" / "a.csv"
    write(data)
    (tmp_path / "link.csv").symlink_to(data)
    for source in (data, str(tmp_path / "link.csv"), tmp_path / "out" / ".." / "out" / "a.csv"):
        for claim in (
            claim_output(data, "notes", inputs=[source]),
            claim_output(data.parent, "notes", folder=True, inputs=[source]),
        ):
            with pytest.raises(UserError, match="which this command reads"):
                enter(claim)
    enter(claim_output(data, "notes", inputs=["acme/model", None, object()]))


def test_redirected_standard_input_counts_as_an_input(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("ours")
    with (tmp_path / "a.csv").open() as stdin, pytest.raises(UserError, match="which this command reads"):
        monkeypatch.setattr(sys, "stdin", stdin)
        enter(claim_output(tmp_path / "a.csv", "notes", inputs=["-"]))


def test_only_an_empty_file_or_our_own_output_of_the_same_kind_is_replaced(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "thesis").write_text("ours")
    for text in ("first", "second"):
        write(tmp_path / "empty", text)
    for path, kind in ((tmp_path / "thesis", "notes"), (tmp_path / "empty", "vectors")):
        with pytest.raises(UserError, match="other work"):
            write(path, "lost", kind)
    assert [(tmp_path / name).read_text() for name in ("empty", "thesis")] == ["second", "ours"]


def test_an_edited_file_is_kept_even_if_it_was_edited_during_the_run(tmp_path):
    write(out := tmp_path / "a.csv")
    with pytest.raises(UserError, match="was edited"), claim_output(out, "notes"), staged_file(out) as staged:
        staged.write_text("new")
        out.write_text("ours, with a comment")
    with pytest.raises(UserError, match="was edited"):
        write(out)
    assert out.read_text() == "ours, with a comment"


@pytest.mark.parametrize("name", ["a.csv", "part/b.csv", "part/mine.csv", "mine.csv"])
def test_a_folder_is_replaced_only_as_it_was_written(tmp_path, name):
    write_folder(tmp_path / "first")
    write_folder(out := shutil.copytree(tmp_path / "first", tmp_path / "copy"))
    (out / name).write_text("mine")
    with pytest.raises(UserError, match="was edited|other work"):
        write_folder(out)
    assert (out / name).read_text() == "mine"
    write_folder(out, unchecked=[name.partition("/")[0]])


def test_a_kill_between_the_record_and_the_move_leaves_an_output_that_can_be_replaced(tmp_path, monkeypatch):
    write(out := tmp_path / "a.csv", "first")
    move = os.replace
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "replace", lambda old, new: sys.exit() if new == out else move(old, new))
        write(out, "second")
    write(out, "third")
    assert out.read_text() == "third"


def test_a_failed_run_leaves_nothing(tmp_path):
    out = tmp_path / "new" / "out"
    with pytest.raises(KeyError), claim_output(out, "notes", folder=True), staged_folder(out) as staging:
        (staging / "half").write_text("x")
        raise KeyError
    assert names(tmp_path) == []


def test_a_claim_nests_but_keeps_out_another_thread(tmp_path):
    with claim_output(tmp_path, "notes", folder=True), ThreadPoolExecutor() as pool:
        enter(claim_output(tmp_path, "notes", folder=True))
        with pytest.raises(UserError, match="Another run is writing"):
            pool.submit(enter, claim_output(tmp_path, "notes", folder=True)).result()
    assert names(tmp_path) == []


def test_one_writer_at_a_time_and_a_killed_one_is_cleared(tmp_path):
    out = f"Path({str(tmp_path)!r})"
    with start_writer(f"claim_output({out}, 'notes', folder=True)", f"staged_folder({out})") as writer:
        with pytest.raises(UserError, match="Another run is writing"):
            enter(claim_output(tmp_path, "notes", folder=True))
        writer.kill()
    (tmp_path / ".partial-released").mkdir()
    enter(claim_output(tmp_path, "notes", folder=True))
    assert names(tmp_path) == []


def test_beside_a_file_only_our_dead_staging_is_cleared(tmp_path):
    (tmp_path / ".partial-download").mkdir()
    out = f"Path({str(tmp_path / 'a')!r})"
    with start_writer(f"claim_output({out}, 'notes')", f"staged_file({out})") as writer:
        write(tmp_path / "b")
        assert sum(path.is_dir() for path in tmp_path.iterdir()) == 2
        writer.kill()
    write(tmp_path / "a")
    assert names(tmp_path) == [".a.keygen2vec-output", ".b.keygen2vec-output", ".partial-download", "a", "b"]


@pytest.mark.parametrize("umask", [0o022, 0o002, 0o077])
def test_outputs_follow_the_umask(tmp_path, umask):
    before = os.umask(umask)
    try:
        with staged_folder(tmp_path) as staging:
            assert staging.parent.stat().st_mode & 0o777 == 0o777 & ~umask
            save_file({"a": np.zeros(1)}, staging / "model.safetensors")
    finally:
        os.umask(before)
    assert (tmp_path / "model.safetensors").stat().st_mode & 0o777 == 0o666 & ~umask


def test_a_subfolder_is_replaced_whole_and_a_link_stays_a_link(tmp_path):
    for name in ("old", "new"):
        with staged_folder(tmp_path) as staging:
            (staging / "part").mkdir()
            (staging / "part" / name).write_text(name)
    assert names(tmp_path / "part") == ["new"]
    (tmp_path / "link").symlink_to(tmp_path / "part" / "new")
    with staged_file(tmp_path / "link") as staged:
        staged.write_text("newer")
    assert (tmp_path / "part" / "new").read_text() == "newer"


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "Error writing bytes"), Exception("I/O error: disk full (os error 28)")]
)
def test_a_failed_write_names_the_output_and_the_cause(tmp_path, error):
    (tmp_path / "a").write_text("old")
    with pytest.raises(UserError) as caught, staged_file(tmp_path / "a"):
        raise error
    assert str(caught.value).startswith(f"Cannot write {tmp_path / 'a'}: No space left on device. Make room")
    assert names(tmp_path) == ["a"] and (tmp_path / "a").read_text() == "old"


def test_a_failed_read_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError), staged_file(tmp_path / "a"):
        (tmp_path / "missing").read_text()


def test_a_read_only_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    def refuse(path, *args, **kwargs):  # rights do not bind root, who runs some CI
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(UserError, match=f"Cannot write {tmp_path / 'out'}: Permission denied"):
        enter(claim_output(tmp_path / "out", "notes", folder=True))


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "a").write_text("x")
    with pytest.raises(UserError, match="a part of that path is a file"):
        enter(claim_output(tmp_path / "a" / "b.csv", "notes"))
