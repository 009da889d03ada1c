"""Training the topic vector: a title picks its body, and then a document picks its neighbours. No topic is read.

Tags decide in part who is a neighbour, each as far as its weight says.
"""

import logging
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from torch import nn
from torch.nn import functional as F

from ..models.encoders import Bags, StaticEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.topic_map import SHIFT_WIDTH, TopicMap
from ..tagging.predictability import tag_predictability
from ..tagging.tag_matrix import tag_matrix
from ..text.titles import BODY_SHARE
from ..utils.linalg import nearest, principal_components, unit
from ..utils.protocols import Encoder
from .contrast import (
    BODY_DROPOUT,
    TITLE_DROPOUT,
    ContrastTask,
    SplitTexts,
    as_batch,
    contrastive_loss,
    shareable_tokens,
    with_dropout,
)
from .loop import fit
from .run import Run
from .task import Batch

logger = logging.getLogger(__name__)

FEWEST_DOCUMENTS = 300
MOST_DOCUMENTS = {"static": 24_000, "transformer": 4000}
LOGIT_SCALE = 3.0
TRAINING = {"batch_size": 256, "epochs": 1, "min_steps": 60, "learning_rate": 2e-3, "max_grad_norm": 0.0}
SHIFT_RATE = 0.3
START_SHARE = 0.3  # of the context, in the vector that training starts from
ROUNDS = 2  # each finds the neighbours anew
# Of such a round's batch, in which a text still picks its other part. A body teaches more than half a title does.
OWN_SHARE, OWN_SHARE_WITH_BODIES = 0.3, 0.5
LONGER_WITH_BODIES = {"epochs": 3, "max_steps": 120}
DROPOUT = 0.2
ANCHORS, NEIGHBOURS, HOPS = 3000, 10, 3
# In finding neighbours, beside the topic vector so far. A transformer's own view is worth more than a table's.
CONTEXT_WEIGHT, SEARCH_WEIGHT = 0.5, 4.0
TAG_WEIGHTS = {"static": 2.0, "transformer": 1.0}


class TopicLearner(nn.Module):
    """A `TopicMap` while it learns. `table` holds a static encoder's vectors of the tokens that `Bags` number."""

    table: torch.Tensor
    may_shift: torch.Tensor

    def __init__(self, contexts: np.ndarray, table: torch.Tensor, may_shift: torch.Tensor) -> None:
        super().__init__()
        directions = np.linalg.eigh(np.cov(contexts.T))[1][:, ::-1]  # the widest first, where the shifts are
        self.weight = nn.Parameter(torch.from_numpy(START_SHARE * directions).float())
        self.shifts = nn.Parameter(torch.zeros(len(table), min(SHIFT_WIDTH, len(directions))))
        self.register_buffer("table", table)
        self.register_buffer("may_shift", may_shift)

    def forward(self, batch: Batch) -> torch.Tensor:
        if "contexts" in batch:
            return batch["contexts"] @ self.weight
        bags = Bags(**batch)
        shares = bags.shares * self.may_shift[bags.ids]
        shifts = F.embedding_bag(bags.ids, self.shifts, bags.starts, mode="sum", per_sample_weights=shares)
        return bags.mean(self.table) @ self.weight + F.pad(shifts, (0, len(self.weight) - shifts.shape[1]))


