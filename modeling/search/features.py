"""From texts to what the ranking compares, with the statistics and vectors that were learnt from one corpus."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from safetensors import numpy as safetensors
from scipy import sparse
from tokenizers import Tokenizer
from tqdm import tqdm

from ..text.terms import terms_of
from ..text.titles import split_title
from ..utils.linalg import unit
from ..utils.processes import ALONE, Codec, SharedWork
from .bags import COLUMNS, count_bags, tf_idf
from .cleaning import Cleaner
from .detail import DetailEncoder, has_bodies, idf
from .teaching import BackboneTeacher

BATCH_SIZE = 4096
TYPICAL_VALUE = 25  # a fifth of the largest that int8 holds
CSR_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Features:
    """One row for each text. Vectors are int8, and only their directions count."""

    bags: sparse.csr_array
    details: np.ndarray
    meanings: np.ndarray  # from the transformer; without one, it has no columns
    distinctness: np.ndarray

    def __len__(self) -> int:
        return len(self.details)

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.bags[rows], self.details[rows], self.meanings[rows], self.distinctness[rows])

    def with_meanings(self, vectors: np.ndarray) -> "Features":
        return replace(self, meanings=quantize(vectors))

    def to_arrays(self) -> dict[str, np.ndarray]:
        bags = {"weights": self.bags.data, "columns": self.bags.indices, "ends": self.bags.indptr}
        return bags | {"details": self.details, "meanings": self.meanings, "distinctness": self.distinctness}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Features":
        details = arrays["details"]
        bags = sparse.csr_array((arrays["weights"], arrays["columns"], arrays["ends"]), shape=(len(details), COLUMNS))
        return cls(bags, details, arrays["meanings"], arrays["distinctness"])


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
    """`keys` are the bags' columns that two or more of the `total` documents had, and `frequencies` how many did."""

    detail: DetailEncoder
    cleaner: Cleaner = field(default_factory=Cleaner)
    keys: np.ndarray = field(default_factory=lambda: np.array([COLUMNS], np.int32))
    frequencies: np.ndarray = field(default_factory=lambda: np.ones(1, np.int32))
    total: int = 0

    @classmethod
    def learn(
        cls,
        start: DetailEncoder,
        texts: Sequence[str],
        *,
        keep_boilerplate: bool = False,
        shared: SharedWork = ALONE,
        teach: BackboneTeacher | None = None,
    ) -> tuple["Featurizer", Features]:
        """A featurizer for `texts`, and their features."""
        blank = cls(start, Cleaner() if keep_boilerplate else Cleaner.learn(texts))
        codec = Codec(_Counts.to_bytes, _Counts.from_bytes)
        count = shared.prepare(
            blank._count, lambda: _batches(texts), lambda: sha256(blank.to_bytes()).hexdigest(), codec
        )
        batches = list(map(count, _batches(texts)))
        keys, frequencies = np.unique(np.concatenate([batch.bags.indices for batch in batches]), return_counts=True)
        titles = sparse.vstack([batch.title_tokens for batch in batches], "csr")
        bodies = sparse.vstack([batch.body_tokens for batch in batches], "csr")
        if teach and not has_bodies(bodies):
            start = teach(start, titles + bodies, list(map(blank.cleaner.strip, texts)))
        featurizer = replace(
            blank,
            detail=start.learn(titles, bodies),
            keys=np.append(keys[frequencies > 1], blank.keys),  # the last key is above all, and ends every search
            frequencies=np.append(frequencies[frequencies > 1], 1).astype(np.int32),
            total=len(texts),
        )
        return featurizer, _join([featurizer._weigh(batches.pop(0)) for _ in range(len(batches))])

    def __call__(self, texts: Sequence[str]) -> Features:
        return _join([self._weigh(self._count(batch)) for batch in _batches(texts)])

    def frequency(self, keys: np.ndarray) -> np.ndarray:
        """How many documents had each column. One that was rare or unseen counts as 1."""
        places = np.searchsorted(self.keys, keys.astype(self.keys.dtype, copy=False))
        return np.where(self.keys[places] == keys, self.frequencies[places], 1)

    def to_bytes(self) -> bytes:
        detail = self.detail
        settings = {
            "tokenizer": detail.tokenizer and detail.tokenizer.to_str(),
            "unknown_id": detail.unknown_id,
            "has_bodies": detail.has_bodies,
            "cleaner": self.cleaner.to_dict(),
            "total": self.total,
        }
        arrays = {"table": detail.table, "rarities": detail.rarities, "landmarks": detail.landmarks, "keys": self.keys}
        arrays |= {"frequencies": self.frequencies, "settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)}
        return safetensors.save(arrays)

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Featurizer":
        arrays = safetensors.load(saved)
        settings = json.loads(arrays["settings"].tobytes())
        tokenizer = settings["tokenizer"] and Tokenizer.from_str(settings["tokenizer"])
        tables = (arrays[name] for name in ("table", "rarities", "landmarks"))
        detail = DetailEncoder(tokenizer, settings["unknown_id"], settings["has_bodies"], *tables)
        cleaner = Cleaner.from_dict(settings["cleaner"])
        return cls(detail, cleaner, arrays["keys"], arrays["frequencies"], settings["total"])

    def _count(self, texts: list[str]) -> _Counts:
        parts = [split_title(self.cleaner.strip(text)) for text in texts]
        titles, bodies = map(list, zip(*parts, strict=True))
        title_terms, body_terms = list(map(terms_of, titles)), list(map(terms_of, bodies))
        return _Counts(
            count_bags(titles, title_terms, body_terms),
            self.detail.tokenize(titles, title_terms),
            self.detail.tokenize(bodies, body_terms),
        )

    def _weigh(self, counts: _Counts) -> Features:
        bags = tf_idf(counts.bags, idf(self.frequency(counts.bags.indices), self.total))
        details = quantize(self.detail.encode(counts.title_tokens, counts.body_tokens))
        return Features(bags, details, details[:, :0], self.detail.distinctness(details))


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    starts = range(0, len(texts), BATCH_SIZE)
    for start in tqdm(starts, "Reading", disable=None, leave=False) if len(starts) > 1 else starts:
        yield list(texts[start : start + BATCH_SIZE])


def quantize(vectors: np.ndarray) -> np.ndarray:
    """As int8 rows of one length, so that their distances, which are quicker than cosines, order them the same."""
    return np.rint(unit(vectors) * (TYPICAL_VALUE * vectors.shape[1] ** 0.5)).clip(-127, 127).astype(np.int8)


def _join(parts: list[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    details = np.vstack([part.details for part in parts])
    distinctness = np.concatenate([part.distinctness for part in parts])
    return Features(sparse.vstack([part.bags for part in parts], "csr"), details, details[:, :0], distinctness)
