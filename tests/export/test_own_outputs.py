"""`embed`, `export` and `train` under the rule for outputs."""

import errno
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from model2vec import StaticModel

from keygen2vec.scripts.cli import main
from keygen2vec.utils.outputs import lock_folder


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture
def data(tmp_path):
    (tmp_path / "a.csv").write_text('text\nbread dough\n""\nvisa trip\n')
    return tmp_path / "a.csv"


@pytest.mark.parametrize("name", ["v.npy", "v.parquet"])
def test_embed_replaces_its_own_output_and_counts_empty_texts(trained_model, data, tmp_path, capsys, name):
    assert [run("embed", trained_model, data, "--out", tmp_path / name) for _ in range(2)] == [0, 0]
    assert "Rows with no text: 1 of 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    "array",
    [np.arange(4), np.eye(3, dtype=np.float32), np.full((2, 3), 0.3, np.float32), np.array([{}], object)],
    ids=["labels", "one-hot", "features", "pickle"],
)
def test_embed_leaves_other_arrays_alone(trained_model, data, tmp_path, capsys, array):
    np.save(out := tmp_path / "labels.npy", array)
    before = out.read_bytes()
    assert run("embed", trained_model, data, "--out", out) == 2
    assert "other work" in capsys.readouterr().err and out.read_bytes() == before


def test_export_replaces_only_an_earlier_export(trained_model, tmp_path):
    out, model = tmp_path / "out", shutil.copytree(trained_model, tmp_path / "model")
    assert [run("export", model, "--out", out) for _ in range(2)] == [0, 0]
    assert run("export", model, "--out", model) == 2
    theirs = StaticModel.from_pretrained(out)
    StaticModel(theirs.embedding, theirs.tokenizer).save_pretrained(tmp_path / "theirs")
    assert run("export", model, "--out", tmp_path / "theirs") == 2


def test_a_failed_export_names_the_folder_and_the_cause(trained_model, tmp_path, monkeypatch, capsys):
    def full(*arguments, **options):
        raise Exception(f"Error while serializing: I/O error: No space left on device (os error {errno.ENOSPC})")

    monkeypatch.setattr(StaticModel, "save_pretrained", full)
    assert run("export", trained_model, "--out", tmp_path / "out") == 2
    assert capsys.readouterr().err == f"error: Cannot write {tmp_path / 'out'}: No space left on device. Make room.\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["train"], ["facets", "train"]])
def test_a_second_run_into_one_folder_is_refused(corpus, tmp_path, capsys, command):
    with lock_folder(tmp_path), ThreadPoolExecutor() as other:
        assert other.submit(run, *command, corpus, "--out", tmp_path).result() == 2
    assert "Another run is writing" in capsys.readouterr().err


def test_a_models_files_all_have_the_same_rights(trained_model):
    assert len({stat.S_IMODE(path.stat().st_mode) for path in trained_model.iterdir() if path.is_file()}) == 1
