"""From a text to the tokens that a model reads, and an account of what is lost on the way."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer
from transformers import PreTrainedTokenizerFast
from transformers.utils import cached_file

from .boilerplate import READ_CHARACTERS, Boilerplate
from .markup import is_one_plain_line, visible_text, without_embedded_files
from .tokenization_boilerplate import BoilerplateTokenizer
from .word_tokens import reads_word_by_word, tokens_by_word

WordSpans = Callable[[str], Sequence[tuple[int, int]]]

# Thai, Lao, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_SPACE_MARKS = "▁Ġ"  # how SentencePiece and byte-level tokens spell a space
CHARACTERS_PER_TOKEN = 100  # at most, so the rest of a long text need not be tokenized only to be cut off
MANY_TEXTS = 64  # from here on, enough words recur to tokenize each only once


class Tokens(NamedTuple):
    """Several texts' token ids laid end to end, and how many each text has."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Tokens":
        return cls(np.fromiter(chain.from_iterable(rows), np.int64), np.fromiter(map(len, rows), np.int64, len(rows)))


class Unread(NamedTuple):
    """For each text, counts of characters other than spaces. Boilerplate is not counted."""

    total: np.ndarray
    unknown: np.ndarray
    cut: np.ndarray


class TextReader:
    """
    Args:
        backend: a tokenizer that nobody else holds, as its padding and truncation are set here.
        special_tokens: such as {"unk_token": "[UNK]"}.
        config: gives `max_tokens`, `pad_token_id` and `boilerplate`.
    """

    def __init__(self, backend: Tokenizer, special_tokens: dict[str, Any], config: Any) -> None:
        backend.no_padding()
        backend.enable_truncation(config.max_tokens)
        self.backend, self.max_tokens, self.saved_boilerplate = backend, config.max_tokens, config.boilerplate
        self.boilerplate = Boilerplate.from_dict(config.boilerplate)
        self.special_tokens: dict[str, Any] = special_tokens | {"pad_token": backend.id_to_token(config.pad_token_id)}
        self.special_ids: set[Any] = {backend.token_to_id(token) for token in self.special_tokens.values()}
        self.unknown_id = backend.token_to_id(special_tokens.get("unk_token", ""))
        self._empty = [config.pad_token_id]

    @classmethod
    def load(cls, name: Any, config: Any, **where: Any) -> "TextReader":
        """Parses the vocabulary once. Transformers' loader does so several times, which is slow for a large one."""
        backend = _parsed(name, "tokenizer.json", Tokenizer.from_str, where)
        special_tokens = _parsed(name, "tokenizer_config.json", _special_tokens, where)
        if backend.id_to_token(config.vocab_size) is not None or backend.id_to_token(config.vocab_size - 1) is None:
            raise ValueError(
                f"{Path(name, 'tokenizer.json')} is another model's: it has {backend.get_vocab_size():,} tokens, "
                f"and this one {config.vocab_size:,}. Copy or fetch the model again."
            )
        return cls(backend, special_tokens, config)

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerFast:
        """In a generic class, and with its own copy of the backend, whose padding and truncation callers change."""
        settings = {"model_max_length": self.max_tokens, "model_input_names": ["input_ids", "attention_mask"]}
        settings |= self.special_tokens | {"tokenizer_object": self.backend}
        if self.boilerplate:
            return BoilerplateTokenizer(boilerplate=self.saved_boilerplate, **settings)
        return PreTrainedTokenizerFast(**settings)

    def visible(self, text: str) -> str:
        """`text` without its markup, for a model that was trained so. Its boilerplate stays."""
        if not self.boilerplate.markup or is_one_plain_line(text):
            return text
        return visible_text(without_embedded_files(text)[:READ_CHARACTERS])

    def to_tokenize(self, texts: list[str]) -> list[str]:
        """Of each text, what the tokenizer is given."""
        limit = CHARACTERS_PER_TOKEN * self.max_tokens
        return [text[:limit] for text in self.boilerplate.strip_all(texts)]

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        ids, lengths = self.tokens(texts)
        flat, ends = ids.tolist(), lengths.cumsum().tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def tokens(self, texts: list[str]) -> Tokens:
        return self.tokenized(self.to_tokenize(texts))

    def tokenized(self, read: list[str]) -> Tokens:
        """`read` comes from `to_tokenize`."""
        if len(read) >= MANY_TEXTS and self._vocabulary:
            return Tokens(*tokens_by_word(self.backend, self._vocabulary, read, self.max_tokens))
        return Tokens.of([encoding.ids or self._empty for encoding in self.backend.encode_batch_fast(read)])

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        """Empty unless texts can be tokenized word by word."""
        return self.backend.get_vocab() if reads_word_by_word(self.backend) else {}

    def count_unread(self, texts: list[str]) -> Unread:
        texts, limit = self.boilerplate.strip_all(texts), CHARACTERS_PER_TOKEN * self.max_tokens
        encodings = self.backend.encode_batch([text[:limit] for text in texts])
        counts = np.zeros((len(texts), 3), int)
        for row, (text, encoding) in enumerate(zip(texts, encodings, strict=True)):
            unknown = " ".join(self._pieces(text, encoding, unknown=True))
            read = max(end for _, end in encoding.offsets) if len(encoding) >= self.max_tokens else len(text)
            counts[row] = [len(part) - sum(map(part.count, " \t\r\n")) for part in (text, unknown, text[read:])]
        return Unread(*counts.T)

    def unreadable(self, texts: list[str], ids: list[list[int]]) -> np.ndarray:
        rows = zip(texts, ids, strict=True)
        return np.array(
            [not any(map(self._is_content, row)) or self._is_mostly_unknown(t, row) for t, row in rows], bool
        )

    def token_words(self, text: str, word_spans: WordSpans | None) -> list[tuple[str, list[int]]]:
        (text,) = self.to_tokenize([text])
        encoding = self.backend.encode(text)
        inside = {place for start, end in word_spans(text) for place in range(start + 1, end)} if word_spans else set()
        words: list[tuple[int, int, list[int]]] = []
        word_ids = encoding.word_ids
        for position, (start, end) in enumerate(encoding.offsets):
            start = end - len(text[start:end].lstrip())
            if not any(unicodedata.category(character)[0] in "LMN" for character in text[start:end]):
                continue
            if word_spans:
                continues = start in inside
            else:
                continues = word_ids[position] == word_ids[position - 1] and not _UNSPACED.match(text, start)
            if words and (start < words[-1][1] or (continues and (word_spans or start == words[-1][1]))):
                words[-1] = (words[-1][0], end, [*words[-1][2], position])
            else:
                words.append((start, end, [position]))
        return [(text[start:end].strip(), positions) for start, end, positions in words]

    def _is_content(self, token_id: int) -> bool:
        token = "" if token_id in self.special_ids else self.backend.id_to_token(token_id) or ""
        return not _is_punctuation(token.lstrip(_SPACE_MARKS))

    def _is_mostly_unknown(self, text: str, ids: list[int]) -> bool:
        """By characters, since one unknown token can stand for a whole Thai sentence."""
        if self.unknown_id not in ids:
            return False
        (text,) = self.to_tokenize([text])
        encoding = self.backend.encode(text)
        known = (piece for piece in self._pieces(text, encoding, unknown=False) if not _is_punctuation(piece))
        return sum(map(len, self._pieces(text, encoding, unknown=True))) > sum(map(len, known))

    def _pieces(self, text: str, encoding: Encoding, *, unknown: bool) -> list[str]:
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        return [text[start:end] for token, (start, end) in tokens if (token == self.unknown_id) == unknown]


def _is_punctuation(text: str) -> bool:
    return all(unicodedata.category(character)[0] in "PZ" for character in text)


def _special_tokens(saved: str) -> dict[str, str]:
    return {key: token for key, token in json.loads(saved).items() if key.endswith("_token") and isinstance(token, str)}


def _parsed(name: Any, file: str, parse: Callable[[str], Any], where: dict[str, Any]) -> Any:
    path = cached_file(name, file, _raise_exceptions_for_missing_entries=False, **where)
    if path is None:
        raise OSError(f"{Path(name, file)} is missing. Copy or fetch the model again.")
    content = Path(path).read_bytes()
    try:
        return parse(content.decode())
    except Exception as error:  # `tokenizers` raises plain exceptions
        raise ValueError(f"{path} is damaged ({error}). Copy or fetch the model again.") from error
