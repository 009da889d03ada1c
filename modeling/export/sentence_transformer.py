"""Exporting a model as sentence-transformers' own modules, so that it loads with no remote code.

The modules have the names from that library's older releases, which its newer ones read too.
"""

import math
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file

from ..errors import import_extra
from ..models.encoders import Attention
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import VectorTask
from .folders import Encode, check_exportable, write_export, write_json, write_mean_pooling
from .plain_tokenizer import for_transformers, plain_tokenizer


def export_sentence_transformers(model: KeyGen2VecModel, out: str | Path, *, task: VectorTask = "topic") -> float:
    """Write a folder that `SentenceTransformer(out)` opens with no remote code. It gives vectors, not tags.

    Args:
        model: a `fast` or `best` model.
        out: a new or empty folder, or one that holds an earlier export.
        task: which of the model's vectors.

    Returns:
        The mean cosine between the export's vectors and the model's, on the bundled tickets.
    """
    check_exportable(model, task)
    library = import_extra("sentence_transformers", "sentence-transformers")

    def write(folder: Path) -> Encode:
        modules = (_write_static if model.config.encoder == "static" else _write_transformer)(model, task, folder)
        listed = [
            {
                "idx": n,
                "name": str(n),
                "path": f"{n}_{kind}" if n else "",
                "type": f"sentence_transformers.models.{kind}",
            }
            for n, kind in enumerate([*modules, "Normalize"])
        ]
        write_json(folder / "modules.json", listed)
        write_json(folder / "config_sentence_transformers.json", {"similarity_fn_name": "cosine"})
        return partial(library.SentenceTransformer(str(folder), device="cpu").encode, show_progress_bar=False)

    return write_export(model, Path(out), "sentence-transformers", task, write, "Export it to ONNX.")


def _write_static(model: KeyGen2VecModel, task: VectorTask, folder: Path) -> list[str]:
    tokenizer = plain_tokenizer(model)
    tokenizer.enable_truncation(model.config.max_tokens - tokenizer.num_special_tokens_to_add(False))  # it adds none
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    save_file({"embedding.weight": model.token_table(task).cpu().contiguous()}, folder / "model.safetensors")
    return ["StaticEmbedding"]


def _write_transformer(model: KeyGen2VecModel, task: VectorTask, folder: Path) -> list[str]:
    backbone, weight = model.mean_pooled(task)
    backbone.save_pretrained(folder)
    for_transformers(model).save_pretrained(folder)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": model.config.max_tokens})
    attends = task == "topic" and model.attention.score.weight.any()  # untrained attention is a plain mean
    modules = ["Transformer", *(_write_attention(model.attention, folder) if attends else [])]
    write_mean_pooling(folder / f"{len(modules)}_Pooling", len(weight))
    _write_dense(folder / f"{len(modules) + 1}_Dense", {"weight": weight.T}, "Identity")
    return [*modules, "Pooling", "Dense"]


@torch.no_grad()
def _write_attention(attention: Attention, folder: Path) -> list[str]:
    """Two layers that multiply each token's state by exp(its score), so that a mean points where attention's sum does.

    The first computes the keys, and carries the state through tanh, which is linear near 0. The second is a gate, whose
    sigmoid is an exponential far below 0.
    """
    key, bias, score = (
        part.float().cpu() for part in (attention.key.weight, attention.key.bias, attention.score.weight)
    )
    width, small, far = key.shape[1], 1e-3, float(score.abs().sum()) + 7
    zeros, same, on_tokens = torch.zeros(width), torch.eye(width), {"module_input_name": "token_embeddings"}
    keys = {"weight": torch.cat([small * same, key]), "bias": torch.cat([zeros, bias])}
    gate = torch.block_diag(math.exp(far) / small * same, score.expand(width, -1))
    _write_dense(folder / "1_Dense", keys, "Tanh", **on_tokens)
    _write_dense(folder / "2_Dense", {"weight": gate, "bias": torch.cat([zeros, zeros - far])}, "GLU", **on_tokens)
    return ["Dense", "Dense"]


def _write_dense(folder: Path, linear: dict[str, torch.Tensor], activation: str, **settings: str) -> None:
    shape = {"in_features": linear["weight"].shape[1], "out_features": len(linear["weight"]), "bias": "bias" in linear}
    write_json(folder / "config.json", shape | {"activation_function": f"torch.nn.{activation}"} | settings)
    weights = {f"linear.{name}": tensor.float().cpu().contiguous() for name, tensor in linear.items()}
    save_file(weights, folder / "model.safetensors")
