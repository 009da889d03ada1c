"""Tokenizing many texts at once by their distinct words, which is several times as quick and gives the same ids."""

import re
from collections import defaultdict
from itertools import chain, count

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

WORDS_PER_TOKEN = 2  # a text's rest stays in one piece, as hardly any of it is read
_BRACKETED = re.compile(r"[\[<]\S+")
_PLAIN_WORD = re.compile(r"""[\w.,?!:;'"()/-]{0,100}""", re.ASCII)
_PARTS = re.compile("[A-Za-z0-9]+|.")


def reads_word_by_word(backend: Tokenizer) -> bool:
    """In BERT's tokenizer a word's tokens do not depend on its neighbours, and two special ones frame the text."""
    return (
        isinstance(backend.model, models.WordPiece)
        and backend.model.continuing_subword_prefix == "##"
        and backend.model.max_input_chars_per_word >= 100
        and isinstance(backend.normalizer, normalizers.BertNormalizer)
        and isinstance(backend.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and all(token.special and _BRACKETED.fullmatch(token.content) for token in added_tokens(backend))
        and backend.encode("a").special_tokens_mask == [1, 0, 1]
    )


def added_tokens(backend: Tokenizer) -> list:
    return list(backend.get_added_tokens_decoder().values())


def tokens_by_word(
    backend: Tokenizer, vocabulary: dict[str, int], texts: list[str], max_tokens: int
) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' ids end to end, and how many each has."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    cuts, texts = WORDS_PER_TOKEN * max_tokens, [text.replace("\n", " ") for text in texts]
    words = np.fromiter(
        map(numbers.__getitem__, chain.from_iterable(text.split(" ", cuts) for text in texts)), np.int64
    )
    word_counts = np.minimum([text.count(" ") for text in texts], cuts) + 1

    spellings = _spellings(backend, vocabulary, list(numbers))
    pieces, sizes = np.fromiter(chain.from_iterable(spellings), np.int64), np.fromiter(map(len, spellings), np.int64)
    ids = pieces[_runs(_starts(sizes)[words], sizes[words])]
    whole = np.add.reduceat(sizes[words], _starts(word_counts))

    kept = np.minimum(whole, max_tokens - 2)
    opening, closing = backend.encode("").ids
    framed = np.full(kept.sum() + 2 * len(texts), closing)
    framed[_starts(kept + 2)] = opening
    framed[_runs(_starts(kept + 2) + 1, kept)] = ids[_runs(_starts(whole), kept)]
    return framed, kept + 2


def _spellings(backend: Tokenizer, vocabulary: dict[str, int], words: list[str]) -> list[list[int]]:
    """For a word in ASCII, looking it up here is quicker than the library's many steps."""
    lower = backend.normalizer.lowercase

    def spell(word: str) -> list[int] | None:
        ids = []
        for rest in _PARTS.findall(word):
            while rest not in vocabulary:  # WordPiece: the longest known start, again and again
                end, fewest = len(rest) - 1, 2 if rest.startswith("##") else 0
                while end > fewest and rest[:end] not in vocabulary:
                    end -= 1
                if end <= fewest:
                    return None
                ids.append(vocabulary[rest[:end]])
                rest = "##" + rest[end:]
            ids.append(vocabulary[rest])
        return ids

    found = [spell(word.lower() if lower else word) if _PLAIN_WORD.fullmatch(word) else None for word in words]
    others = [word for word, ids in zip(words, found, strict=True) if ids is None]
    encodings = iter(backend.encode_batch_fast(others, add_special_tokens=False))
    return [next(encodings).ids if ids is None else ids for ids in found]


def _starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum() - lengths


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """range(start, start + length) for each pair, end to end."""
    return np.arange(lengths.sum()) + (starts - _starts(lengths)).repeat(lengths)
