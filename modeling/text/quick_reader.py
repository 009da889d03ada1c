"""A quicker way to the same token ids, for the installed package. Remote code keeps the plain `TextReader`."""

import re
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..models.text_model import TextModel
from ..models.text_reader import TextReader, Tokens
from ..models.word_tokens import added_tokens, reads_word_by_word

if TYPE_CHECKING:
    import tokie

M = TypeVar("M", bound=TextModel)

# tokie takes half a second to load, which `tokenizers` would need for about this many characters.
WORTH_LOADING = 400_000
# On other characters, and on special tokens written out, the two libraries can differ.
USUAL = "".join(map(chr, [9, 10, *range(0x20, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100), *range(0x2010, 0x2028)]))
_UNUSUAL = re.compile(f"[^{re.escape(USUAL)}]")


class QuickReader(TextReader):
    """Gives a BERT vocabulary's texts in Latin-1 to tokie, and all else to `tokenizers`."""

    _characters_seen = 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_quick"}

    def tokenized(self, read: list[str]) -> Tokens:
        return self._quick_tokens(list(read)) if self._is_quick(read) else super().tokenized(read)

    def _is_quick(self, texts: list[str]) -> bool:
        if self._characters_seen < WORTH_LOADING:
            self._characters_seen += sum(map(len, texts))
        return bool(texts) and self._characters_seen >= WORTH_LOADING and self._quick is not None

    @cached_property
    def _quick(self) -> "tokie.Tokenizer | None":
        import tokie

        if not reads_word_by_word(self.backend) or not all(name.startswith("[") for name in self._special_spellings):
            return None
        with TemporaryDirectory() as folder:
            self.backend.save(str(Path(folder, "tokenizer.json")))
            quick = tokie.Tokenizer.from_json(str(Path(folder, "tokenizer.json")))
        quick.no_padding()
        quick.enable_truncation(self.max_tokens)
        probes = ["", *(f"a{character}B {character}" for character in USUAL), "a" * 101, "Word " * self.max_tokens]
        return quick if all(quick.encode(probe).ids == self.backend.encode(probe).ids for probe in probes) else None

    @cached_property
    def _special_spellings(self) -> list[str]:
        return [token.content for token in added_tokens(self.backend)]

    def _quick_tokens(self, read: list[str]) -> Tokens:
        assert self._quick is not None
        others = [
            row
            for row, text in enumerate(read)
            if not (text.isascii() and text.isprintable() and "[" not in text) and self._is_unusual(text)
        ]
        exact = super().tokenized([read[row] for row in others])
        for row in others:
            read[row] = ""
        ids, lengths = (array.astype(np.int64) for array in self._quick.encode_batch_flat(read))  # type: ignore[attr-defined]
        if not others:
            return Tokens(ids, lengths)
        ends, own = lengths.cumsum(), np.split(exact.ids, exact.lengths.cumsum()[:-1])
        kept = np.split(ids, np.column_stack([ends[others] - lengths[others], ends[others]]).ravel())[::2]
        lengths[others] = exact.lengths
        return Tokens(np.concatenate([*chain.from_iterable(zip(kept, own, strict=False)), kept[-1]]), lengths)

    def _is_unusual(self, text: str) -> bool:
        return bool(_UNUSUAL.search(text)) or any(spelling in text for spelling in self._special_spellings)


def with_quick_reader(model: M) -> M:
    model._reader = QuickReader(model.reader.backend, model.reader.special_tokens, model.config)
    return model
