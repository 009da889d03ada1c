"""The settings that a KeyGen2Vec model is saved with."""

from dataclasses import field
from typing import Any

from .text_model import TextModelConfig


class KeyGen2VecConfig(TextModelConfig):
    """
    Args:
        encoder: "bigru" (the paper's), "static" (a token table) or "transformer" (a Hub encoder).
        head: "decoder" spells a tag word by word, as in the paper; "softmax" scores whole tags in one step.
        hidden_size: the width of the token states, and so of the document vector.
        logit_scale: logits are cosines times this, or plain dot products if it is 0.
        backbone: the Hub encoder's own settings, for "transformer".
        tags: the known tags, in their original spelling.
        tag_thresholds: the precision and recall of suggestions above a score, measured on held-out documents.
    """

    model_type = "keygen2vec"

    encoder: str = "bigru"
    head: str = "decoder"
    hidden_size: int = 200
    attention_size: int = 64
    decoder_size: int = 200
    dropout: float = 0.3
    logit_scale: float = 0.0
    backbone: dict[str, Any] | None = None
    tags: list[str] = field(default_factory=list)
    tag_thresholds: list[dict[str, float]] = field(default_factory=list)
