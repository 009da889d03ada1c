"""A training run's processes and its output folder: the checkpoint while it trains, and the model at the end.

A checkpoint is one dict:

- `identity`: the settings, the options and a digest of the data. A resumed run must match them.
- `config`, `tokenizer` and `plan`: all that the run worked out from the data before its first step, such as the tags,
  the boilerplate and the held-out rows. A resumed run takes these as they are, whatever today's code would find.
- the loop's state: the weights, the optimiser's moments and the progress.

A later stage of the run keeps its loop's state in a file of its own, beside that one.
"""

import json
import logging
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import Any, Self

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers
from accelerate.utils import patch_environment, set_seed

from ..errors import UserError, option
from ..migrations.checkpoints import upgrade_checkpoint
from ..models.text_model import TextModel
from ..text.vocabulary import tokenizer_to_dict
from ..utils.hardware import enter_own_device, has_fast_bfloat16, own_device
from ..utils.outputs import CannotWrite, check_output_folder, clear_staging, lock_folder, staged_file, staged_folder
from ..utils.processes import LONGEST_WAIT, is_main
from ..utils.progress import without_progress_bars
from .settings import Settings, TrainingSettings

logger = logging.getLogger(__name__)

Checkpoint = dict[str, Any]
CHECKPOINT, STAGE_CHECKPOINT = "checkpoint.pt", "checkpoint-{}.pt"
CHECKPOINT_FORMAT = 2
LOGS = "logs"
# These change how a run is carried out, not what it learns, so a resumed run may differ in them.
FREE_SETTINGS = {"training.accumulation_steps", "training.checkpoint_seconds", "training.trackers"}


class Run:
    """Make one before any slow work: it refuses a checkpoint of other data or settings, and seeds everything.

    Args:
        out: the folder, which the caller holds by `claim_run`. None for a short run that stores nothing.
        settings: all of the model's sections.
        checkpoint: from `read_checkpoint`, to resume.
        facts: what else a resumed run must match. `data` is a digest of the documents.
    """

    def __init__(
        self, out: str | Path | None, settings: Settings, checkpoint: Checkpoint | None = None, **facts: Any
    ) -> None:
        self.out, self.settings, self.checkpoint = Path(out or ""), settings.training, checkpoint
        self._sections, self._facts, self._has_folder = settings, facts, out is not None
        self._file = CHECKPOINT if self._has_folder else None
        self._beginning: dict[str, Any] = {}
        if checkpoint is not None:
            self._refuse_changes(checkpoint["identity"])
        self.accelerator = _make_accelerator(self.settings, self.out / LOGS)
        if self._has_folder:
            self.out.mkdir(parents=True, exist_ok=True)
            self.accelerator.wait_for_everyone()  # all have looked at the folder before one writes to it
        set_seed(self.settings.seed)

    @property
    def is_main(self) -> bool:
        return self.accelerator.is_main_process

    @property
    def identity(self) -> dict[str, Any]:
        """The settings as they are now, and so with the backbone that was picked in place of `auto`."""
        return self._facts | {
            name: value
            for section, values in self._sections.model_dump(exclude_none=True).items()
            for key, value in values.items()
            if (name := f"{section}.{key}") not in FREE_SETTINGS
        }

    def begin(self, model: TextModel, plan: Mapping[str, Any]) -> None:
        """Put the model's config and tokenizer, and the `plan`, into each checkpoint from now on."""
        config = json.loads(model.config.to_json_string(use_diff=False))
        self._beginning = {"config": config, "tokenizer": tokenizer_to_dict(model.tokenizer), "plan": dict(plan)}

    def follow_on(self, saved_as: str | None = None, **settings: Any) -> Self:
        """A later stage, with other `settings`. It is not tracked, and a resumed run repeats one that is not saved."""
        stage = copy(self)
        stage.settings, stage._beginning = self.settings.model_copy(update=settings), {}
        stage._file, stage.checkpoint = None, None
        if saved_as and self._has_folder:
            stage._file = STAGE_CHECKPOINT.format(saved_as)
            stage.checkpoint = _read(self.out / stage._file)
        self.accelerator.log_with, self.accelerator.trackers = [], []
        return stage

    def how_to_resume(self, step: int) -> str:
        stopped = f"Stopped and saved at step {step}." if self._file else "Stopped."
        return f"{stopped} To go on, add {option('resume', True)}." if self._has_folder else stopped

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        """One file, replaced in one move, so that a kill or a full disk leaves the last good one."""
        if self.is_main and self._file:
            checkpoint = {"format_version": CHECKPOINT_FORMAT, "identity": self.identity, **self._beginning, **state}
            with _resumable(), staged_file(self.out / self._file) as path, path.open("wb") as file:
                torch.save(checkpoint, file)

    def publish(self, model: TextModel, files: Mapping[str, str]) -> None:
        """Write the model and text `files`, then drop the checkpoint. The folder loads only once all of it is there."""
        if self.is_main:
            with _resumable(), staged_folder(self.out, last="config.json") as staging, without_progress_bars():
                model.save_pretrained(staging)
                for name, text in files.items():
                    (staging / name).write_text(text, encoding="utf-8")
            for path in [*self.out.glob(STAGE_CHECKPOINT.format("*")), self.out / CHECKPOINT]:
                path.unlink(missing_ok=True)
            clear_staging(self.out, claimed=True)
        self.accelerator.wait_for_everyone()

    def _refuse_changes(self, before: dict[str, Any]) -> None:
        """A setting that only one of the two has was added or dropped by a release, and is not the user's change."""
        changed = {name: value for name, value in self.identity.items() if before.get(name, value) != value}
        named = [f"{name} was {before[name]} and is now {value}" for name, value in changed.items() if name != "data"]
        if changed:
            difference = "; ".join(named[:4]) or "the data differs from what the run began with"
            raise UserError(f"Cannot resume {self.out}: {difference}. Change it back, or give another {option('out')}.")


