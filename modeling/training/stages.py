"""What a KeyGen2Vec model learns, in order: to generate tags, its search vector, and its topic vector.

Each stage is a task for the one loop, and changes nothing that an earlier one has learnt.
"""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np
from datasets import Dataset

from ..data.corpus import Corpus
from ..data.pairs import expand_pairs
from ..data.stream import Stream
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..tagging.fitting import SuggesterFit
from .contrast import SplitTexts
from .keygen_task import KeyGenTask, keeping_start
from .loop import fit
from .plan import Options, Plan
from .recipes import RECIPES
from .refit import refit
from .run import Run
from .search_vector import learn_search_vector, starting_layers
from .settings import KeyGenSettings
from .task import StreamedExamples
from .token_table import training_used_rows
from .topic_vector import learn_topic_vector

logger = logging.getLogger(__name__)


@dataclass
class Stages:
    """`corpus` is only a sample of the `stream`, if there is one."""

    plan: Plan
    corpus: Corpus
    validation: Corpus
    stream: Stream | None
    settings: KeyGenSettings
    options: Options
    run: Run

    def learn(self, model: KeyGen2VecModel) -> tuple[KeyGen2VecModel, dict[str, float], int]:
        """The trained model, its tags' held-out scores, and how many documents it learnt from."""
        earlier, corpus = self.options.earlier, self.plan.with_tags(self.corpus)
        layers = starting_layers(model.to(self.run.accelerator.device), earlier)
        scores: dict[str, float] = {}
        if self.plan.learns_tags:
            model, scores, count = self.learn_tags(model)
            if not RECIPES[model.config.encoder].is_pretrained:  # the paper's model learns nothing else
                return model, scores, count
        else:
            self.run.checkpoint = None
            self.run.save_checkpoint({})
        corpus = corpus.select(np.flatnonzero(list(map(bool, corpus.texts))))
        texts, run = SplitTexts(model.reader, corpus.texts), self.run
        backbone = self.settings.model.backbone or model.config.backbone_name
        learn_search_vector(model, texts, run, layers=layers, earlier=earlier, backbone=backbone, stream=self.stream)
        learn_topic_vector(model, texts, corpus.tags, run, earlier=earlier, teacher=self.options.teacher)
        return model.eval(), scores, self.stream.rows if self.stream else len(corpus)

    def learn_tags(self, model: KeyGen2VecModel) -> tuple[KeyGen2VecModel, dict[str, float], int]:
        """Train, calibrate, and refit."""
        plan, stream, run, settings = self.plan, self.stream, self.run, self.settings.keywords
        earlier = self.options.earlier if self.options.earlier is not None and self.options.earlier.can_tag else None
        train = plan.training_part(self.corpus)
        dev = plan.with_tags(self.corpus).select(plan.held_out) if plan.held_out else self.validation
        pairs, dev_pairs = _expand(model, train), _expand(model, dev)
        count = len(pairs) * stream.rows // len(stream.sample) if stream else len(pairs)
        size = f"about {count:,}" if stream else f"{count:,}"
        logger.info("Training on %s documents with %d tags; %d are held out.", size, len(model.config.tags), len(dev))
        if len(pairs) < len(train):
            logger.warning("Skipped %d rows whose tags are all too rare.", len(train) - len(pairs))
        inherited = frozenset(map(str.casefold, earlier.head.output_names)) if earlier is not None else frozenset()
        task = KeyGenTask(model, pairs, dev_pairs, settings, inherited)
        suggester = SuggesterFit(model, train, dev, earlier, dev_is_newest=plan.held_out_is_newest)
        with (
            keeping_start(model, settings, count),
            training_used_rows(model.encoder, pairs, run.checkpoint),
        ):
            fit(task, run, StreamedExamples(stream, dev.texts, partial(_expand, model), count) if stream else None)
        scores = suggester.calibrate(model)
        if plan.held_out:  # a validation split is never learnt
            model = refit(task, run, dev, _expand, count)
            suggester.refit(model)
            count += len(dev)
        return model, scores, count


def _expand(model: KeyGen2VecModel, documents: Corpus) -> Dataset:
    return expand_pairs(documents, model.tokenize, model.config.tags)
