"""Training the search vector: a table for every model, and a transformer's layers too."""

from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from torch import nn
from torch.utils.checkpoint import checkpoint

from ..data.stream import Stream
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.search_vector import SearchLayers, SearchVector
from ..models.text_model import TextModel, pad
from ..utils.linalg import sample_rows
from .contrast import ContrastTask, SplitTexts, contrastive_loss
from .loop import fit
from .run import Run
from .search_table import FEWEST_PAIRS, LOGIT_SCALE, learn_table
from .settings import Settings
from .task import Batch

TRAINING, LEARNING_RATE = {"batch_size": 32, "min_steps": 0, "epochs": 1}, 5e-5  # of the layers
MOST_PAIRS = 3000
SHALLOW, BODIES_AT_ONCE = 6, 8  # layers; texts
RANDOM_WIDTH = 256


@dataclass
class LayersTask(ContrastTask):
    model: SearchLayers
    train: Dataset
    embeddings: nn.Module
    pad_token_id: int
    description = "search layers"

    def collate(self, rows: dict[str, list]) -> Batch:
        batch = {}
        for name in ("title", "body"):
            ids = [np.frombuffer(row, np.int32).tolist() for row in rows[name]]
            batch[name], batch[f"{name}_mask"] = pad(ids, self.pad_token_id)
        return batch

    def loss(self, model: nn.Module, batch: Batch, step: int) -> torch.Tensor:
        titles, bodies = ((self.embeddings(batch[name]).detach(), batch[f"{name}_mask"]) for name in ("title", "body"))
        if bodies[0].is_cpu and getattr(self.model.backbone.config, "num_hidden_layers", 0) > SHALLOW:
            # Each row's loss needs all the others, so only running them twice keeps a deep backbone in little memory.
            parts = zip(*(tensor.split(BODIES_AT_ONCE) for tensor in bodies), strict=True)
            vectors = [checkpoint(model, *part, use_reentrant=False) for part in parts]
        else:
            vectors = [model(*bodies)]
        return contrastive_loss(torch.cat([model(*titles), *vectors]), LOGIT_SCALE)


def starting_layers(model: KeyGen2VecModel, earlier: KeyGen2VecModel | None) -> SearchLayers | None:
    """A copy of a transformer's layers. Take it before they have learnt any tags."""
    if (backbone := model.backbone_model()) is None:
        return None
    if earlier is not None and earlier.search is not None and earlier.search.layers is not None:
        backbone = earlier.search.layers.backbone
    layers = SearchLayers(model.config)
    layers.backbone.load_state_dict(backbone.state_dict(), strict=False)  # all but the token table
    return layers.to(model.device).eval()


def learn_search_vector(
    model: KeyGen2VecModel,
    texts: SplitTexts,
    run: Run,
    *,
    layers: SearchLayers | None,
    earlier: KeyGen2VecModel | None,
    backbone: str | None,
    stream: Stream | None,
) -> None:
    """Give the `model` its search vector. `texts` are a sample of the `stream`, if there is one."""
    config, embeddings = model.config, model.get_input_embeddings()
    known = earlier.search.table if earlier is not None and earlier.search is not None else None
    learnt = (earlier.config.search or {}).get("documents", 0) if earlier is not None else 0
    documents = learnt + (stream.rows if stream else len(texts))
    pace = (1 - learnt / documents) ** 0.5  # so that a few new documents do not undo many earlier ones
    table = learn_table(
        texts, embeddings.weight, config.hidden_size, run, backbone, earlier=known, pace=pace, stream=stream
    )
    if layers is not None and len(pairs := texts.pairs()) >= FEWEST_PAIRS:
        task = LayersTask(layers, pairs.select(sample_rows(len(pairs), MOST_PAIRS)), embeddings, config.pad_token_id)
        fit(task, run.follow_on("layers", **TRAINING, learning_rate=pace * LEARNING_RATE))
    config.search = {"documents": documents, "tokens": len(table.rows) - 1, "embedding_size": len(table.centre)}
    with torch.device("meta"):
        model.search = SearchVector(config).eval()
    model.search.table, model.search.layers = table, layers


def search_table(model: TextModel, texts: list[str]) -> np.ndarray:
    """A search vector for each of the model's tokens. For a model that has none, they are learnt from `texts`."""
    if isinstance(model, KeyGen2VecModel) and model.search is not None:
        return model.token_table("search").cpu().numpy()
    run, tokens = Run(None, Settings.load("training")), torch.arange(model.config.vocab_size)
    try:
        embeddings = model.get_input_embeddings().weight.detach()
    except NotImplementedError:
        embeddings = torch.randn(len(tokens), RANDOM_WIDTH, generator=torch.Generator().manual_seed(0))
    embeddings = embeddings.to(run.accelerator.device, torch.float32)
    backbone = model.config.backbone_name if isinstance(model, KeyGen2VecModel) else None
    table = learn_table(SplitTexts(model.reader, texts), embeddings, embeddings.shape[1], run, backbone)
    return table.rows_of(tokens.to(embeddings.device), embeddings).detach().cpu().numpy()
