"""The fixed word vectors among which facets lie, and by which they are read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertTokenizer

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
PIECE_PREFIX = "##"
SIF_ALPHA = 1e-4
COMMON_WORDS = 8192
# Marks that the tokenizer splits at, though a reader would not: don't, 3.5, 1,000.
_INSIDE_A_WORD = re.compile(r"(?<=\w)['’](?=\w)|(?<=\d)[.,](?=\d)")


def sif_weights(probabilities: Tensor) -> Tensor:
    """Smooth inverse frequency (Arora et al., 2017): near 1 for a rare word and near 0 for a common one."""
    return SIF_ALPHA / (SIF_ALPHA + probabilities)


def word_tokenizer(entries: Sequence[str], lowercase: bool) -> BertTokenizer:
    """Gives a known word one token, and spells any other from the pieces among the entries."""
    vocabulary = {entry: index for index, entry in enumerate(entries)}
    return BertTokenizer(vocab=vocabulary, do_lower_case=lowercase, strip_accents=False, split_special_tokens=True)


@dataclass(frozen=True)
class Words:
    """A text's words and punctuation marks, in order."""

    spellings: list[str]
    vectors: Tensor  # (words, dim), at their own lengths; zero where the space cannot spell the word
    sif: Tensor  # (words,), see `sif_weights`
    is_stop: Tensor  # (words,), stop words and punctuation

    @property
    def unit_vectors(self) -> Tensor:
        return _unit(self.vectors)


class WordSpace(nn.Module):
    """Everything is a buffer, the spellings too, so that it is saved and loaded with the weights.

    After the special tokens, the entries are in order of falling frequency.
    """

    vectors: Tensor
    probabilities: Tensor
    is_stop: Tensor
    is_piece: Tensor
    spellings: Tensor

    def __init__(self, size: int, dim: int, spelling_bytes: int, lowercase: bool) -> None:
        super().__init__()
        self.lowercase = lowercase
        self.register_buffer("vectors", torch.zeros(size, dim))
        self.register_buffer("probabilities", torch.zeros(size))
        self.register_buffer("is_stop", torch.zeros(size, dtype=torch.bool))
        self.register_buffer("is_piece", torch.zeros(size, dtype=torch.bool))
        self.register_buffer("spellings", torch.zeros(spelling_bytes, dtype=torch.uint8))  # UTF-8, one entry a line

    @cached_property
    def entries(self) -> list[str]:
        return self.spellings.cpu().numpy().tobytes().decode().split("\n")

    @cached_property
    def tokenizer(self) -> BertTokenizer:
        return word_tokenizer(self.entries, self.lowercase)

    @property
    def is_content(self) -> Tensor:
        """The entries that are whole words with a meaning: those that facets are trained on and read as."""
        return ~(self.is_stop | self.is_piece)

    def unit_vectors(self, ids: Tensor) -> Tensor:
        return _unit(functional.embedding(ids, self.vectors))

    def whole_word_vectors(self, ids: Tensor) -> Tensor:
        """For each token of `ids` (batch, tokens), the unit vector of the word that it is part of."""
        word_numbers = (~self.is_piece[ids]).cumsum(1)
        same_word = (word_numbers[:, :, None] == word_numbers[:, None, :]).to(self.vectors.dtype)
        return _unit(same_word @ functional.embedding(ids, self.vectors))

    def common_words_near(self, directions: Tensor, count: int) -> Tensor:
        """For each row of `directions`, the unit vectors of the nearest common content words: (rows, count, dim)."""
        return self.unit_vectors(self._nearest(directions, count, COMMON_WORDS)[1]).float()

    def read(self, texts: Sequence[str]) -> list[Words]:
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        if not texts:
            return []
        tokens = self.tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)
        return [
            self._join(text, encoding.ids, encoding.word_ids, encoding.offsets)
            for text, encoding in zip(texts, tokens.encodings, strict=True)
        ]

    def _join(self, text: str, ids: list[int], word_ids: list[int], offsets: list[tuple[int, int]]) -> Words:
        joints = {edge for mark in _INSIDE_A_WORD.finditer(text) for edge in mark.span()}
        spans: list[list[int]] = []
        owners = []
        for place, (start, end) in enumerate(offsets):
            if place and (word_ids[place] == word_ids[place - 1] or start in joints):
                spans[-1][1] = end
            else:
                spans.append([start, end])
            owners.append(len(spans) - 1)
        tokens, owner = (torch.tensor(row, dtype=torch.long, device=self.vectors.device) for row in (ids, owners))

        def add_up(values: Tensor) -> Tensor:
            return torch.zeros(len(spans), *values.shape[1:], device=values.device).index_add_(0, owner, values.float())

        sizes = add_up(torch.ones_like(tokens))
        is_stop = add_up(~self.is_stop[tokens]) == 0
        # A word of several tokens was too rare to be counted, unless it is a contraction such as "don't".
        probabilities = add_up(self.probabilities[tokens]) / sizes * ((sizes == 1) | is_stop)
        return Words(
            spellings=[text[start:end] for start, end in spans],
            vectors=add_up(self.vectors[tokens]) / sizes.sqrt()[:, None],
            sif=sif_weights(probabilities),
            is_stop=is_stop,
        )

    def nearest(self, directions: Tensor, top_k: int) -> list[list[tuple[str, float]]]:
        """For each unit row of `directions`, the content words at the smallest angles."""
        cosines, ids = self._nearest(directions, top_k, len(self.vectors))
        return [
            [(self.entries[index], cosine) for index, cosine in zip(row, values, strict=True)]
            for row, values in zip(ids.tolist(), cosines.tolist(), strict=True)
        ]

    def _nearest(self, directions: Tensor, count: int, among: int) -> tuple[Tensor, Tensor]:
        vectors, is_content = self.vectors[:among].float(), self.is_content[:among]
        cosines = (directions @ vectors.T).float().div_(vectors.norm(dim=1).clamp_min(1e-12))
        return cosines.masked_fill_(~is_content, -2).topk(min(count, int(is_content.sum())))


def _unit(vectors: Tensor) -> Tensor:
    """A zero vector stays zero, in float16 too, where the usual epsilon rounds to nothing."""
    return functional.normalize(vectors, dim=-1, eps=max(1e-12, torch.finfo(vectors.dtype).tiny))
