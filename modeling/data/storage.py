"""Batches in, a Dataset out, in flat memory and with no cache to go stale."""

import hashlib
import mmap
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from datasets import Dataset

TEXT = pa.string()
TEXTS = pa.list_(TEXT)


def to_dataset(batches: Iterable[dict[str, list[Any]]], types: dict[str, pa.DataType]) -> "Dataset":
    """The rows lie in a mapped file that has no name, so the system frees it even if the process is killed."""
    from datasets import Dataset

    schema = pa.schema(types)
    with TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                writer.write_table(pa.table(batch, schema=schema))
        file.seek(0)
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Dataset(pa.ipc.open_stream(pa.py_buffer(mapped)).read_all(), fingerprint=fingerprint)
