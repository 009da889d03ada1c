"""A run that a release began goes on from its step, with the same tags, tokens and held-out rows."""

import shutil
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from released_support import RELEASED, expected, released

from keygen2vec import UserError, load_model, train, train_facets
from keygen2vec.training.task import Task

DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
RUNS = [folder.name for folder in released("runs/0.*")]


class Watcher:
    """Notes the steps that are trained and the rows that are held out. The first step is interrupted."""

    def __init__(self, monkeypatch):
        self.steps, self.held_out = [], set()
        for task_class in Task.__subclasses__():
            monkeypatch.setattr(task_class, "loss", self.watching(task_class.loss))

    def watching(self, original):
        def loss(task, model, batch, step):
            if not task.model.training:
                rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
                self.held_out.update(tuple(ids[mask.bool()].tolist()) for ids, mask in rows)
                return original(task, model, batch, step)
            if not self.steps:
                signal.raise_signal(signal.SIGINT)
            self.steps.append(step)
            return original(task, model, batch, step)

        return loss


@pytest.fixture
def resumer(tmp_path, monkeypatch):
    """Gives the call that resumes a run of `runs/`, in a folder with all that the run names."""
    shutil.copytree(RELEASED / "runs", tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "backbone", tmp_path / DEFAULT_BACKBONE)
    shutil.copytree(RELEASED / "format-2" / "fast-boilerplate", tmp_path / "earlier")
    monkeypatch.chdir(tmp_path)

    def call(name):
        saved = expected(Path(name))
        Path(name, "expected.json").unlink()
        if "window_size" in saved:
            monkeypatch.setattr("keygen2vec.data.stream.WINDOW_SIZE", saved["window_size"])
        trainer = train_facets if "facets" in name else train
        return partial(trainer, saved["data"], name, resume=True, **saved["options"])

    return call


def assert_is_the_model_that_was_begun(folder, saved):
    model = load_model(folder)
    assert model.tokenize(saved["texts"]) == saved["token_ids"]
    vectors = model.encode(saved["texts"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert not np.allclose(vectors[0], vectors[1], atol=1e-4)
    if "tags" in saved:
        tags = model.config.tags  # those that only the held-out documents have come last
        assert (model.config.encoder, tags[: len(saved["tags"])]) == (saved["encoder"], saved["tags"])
        for suggested in model.suggest_tags(saved["texts"][:3], 2):
            assert len(suggested) == 2 and all(tag in tags and 0 <= chance <= 1 for tag, chance in suggested)


@pytest.mark.parametrize("name", [name for name in RUNS if "last-step" not in name])
def test_a_run_resumes_twice(name, resumer, monkeypatch):
    saved, resume, watcher = expected(RELEASED / "runs" / name), resumer(name), Watcher(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        resume()
    assert watcher.steps == [saved["step"]]
    resume()
    if name != "0.2-streamed":  # which had one step left
        assert watcher.steps[1] == saved["step"] + 1
    assert watcher.held_out == set(map(tuple, saved["held_out"]))
    assert_is_the_model_that_was_begun(name, saved)


def test_a_run_that_was_stopped_after_its_last_step_is_finished(resumer):
    name = "0.2-paper-last-step"
    resumer(name)()
    assert_is_the_model_that_was_begun(name, expected(RELEASED / "runs" / name))


@pytest.mark.parametrize("name", ["0.1-fast", "0.2-fast", "0.2-facets"])
def test_a_run_refuses_other_data_and_keeps_its_checkpoint(name, resumer):
    resume = resumer(name)
    data = Path(resume.args[0])
    data.write_bytes(data.read_bytes().replace(b"dough", b"thorn"))
    before = Path(name, "checkpoint.pt").read_bytes()
    with pytest.raises(UserError, match="Cannot resume"):
        resume()
    assert Path(name, "checkpoint.pt").read_bytes() == before
