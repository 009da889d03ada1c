"""The one training loop.

Every process plans the same batches and takes its own share of each, weighted by its size. So the number of processes
and of accumulation steps changes the speed, the memory and the draws of dropout and sampling, and nothing else.
Batches and draws follow from the seed and the step alone, so a resumed run sees the same.
"""

import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from accelerate.utils import broadcast
from datasets import Dataset
from tqdm.auto import tqdm

from ..errors import UserError
from ..utils.hardware import plain_attention, repeatable_kernels
from .run import Run
from .task import Batch, StreamedExamples, Task

logger = logging.getLogger(__name__)

BATCHES_PER_POOL = 50


@dataclass
class Progress:
    step: int = 0
    best_step: int = 0
    best_dev_loss: float = math.inf
    evaluations_since_best: int = 0
    window: int = 0  # of a stream, counted over all epochs
    window_start: int = 0  # the step at which it began


def fit(task: Task, run: Run, streamed: StreamedExamples | None = None) -> None:
    """Train `task.model` in place, and leave it in evaluation mode."""
    with repeatable_kernels(), plain_attention(task.model):
        _Loop(task, run, streamed).train()


def epoch_batches(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Every row once. Rows are sorted by length within shuffled pools, so that a batch needs little padding."""
    random = np.random.default_rng([seed, epoch])
    pool_size = batch_size * BATCHES_PER_POOL
    batches = []
    for pool in np.split(random.permutation(len(lengths)), range(pool_size, len(lengths), pool_size)):
        batches += np.split(pool[np.argsort(lengths[pool], kind="stable")], range(batch_size, len(pool), batch_size))
    return [batches[index] for index in random.permutation(len(batches))]


def batches_from(step: int, lengths: np.ndarray, batch_size: int, seed: int) -> Iterator[np.ndarray]:
    """The endless run of batches, starting after `step` of them."""
    epoch, done = divmod(step, -(-len(lengths) // batch_size))
    while True:
        yield from epoch_batches(lengths, batch_size, seed, epoch)[done:]
        epoch, done = epoch + 1, 0


class _Loop:
    def __init__(self, task: Task, run: Run, streamed: StreamedExamples | None) -> None:
        self.task, self.run, self.settings, self.accelerator = task, run, run.settings, run.accelerator
        settings, self.streamed = run.settings, streamed
        per_epoch = math.ceil((streamed.estimate if streamed else len(task.train)) / settings.batch_size)
        self.total_steps = min(max(settings.epochs * per_epoch, settings.min_steps), settings.max_steps or sys.maxsize)
        self.eval_steps = settings.eval_steps or per_epoch
        self.progress = Progress()
        self.best_weights: dict[str, torch.Tensor] = {}

        task.model.to(self.accelerator.device)
        task.start()
        groups = task.parameter_groups(settings.learning_rate)
        task.model.requires_grad_(False)
        for group in groups:
            for parameter in group["params"]:
                parameter.requires_grad_(True)
        self.rates = [group["lr"] for group in groups]
        optimizer = torch.optim.AdamW(
            groups,
            betas=(settings.adam_betas[0], settings.adam_betas[1]),
            eps=settings.adam_epsilon,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        self.processes, self.process = 1, 0
        if task.splits_batches:
            self.processes, self.process = self.accelerator.num_processes, self.accelerator.process_index
            broadcast(list(task.model.buffers()))  # once, as other hardware may have rounded them differently
        self.model = self.accelerator.prepare_model(task.model, evaluation_mode=not task.splits_batches)  # so no DDP
        self.optimizer = self.accelerator.prepare_optimizer(optimizer)
        if run.checkpoint is not None:
            self.restore(run.checkpoint)
            run.checkpoint.clear()  # frees its tensors, whoever holds it
            run.checkpoint = None

    def train(self) -> None:
        settings, progress = self.settings, self.progress
        self.accelerator.init_trackers("keygen2vec", {name: str(value) for name, value in self.run.identity.items()})
        batches = self.batches()
        bar = tqdm(
            desc=self.task.description,
            total=self.total_steps,
            initial=progress.step,
            disable=not self.run.is_main,
            mininterval=0.2 if sys.stderr.isatty() else 20,
            maxinterval=60,
            smoothing=0.02,
        )
        saved_at = time.monotonic()
        with bar, _deferred_interrupt() as interrupted:
            while not self.finished():
                # One exchange a step, so that all processes stop together.
                loss, interruptions = self.sum_over_processes(self.update(*next(batches)), interrupted.is_set())
                self.check_finite(loss)
                progress.step += 1
                bar.update()
                self.accelerator.log({"train_loss": loss}, step=progress.step)
                if len(self.task.dev) and (progress.step % self.eval_steps == 0 or progress.step == self.total_steps):
                    bar.set_postfix(held_out_loss=f"{self.evaluate():.4f}", refresh=False)
                if interruptions or self.finished() or time.monotonic() - saved_at >= settings.checkpoint_seconds:
                    self.run.save_checkpoint(self.state())
                    saved_at = time.monotonic()
                if interruptions:
                    raise KeyboardInterrupt(self.run.how_to_resume(progress.step))
        for tracker in self.accelerator.trackers:
            tracker.finish()
        self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        if self.best_weights and progress.best_step < progress.step:
            logger.info("Keeping the weights of step %d, where the held-out loss was lowest.", progress.best_step)
            self.task.model.load_state_dict(self.best_weights, strict=False)
        self.task.model.eval()

    def batches(self) -> Iterator[tuple[pa.Table, np.ndarray]]:
        """From the current step on: some examples, and the rows of them that make a batch."""
        size, seed, progress = self.settings.batch_size, self.settings.seed, self.progress
        if self.streamed is None:
            train, table = self.task.train, _table(self.task.train)
            yield from ((table, rows) for rows in batches_from(progress.step, _lengths(train), size, seed))
            return
        for window in self.streamed.windows_from(progress.window):
            planned = epoch_batches(_lengths(window), size, seed, progress.window) if len(window) else []
            table = _table(window)
            yield from ((table, rows) for rows in planned[progress.step - progress.window_start :])
            progress.window, progress.window_start = progress.window + 1, progress.step

    def finished(self) -> bool:
        stalled = 0 < self.settings.patience <= self.progress.evaluations_since_best
        return stalled or self.progress.step >= self.total_steps

    def update(self, examples: pa.Table, rows: np.ndarray) -> float:
        """One optimiser step. Returns this process's part of the batch's mean loss."""
        accelerator, settings, step = self.accelerator, self.settings, self.progress.step
        self.model.train()
        self.seed_step(step)
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * self.rate_factor(step)
        batch = self.task.collate(examples.take(rows).to_pydict())
        parts, total = self.own_parts(batch, len(rows)), 0.0
        for number, (part, share) in enumerate(parts, 1):
            with nullcontext() if number == len(parts) else accelerator.no_sync(self.model):
                loss = self.loss(self.model, part) * share
                # Gradients are averaged over processes, and `backward` divides by the launcher's accumulation.
                accelerator.backward(loss * self.processes * accelerator.gradient_accumulation_steps)
            total += loss.item()
        if settings.max_grad_norm:
            accelerator.clip_grad_norm_(self.model.parameters(), settings.max_grad_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    def own_parts(self, batch: Batch, size: int) -> list[tuple[Batch, float]]:
        """This process's rows, one part for each accumulation step, with each part's share of the batch."""
        if not self.task.splits_batches:
            return [(batch, 1.0)]
        own = np.arange(self.process, size, self.processes)
        passes = max(self.settings.accumulation_steps, self.task.passes(batch) // self.processes)
        # A process with no rows still joins the gradient exchange, at weight zero.
        return [
            ({name: tensor[part if len(part) else [0]] for name, tensor in batch.items()}, len(part) / size)
            for part in np.array_split(own, max(1, min(passes, len(own))))
        ]

    @torch.no_grad()
    def evaluate(self) -> float:
        """The mean held-out loss, each row counted once. Remembers the best weights."""
        dev, progress, accelerator = self.task.dev, self.progress, self.accelerator
        self.model.eval()
        self.seed_step(0)
        size = math.ceil(self.settings.batch_size / self.settings.accumulation_steps)
        batches = epoch_batches(_lengths(dev), size, 0, 0)[self.process :: self.processes]
        own = sum(
            self.loss(self.task.model, self.task.collate(dev[rows.tolist()])).item() * len(rows) for rows in batches
        )
        (loss,) = self.sum_over_processes(own / len(dev))
        self.check_finite(loss)
        accelerator.log({"held_out_loss": loss}, step=progress.step)
        progress.evaluations_since_best += 1
        if loss < progress.best_dev_loss or not self.settings.patience:
            progress.best_dev_loss, progress.best_step, progress.evaluations_since_best = loss, progress.step, 0
            if self.settings.patience:
                parameters = self.task.model.named_parameters()
                self.best_weights = {name: p.to("cpu", copy=True) for name, p in parameters if p.requires_grad}
        return loss

    def loss(self, model: torch.nn.Module, batch: Batch) -> torch.Tensor:
        batch = {name: tensor.to(self.accelerator.device) for name, tensor in batch.items()}
        return self.task.loss(model, batch, self.progress.step)

    def seed_step(self, step: int) -> None:
        """Dropout and sampling follow from the step, so a checkpoint needs no random state."""
        entropy = [self.settings.seed, step, self.process]
        # torch.manual_seed takes milliseconds, as it visits every kind of device.
        seed = torch.default_generator.manual_seed if self.accelerator.device.type == "cpu" else torch.manual_seed
        seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def rate_factor(self, step: int) -> float:
        rising = min(1.0, (step + 1) / max(1.0, self.settings.warmup * self.total_steps))
        return rising * (1 - step / self.total_steps if self.settings.schedule == "linear" else 1)

    def sum_over_processes(self, *values: float) -> list[float]:
        if self.processes == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float32, device=self.accelerator.device)
        return self.accelerator.reduce(tensor, "sum").tolist()

    def check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise UserError(
                f"The loss became {loss} at step {self.progress.step + 1}. "
                "Start anew with a lower training.learning_rate, or with mixed_precision: no in config and launcher."
            )

    def trained_names(self) -> list[str]:
        """The names of the optimiser's parameters, in the order by which it numbers them."""
        names = {parameter: name for name, parameter in self.task.model.named_parameters()}
        return [names[parameter] for group in self.optimizer.param_groups for parameter in group["params"]]

    def state(self) -> dict[str, Any]:
        names = self.trained_names()
        return {
            "model": self.task.model.state_dict(),
            "task": dict(self.task.state),
            "moments": {names[number]: own for number, own in self.optimizer.state_dict()["state"].items()},
            "scaler": self.accelerator.scaler.state_dict() if self.accelerator.scaler else None,
            "best_weights": self.best_weights,
            "progress": asdict(self.progress),
        }

    def restore(self, checkpoint: dict[str, Any]) -> None:
        """All goes by name, so a weight that a later release adds starts as in a new run."""
        self.task.model.load_state_dict(checkpoint["model"], strict=False)
        self.task.state = {**self.task.state, **checkpoint["task"]}
        saved = checkpoint["moments"]
        moments = {number: saved[name] for number, name in enumerate(self.trained_names()) if name in saved}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if self.accelerator.scaler and checkpoint["scaler"]:
            self.accelerator.scaler.load_state_dict(checkpoint["scaler"])
        self.best_weights, self.progress = checkpoint["best_weights"], Progress(**checkpoint["progress"])
        logger.info("Resuming from step %d of %d.", self.progress.step, self.total_steps)


def _table(dataset: Dataset) -> pa.Table:
    """In one piece, from which a batch is taken several times as quickly as from the Dataset."""
    return dataset.with_format("arrow")[:].combine_chunks()


def _lengths(dataset: Dataset) -> np.ndarray:
    return dataset.with_format("numpy", columns=["length"])[:]["length"]


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C and a polite kill into a flag, so that the step ends and is saved. A second Ctrl-C acts at once."""
    interrupted = threading.Event()

    def note(number: int, _frame: Any) -> None:
        if interrupted.is_set() and number == signal.SIGINT and not torch.distributed.is_initialized():
            raise KeyboardInterrupt
        interrupted.set()

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, note) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
