"""Exporting a `fast` model to model2vec, whose vector is a weighted mean of token vectors just as ours is."""

from pathlib import Path
from typing import Any

import torch
from model2vec import StaticModel
from tokenizers import Tokenizer

from ..errors import UserError
from ..outputs import check_output_folder, staged_folder


@torch.no_grad()
def export_model2vec(model: Any, out: str | Path) -> None:
    """Write a folder that `model2vec.StaticModel.from_pretrained` opens. It gives vectors, not tags."""
    if getattr(model.config, "encoder", None) != "static":
        raise UserError(
            "Only a `fast` model can be exported to model2vec: in this one a token's vector depends on its "
            "neighbours. Train with --preset fast."
        )
    check_output_folder(Path(out))
    table = model.encoder.embeddings.weight
    weights = (model.attention.first_scores(table) + model.encoder.prior).softmax(0)
    # model2vec takes a plain mean, so each weight moves into its vector. Normalising drops the common scale.
    vectors = table * (weights / weights.median()).unsqueeze(1)
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    length = model.config.max_tokens - tokenizer.num_special_tokens_to_add(False)
    static = StaticModel(vectors.cpu().numpy(), tokenizer, normalize=True, max_length=length)
    with staged_folder(Path(out), last="config.json") as staging:
        static.save_pretrained(staging, model_name=Path(out).resolve().name)
