"""Two sparse signals for tags: a linear model on words, and the match of each tag's name.

Both are inverted indexes of hashed words and character 4-grams, which array operations find with no tokenizer.
"""

import unicodedata
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

CHARACTERS_READ = 3000
GRAM = 4
STEM = 5  # the first letters of a longer word stand for its inflections
SPACE, LETTER, UNSPACED = 0, 1, 2
# Thai and Lao, Myanmar, Khmer, kana and Han are written without spaces, so each character counts as a word.
UNSPACED_RANGES = ((0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
BASE = 0x9E3779B97F4A7C15  # of the polynomial hash, modulo 2 ** 64
KEY_BITS = 36


class Terms(NamedTuple):
    """Distinct (text, term) pairs, in the order of the texts."""

    rows: np.ndarray
    keys: np.ndarray


@cache
def _character_kinds() -> np.ndarray:
    kinds = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)], np.uint8)
    for start, stop in UNSPACED_RANGES:
        kinds[start:stop] *= UNSPACED
    kinds[[ord("+"), ord("#")]] = LETTER  # c, c++ and c# differ
    kinds[0xFE00:0xFE10] = SPACE  # the selectors that follow an emoji
    return kinds


def _key(hashes: np.ndarray, salt: int) -> np.ndarray:
    mixed = (hashes + np.uint64(salt)) * np.uint64(BASE)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(BASE)
    return (mixed >> np.uint64(64 - KEY_BITS)).astype(np.int64)


def _distinct(rows: list[np.ndarray], keys: list[np.ndarray]) -> Terms:
    pairs = np.sort(np.concatenate(rows) << KEY_BITS | np.concatenate(keys))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Terms(pairs >> KEY_BITS, pairs & (2**KEY_BITS - 1))


