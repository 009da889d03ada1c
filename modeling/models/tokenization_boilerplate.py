"""The tokenizer of a model that drops markup or boilerplate, so that every way of running it reads the same words."""

from functools import cached_property
from typing import Any

from transformers import BatchEncoding, PreTrainedTokenizerFast

from .boilerplate import Boilerplate


class BoilerplateTokenizer(PreTrainedTokenizerFast):
    """Drops markup and recurring lines first, so offsets refer to the text without them.

    Args:
        boilerplate: a `Boilerplate`, as its `to_dict` gives it.
    """

    _auto_class = "AutoTokenizer"

    # Not set in an `__init__`: transformers rebuilds a subclass that has one from its vocabulary alone, and wrongly.
    @cached_property
    def _boilerplate(self) -> Boilerplate:
        return Boilerplate.from_dict(self.init_kwargs["boilerplate"])

    def _encode_plus(self, text: Any, *args: Any, **kwargs: Any) -> BatchEncoding:
        return super()._encode_plus(self._stripped(text), *args, **kwargs)

    def _stripped(self, texts: Any) -> Any:
        if isinstance(texts, list | tuple):
            return type(texts)(map(self._stripped, texts))
        return self._boilerplate.strip(texts) if isinstance(texts, str) else texts
