"""The settings of a KeyGen2Vec preset. The YAML files explain each key; one with a default is not in all of them."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from ..settings import Amount, Count, Dropout, Section, Settings, Share, Text

Size = Annotated[Count, Field(ge=4)]


class ModelSettings(Section):
    encoder: Text
    backbone: Text = ""
    head: Literal["decoder", "softmax"]
    hidden_size: Size = 256
    attention_size: Size
    decoder_size: Size
    dropout: Dropout
    logit_scale: Amount
    max_tokens: Size
    started_from: str = ""  # a hash of that model's weights, which a resumed run must match


class KeywordSettings(Section):
    max_tags: Annotated[Count, Field(ge=2)]
    sampled_tags: Count = 0
    encoder_learning_rate: Amount
    frozen_share: Share = 0.0
    keep_start: Count = 0
    sampling_decay: Amount
    topic_pull: Amount = 0.0
    topic_steps: Count = 0
    topic_map: StrictBool = False
    teacher_pull: Amount = 0.0
    teacher: str = ""  # a hash of the teacher's weights, likewise


class KeyGenSettings(Settings):
    model: ModelSettings
    keywords: KeywordSettings


class BiGRUModelSettings(ModelSettings):
    hidden_size: Annotated[Size, Field(multiple_of=2)]  # half for each direction


class BiGRUSettings(KeyGenSettings):
    model: BiGRUModelSettings
