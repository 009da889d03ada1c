"""Encoding that remembers: a model encodes each distinct text once, whatever file or row it comes from."""

import logging
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
from huggingface_hub import constants
from tqdm.auto import tqdm

from .coverage import report_unread
from .data.corpus import Encoder
from .shards import read_shard, store_shard

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
KEY_BYTES = 16
# Each shard is saved as soon as it is full, so an interrupted run loses little.
SHARD_SIZE = 8192


def encode_cached(model: Encoder, texts: Sequence[str]) -> np.ndarray:
    """`model.encode(texts)`, taking from the disk every vector that it made before. Warns of unread text."""
    report_unread(model, texts)
    folder = Path(constants.HF_ASSETS_CACHE, "keygen2vec", f"vectors-{FORMAT_VERSION}", model.fingerprint())
    first_rows: dict[bytes, int] = {}
    source_rows = np.array([first_rows.setdefault(_key(text), row) for row, text in enumerate(texts)])
    vectors = np.empty((len(texts), model.encode([""]).shape[1]), dtype=np.float32)

    missing = dict(first_rows)
    for shard in _read_shards(folder):
        rows = np.array([missing.pop(key, -1) for key in shard["key"].tolist()])
        vectors[rows[rows >= 0]] = shard["vector"][rows >= 0]
        if not missing:
            break
    if missing:
        _encode_missing(model, texts, missing, vectors, folder)

    repeats = np.flatnonzero(source_rows != np.arange(len(texts)))
    vectors[repeats] = vectors[source_rows[repeats]]
    return vectors


def _key(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=KEY_BYTES).digest()


def _read_shards(folder: Path) -> Iterator[np.ndarray]:
    return (shard for path in sorted(folder.glob("*.npy")) if (shard := read_shard(path)) is not None)


def _encode_missing(
    model: Encoder, texts: Sequence[str], missing: dict[bytes, int], vectors: np.ndarray, folder: Path
) -> None:
    """Fill the missing rows of `vectors`, and store them."""
    keys, rows = list(missing), list(missing.values())
    record = np.dtype([("key", f"V{KEY_BYTES}"), ("vector", np.float32, vectors.shape[1:])])
    if len(rows) > SHARD_SIZE:
        logger.info(f"Encoding {len(rows):,} new texts. Their vectors are kept in {folder.parent}.")
    can_store = True
    with tqdm(total=len(rows), desc="Encoding", unit=" texts", disable=None, leave=False, delay=2) as progress:
        for start in range(0, len(rows), SHARD_SIZE):
            shard_rows = rows[start : start + SHARD_SIZE]
            shard = np.empty(len(shard_rows), record)
            shard["key"] = keys[start : start + SHARD_SIZE]
            shard["vector"] = vectors[shard_rows] = model.encode([texts[row] for row in shard_rows])
            can_store = can_store and store_shard(shard, folder)
            progress.update(len(shard))