@dataclass
class TopicTask(ContrastTask):
    """`neighbours` holds rows: (documents, NEIGHBOURS)."""

    model: TopicLearner
    contexts: np.ndarray
    neighbours: np.ndarray | None = None
    description = "topic vector"

    def __post_init__(self) -> None:
        self.train = Dataset.from_dict({"row": range(len(self.contexts)), "length": np.zeros(len(self.contexts), int)})

    def parameter_groups(self, learning_rate: float) -> list[dict]:
        return [{"params": [self.model.weight], "lr": learning_rate}, {"params": [self.model.shifts], "lr": SHIFT_RATE}]

    def partners(self, rows: np.ndarray) -> np.ndarray:
        """The ends of short walks among neighbours, which seldom leave a topic."""
        assert self.neighbours is not None
        for _ in range(HOPS):
            rows = self.neighbours[rows, torch.randint(NEIGHBOURS, rows.shape).numpy()]
        return rows

    def collate(self, rows: dict[str, list]) -> Batch:
        both = np.append(rows["row"], self.partners(np.array(rows["row"])))
        return {"contexts": F.dropout(torch.from_numpy(self.contexts[both]), DROPOUT)}

    def loss(self, model: nn.Module, batch: Batch, step: int) -> torch.Tensor:
        return contrastive_loss(model(batch), LOGIT_SCALE)

    def everything(self) -> Batch:
        return {"contexts": torch.from_numpy(self.contexts)}

    @torch.no_grad()
    def vectors(self) -> np.ndarray:
        device = self.model.weight.device
        return self.model({name: tensor.to(device) for name, tensor in self.everything().items()}).cpu().numpy()


@dataclass(kw_only=True)
class StaticTopicTask(TopicTask):
    """`titles` and `bodies` hold attention's weights: (documents, tokens)."""

    titles: sparse.csr_array
    bodies: sparse.csr_array
    has_body: np.ndarray

    @property
    def has_bodies(self) -> bool:
        return bool(self.has_body.mean() >= BODY_SHARE)

    def collate(self, rows: dict[str, list]) -> Batch:
        share = OWN_SHARE_WITH_BODIES if self.has_bodies else OWN_SHARE
        count = len(rows["row"]) if self.neighbours is None else round(share * len(rows["row"]))
        own, others = np.split(np.array(rows["row"]), [count])
        titled, halved = own[self.has_body[own]], self.whole(own[~self.has_body[own]])
        half = with_dropout(halved, 0.5)
        first = [with_dropout(self.titles[titled], TITLE_DROPOUT), half]
        second = [with_dropout(self.bodies[titled], BODY_DROPOUT), halved - half]
        if len(others):
            first.append(with_dropout(self.whole(others), DROPOUT))
            second.append(with_dropout(self.whole(self.partners(others)), DROPOUT))
        return as_batch(first + second)

    def whole(self, rows: np.ndarray) -> sparse.csr_array:
        return self.titles[rows] + self.bodies[rows]

    def everything(self) -> Batch:
        return as_batch([self.titles + self.bodies])


def learn_topic_vector(
    model: KeyGen2VecModel,
    texts: SplitTexts,
    tags: list[list[str]],
    run: Run,
    *,
    earlier: KeyGen2VecModel | None,
    teacher: Encoder | None,
) -> None:
    """Give the trained `model` its topic map."""
    learnt = (earlier.config.topic_map or {}).get("documents", 0) if earlier is not None else 0
    if len(texts) < max(FEWEST_DOCUMENTS, learnt / 2):
        if earlier is not None and earlier.topic_map is not None:
            model.config.topic_map = deepcopy(earlier.config.topic_map)
            model.topic_map = deepcopy(earlier.topic_map).to(model.device)
        else:
            logger.info(f"Under {FEWEST_DOCUMENTS} documents are too few to learn topics from, or to weigh the tags.")
        return
    rows = np.random.default_rng(run.settings.seed).permutation(len(texts))[: MOST_DOCUMENTS[model.config.encoder]]
    sample, tokens = [texts.texts[row] for row in rows], np.empty(0, int)
    tagged = tag_matrix([tags[row] for row in rows], model.config.tags)
    weights = _weigh_tags(model, sample, tagged)
    stage = run.follow_on(None, **TRAINING)
    if isinstance(model.encoder, StaticEncoder):
        static, tokens = _static_task(model, model.encoder, texts, rows)
        task: TopicTask = static
        stage = stage.follow_on(None, **LONGER_WITH_BODIES) if static.has_bodies else stage
        views = [CONTEXT_WEIGHT**0.5 * _centred(task.contexts)] if model.can_tag else []
        fit(task, stage)
    else:
        contexts = model.encode_contexts(sample).cpu().numpy()
        task = TopicTask(TopicLearner(contexts, torch.empty(0), torch.empty(0)), contexts)
        views = [SEARCH_WEIGHT**0.5 * _centred(model.encode(sample, task="search"))]
    if teacher is not None:
        views = [3 * _centred(teacher.encode(sample))]
    for _ in range(ROUNDS):
        joined = np.hstack([_centred(task.vectors()), *views])
        task.neighbours = find_neighbours(joined, tagged, weights, TAG_WEIGHTS[model.config.encoder])
        fit(task, stage)
    _set_map(model, task.model, tokens, len(texts))


