"""Parquet data sets as Arrow streams. pyarrow's own scanner reads ahead without limit."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from thalweg import _core

if TYPE_CHECKING:
    from collections.abc import Iterator

    from thalweg._settings import Settings

BATCH_CELLS = 1 << 19
BUFFER_BYTES = 1 << 16  # for each column; without it, a row group is read whole


def open_paths(paths: list[Any]) -> Any:
    """Files, or one folder, in which the names of subfolders such as year=2024 are columns too."""
    names = list(map(os.fsdecode, paths))
    folder = len(names) == 1 and Path(names[0]).is_dir()
    source = {"source": names[0], "partitioning": "hive"} if folder else {"source": names}
    first = ds.dataset(**source)
    schemas = [first.schema, *(fragment.physical_schema for fragment in first.get_fragments())]
    return ds.dataset(**source, schema=pa.unify_schemas(schemas, promote_options="permissive"))


def read(dataset: Any, settings: Settings) -> _core.Data:
    """Takes a pyarrow Dataset or Scanner."""
    fragments = _plain_fragments(dataset)
    if fragments is None:
        scanner = dataset.scanner() if isinstance(dataset, ds.Dataset) else dataset
        return _core.from_arrow(scanner.to_reader().__arrow_c_stream__(), settings)

    failures: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            for fragment in fragments:
                yield from _batches(fragment, dataset.schema)
        except (Exception, KeyboardInterrupt) as failure:  # a stream would carry only its text
            failure.add_note(f"while reading {fragment.path}")
            failures.append(failure)

    stream = pa.RecordBatchReader.from_batches(dataset.schema, batches())
    data = _core.from_arrow(stream.__arrow_c_stream__(), settings)
    if failures:
        raise failures[0]
    return data


def _plain_fragments(dataset: Any) -> list[Any] | None:
    """None unless it is Parquet files with nothing to filter."""
    if not isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat):
        return None
    try:
        return list(dataset.get_fragments())
    except ValueError:  # it has a filter
        return None


def _batches(fragment: Any, schema: Any) -> Iterator[Any]:
    keys = ds.get_partition_keys(fragment.partition_expression)
    groups = [group.id for group in fragment.row_groups]
    with fragment.open() as source:
        file = pq.ParquetFile(source, buffer_size=BUFFER_BYTES, pre_buffer=False)
        stored = set(file.schema_arrow.names)
        for batch in file.iter_batches(max(BATCH_CELLS // len(schema), 1024), groups):
            if batch.schema != schema:
                columns = [
                    batch[field.name].cast(field.type)
                    if field.name in stored
                    else pa.repeat(pa.scalar(keys.get(field.name), field.type), len(batch))
                    for field in schema
                ]
                batch = pa.record_batch(columns, schema=schema)
            yield batch
