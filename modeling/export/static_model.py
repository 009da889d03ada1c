"""Exporting a `fast` model to model2vec, whose vector is a sum of token vectors just as ours is."""

from pathlib import Path

from ..errors import UserError, import_extra, option
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import VectorTask
from .folders import Encode, check_exportable, write_export
from .plain_tokenizer import plain_tokenizer


def export_model2vec(model: KeyGen2VecModel, out: str | Path, *, task: VectorTask = "topic") -> float:
    """Write a folder that `model2vec.StaticModel.from_pretrained` opens. It gives vectors, not tags.

    Args:
        model: a `fast` model.
        out: a new or empty folder, or one that holds an earlier export.
        task: which of the model's vectors.

    Returns:
        The mean cosine between the export's vectors and the model's, on the bundled tickets.
    """
    check_exportable(model, task)
    if model.config.encoder != "static":
        raise UserError(
            "Only a `fast` model can be exported to model2vec: in this one a token's vector depends on its "
            f"neighbours. Train with {option('preset', 'fast')}, or export to sentence-transformers."
        )
    StaticModel = import_extra("model2vec", "model2vec").StaticModel

    def write(folder: Path) -> Encode:
        table, tokenizer = model.token_table(task).cpu().numpy(), plain_tokenizer(model)
        length = model.config.max_tokens - tokenizer.num_special_tokens_to_add(False)
        StaticModel(table, tokenizer, normalize=True, max_length=length).save_pretrained(folder)
        return StaticModel.from_pretrained(folder).encode

    return write_export(model, Path(out), "model2vec", task, write, "Export it to ONNX.")
