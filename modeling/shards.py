"""The files of a cache. Each is written whole, and losing one costs only time."""

import logging
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

from .errors import first_line
from .outputs import staged_file

logger = logging.getLogger(__name__)


def read_shard(path: Path) -> np.ndarray | None:
    """The array at `path`. A damaged file is removed, so that what it held is made again."""
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError):
        logger.info(f"The cached file {path} is damaged, so its vectors are made again.")
        with suppress(OSError):
            path.unlink()
    except OSError as error:
        logger.debug(f"Skipped {path}: {first_line(error)}")
    return None


def store_shard(shard: np.ndarray, folder: Path) -> bool:
    """Add a file to `folder`, and tell whether that worked."""
    try:
        with staged_file(folder / f"{uuid4().hex}.npy") as path:
            np.save(path, shard)
    except OSError as error:
        cause = getattr(error.__cause__, "strerror", None) or first_line(error)
        logger.warning(f"Cannot keep the vectors in {folder} ({cause}). Set HF_ASSETS_CACHE to a writable folder.")
        return False
    return True
