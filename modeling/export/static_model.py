"""Exporting a `fast` model to model2vec, whose vector is a weighted mean of token vectors just as ours is."""

import logging
from pathlib import Path

import torch
from model2vec import StaticModel
from tokenizers import Tokenizer

from ..errors import UserError, option
from ..models.encoders import StaticEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..utils.outputs import claim_output, staged_folder

logger = logging.getLogger(__name__)


@torch.no_grad()
def export_model2vec(model: KeyGen2VecModel, out: str | Path) -> None:
    """Write a folder that `model2vec.StaticModel.from_pretrained` opens. It gives vectors, not tags.

    Args:
        model: a `fast` model.
        out: a new or empty folder, or one that holds an earlier export.
    """
    if not isinstance(model.encoder, StaticEncoder):
        raise UserError(
            "Only a `fast` model can be exported to model2vec: in this one a token's vector depends on its "
            f"neighbours. Train with {option('preset', 'fast')}."
        )
    if model.config.boilerplate:
        logger.warning(
            "model2vec cannot drop boilerplate as this model does, so texts that hold some get other vectors."
        )
    table = model.encoder.embeddings.weight
    weights = (model.attention.first_scores(table) + model.encoder.prior).softmax(0)
    if (topics := model.topic_map) is not None:
        table = topics(table, topics.shifts[topics.slots])
    # model2vec takes a plain mean, so each weight moves into its vector. Normalising drops the common scale.
    vectors = table * (weights / weights.median()).unsqueeze(1)
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    length = model.config.max_tokens - tokenizer.num_special_tokens_to_add(False)
    config = {"exported_by": "keygen2vec"}
    static = StaticModel(vectors.cpu().numpy(), tokenizer, config, normalize=True, max_length=length)
    with claim_output(Path(out), "model2vec", folder=True), staged_folder(Path(out), last="config.json") as staging:
        static.save_pretrained(staging, model_name=Path(out).resolve().name)
