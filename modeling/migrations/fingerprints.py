"""Whether stored vectors are a model's own, whichever release named the model."""

from ..loading import OnnxModel
from ..models.text_model import TextModel, hash_weights
from ..utils.protocols import Encoder


def made_by(model: Encoder, stored: str) -> bool:
    """Whether `stored` is a fingerprint of `model`.

    An ONNX export's vectors are close enough to its original's to use the groups that either found.
    """
    if isinstance(model, OnnxModel):
        return stored.removesuffix("-int8") in model.config.exported_from["fingerprints"]
    return stored == model.fingerprint() or (isinstance(model, TextModel) and stored == format_1_fingerprint(model))


def format_1_fingerprint(model: TextModel) -> str:
    """Format 1 named a model by a hash of all its weights."""
    return hash_weights(model)
