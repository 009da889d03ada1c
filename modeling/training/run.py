"""A training run's processes and its output folder: the checkpoint while it trains, and the model at the end."""

import hashlib
import logging
import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers
from accelerate.utils import patch_environment, set_seed
from datasets import Dataset

from ..data.pairs import TEACHER_COLUMN
from ..errors import UserError, option
from ..utils.hardware import enter_own_device, has_fast_bfloat16, own_device
from ..utils.outputs import CannotWrite, check_output_folder, clear_staging, lock_folder, staged_file, staged_folder
from ..utils.processes import LONGEST_WAIT, is_main
from ..utils.progress import without_progress_bars
from .settings import Settings, TrainingSettings

logger = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.pt"
CHECKPOINT_FORMAT = 1
LOGS = "logs"
# These change how a run is carried out, not what it learns, so a resumed run may differ in them.
FREE_SETTINGS = {"training.accumulation_steps", "training.checkpoint_seconds", "training.trackers"}


class Run:
    """Make one before any slow work: it refuses a wrong `out` at once, and seeds everything."""

    def __init__(self, out: str | Path, settings: Settings, *, resume: bool = False) -> None:
        self.out = Path(out)
        self.settings = settings.training
        self.identity = {
            name: value
            for section, values in settings.sections().items()
            for key, value in values.items()
            if (name := f"{section}.{key}") not in FREE_SETTINGS
        }
        self.checkpoint = self._open(resume)
        self.accelerator = _make_accelerator(self.settings, self.out / LOGS)
        self.accelerator.wait_for_everyone()  # all have looked at the folder before one writes to it
        set_seed(self.settings.seed)

    @property
    def is_main(self) -> bool:
        return self.accelerator.is_main_process

    def bind_data(self, datasets: Iterable[Dataset], window_digests: Iterable[str]) -> None:
        """Tie the run to its examples, and refuse a checkpoint that other data or settings made."""
        self.identity["data"] = _hash_rows(datasets, window_digests)
        if self.checkpoint is None:
            return
        before = self.checkpoint["identity"]
        changes = [
            f"{name} was {before[name]} and is now {value}"
            for name, value in self.identity.items()
            if name != "data" and before.get(name, value) != value
        ]
        if changes or before["data"] != self.identity["data"]:
            difference = "; ".join(changes[:4]) or "the data differs from what the run began with"
            raise UserError(f"Cannot resume {self.out}: {difference}. Change it back, or give another {option('out')}.")
        self.identity = before  # what it lacks tells the next resume, too, that an earlier release began the run

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        """One file, replaced in one move, so that a kill or a full disk leaves the last good one."""
        if self.is_main:
            with _resumable(), staged_file(self.out / CHECKPOINT) as path, path.open("wb") as file:
                torch.save({"format_version": CHECKPOINT_FORMAT, "identity": self.identity, **state}, file)

    def publish(self, model: Any, card: str) -> None:
        """Write the model and its card, then drop the checkpoint. The folder loads only once all of it is there."""
        if self.is_main:
            with _resumable(), staged_folder(self.out, last="config.json") as staging, without_progress_bars():
                model.save_pretrained(staging)
                (staging / "README.md").write_text(card, encoding="utf-8")
            (self.out / CHECKPOINT).unlink(missing_ok=True)
            clear_staging(self.out, claimed=True)
        self.accelerator.wait_for_everyone()

    def _open(self, resume: bool) -> dict[str, Any] | None:
        check_run_folder(self.out, resume)
        self.out.mkdir(parents=True, exist_ok=True)
        checkpoint = _read_checkpoint(self.out, "cpu")
        if resume and checkpoint is None:
            logger.info("%s holds no checkpoint, so training starts from the beginning.", self.out)
        return checkpoint


def began_with(out: Path) -> dict[str, Any]:
    """The identity of the unfinished run in `out`, if any. What a run chose for itself, it must choose again."""
    return (_read_checkpoint(out, "meta") or {}).get("identity", {})


def _read_checkpoint(out: Path, device: str) -> dict[str, Any] | None:
    if not (path := out / CHECKPOINT).exists():
        return None
    try:
        checkpoint = torch.load(path, map_location=device, weights_only=True)
        version = checkpoint["format_version"]
    except (RuntimeError, OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is damaged, or not ours. Start anew in another {option('out')}.") from error
    if version > CHECKPOINT_FORMAT:
        raise UserError(f"{path} has format {version}, from a newer release. Upgrade keygen2vec.")
    return checkpoint


@contextmanager
def claim_run(out: Path, resume: bool) -> Iterator[None]:
    """Check `out`, and keep other runs from it while the block lasts. The first process holds it for all."""
    with lock_folder(out) if is_main() else nullcontext():
        check_run_folder(out, resume)
        yield


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except CannotWrite as error:
        raise CannotWrite(f"{error} Then go on with {option('resume', True)}.") from error


def check_run_folder(out: Path, resume: bool) -> None:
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


def _hash_rows(datasets: Iterable[Dataset], window_digests: Iterable[str]) -> str:
    digest = hashlib.sha256("".join(window_digests).encode())
    for dataset in datasets:
        for rows in dataset.iter(4096):
            rows.pop(TEACHER_COLUMN, None)  # its last bits depend on the hardware
            digest.update(repr(sorted(rows.items())).encode())
    return digest.hexdigest()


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
