"""A Hub encoder that shows the small encoder where each text belongs in the word space."""

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional

from ..models.modeling_multifacet import MultiFacetModel
from ..utils.backbone import Backbone
from ..utils.linalg import sample_rows
from .start import align

TEXTS_TO_CENTRE_ON = 1000


class Teacher:
    """Texts differ from single words in one shared direction, which the mean of some `examples` removes."""

    def __init__(self, encoder: Backbone, model: MultiFacetModel, examples: Dataset, in_bfloat16: bool) -> None:
        self.encoder, self.tokenizer = encoder, model.tokenizer
        self.into_word_space = torch.nn.Linear(encoder.model.config.hidden_size, model.config.word_dim)
        align(self.into_word_space.requires_grad_(False), encoder, model.word_space)
        if in_bfloat16:
            encoder.model.bfloat16()
        self.centre = self._places(examples[sample_rows(len(examples), TEXTS_TO_CENTRE_ON)]["input_ids"]).mean(0)

    def targets(self, input_ids: Tensor) -> Tensor:
        """Unit vectors for a batch of the model's own tokens."""
        return functional.normalize(self._places(input_ids.tolist()) - self.centre).to(input_ids.device)

    def _places(self, ids: list[list[int]]) -> Tensor:
        texts = self.tokenizer.batch_decode(ids, skip_special_tokens=True)
        return self.into_word_space(torch.from_numpy(self.encoder.embed(texts)))
