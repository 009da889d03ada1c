"""After calibration, a short second run of the loop learns from the held-out documents too."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch.nn import functional as F

from ...data.pairs import count_tags
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...models.tag_heads import TagSoftmax
from ..loop import fit
from ..run import Run
from .anchors import tag_matrix
from .documents import TrainingDocuments
from .start import keeping_start, with_more_tags
from .task import KeyGenTask, contexts_of
from .used_rows import training_used_rows

logger = logging.getLogger(__name__)

BIAS_SAMPLE = 2000
MOST_PASSES = 8
FEWEST_STEPS = 6
# Of the first run's learning rates. A new optimiser takes full steps on the rare tags' faint gradients, and so would
# undo the head.
HEAD_RATE_SHARE, ENCODER_RATE_SHARE = 0.1, 0.5


class _Unsaved(Run):
    """The first run's last checkpoint stays, so a resumed run does all of the catching up again."""

    def __init__(self, run: Run) -> None:
        vars(self).update(vars(run), identity={}, checkpoint=None)
        changes = {"epochs": 1, "min_steps": FEWEST_STEPS, "patience": 0, "schedule": "linear", "warmup": 0.2}
        self.settings = run.settings.model_copy(update=changes)
        self.accelerator.log_with, self.accelerator.trackers = [], []

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        pass


@dataclass
class _CatchUpTask(KeyGenTask):
    first_state: dict[str, torch.Tensor] = field(default_factory=dict)
    earlier_ids: list[list[int]] = field(default_factory=list)  # some of the first run's documents
    fair_uses: torch.Tensor = field(default_factory=lambda: torch.zeros(0))  # each tag's, among as many as those

    def start(self) -> None:
        super().start()  # for the new tags
        self.state = dict(self.first_state)  # documents are pulled to where they were pulled before
        if (anchors := self.state.get("anchors")) is not None:
            self.state["anchors"] = F.pad(anchors, (0, 0, 0, len(self.model.config.tags) - len(anchors)))

        if isinstance(self.model.head, TagSoftmax):
            self.quieten_new_tags(self.model.head)

    @torch.no_grad()
    def quieten_new_tags(self, head: TagSoftmax) -> None:
        """A new tag starts right on its documents, far nearer than trained tags lie, and would win their whole topic.

        This run is too short to correct that, so lower its bias until it claims no more than its share of the others.
        """
        new = torch.tensor([name.casefold() not in self.inherited for name in head.output_names])
        if not new.any():
            return
        allowed = (self.fair_uses[new] / self.pairs_per_document).log()
        logits = head.output(contexts_of(self.model, self.earlier_ids).to(self.model.device)).float().cpu()
        odds = logits[:, new] - logits[:, ~new].logsumexp(1, keepdim=True)
        shift = torch.zeros_like(allowed)
        for _ in range(10):
            shift = (shift + allowed - F.logsigmoid(odds + shift).logsumexp(0)).clamp(max=0)
        head.output.linear.bias[new] += shift.to(head.output.linear.bias)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        head, *encoder = super().parameter_groups(HEAD_RATE_SHARE * learning_rate)
        return [head, *(group | {"lr": ENCODER_RATE_SHARE * group["lr"]} for group in encoder)]


def catch_up(
    task: KeyGenTask,
    run: Run,
    documents: TrainingDocuments,
    expand: Callable[[KeyGen2VecModel, Dataset], Dataset],
    count: int,
) -> KeyGen2VecModel:
    """The task's model with the held-out documents' tags, trained on them and on as many earlier ones.

    The first run learnt from `count` documents.
    """
    earlier, settings = task.model, run.settings
    known = {tag.casefold() for tag in earlier.config.tags}
    new = [tag for tag in count_tags(documents.dev) if tag.casefold() not in known]
    model = with_more_tags(earlier, new[: max(0, task.settings.max_tags - len(known))], documents.dev)
    held_out = expand(model, documents.dev)
    if not len(held_out):
        return earlier
    epochs = max(settings.epochs, settings.min_steps * settings.batch_size / count)
    passes = min(MOST_PASSES, max(1, round(epochs / 2)))
    replayed = np.resize(np.random.default_rng(settings.seed).permutation(len(task.train)), passes * len(held_out))
    rows = task.train[replayed.tolist()]
    pairs = Dataset.from_dict(
        {name: rows[name] + passes * cells for name, cells in held_out[:].items()}, held_out.features
    )

    logger.info("Learning from the %d held-out documents too.", len(held_out))
    inherited = frozenset(map(str.casefold, earlier.head.output_names))
    sample = rows["input_ids"][: min(BIAS_SAMPLE, len(task.train))]
    uses = tag_matrix(held_out[:]["labels"], len(model.config.tags)).sum(0)
    fair_uses = torch.from_numpy(uses) * len(sample) / (count + len(held_out))
    second = _CatchUpTask(model, pairs, pairs.take(0), task.settings, inherited, dict(task.state), sample, fair_uses)
    with (
        keeping_start(model.encoder, task.settings.keep_start / (task.settings.keep_start + count)),
        training_used_rows(model, pairs, None),
    ):
        fit(second, _Unsaved(run))
    return model
