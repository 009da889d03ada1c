"""The oldest checkpoints, of `paper` and of facets, resume twice and end near where their release would have."""

import shutil
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from released_support import RELEASED, expected, released, short_name
from training_support import on_step

from keygen2vec import train, train_facets
from keygen2vec.facets.task import FacetTask


def assert_near(vectors, released_vectors):
    assert np.einsum("ij,ij->i", vectors, released_vectors).min() > 0.95


@pytest.mark.parametrize("folder", released("format-*/checkpoint"), ids=short_name)
def test_a_run_of_paper_resumes_twice(folder, tmp_path, monkeypatch):
    saved = expected(folder)
    shutil.copy(folder / "checkpoint.pt", tmp_path)
    resume = partial(train, folder / "data.jsonl", tmp_path, preset="paper", config=saved["settings"], resume=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        on_step(patch, lambda _: signal.raise_signal(signal.SIGINT))
        resume()
    assert_near(resume().encode(saved["texts"]), saved["vectors"])


@pytest.mark.parametrize("preset", ["small", "pretrained"])
def test_a_run_of_facets_resumes_twice(preset, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED / "facet-checkpoints-1", tmp_path / "run"))
    saved = expected(Path())
    resume = partial(train_facets, "prose.jsonl", preset, preset=preset, resume=True, **saved[preset]["options"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        on_step(patch, lambda _: signal.raise_signal(signal.SIGINT), FacetTask)
        resume()
    assert_near(resume().encode(saved["texts"]), saved[preset]["vectors"])