def read_checkpoint(out: Path, resume: bool) -> Checkpoint | None:
    """The unfinished run in `out`, in today's format, if there is one."""
    if (checkpoint := _read(out / CHECKPOINT)) is None and resume:
        logger.info("%s holds no checkpoint, so training starts from the beginning.", out)
    return checkpoint


def _read(path: Path) -> Checkpoint | None:
    if not path.exists():
        return None
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = checkpoint["format_version"]
    except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is damaged, or not ours. Start anew in another {option('out')}.") from error
    if version > CHECKPOINT_FORMAT:
        raise UserError(f"{path} has format {version}, from a newer release. Upgrade keygen2vec.")
    return upgrade_checkpoint(checkpoint)


@contextmanager
def claim_run(out: Path, resume: bool) -> Iterator[None]:
    """Check `out`, and keep other runs from it while the block lasts. The first process holds it for all."""
    with lock_folder(out) if is_main() else nullcontext():
        _check_run_folder(out, resume)
        yield


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except CannotWrite as error:
        raise CannotWrite(f"{error} Then go on with {option('resume', True)}.") from error


def _check_run_folder(out: Path, resume: bool) -> None:
    """`out` must be new or empty, or with `resume` hold an unfinished run."""
    if (out / CHECKPOINT).exists():
        if not resume:
            raise UserError(
                f"{out} holds an unfinished run. Add {option('resume', True)}, or give another {option('out')}."
            )
    elif (out / "model.safetensors").exists():
        raise UserError(f"{out} already holds a finished model. Give {option('out')} a new or empty folder.")
    else:
        check_output_folder(out, [LOGS] if resume else [])


def _make_accelerator(settings: TrainingSettings, logs: Path) -> Accelerator:
    available = [str(tracker) for tracker in get_available_trackers()]
    for tracker in settings.trackers:
        if tracker not in available:
            raise UserError(f"The tracker {tracker!r} is unknown or not installed. Try: pip install {tracker}")
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if precision == "no":
        precision = settings.mixed_precision
    if precision == "auto":
        precision = "bf16" if has_fast_bfloat16() else "no"
    launched = int(os.environ.get("WORLD_SIZE", "1"))
    # The state is a singleton, and would hold a second run to the first one's precision and device.
    # Accelerate has no public way to clear it.
    AcceleratorState._reset_state(reset_partial_state=launched == 1)
    with patch_environment(accelerate_torch_device=enter_own_device()):
        accelerator = Accelerator(
            mixed_precision=precision,
            # Unless told that they share CPUs, launched processes would each train alone and all write to `out`.
            cpu=own_device().type == "cpu",
            log_with=list(settings.trackers) or None,
            project_dir=logs,
            kwargs_handlers=[
                # No buffer changes in training, and the facets' word space is too large to send at each step.
                DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
                InitProcessGroupKwargs(backend=None, timeout=LONGEST_WAIT),
            ],
        )
    if accelerator.num_processes != launched:
        raise UserError(f"{launched} processes were launched, but Accelerate joined {accelerator.num_processes}.")
    return accelerator
