"""From texts to what the ranking compares: TF-IDF bags, static vectors and, optionally, dense vectors."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from safetensors import numpy as safetensors
from scipy import sparse
from tokenizers import Tokenizer

from ..errors import option
from ..models.boilerplate import Boilerplate
from ..text.terms import terms_of
from ..text.titles import preview_of, split_title
from ..text.words import whole_characters
from ..utils.linalg import unit
from ..utils.processes import ALONE, ARRAY, Codec, SharedWork
from ..utils.progress import progress_bar, without_progress_bars
from .bags import COLUMNS, count_bags, idf, tf_idf
from .static_vectors import TokenTable

if TYPE_CHECKING:
    from ..utils.backbone import Backbone

BATCH_SIZE = 4096
TYPICAL_VALUE = 25  # a fifth of the largest that int8 holds
CSR_PARTS = ("data", "indices", "indptr")
FEWEST_LANDMARKS, MOST_LANDMARKS, NEAREST_LANDMARKS = 50, 1000, 5
DEFAULT_TRANSFORMER = "sentence-transformers/all-MiniLM-L6-v2"
FEW_TITLES, TITLES_PER_PART = 100, 2048


@dataclass(frozen=True)
class Features:
    """One row for each text. Vectors are int8, and only their directions count."""

    bags: sparse.csr_array
    static: np.ndarray
    dense: np.ndarray  # with no dense encoder, it has no columns
    hubness: np.ndarray

    def __len__(self) -> int:
        return len(self.static)

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.bags[rows], self.static[rows], self.dense[rows], self.hubness[rows])

    def with_dense(self, vectors: np.ndarray) -> "Features":
        return replace(self, dense=quantize(vectors))

    @classmethod
    def join(cls, parts: list["Features"]) -> "Features":
        if len(parts) == 1:
            return parts[0]
        bags, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(sparse.vstack(bags, "csr"), *map(np.concatenate, arrays))


class _Counts(NamedTuple):
    bags: sparse.csr_array
    title_tokens: sparse.csr_array
    body_tokens: sparse.csr_array

    def to_bytes(self) -> bytes:
        parts = {f"{row} {name}": getattr(counts, name) for row, counts in enumerate(self) for name in CSR_PARTS}
        return safetensors.save(parts | {"shapes": np.array([counts.shape for counts in self])})

    @classmethod
    def from_bytes(cls, saved: bytes) -> "_Counts":
        arrays = safetensors.load(saved)
        parts = (
            (tuple(arrays[f"{row} {name}"] for name in CSR_PARTS), tuple(shape))
            for row, shape in enumerate(arrays["shapes"])
        )
        return cls(*(sparse.csr_array(*part) for part in parts))


@dataclass(frozen=True)
class Featurizer:
    """The statistics of one corpus. Its methods take texts as `read` gives them.

    Args:
        static: Makes the static vectors.
        boilerplate: What `read` leaves out.
        keys: The bags' columns that two or more documents had. The last is above all, and ends every search.
        frequencies: How many had each.
        total: The number of documents.
        landmarks: The static vectors of a sample of them, to measure hubness by.
    """

    static: TokenTable
    boilerplate: Boilerplate
    keys: np.ndarray = field(default_factory=lambda: np.array([COLUMNS], np.int32))
    frequencies: np.ndarray = field(default_factory=lambda: np.ones(1, np.int32))
    total: int = 0
    landmarks: np.ndarray = field(default_factory=lambda: np.empty(0))

    def read(self, text: str) -> str:
        """A text's own words: without markup, forms, signatures and notices."""
        return whole_characters(self.boilerplate.strip(text))

    def fit(self, texts: Sequence[str], shared: SharedWork = ALONE) -> tuple["Featurizer", Features]:
        """A copy with the statistics of `texts`, and their features."""
        codec = Codec(_Counts.to_bytes, _Counts.from_bytes)
        count = shared.prepare(self._count, lambda: _batches(texts), lambda: sha256(self.to_bytes()).hexdigest(), codec)
        batches = list(map(count, _batches(texts)))
        titles = sparse.vstack([batch.title_tokens for batch in batches], "csr")
        bodies = sparse.vstack([batch.body_tokens for batch in batches], "csr")
        static, sample = self.static.fit(titles, bodies), landmark_rows(len(texts))
        fitted = replace(self, static=static, total=len(texts), landmarks=static.encode(titles[sample], bodies[sample]))
        fitted = fitted.with_frequencies(
            *np.unique(np.concatenate([batch.bags.indices for batch in batches]), return_counts=True)
        )
        return fitted, Features.join([fitted._weigh(batches.pop(0)) for _ in range(len(batches))])

    def with_frequencies(self, keys: np.ndarray, frequencies: np.ndarray) -> "Featurizer":
        shared = frequencies > 1
        keys, frequencies = np.append(keys[shared], COLUMNS), np.append(frequencies[shared], 1)
        return replace(self, keys=keys.astype(np.int32), frequencies=frequencies.astype(np.int32))

    def __call__(self, texts: Sequence[str]) -> Features:
        return Features.join([self._weigh(self._count(batch)) for batch in _batches(texts)])

    def frequency(self, keys: np.ndarray) -> np.ndarray:
        """How many documents had each column. One that was rare or unseen counts as 1."""
        places = np.searchsorted(self.keys, keys.astype(self.keys.dtype, copy=False))
        return np.where(self.keys[places] == keys, self.frequencies[places], 1)

    def to_bytes(self) -> bytes:
        static = self.static
        settings = {
            "tokenizer": static.tokenizer and static.tokenizer.to_str(),
            "unknown_id": static.unknown_id,
            "has_bodies": static.has_bodies,
            "count_power": static.count_power,
            "boilerplate": self.boilerplate.to_dict(),
            "total": self.total,
        }
        arrays = {
            "table": static.table,
            "token_weights": static.weights,
            "landmarks": self.landmarks,
            "keys": self.keys,
        }
        arrays |= {"frequencies": self.frequencies, "settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)}
        return safetensors.save(arrays)

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Featurizer":
        arrays = safetensors.load(saved)
        settings = json.loads(arrays["settings"].tobytes())
        tokenizer = settings["tokenizer"] and Tokenizer.from_str(settings["tokenizer"])
        table = arrays["table"], arrays["token_weights"], settings["count_power"]
        static = TokenTable(tokenizer, settings["unknown_id"], settings["has_bodies"], *table)
        boilerplate = Boilerplate.from_dict(settings["boilerplate"])
        return cls(static, boilerplate, arrays["keys"], arrays["frequencies"], settings["total"], arrays["landmarks"])

    def _count(self, texts: list[str]) -> _Counts:
        titles, bodies = map(list, zip(*map(split_title, texts), strict=True))
        title_terms, body_terms = list(map(terms_of, titles)), list(map(terms_of, bodies))
        return _Counts(
            count_bags(titles, title_terms, body_terms),
            self.static.tokenize(titles, title_terms),
            self.static.tokenize(bodies, body_terms),
        )

    def _weigh(self, counts: _Counts) -> Features:
        bags = tf_idf(counts.bags, idf(self.frequency(counts.bags.indices), self.total))
        vectors = quantize(self.static.encode(counts.title_tokens, counts.body_tokens))
        return Features(bags, vectors, vectors[:, :0], self._hubness(vectors))

    def _hubness(self, vectors: np.ndarray) -> np.ndarray:
        """High for a vague text, which is near to many and duplicates none. As in CSLS (Conneau et al., 2018)."""
        if not len(self.landmarks):
            return np.ones(len(vectors), np.float32)
        count = NEAREST_LANDMARKS + 1
        nearest = np.partition(unit(vectors) @ self.landmarks.T, -count)[:, -count:]
        return np.sort(nearest)[:, :-1].mean(1)  # the very nearest may be the text itself


class TitleEncoder:
    """Dense vectors from an untouched sentence encoder. It reads titles alone, which takes a tenth of the time."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)

    @cached_property
    def backbone(self) -> "Backbone":
        from ..utils.backbone import Backbone

        return Backbone.load(self.name, f"or do without {option('transformer')}")

    def vectors(self, texts: Sequence[str], shared: SharedWork = ALONE) -> np.ndarray:
        """Many vectors go through the cache, so that a build that is stopped loses little."""
        from ..utils.cache import encode_cached

        titles = list(map(preview_of, texts))
        if shared is not ALONE:
            parts = [titles[start : start + TITLES_PER_PART] for start in range(0, len(titles), TITLES_PER_PART)]
            return np.vstack(list(map(shared.prepare(self.encode, lambda: parts, self.fingerprint, ARRAY), parts)))
        return encode_cached(self, titles) if len(titles) > FEW_TITLES else self.encode(titles)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.backbone.embed(texts)

    def fingerprint(self) -> str:
        from ..models.text_model import hash_weights

        return f"untouched-{hash_weights(self.backbone.model)}"

    def save(self, folder: Path) -> None:
        with without_progress_bars():
            self.backbone.model.save_pretrained(folder)
        self.backbone.tokenizer.save_pretrained(folder)


def landmark_rows(count: int) -> np.ndarray:
    """A sample so thin that a text's duplicates are seldom in it. A small corpus has none."""
    size = min(count // 20, MOST_LANDMARKS)
    return np.linspace(0, count - 1, size if size >= FEWEST_LANDMARKS else 0).astype(int)


def quantize(vectors: np.ndarray) -> np.ndarray:
    """As int8 rows of one length, so that their distances, which are quicker than cosines, order them the same."""
    return np.rint(unit(vectors) * (TYPICAL_VALUE * vectors.shape[1] ** 0.5)).clip(-127, 127).astype(np.int8)


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    starts = range(0, len(texts), BATCH_SIZE)
    for start in progress_bar(starts, "Reading") if len(starts) > 1 else starts:
        yield list(texts[start : start + BATCH_SIZE])