class HashedTexts:
    """Case and punctuation are dropped. Saved word models depend on these hashes, so they must never change."""

    def __init__(self, texts: list[str]) -> None:
        texts = [unicodedata.normalize("NFKC", text[:CHARACTERS_READ]).casefold().strip() for text in texts]
        self._texts, self.count = texts, len(texts)
        lengths = np.array([len(text) + 2 for text in texts], np.int64)
        title_lengths = np.array([(text + "\n").find("\n") for text in texts], np.int64)
        points = np.frombuffer("".join(f" {text} " for text in texts).encode("utf-32-le", "replace"), np.uint32)
        self._kinds = _character_kinds()[points.clip(max=0xFFFF)]
        self._points = np.where(self._kinds == SPACE, 0, points).astype(np.uint64)
        self._rows = np.repeat(np.arange(len(texts)), lengths)
        self._in_title = np.arange(len(points)) <= np.repeat(lengths.cumsum() - lengths + title_lengths, lengths)
        self.has_title = title_lengths + 2 < lengths  # a single line is its own title

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's position, its hash, and the hash of its stem."""
        kinds = self._kinds
        letters = np.flatnonzero(kinds)
        opens = (kinds[letters] == UNSPACED) | (kinds[letters - 1] != LETTER)
        starts = np.flatnonzero(opens)
        places = np.minimum(np.arange(len(letters)) - starts[opens.cumsum() - 1], 63)
        parts = self._points[letters] * np.full(64, BASE, np.uint64).cumprod()[places]
        return letters[starts], np.add.reduceat(parts, starts), np.add.reduceat(parts * (places < STEM), starts)

    @cached_property
    def _phrases(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions and keys of the words, and of the pairs of neighbouring words."""
        positions, hashes, _ = self._words
        words = _key(hashes, 0)
        pairs = _key(words[:-1].astype(np.uint64) * np.uint64(BASE) + hashes[1:], 1)
        joined = self._rows[positions[:-1]] == self._rows[positions[1:]]
        return np.concatenate([positions, positions[1:][joined]]), np.concatenate([words, pairs[joined]])

    @cached_property
    def titles(self) -> "HashedTexts":
        return HashedTexts([text.partition("\n")[0] for text in self._texts])

    def has_words(self) -> np.ndarray:
        return np.bincount(self._rows[self._words[0]], minlength=self.count) > 0

    @cached_property
    def features(self) -> Terms:
        """What the word model reads: words, pairs of words, stems, and once more the stems of the title."""
        positions, hashes, stems = self._words
        rows, long = self._rows[positions], stems != hashes
        title = self._in_title[positions] & self.has_title[rows]
        places, phrases = self._phrases
        return _distinct(
            [self._rows[places], rows[long], rows[title]], [phrases, _key(stems[long], 0), _key(stems[title], 2)]
        )

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        count = max(0, len(self._points) - GRAM + 1)
        hashes = np.zeros(count, np.uint64)
        for offset in range(GRAM):
            hashes = hashes * np.uint64(BASE) + self._points[offset : offset + count]
        inner = self._kinds == LETTER
        grams = np.flatnonzero(inner[1 : count + 1] & inner[2 : count + 2])  # within a word, or at its edge
        positions, phrases = self._phrases
        return np.concatenate([grams + 1, positions]), np.concatenate([_key(hashes[grams], 3), phrases])

    def pieces(self, *, titles_only: bool = False) -> Terms:
        """What tags' names are matched by: 4-grams, words and pairs of words."""
        positions, keys = self._pieces
        kept = self._in_title[positions] if titles_only else slice(None)
        return _distinct([self._rows[positions[kept]]], [keys[kept]])


class Found(NamedTuple):
    """The terms of a batch that a table holds, and how much each counts."""

    rows: torch.Tensor
    terms: torch.Tensor
    values: torch.Tensor


class TermTable(nn.Module):
    """Term `keys[i]` speaks for `tags[starts[i]:starts[i + 1]]`, each with its weight. `keys` is sorted."""

    keys: torch.Tensor
    starts: torch.Tensor
    tags: torch.Tensor
    weights: torch.Tensor

    def __init__(self, terms: int = 0, entries: int = 0) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(terms, dtype=torch.long))
        self.register_buffer("starts", torch.zeros(terms + 1, dtype=torch.int32))
        self.register_buffer("tags", torch.zeros(entries, dtype=torch.int32))
        self.register_buffer("weights", torch.zeros(entries))

    def find(self, terms: Terms) -> Found:
        rows, keys = (torch.from_numpy(array).to(self.keys.device) for array in terms)
        places = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        known = (self.keys[places] == keys).nonzero()[:, 0] if len(self.keys) else places[:0]
        return Found(rows[known], places[known], torch.ones(len(known), device=rows.device))

    def spread(self, found: Found, width: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For each entry of each found term: its number, its cell in a flat (texts, width) table, the term's value."""
        first = self.starts[found.terms].long()
        sizes = self.starts[found.terms + 1] - first
        owners = torch.repeat_interleave(sizes)
        entries = torch.arange(len(owners), device=owners.device) + (first + sizes - sizes.cumsum(0)).index_select(
            0, owners
        )
        cells = (found.rows * width).index_select(0, owners) + self.tags.index_select(0, entries)
        return entries, cells, found.values.index_select(0, owners)

    def add_to(self, table: torch.Tensor, found: Found) -> torch.Tensor:
        """Add the found terms' weights to `table` (texts, tags), in place."""
        entries, cells, values = self.spread(found, table.shape[1])
        table.view(-1).scatter_add_(0, cells, values * self.weights.index_select(0, entries))
        return table


class WordModel(TermTable):
    """A logistic regression for each tag on TF-IDF, in which a term has weights for a few tags only."""

    frequencies: torch.Tensor
    documents: torch.Tensor
    bias: torch.Tensor

    def __init__(self, tags: int, terms: int = 0, entries: int = 0) -> None:
        super().__init__(terms, entries)
        self.register_buffer("frequencies", torch.zeros(terms, dtype=torch.int32))  # the documents with each term
        self.register_buffer("documents", torch.zeros((), dtype=torch.long))
        self.register_buffer("bias", torch.zeros(tags))

    def sizes(self) -> dict[str, int]:
        return {"terms": len(self.keys), "entries": len(self.tags)}

    def weigh(self, found: Found, count: int) -> Found:
        """IDF values, with unit length for each of `count` texts."""
        idf = (self.documents / self.frequencies[found.terms]).log() + 1
        lengths = idf.new_zeros(count).scatter_add_(0, found.rows, idf * idf).sqrt()
        return found._replace(values=idf / lengths[found.rows])

    def forward(self, texts: HashedTexts) -> torch.Tensor:
        """Logits (texts, tags)."""
        found = self.weigh(self.find(texts.features), texts.count)
        return self.add_to(self.bias.float().repeat(texts.count, 1), found)


class TitledWordModel(nn.Module):
    """A linear model on a text's words and, by themselves, on its title's, so that a long body cannot drown those."""

    def __init__(self, width: int, sizes: dict[str, int]) -> None:
        super().__init__()
        self.text = WordModel(width, sizes.get("terms", 0), sizes.get("entries", 0))
        self.title = WordModel(width, sizes.get("title_terms", 0), sizes.get("title_entries", 0))

    @property
    def documents(self) -> torch.Tensor:
        return self.text.documents

    def sizes(self) -> dict[str, int]:
        return self.text.sizes() | {f"title_{name}": size for name, size in self.title.sizes().items()}

    def forward(self, texts: HashedTexts) -> torch.Tensor:
        return self.text(texts) + self.title(texts.titles)


def log_share(scores: torch.Tensor) -> torch.Tensor:
    """Of a `TitledWordModel`'s scores. They come from a ridge regression, so they may lie under 0."""
    return (nn.functional.softplus(scores, beta=25) + 0.01).log()


class NameMatcher(TermTable):
    """The share of each name's words and 4-grams that a text holds. Those that few names have count for more."""

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.width = len(names)
        tags, keys = HashedTexts(names).pieces()
        distinct, terms, counts = np.unique(keys, return_inverse=True, return_counts=True)
        idf = np.log1p(len(names) / counts)[terms]
        order = np.argsort(terms, kind="stable")
        self.keys, self.tags = torch.from_numpy(distinct), torch.from_numpy(tags[order])
        self.starts = torch.from_numpy(np.append(0, counts.cumsum()))
        self.weights = torch.from_numpy(idf / np.bincount(tags, idf)[tags])[order].float()

    def shares(self, texts: HashedTexts) -> torch.Tensor:
        return self.add_to(self.weights.new_zeros(texts.count, self.width), self.find(texts.pieces()))

    def forward(self, texts: HashedTexts) -> tuple[torch.Tensor, torch.Tensor]:
        """The shares in the whole text and in its first line, both (texts, tags)."""
        whole = self.shares(texts)
        if not texts.has_title.any():
            return whole, whole
        return whole, self.add_to(torch.zeros_like(whole), self.find(texts.pieces(titles_only=True)))
