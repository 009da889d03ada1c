"""The settings that a KeyGen2Vec model is saved with."""

from dataclasses import field
from typing import Any

from .text_model import TextModelConfig

PIPELINES = {"keyword-generation": "KeywordPipeline", "text-classification": "TagPipeline"}
AUTO_MAP = {
    "AutoConfig": "configuration_keygen2vec.KeyGen2VecConfig",
    "AutoModel": "modeling_keygen2vec.KeyGen2VecModel",
    "AutoModelForSequenceClassification": "modeling_keygen2vec.KeyGen2VecForSequenceClassification",
}


class CustomPipelines(dict):
    """Lists only the first pipeline, as `pipeline(model=...)` infers the task only from a list of one."""

    def __contains__(self, task: object) -> bool:
        return task in PIPELINES

    def __getitem__(self, task: str) -> dict[str, Any]:
        """A new one each time, as `pipeline` writes into it."""
        return {"impl": f"pipeline_keygen2vec.{PIPELINES[task]}", "pt": ["AutoModel"]}


class KeyGen2VecConfig(TextModelConfig):
    """The settings of a `KeyGen2VecModel`. `id2label` and `label2id` follow from `tags`.

    Args:
        encoder: "bigru" (the paper's), "static" (a token table) or "transformer" (a Hub encoder).
        head: "decoder" spells a tag word by word, as in the paper; "softmax" scores whole tags in one step.
        hidden_size: the width of the token states, and so of the document vector.
        attention_size: the width of the attention's keys.
        decoder_size: the width of the decoder's state.
        dropout: the share dropped before the output layer, and from a BiGRU's word embeddings.
        logit_scale: logits are cosines times this, or plain dot products if it is 0.
        tags: the known tags, in their original spelling. A model that was trained with none cannot tag.
        tags_per_document: how many tags a training document had, on average. Released models do not say.
        tag_thresholds: the precision and recall of suggestions above a score, measured on held-out documents.
        suggester: the sizes of the tables behind `suggest_tags`. None for a model with no calibration.
        fields: each field's values, for `suggest_fields`.
        router: the sizes of the tables behind `suggest_fields`.
        learnt_until: the date of the newest document that this model or an earlier one learnt, in UTC.
        judged_until: that of the newest in the record of what it can be trusted with.
        renewal: how training found it to compare with the model that it went on from.
        tag_weights: how much each tag shaped the topic vector, from 0 to 1. Empty for `paper` and released models.
        topic_map: the numbers of `documents` and `tokens` behind the topic vector. None where that is the context
            that the tag head reads.
        search: the same for the search vector, and the encoder's `embedding_size`. None for a model that has none.
        added_tags: the tags from `add_tags`, with their descriptions.
        changed_tags: how many tags training renamed or dropped. Their old names are in no shared file.
        tag_changes: those names with their new ones (None if dropped), in a model of release 0.2 only.
        backbone_name: the Hub encoder that training started from, unless that was a local folder.
        columns: the names of the columns that the model was trained from, by role.
    """

    model_type = "keygen2vec"

    encoder: str = "bigru"
    head: str = "decoder"
    hidden_size: int = 200
    attention_size: int = 64
    decoder_size: int = 200
    dropout: float = 0.3
    logit_scale: float = 0.0
    tags: list[str] = field(default_factory=list)
    tags_per_document: float = 2.0
    tag_thresholds: list[dict[str, float]] = field(default_factory=list)
    suggester: dict[str, Any] | None = None
    fields: dict[str, list[str]] = field(default_factory=dict)
    router: dict[str, Any] = field(default_factory=dict)
    learnt_until: str | None = None
    judged_until: str | None = None
    renewal: list[dict[str, Any]] = field(default_factory=list)
    tag_weights: list[float] = field(default_factory=list)
    topic_map: dict[str, int | float] | None = None
    search: dict[str, int] | None = None
    added_tags: dict[str, str] = field(default_factory=dict)
    changed_tags: int = 0
    tag_changes: dict[str, str | None] = field(default_factory=dict)
    backbone_name: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.auto_map = dict(AUTO_MAP)
        self.custom_pipelines = CustomPipelines({"keyword-generation": CustomPipelines()["keyword-generation"]})
        if self.tags:
            self.id2label = dict(enumerate(self.tags))
            self.label2id = {tag: number for number, tag in enumerate(self.tags)}

    def for_sharing(self) -> "KeyGen2VecConfig":
        shared = super().for_sharing()
        shared.changed_tags, shared.tag_changes = self.changed_tags or len(self.tag_changes), {}
        return shared
