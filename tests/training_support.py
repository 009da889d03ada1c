"""Ways to break a training run, and to compare two."""

import pytest
import torch
from safetensors.torch import load_file
from support import PRESET_CHANGES

from keygen2vec import load_model
from keygen2vec.training.keygen_task import KeyGenTask


def tiny(preset="paper", **sections):
    base = PRESET_CHANGES[preset]
    return {name: base.get(name, {}) | sections.get(name, {}) for name in base | sections}


def assert_same_weights(first, second, tolerance=0.0):
    weights = [load_file(folder / "model.safetensors") for folder in (first, second)]
    if tolerance and "suggester.usage.uses" in weights[0]:
        # Fitting the suggester magnifies rounding in the weights, so it is judged by what it gives.
        weights = [{name: w for name, w in own.items() if not name.startswith("suggester.")} for own in weights]
        ours, theirs = (dict(load_model(folder).suggest_tags("yeast stew", 9)[0]) for folder in (first, second))
        assert ours == pytest.approx(theirs, abs=0.02)
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def on_step(monkeypatch, action, task_class=KeyGenTask):
    """Call `action(step)` at each training step; a value that it returns scales the loss."""
    original = task_class.loss

    def loss(task, model, batch, step):
        return original(task, model, batch, step) * ((action(step) if task.model.training else None) or 1)

    monkeypatch.setattr(task_class, "loss", loss)


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed
