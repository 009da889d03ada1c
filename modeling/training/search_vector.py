"""Training the search vector, from the texts alone."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse

from ..data.corpus import Corpus
from ..data.limits import FEWEST_DOCUMENTS
from ..data.stream import Stream
from ..models.encoders import Bags
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.search_vector import SearchLayers, SearchTable, SearchVector
from ..models.text_model import TextModel, pad
from ..models.text_reader import TextReader
from ..utils.backbone import Backbone, BackboneUnavailable
from ..utils.linalg import principal_components, procrustes_ridge, sample_rows, token_ridge, unit
from .contrast import (
    BODY_DROPOUT,
    TITLE_DROPOUT,
    ContrastTask,
    as_batch,
    contrastive_loss,
    shareable_tokens,
    titles_and_bodies,
    token_counts,
    with_dropout,
)
from .loop import fit
from .run import Run
from .settings import Settings
from .task import Batch, StreamedExamples

logger = logging.getLogger(__name__)

Embed = Callable[[list[str]], np.ndarray]

LOGIT_SCALE = 20.0
FEWEST_PAIRS = 200
MOST_COUNTED = 100_000  # texts, for the tokens' weights
TABLE_EPOCHS, TABLE_PAIRS = 4, 200_000  # a large corpus gets fewer passes, but at least one
TABLE_TRAINING = {"batch_size": 512, "min_steps": 40, "learning_rate": 0.03, "max_grad_norm": 0.0}
LAYER_TRAINING = {"batch_size": 32, "min_steps": 0, "learning_rate": 5e-5, "epochs": 1}
MOST_TUNED = 8000  # texts that a transformer's layers learn from
BODY_SHARE = 0.25  # with fewer bodies than this, a corpus is one of titles
TAUGHT_TOKENS, TAUGHT_RIDGE = 60_000, 0.3
RANDOM_WIDTH = 256


@dataclass
class TableTask(ContrastTask):
    model: SearchTable
    train: Dataset
    reader: TextReader
    embeddings: torch.Tensor
    description = "search vector"

    def collate(self, rows: dict[str, list]) -> Batch:
        parts = {"title": TITLE_DROPOUT, "body": BODY_DROPOUT}
        return as_batch(with_dropout(token_counts(rows[name], self.reader), share) for name, share in parts.items())

    def loss(self, model: torch.nn.Module, batch: Batch, step: int) -> torch.Tensor:
        return contrastive_loss(model(Bags(**batch), self.embeddings), LOGIT_SCALE)


@dataclass
class LayersTask(ContrastTask):
    model: SearchLayers
    train: Dataset
    embeddings: torch.nn.Module
    pad_token_id: int
    description = "search layers"

    def collate(self, rows: dict[str, list]) -> Batch:
        batch = {}
        for name in ("title", "body"):
            ids = [np.frombuffer(row, np.int32).tolist() for row in rows[name]]
            batch[name], batch[f"{name}_mask"] = pad(ids, self.pad_token_id)
        return batch

    def loss(self, model: torch.nn.Module, batch: Batch, step: int) -> torch.Tensor:
        vectors = [model(self.embeddings(batch[name]).detach(), batch[f"{name}_mask"]) for name in ("title", "body")]
        return contrastive_loss(torch.cat(vectors), LOGIT_SCALE)


def starting_layers(model: KeyGen2VecModel, earlier: KeyGen2VecModel | None) -> SearchLayers | None:
    """Call it before a transformer has learnt any tags."""
    if (backbone := model.backbone_model()) is None:
        return None
    if earlier is not None and earlier.search is not None and earlier.search.layers is not None:
        backbone = earlier.search.layers.backbone
    layers = SearchLayers(model.config)
    layers.backbone.load_state_dict(backbone.state_dict(), strict=False)  # all but the token table
    return layers.to(model.device).eval()


def learn_search_vector(
    model: KeyGen2VecModel,
    texts: list[str],
    examples: Dataset,
    run: Run,
    *,
    layers: SearchLayers | None,
    earlier: KeyGen2VecModel | None,
    backbone: str | None,
    stream: Stream | None,
) -> None:
    """Give the `model` its search vector. `examples` are the `titles_and_bodies` of the `texts`."""
    embeddings, pairs = model.get_input_embeddings(), _pairs(examples)
    known = earlier.search.table if earlier is not None and earlier.search is not None else None
    table = _starting_table(examples, model.reader, embeddings.weight, model.config.hidden_size, known)
    learnt = earlier.config.search["documents"] if earlier is not None and earlier.config.search else 0
    documents = stream.rows if stream else len(texts)
    pace = (documents / (documents + learnt)) ** 0.5  # so that a few new documents do not undo many earlier ones
    if known is None and len(pairs) < BODY_SHARE * len(texts):
        _teach_titles(table, texts, examples, model.reader, embeddings.weight, backbone)
    _train_table(TableTask(table, pairs, model.reader, embeddings.weight), run, pace, stream, documents / len(texts))
    if layers is not None and len(pairs) >= FEWEST_PAIRS:
        task = LayersTask(
            layers, pairs.select(sample_rows(len(pairs), MOST_TUNED)), embeddings, model.config.pad_token_id
        )
        fit(task, run.follow_on("layers", **LAYER_TRAINING | {"learning_rate": pace * LAYER_TRAINING["learning_rate"]}))
    sizes = {"tokens": len(table.rows) - 1, "embedding_size": embeddings.weight.shape[1]}
    model.config.search = sizes | {"documents": documents + learnt}
    with torch.device("meta"):
        model.search = SearchVector(model.config)
    model.search.table, model.search.layers = table, layers
    model.search.eval()


def search_table(model: TextModel, texts: list[str]) -> np.ndarray:
    """A search vector for each of the model's tokens. For a model that has none, they are learnt from `texts`."""
    if isinstance(model, KeyGen2VecModel) and model.search is not None:
        return model.token_table("search").cpu().numpy()
    vocabulary = model.config.vocab_size
    try:
        embeddings = model.get_input_embeddings().weight.detach().float()
    except NotImplementedError:
        embeddings = torch.randn(vocabulary, RANDOM_WIDTH, generator=torch.Generator().manual_seed(0))
    run = Run(None, Settings.load("training"))
    examples, embeddings = titles_and_bodies(model.reader, texts), embeddings.to(run.accelerator.device)
    table, pairs = _starting_table(examples, model.reader, embeddings, embeddings.shape[1]), _pairs(examples)
    if isinstance(model, KeyGen2VecModel) and len(pairs) < BODY_SHARE * len(texts):
        _teach_titles(table, texts, examples, model.reader, embeddings, model.config.backbone_name)
    _train_table(TableTask(table, pairs, model.reader, embeddings), run)
    return table.rows_of(torch.arange(vocabulary, device=embeddings.device), embeddings).detach().cpu().numpy()


def _pairs(examples: Dataset) -> Dataset:
    return Dataset(examples.data.table.filter(examples.data["has_body"]), fingerprint="pairs")


@torch.no_grad()
def _starting_table(
    examples: Dataset, reader: TextReader, embeddings: torch.Tensor, width: int, known: SearchTable | None = None
) -> SearchTable:
    """Each token points where its embedding does, and is as long as it is rare. One that `known` has learnt stays."""
    sample = examples[sample_rows(len(examples), MOST_COUNTED).tolist()] if len(examples) else {"title": [], "body": []}
    counts = token_counts(sample["title"], reader) + token_counts(sample["body"], reader)
    holders, total = counts.sign().sum(0), counts.shape[0] + 10
    rare = np.log(total / (FEWEST_DOCUMENTS / 2))
    # A token that comes in bursts, as those of a stack trace do, would swamp a sum.
    weights = np.log(total / (holders + 0.5)) * ((holders + 3) / (counts.sum(0) + 3)) ** 0.5 / rare
    weights[specials := list(reader.special_ids)] = 1e-4  # so that only an empty text has their vector
    own = np.union1d(shareable_tokens(counts), specials)
    if known is None:
        known = SearchTable(len(weights), 0, embeddings.shape[1], width).to(embeddings.device)
        known.centre.copy_(embeddings.mean(0))
        known.projection.copy_(rare * torch.eye(*known.projection.shape))
    is_learnt = known.slots.cpu().numpy() > 0
    weights[is_learnt] = 1
    tokens = torch.from_numpy(np.union1d(own, np.flatnonzero(is_learnt))).to(embeddings.device)
    table = SearchTable(len(weights), len(tokens), embeddings.shape[1], width).to(embeddings.device)
    table.centre.copy_(known.centre)
    table.projection.copy_(known.projection)
    table.slots[tokens] = torch.arange(1, len(tokens) + 1, device=tokens.device)
    table.rows[1:] = known.rows_of(tokens, embeddings) * torch.from_numpy(weights).to(table.rows)[tokens, None]
    return table


def _train_table(
    task: TableTask, run: Run, pace: float = 1.0, stream: Stream | None = None, scale: float = 1.0
) -> None:
    """`scale` is the size of the `stream` beside its sample."""
    if (count := round(scale * len(task.train))) < FEWEST_PAIRS:
        return

    def pairs_of(window: Corpus) -> Dataset:
        return _pairs(titles_and_bodies(task.reader, window.texts))

    settings = TABLE_TRAINING | {"epochs": max(1, min(TABLE_EPOCHS, TABLE_PAIRS // count))}
    stage = run.follow_on("search", **settings | {"learning_rate": pace * settings["learning_rate"]})
    fit(task, stage, StreamedExamples(stream, [], pairs_of, count) if stream else None)


@torch.no_grad()
def _teach_titles(
    table: SearchTable,
    texts: list[str],
    examples: Dataset,
    reader: TextReader,
    embeddings: torch.Tensor,
    name: str | None,
) -> None:
    """Titles with no bodies cannot teach the table, so the backbone `name` does, on a sample of them."""
    rows = np.random.default_rng(0).permutation(len(texts))[: TAUGHT_TOKENS // 4]
    sample = examples[rows.tolist()] if len(rows) else {"title": [], "body": []}
    counts = token_counts(sample["title"], reader) + token_counts(sample["body"], reader)
    chosen = np.flatnonzero(((counts.sum(1) + 2).cumsum() <= TAUGHT_TOKENS) & (counts.sum(1) > 0))
    if len(chosen) < FEWEST_PAIRS or not name:
        return
    try:
        backbone = Backbone.load(name)
    except BackboneUnavailable:
        logger.warning(f"The backbone {name} cannot be fetched, so texts that differ in wording are found less often.")
        return
    logger.info(f"The texts have no bodies to learn from, so the backbone reads {len(chosen):,} of them.")
    read = unit(backbone.embed([reader.boilerplate.strip(texts[row]) for row in rows[chosen]]))
    targets, used = unit(principal_components(read, table.rows.shape[1])), np.unique(counts[chosen].indices)
    tokens, bags = torch.from_numpy(used).to(table.slots), counts[chosen][:, used]
    vectors = table.rows_of(tokens, embeddings).cpu().numpy()
    bags = sparse.diags_array(1 / np.linalg.norm(bags @ vectors, axis=1).clip(1e-6)) @ bags  # so each text has length 1
    mapping = procrustes_ridge(bags @ vectors, targets, TAUGHT_RIDGE).astype(np.float32)
    for part in (table.rows, table.projection):
        part.copy_(part @ torch.from_numpy(mapping).to(part))
    slots, lengths = table.slots[tokens].cpu().numpy(), np.linalg.norm(vectors, axis=1)
    own = bags[:, slots > 0] @ sparse.diags_array(lengths[slots > 0])
    shifts = token_ridge(own, targets - bags @ vectors @ mapping, TAUGHT_RIDGE) * lengths[slots > 0, None]
    table.rows[slots[slots > 0]] += torch.from_numpy(shifts).to(table.rows)
