"""A quicker way to the same token ids, for the installed package. Remote code keeps the plain `TextReader`."""

import json
import re
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import tokie

from .models.text_model import TOKENIZER_PROBES, TextModel
from .models.text_reader import TextReader, Tokens

M = TypeVar("M", bound=TextModel)

# tokie takes half a second to load, which `tokenizers` would need for about this many characters.
WORTH_LOADING = 400_000
# On other characters, and on special tokens written out, the two libraries can differ.
_UNUSUAL = re.compile(r"[^\t\n -~]")
_BERT_PARTS = {"model": "WordPiece", "normalizer": "BertNormalizer", "pre_tokenizer": "BertPreTokenizer"}


class QuickReader(TextReader):
    """Gives a BERT vocabulary's plain ASCII texts to tokie, and all else to `tokenizers`."""

    _characters_seen = 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_quick"}

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        if not self._is_quick(texts):
            return super().token_ids(texts)
        ids, lengths = self._quick_tokens(texts)
        flat, ends = ids.tolist(), lengths.cumsum().tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def tokens(self, texts: list[str]) -> Tokens:
        return self._quick_tokens(texts) if self._is_quick(texts) else Tokens.of(super().token_ids(texts))

    def _is_quick(self, texts: list[str]) -> bool:
        if self._characters_seen < WORTH_LOADING:
            self._characters_seen += sum(map(len, texts))
        return bool(texts) and self._characters_seen >= WORTH_LOADING and self._quick is not None

    @cached_property
    def _quick(self) -> tokie.Tokenizer | None:
        saved = json.loads(self.backend.to_str())
        if any((saved[part] or {}).get("type") != kind for part, kind in _BERT_PARTS.items()):
            return None
        if not all(token["content"].startswith("[") and token["special"] for token in saved["added_tokens"]):
            return None
        with TemporaryDirectory() as folder:
            self.backend.save(str(Path(folder, "tokenizer.json")))
            quick = tokie.Tokenizer.from_json(str(Path(folder, "tokenizer.json")))
        quick.no_padding()
        quick.enable_truncation(self.max_tokens)
        probes = ["", *filter(str.isascii, TOKENIZER_PROBES), "a" * 101, "Word " * self.max_tokens]
        return quick if all(quick.encode(probe).ids == self.backend.encode(probe).ids for probe in probes) else None

    @cached_property
    def _special_spellings(self) -> list[str]:
        return [token.content for token in self.backend.get_added_tokens_decoder().values()]

    def _quick_tokens(self, texts: list[str]) -> Tokens:
        assert self._quick is not None
        read = list(map(self.boilerplate.strip, texts)) if self.boilerplate else [*texts]
        others = [row for row, text in enumerate(read) if not self._is_plain(text)]
        for row in others:
            read[row] = ""
        ids, lengths = (array.astype(np.int64) for array in self._quick.encode_batch_flat(read))  # type: ignore[attr-defined]
        if not (others := sorted({*others, *np.flatnonzero(lengths == 0).tolist()})):
            return Tokens(ids, lengths)
        exact = Tokens.of(super().token_ids([texts[row] for row in others]))
        is_plain = np.ones(len(texts), bool)
        is_plain[others] = False
        plain_ids, lengths[others] = ids[is_plain.repeat(lengths)], exact.lengths
        merged, from_plain = np.empty(lengths.sum(), np.int64), is_plain.repeat(lengths)
        merged[from_plain], merged[~from_plain] = plain_ids, exact.ids
        return Tokens(merged, lengths)

    def _is_plain(self, text: str) -> bool:
        if not text.isascii() or not (text.isprintable() or _UNUSUAL.search(text) is None):
            return False
        return "[" not in text or not any(spelling in text for spelling in self._special_spellings)


def with_quick_reader(model: M) -> M:
    model._reader = QuickReader(model.reader.backend, model.reader.special_tokens, model.config)
    return model