def find_neighbours(views: np.ndarray, tagged: sparse.csr_array, weights: np.ndarray, pull: float) -> np.ndarray:
    """Each document's nearest among the first few thousand, once it has moved toward the others that have its tags.

    A tag that cuts across topics lies near the centre of all, and so moves its documents little.
    """
    places = unit(principal_components(views, SHIFT_WIDTH, slice(2 * ANCHORS)))
    tag_places = tagged.T @ places / (tagged.sum(0) + 1)[:, None]
    pulls = tagged @ (weights[:, None] * tag_places) / (tagged @ weights).clip(min=1)[:, None]
    places = _centred(places + pull * pulls)
    return nearest(places, places[:ANCHORS], NEIGHBOURS + 1)[1][:, 1:]  # the very nearest may be itself


def _centred(vectors: np.ndarray) -> np.ndarray:
    units = unit(vectors)
    return unit(units - units.mean(0))


def _weigh_tags(model: KeyGen2VecModel, sample: list[str], tagged: sparse.csr_array) -> np.ndarray:
    if not len(rows := np.flatnonzero(tagged.sum(1))):
        return np.zeros(len(model.config.tags))
    judged = tag_predictability([model.reader.boilerplate.strip(sample[row]) for row in rows], tagged[rows])
    model.config.tag_weights = judged.weights.round(2).tolist()
    if idle := [model.config.tags[tag] for tag in np.flatnonzero(judged.unpredictable)]:
        named = ", ".join(idle[:5]) + (f" and {len(idle) - 5:,} more" if len(idle) > 5 else "")
        logger.info(f"The texts say little of these tags, so they are suggested but do not shape the topics: {named}.")
    return judged.weights


@torch.no_grad()
def _static_task(
    model: KeyGen2VecModel, encoder: StaticEncoder, texts: SplitTexts, rows: np.ndarray
) -> tuple[StaticTopicTask, np.ndarray]:
    """The task, and the tokens that its bags number."""
    titles, bodies = (texts.counts(rows, (name,)) for name in ("title", "body"))
    tokens = np.unique(np.append(titles.indices, bodies.indices))
    table = encoder.embeddings.weight[tokens]
    attention = sparse.diags_array((model.attention.first_scores(table) + encoder.prior[tokens]).exp().cpu().numpy())
    may_shift = torch.from_numpy(np.isin(tokens, shareable_tokens(titles + bodies))).float()
    titles, bodies = (sparse.csr_array(counts[:, tokens] @ attention) for counts in (titles, bodies))
    contexts = unit((titles + bodies) @ table.cpu().numpy())
    learner, has_body = TopicLearner(contexts, table, may_shift), texts.has_body[rows]
    return StaticTopicTask(learner, contexts, titles=titles, bodies=bodies, has_body=has_body), tokens


@torch.no_grad()
def _set_map(model: KeyGen2VecModel, learner: TopicLearner, tokens: np.ndarray, documents: int) -> None:
    shifted = learner.may_shift.cpu() > 0
    model.config.topic_map = {"documents": documents, "tokens": int(shifted.sum())}
    fitted = TopicMap(model.config)
    fitted.weight.copy_(learner.weight)
    fitted.slots[torch.from_numpy(tokens)[shifted]] = torch.arange(1, len(fitted.shifts))
    fitted.shifts[1:] = learner.shifts[shifted]
    model.topic_map = fitted.to(model.device)
