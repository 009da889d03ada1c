"""The settings that a multi-facet model is saved with."""

from typing import Any

from .text_model import TextModelConfig


class MultiFacetConfig(TextModelConfig):
    """The settings of a `MultiFacetModel`.

    Args:
        num_facets: K, the number of vectors for each text.
        hidden_size: the width of the transformer layers.
        train_word_inputs: the encoder gets a trainable copy of the word vectors, as in Chang et al.
        point_at_words: each facet starts from a word that it points at, which their model does not.
        related_words: how many common words near the text it may point at, besides the text's own; at least K.
        learns_gist: the encoder weighs and corrects the words' vectors, as a Hub encoder taught it to.
        encoder_share, word_share: the parts of the default similarity that come from the encoder's own vectors and
            from matching words. The facets have the rest.
        sums_importance: a word's importance adds up its cosines with all facets, as in Chang et al.
        summarizes_main_subject: a summary favours words and word pairs that many sentences hold, in place of
            weighing each word by its count alone.
        hypernymy_uses_frequency: the "hypernymy" score also takes the commoner text for the broader.
        embeds_with_backbone: "emb" compares the backbone's own vectors, in place of those of the layer above it.
        word_count: the entries of the word space, which holds words and pieces of words.
        word_dim: the width of the word space, and so of the facets and of `encode`'s vectors.
        spelling_bytes: the size of the entries' spellings, which are stored among the weights.
    """

    model_type = "multifacet"

    num_facets: int = 10
    hidden_size: int = 128
    intermediate_size: int = 256
    num_attention_heads: int = 4
    encoder_layers: int = 1
    decoder_layers: int = 1
    decoder_attends_to_encoder: bool = True
    dropout: float = 0.0
    decoder_dropout: float = 0.0
    train_word_inputs: bool = False
    point_at_words: bool = True
    related_words: int = 32
    learns_gist: bool = False
    encoder_share: float = 0.0
    word_share: float = 0.0
    sums_importance: bool = False
    summarizes_main_subject: bool = True
    hypernymy_uses_frequency: bool = True
    embeds_with_backbone: bool = True
    word_count: int = 5
    word_dim: int = 256
    spelling_bytes: int = 0
    lowercase: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version == 1:  # a model of release 0.1 keeps the answers that it gave
            self.summarizes_main_subject = self.hypernymy_uses_frequency = self.embeds_with_backbone = False
        super().__post_init__(**kwargs)

    @property
    def projection_dim(self) -> int:
        """Where sentence-transformers looks for the width of the vectors."""
        return self.word_dim
