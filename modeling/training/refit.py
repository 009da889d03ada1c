"""After calibration, a short second run of the loop learns from the held-out documents too."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch.nn import functional as F

from ..data.corpus import Corpus
from ..data.pairs import count_tags
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_heads import TagSoftmax
from ..tagging.renewal import restrain_new_tags
from ..tagging.tag_matrix import label_matrix
from .keygen_task import KeyGenTask, contexts_of, first_examples, keeping_start
from .loop import fit
from .recipes import RECIPES, with_more_tags
from .run import Run
from .token_table import training_used_rows

logger = logging.getLogger(__name__)

BIAS_SAMPLE = 2000
MOST_PASSES = 8
FEWEST_STEPS = 6
# Of the first run's learning rates. A new optimiser takes full steps on the rare tags' faint gradients, and so would
# undo the head.
HEAD_RATE_SHARE, ENCODER_RATE_SHARE = 0.1, 0.5


@dataclass
class _RefitTask(KeyGenTask):
    first_state: dict[str, torch.Tensor] = field(default_factory=dict)
    earlier_tags: int = 0  # how many. The new ones come after them
    earlier_ids: list[list[int]] = field(default_factory=list)  # some of the first run's documents
    fair_uses: torch.Tensor = field(default_factory=lambda: torch.zeros(0))  # each tag's, among as many as those

    @torch.no_grad()
    def start(self) -> None:
        config = self.model.config
        self.state = dict(self.first_state)  # documents are pulled to where they were pulled before
        if (anchors := self.state.get("anchors")) is not None:
            self.state["anchors"] = F.pad(anchors, (0, 0, 0, len(config.tags) - len(anchors)))
        if (new := torch.arange(len(config.tags)) >= self.earlier_tags).any():
            if RECIPES[config.encoder].is_pretrained:
                tagged = self.tagged()
                rows = first_examples(of_new := tagged[:, self.earlier_tags :])
                _, vectors = self.locate(of_new[rows], rows, config.tags[self.earlier_tags :])
                self.start_outputs(tagged, F.pad(vectors, (0, 0, self.earlier_tags, 0)))
            if isinstance(self.model.head, TagSoftmax):  # this run is too short to put a new tag in its place
                contexts = contexts_of(self.model.eval(), self.earlier_ids)
                restrain_new_tags(self.model, new, contexts, self.fair_uses / self.pairs_per_document)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        head, *encoder = super().parameter_groups(HEAD_RATE_SHARE * learning_rate)
        return [head, *(group | {"lr": ENCODER_RATE_SHARE * group["lr"]} for group in encoder)]


def refit(
    task: KeyGenTask, run: Run, dev: Corpus, expand: Callable[[KeyGen2VecModel, Corpus], Dataset], count: int
) -> KeyGen2VecModel:
    """The task's model with the tags of the held-out `dev`, trained on it and on as many earlier documents.

    The first run learnt from `count` documents. Its last checkpoint stays, so a resumed run does all of this again.
    """
    earlier, settings = task.model, run.settings
    known = {tag.casefold() for tag in earlier.config.tags}
    new = [tag for tag in count_tags(dev.tags) if tag.casefold() not in known]
    model = with_more_tags(earlier, new[: max(0, task.settings.max_tags - len(known))], dev.texts)
    if RECIPES[model.config.encoder].is_pretrained:
        model.encoder = earlier.encoder  # it gains no token, and a second copy can take half a gigabyte
    held_out = expand(model, dev)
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
    uses = label_matrix(held_out[:]["labels"], len(model.config.tags)).sum(0)
    fair_uses = torch.from_numpy(uses) * len(sample) / (count + len(held_out))
    second = _RefitTask(
        model,
        pairs,
        pairs.take(0),
        task.settings,
        inherited,
        dict(task.state),
        len(earlier.config.tags),
        sample,
        fair_uses,
    )
    with (
        keeping_start(model, task.settings, count),
        training_used_rows(model.encoder, pairs),
    ):
        fit(second, run.follow_on(epochs=1, min_steps=FEWEST_STEPS, patience=0, schedule="linear", warmup=0.2))
    return model
