"""The one cache on the disk, for vectors that are slow to make. Losing any of it costs only time."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from shutil import rmtree
from uuid import uuid4

import numpy as np
from huggingface_hub import constants

from ..errors import first_line
from .outputs import staged_file
from .progress import progress_bar
from .protocols import Encoder

logger = logging.getLogger(__name__)

KEY_BYTES = 16
SHARD_SIZE = 4096  # each shard is saved as soon as it is full, so an interrupted run loses little
MOST_MODELS, MOST_BYTES = 3, 2_000_000_000  # for each kind of vector


def cache_folder(kind: str, name: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "keygen2vec", kind, name)


def encode_cached(model: Encoder, texts: Sequence[str]) -> np.ndarray:
    """`model.encode(texts)`. A model encodes each distinct text once, whatever file or row it comes from."""
    return cached_vectors(
        cache_folder("vectors-1", model.fingerprint()),
        texts,
        model.encode([""]).shape[1],
        lambda rows: model.encode([texts[row] for row in rows]),
    )


def cached_vectors(
    folder: Path, names: Sequence[str], width: int, compute: Callable[[list[int]], np.ndarray]
) -> np.ndarray:
    """A vector for each of `names`. `compute` is given the rows of those that `folder` does not hold yet."""
    first_rows: dict[bytes, int] = {}
    source_rows = np.array([first_rows.setdefault(_key(name), row) for row, name in enumerate(names)], np.int64)
    vectors, missing = np.empty((len(names), width), np.float32), dict(first_rows)
    for shard in _read_shards(folder):
        rows = np.array([missing.pop(key, -1) for key in shard["key"].tolist()])
        vectors[rows[rows >= 0]] = shard["vector"][rows >= 0]
        if not missing:
            break
    if missing:
        _compute_missing(missing, vectors, compute, folder)
    _evict(folder)

    repeats = np.flatnonzero(source_rows != np.arange(len(names)))
    vectors[repeats] = vectors[source_rows[repeats]]
    return vectors


def _key(name: str) -> bytes:
    return blake2b(name.encode(errors="surrogatepass"), digest_size=KEY_BYTES).digest()


def _read_shards(folder: Path) -> Iterator[np.ndarray]:
    """A damaged file is removed, so that what it held is made again."""
    for path in sorted(folder.glob("*.npy")):
        try:
            yield np.load(path, mmap_mode="r")
        except (ValueError, EOFError):
            logger.info(f"The cached file {path} is damaged, so its vectors are made again.")
            with suppress(OSError):
                path.unlink()
        except OSError as error:
            logger.debug(f"Skipped {path}: {first_line(error)}")


def _compute_missing(
    missing: dict[bytes, int], vectors: np.ndarray, compute: Callable[[list[int]], np.ndarray], folder: Path
) -> None:
    """Fill the missing rows of `vectors`, and store them."""
    keys, rows = list(missing), list(missing.values())
    record = np.dtype([("key", f"V{KEY_BYTES}"), ("vector", np.float32, vectors.shape[1:])])
    if len(rows) > SHARD_SIZE:
        logger.info(f"Computing {len(rows):,} new vectors. They are kept in {folder.parent}.")
    can_store = True
    with progress_bar(desc="Encoding", total=len(rows)) as bar:
        for start in range(0, len(rows), SHARD_SIZE):
            shard_rows = rows[start : start + SHARD_SIZE]
            shard = np.empty(len(shard_rows), record)
            shard["key"] = keys[start : start + SHARD_SIZE]
            shard["vector"] = vectors[shard_rows] = compute(shard_rows)
            can_store = can_store and _store_shard(shard, folder)
            bar.update(len(shard))


def _store_shard(shard: np.ndarray, folder: Path) -> bool:
    """Add a file to `folder`, and tell whether that worked."""
    try:
        with staged_file(folder / f"{uuid4().hex}.npy") as path:
            np.save(path, shard)
    except OSError as error:
        cause = getattr(error.__cause__, "strerror", None) or first_line(error)
        logger.warning(f"Cannot keep the vectors in {folder} ({cause}). Set HF_ASSETS_CACHE to a writable folder.")
        return False
    return True


def _evict(used: Path) -> None:
    """Keep the models that were used last and, of their shards, the newest that fit."""
    with suppress(OSError):  # the cache may be read-only, or another run may be evicting too
        os.utime(used)
        models = [used, *_newest_first(path for path in used.parent.iterdir() if path != used)]
        for folder in models[MOST_MODELS:]:
            rmtree(folder)
        room = MOST_BYTES
        for shard in (shard for folder in models[:MOST_MODELS] for shard in _newest_first(folder.glob("*.npy"))):
            room -= shard.stat().st_size
            if room < 0:
                shard.unlink()


def _newest_first(paths: Iterator[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)
