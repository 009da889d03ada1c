"""Parquet and Arrow files, and Datasets in memory."""

import gzip
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
from huggingface_hub.errors import HfHubHTTPError

from ...errors import UserError, first_line
from ..columns import EVERY_COLUMN, TRACKER_NAMES, column_key
from .json_records import with_nested_columns

BATCH_ROWS = 1024


def read_parquet(stream: IO[bytes], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    with _random_access(stream) as source, _explained("Parquet"):
        file = ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        batches = file.iter_batches(BATCH_ROWS, columns=_chosen(file.schema_arrow, wanted), use_threads=False)
        yield from rows_of(batches, file.schema_arrow, wanted)


def read_ipc(stream: IO[bytes], name: str, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    """`datasets` writes Arrow's stream format, and pandas its file format."""
    with _random_access(stream) as source, _explained("Arrow"):
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        reader = pa.ipc.open_file(source) if is_file else pa.ipc.open_stream(source)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        yield from rows_of(batches, reader.schema, wanted)


def rows_of(batches: Iterable[Any], schema: pa.Schema, wanted: frozenset[str]) -> Iterator[dict[str, Any]]:
    """Columns that are not wanted stay unread, and are None in every row."""
    chosen, unread = _chosen(schema, wanted), dict.fromkeys(schema.names)
    asked = {name for name in chosen if not wanted or column_key(name) in _roots(wanted) - {"date", "labels"}}
    parents = {key.partition(".")[0] for key in wanted if "." in key}
    # A map may have any number of keys, so they become columns only where one is asked for.
    nested = [
        field.name
        for field in schema
        if field.name in chosen
        and (pa.types.is_struct(field.type) or (pa.types.is_map(field.type) and column_key(field.name) in parents))
    ]

    def as_rows(batch: Any) -> Iterator[dict[str, Any]]:
        for cells in zip(*(_cells(name, batch.column(name), name in asked) for name in chosen), strict=True):
            row = unread | dict(zip(chosen, cells, strict=True))
            yield row | with_nested_columns({name: row[name] for name in nested}) if nested else row

    slices = (batch.slice(start, BATCH_ROWS) for batch in batches for start in range(0, batch.num_rows, BATCH_ROWS))
    rows = chain.from_iterable(map(as_rows, slices))
    if b"ClassLabel" not in (schema.metadata or {}).get(b"huggingface", b""):
        return rows
    from datasets import Features

    return with_label_names(rows, Features.from_arrow_schema(schema))


def with_label_names(rows: Iterable[dict[str, Any]], features: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Replace the numbers in `ClassLabel` columns, and in lists of them, by their names."""
    labels: dict[str, dict[str | int, str | None]] = {}
    for column, feature in features.items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            by_number = {-1: None, **dict(enumerate(names))}
            labels[column] = {key: name for number, name in by_number.items() for key in (number, str(number))}
            labels[column].update(zip(names, names, strict=True))  # a name may itself look like a number

    def named(cell: Any, names: dict[Any, Any]) -> Any:
        if not isinstance(cell, list):
            return names.get(cell, cell)
        if len(cell) > 2 and len(cell) - 1 in names and all(item in (0, 1, "0", "1") for item in cell):
            cell = [number for number, item in enumerate(cell) if int(item)]  # a 0 or 1 for each class
        return [named(item, names) for item in cell]

    for row in rows:
        yield row | {column: named(row[column], names) for column, names in labels.items() if column in row}


def _cells(name: str, column: Any, asked: bool) -> list[Any]:
    """Arrow holds values that Python cannot, such as the year 99999. They become text, or else stay empty."""
    if pa.types.is_timestamp(column.type) and column.type.tz:  # Python may not know the zone
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    for convert in (lambda: column, lambda: column.cast(pa.string())):
        with suppress(pa.ArrowException, ValueError, OverflowError, TypeError):
            return convert().to_pylist(maps_as_pydicts="lossy" if asked and "map<" in str(column.type) else None)
    if asked:
        raise UserError(f'the column "{name}" holds values that are not valid as {column.type}. Export it again.')
    return [None] * len(column)


def _roots(wanted: frozenset[str]) -> frozenset[str]:
    return wanted | {key.partition(".")[0] for key in wanted}


def _chosen(schema: pa.Schema, wanted: frozenset[str]) -> list[str]:
    """Arrow cannot pick a column by a name that two share."""
    names = [name for name in schema.names if len(schema.get_all_field_indices(name)) == 1]
    roots = _roots(wanted | TRACKER_NAMES)
    return [name for name in names if not wanted or EVERY_COLUMN in wanted or column_key(name) in roots] or names[:1]


@contextmanager
def _random_access(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """These formats are read from their end, and gzip can only start over."""
    if not isinstance(stream, gzip.GzipFile):
        yield stream
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy


@contextmanager
def _explained(kind: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError:  # an OSError too, but no fault of the file
        raise
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"it cannot be read as {kind} ({first_line(error)}). Export or copy it again.") from error
