"""The settings of a multi-facet preset. configs/facets-small.yaml explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from ..training.settings import Amount, Count, Dropout, PositiveCount, Section, Settings, Share, Text

MIN_WORDS = 20


class FacetModelSettings(Section):
    num_facets: PositiveCount
    hidden_size: PositiveCount
    intermediate_size: PositiveCount
    num_attention_heads: PositiveCount
    encoder_layers: Count
    decoder_layers: PositiveCount
    decoder_attends_to_encoder: StrictBool
    dropout: Dropout
    decoder_dropout: Dropout
    train_word_inputs: StrictBool
    point_at_words: StrictBool
    related_words: Count
    max_tokens: Annotated[Count, Field(ge=8)]
    encoder_share: Share
    word_share: Share
    sums_importance: StrictBool


class WordSpaceSettings(Section):
    source: Text
    dim: Annotated[Count, Field(ge=2)]
    max_words: Annotated[Count, Field(ge=MIN_WORDS)]
    min_count: Count
    lowercase: StrictBool
    whitening: Share
    centred: StrictBool


class ContextSettings(Section):
    unit: Literal["sentence", "phrase"]
    max_tokens: PositiveCount
    max_targets: PositiveCount
    max_sentences: Count
    lone_sentences: StrictBool


class LossSettings(Section):
    name: Literal["nnsc", "kmeans"]
    sparsity: Annotated[Amount, Field(lt=2)]  # or no facet is ever used
    sparsity_warmup_steps: Count
    own_words: Amount
    gist: Amount
    relevance: Amount
    diversity: Amount
    teacher: Amount


class BackboneSettings(Section):
    name: Text
    learning_rate: Amount


class FacetSettings(Settings):
    backbone: BackboneSettings | None = None
    model: FacetModelSettings
    word_space: WordSpaceSettings
    contexts: ContextSettings
    loss: LossSettings

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        heads, longest = self.model.num_attention_heads, self.model.max_tokens - 2
        if self.model.hidden_size % heads:
            raise ValueError(f"model.hidden_size should be a multiple of num_attention_heads ({heads})")
        if self.contexts.max_tokens > longest:
            raise ValueError(f"contexts.max_tokens should be from 1 to {longest} (model.max_tokens - 2)")
        if self.model.encoder_share + self.model.word_share > 1:
            raise ValueError("model.encoder_share and model.word_share should add up to 1 at most")
        if self.training.batch_size < 2:
            raise ValueError("training.batch_size should be 2 or more, as a batch holds the negatives")
        return self
