"""Learning the search vector's table of tokens, from the texts alone."""

import logging
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from torch import nn
from torch.nn.utils import parametrize

from ..data.limits import FEWEST_DOCUMENTS
from ..data.stream import Stream
from ..models.encoders import Bags
from ..models.search_vector import SearchTable
from ..models.text_reader import TextReader
from ..text.titles import BODY_SHARE
from ..utils.backbone import Backbone, BackboneUnavailable
from ..utils.linalg import principal_components, procrustes_ridge, sample_rows, token_ridge, unit
from .contrast import (
    BODY_DROPOUT,
    TITLE_DROPOUT,
    ContrastTask,
    SplitTexts,
    as_batch,
    contrastive_loss,
    shareable_tokens,
    token_counts,
    with_dropout,
)
from .loop import fit
from .run import Run
from .task import Batch, StreamedExamples

logger = logging.getLogger(__name__)

LOGIT_SCALE = 20.0
FEWEST_PAIRS = 200
MOST_COUNTED = 100_000  # texts, for the tokens' weights
EPOCHS, MOST_PAIRS = 4, 200_000  # a large corpus gets fewer passes, but at least one
TRAINING = {"batch_size": 512, "min_steps": 40, "max_grad_norm": 0.0}
LEARNING_RATE, GAIN_PACE = 0.03, 1.7
TAUGHT_TOKENS, TAUGHT_RIDGE = 32_000, 0.3


@dataclass
class TableTask(ContrastTask):
    model: SearchTable
    train: Dataset
    reader: TextReader
    embeddings: torch.Tensor
    description = "search vector"

    def collate(self, rows: dict[str, list]) -> Batch:
        parts = {"title": TITLE_DROPOUT, "body": BODY_DROPOUT}
        return as_batch([with_dropout(token_counts(rows[name], self.reader), share) for name, share in parts.items()])

    def loss(self, model: nn.Module, batch: Batch, step: int) -> torch.Tensor:
        return contrastive_loss(model(Bags(**batch), self.embeddings), LOGIT_SCALE)


class Gains(nn.Module):
    """Lets training change a row's length at one stroke, which is much of what a token has to learn."""

    def __init__(self, rows: torch.Tensor) -> None:
        super().__init__()
        self.logs = nn.Parameter(rows.new_zeros(len(rows), 1))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return rows * (GAIN_PACE * self.logs).exp()


def learn_table(
    texts: SplitTexts,
    embeddings: torch.Tensor,
    width: int,
    run: Run,
    backbone: str | None,
    *,
    earlier: SearchTable | None = None,
    pace: float = 1.0,
    stream: Stream | None = None,
) -> SearchTable:
    """Each title picks its body. `texts` are a sample of the `stream`, if there is one."""
    table, pairs, reader = _starting_table(texts, embeddings, width, earlier), texts.pairs(), texts.reader
    if backbone and earlier is None and len(pairs) < BODY_SHARE * len(texts):
        _learn_from_backbone(table, texts, embeddings, backbone)
    count = len(pairs) * stream.rows // len(stream.sample) if stream else len(pairs)
    if count >= FEWEST_PAIRS:
        epochs = max(1, min(EPOCHS, MOST_PAIRS // count))
        stage = run.follow_on("search", **TRAINING, epochs=epochs, learning_rate=pace * LEARNING_RATE)
        streamed = (
            StreamedExamples(stream, [], lambda part: SplitTexts(reader, part.texts).pairs(), count) if stream else None
        )
        parametrize.register_parametrization(table, "rows", Gains(table.rows))
        fit(TableTask(table, pairs, reader, embeddings), stage, streamed)
        parametrize.remove_parametrizations(table, "rows")
    return table


@torch.no_grad()
def _starting_table(texts: SplitTexts, embeddings: torch.Tensor, width: int, known: SearchTable | None) -> SearchTable:
    """Each token points where its embedding does, and is as long as it is rare. One that `known` has learnt stays."""
    counts, specials = texts.counts(sample_rows(len(texts), MOST_COUNTED)), list(texts.reader.special_ids)
    holders, total = counts.sign().sum(0), counts.shape[0] + 10
    rare = np.log(total / (FEWEST_DOCUMENTS / 2))  # the IDF of a token with no row
    # A token that comes in bursts, as those of a stack trace do, would swamp a sum.
    weights = np.log(total / (holders + 0.5)) * ((holders + 3) / (counts.sum(0) + 3)) ** 0.5 / rare
    weights[specials] = 1e-4  # so that only an empty text has their vector
    if known is None:
        known = SearchTable(len(weights), 0, embeddings.shape[1], width).to(embeddings.device)
        known.centre.copy_(embeddings.mean(0))
        known.projection.copy_(rare * torch.eye(*known.projection.shape))
    learnt = np.flatnonzero(known.slots.cpu())
    weights[learnt] = 1
    tokens = torch.from_numpy(np.unique([*shareable_tokens(counts), *specials, *learnt])).to(known.slots)
    table = SearchTable(len(weights), len(tokens), embeddings.shape[1], width).to(embeddings.device)
    table.centre.copy_(known.centre)
    table.projection.copy_(known.projection)
    table.slots[tokens] = torch.arange(1, len(tokens) + 1).to(tokens)
    table.rows[1:] = known.rows_of(tokens, embeddings) * torch.from_numpy(weights).to(table.rows)[tokens, None]
    return table


@torch.no_grad()
def _learn_from_backbone(table: SearchTable, texts: SplitTexts, embeddings: torch.Tensor, name: str) -> None:
    """Titles with no bodies teach nothing. So a regression fits the table to how the backbone reads some of them."""
    rows = np.random.default_rng(0).permutation(len(texts))[: TAUGHT_TOKENS // 4]
    lengths = texts.counts(rows).sum(1)
    rows = rows[(lengths > 0) & ((lengths + 2).cumsum() <= TAUGHT_TOKENS)]
    if len(rows) < FEWEST_PAIRS:
        return
    try:
        backbone = Backbone.load(name)
    except BackboneUnavailable:
        logger.warning(f"The backbone {name} cannot be fetched, so texts that differ in wording are found less often.")
        return
    logger.info(f"The texts have no bodies to learn from, so the backbone reads {len(rows):,} of them.")
    read = unit(backbone.embed([texts.reader.boilerplate.strip(texts.texts[row]) for row in rows]))
    targets, counts = unit(principal_components(read, table.rows.shape[1])), texts.counts(rows)
    tokens = torch.from_numpy(np.unique(counts.indices)).to(table.slots)
    vectors, slots = table.rows_of(tokens, embeddings).cpu().numpy(), table.slots[tokens].cpu().numpy()
    bags = counts[:, tokens.cpu().numpy()]
    bags = sparse.diags_array(1 / np.linalg.norm(bags @ vectors, axis=1).clip(1e-6)) @ bags  # each text at length 1
    # One map for all tokens, and then a shift for each that has a row, in proportion to its length.
    mapping = procrustes_ridge(bags @ vectors, targets, TAUGHT_RIDGE)
    for part in (table.rows, table.projection):
        part.copy_(part @ torch.from_numpy(mapping).to(part))
    if (own := slots > 0).any():
        sizes = sparse.diags_array(np.linalg.norm(vectors[own], axis=1))
        shifts = sizes @ token_ridge(bags[:, own] @ sizes, targets - bags @ vectors @ mapping, TAUGHT_RIDGE)
        table.rows[slots[own]] += torch.from_numpy(shifts).to(table.rows)
