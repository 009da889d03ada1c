"""Writing documents' vectors to a file, a batch at a time, so that memory stays flat."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..data.columns import Columns
from ..data.corpus import Corpus, DataSource
from ..data.sources import Source
from ..data.writers import check_outside_data
from ..errors import UserError, option
from ..loading import check_task
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import VectorTask
from ..text.coverage import reporting_unread
from ..utils.outputs import claim_output, staged_file
from ..utils.processes import ARRAY, is_main, shared_work
from ..utils.protocols import Encoder

logger = logging.getLogger(__name__)

Encoded = Iterator[tuple[list[str], np.ndarray]]


def embed_documents(
    model: Encoder,
    documents: Source,
    out: str | Path,
    *,
    task: VectorTask = "topic",
    columns: Columns | None = None,
    split: str | None = None,
) -> int:
    """Write a vector for each document, in order and in flat memory, and return how many.

    Under `accelerate launch` the processes share the rows. The first one writes, and the others return 0.

    Args:
        model: a trained model of either kind.
        documents: any source that `load_documents` takes.
        out: a `.npy` for a matrix, or a `.parquet` for the columns `id` and `embedding`.
        task: "topic" for the vector that groups texts, or "search" for the one that finds similar ones.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    check_task(model, task)
    vectors_of = partial(model.encode, task=task) if isinstance(model, KeyGen2VecModel) else model.encode
    path, columns = Path(out), (columns or Columns()).remembering(model)
    source = DataSource(documents, columns, split, keywords="ignored", other_columns=False)
    if path.suffix.lower() not in (".npy", ".parquet"):
        raise UserError(f"Cannot tell the format of {path}. End {option('out')} in .npy or .parquet.")
    check_outside_data(path, [documents])
    with shared_work(documents, path, partial(claim_output, path, "vectors", inputs=[documents])) as shared:
        encode = shared.prepare(
            vectors_of, lambda: (batch.texts for batch in source.batches()), lambda: [model.fingerprint(), task], ARRAY
        )
        if not is_main():
            return 0
        batches = reporting_unread(model, _counting_empty_texts(source.batches()), "embedding")
        encoded = ((batch.ids, encode(batch.texts)) for batch in batches)
        write = _write_npy if path.suffix.lower() == ".npy" else _write_parquet
        with staged_file(path) as staged:
            return write(encoded, vectors_of([]).shape[1], staged)


def _counting_empty_texts(batches: Iterable[Corpus]) -> Iterator[Corpus]:
    rows = empty = 0
    for batch in batches:
        rows, empty = rows + len(batch), empty + batch.texts.count("")
        yield batch
    if empty:
        logger.warning(f"Rows with no text: {empty:,} of {rows:,}. If that is wrong, name it with {option('text')}.")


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
