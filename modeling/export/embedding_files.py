"""Writing documents' vectors to a file, a batch at a time, so that memory stays flat."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import UserError
from ..outputs import staged_file

Encoded = Iterator[tuple[list[str], np.ndarray]]


def write_embeddings(model: Any, batches: Iterable[dict[str, list]], path: Path) -> int:
    """One row for each document, in order: a matrix in `.npy`, or `id` and `embedding` in `.parquet`."""
    writers = {".npy": _write_npy, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise UserError(f"Cannot tell the format of {path}. End --out in .npy or .parquet.")
    width = model.encode([]).shape[1]
    if path.exists() and path.suffix.lower() == ".parquet" and not _holds_embeddings(path):
        raise UserError(f"{path} already holds other work. Give --out a new file.")
    with staged_file(path) as staged:
        encoded = ((batch["id"], model.encode(batch["text"])) for batch in batches)
        return writers[path.suffix.lower()](encoded, width, staged)


def _holds_embeddings(path: Path) -> bool:
    try:
        return pq.read_schema(path).names == ["id", "embedding"]
    except (pa.ArrowException, OSError):
        return False


def _write_npy(encoded: Encoded, width: int, path: Path) -> int:
    header = {"descr": "<f4", "fortran_order": False}
    rows = 0
    with path.open("wb") as file:
        # NumPy pads the header so that the row count can be filled in later.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, width)})
        for _, vectors in encoded:
            file.write(vectors.astype("<f4", copy=False).tobytes())
            rows += len(vectors)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, width)})
    return rows


def _write_parquet(encoded: Encoded, width: int, path: Path) -> int:
    schema = pa.schema({"id": pa.string(), "embedding": pa.list_(pa.float32(), width)})
    rows = 0
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for ids, vectors in encoded:
            writer.write_table(
                pa.table([ids, pa.FixedSizeListArray.from_arrays(vectors.ravel(), width)], schema=schema)
            )
            rows += len(ids)
    return rows
