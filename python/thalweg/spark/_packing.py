"""Numbers travel as one array for each type, which Spark writes twice as fast as many columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import functions
from pyspark.sql.types import DoubleType, FloatType, IntegralType

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Packing:
    """The columns' names, and for each column that travels, the places of those that it holds."""

    names: list[str]
    groups: list[list[int]]

    @classmethod
    def of(cls, df: DataFrame) -> Packing:
        groups: dict[object, list[int]] = {}
        for place, field in enumerate(df.schema):
            is_number = isinstance(field.dataType, DoubleType | FloatType | IntegralType)
            groups.setdefault(field.dataType if is_number else place, []).append(place)
        return cls(df.columns, list(groups.values()))

    def pack(self, df: DataFrame) -> DataFrame:
        plain = [f"c{place}" for place in range(len(self.names))]  # with no dots to quote
        members = ([plain[place] for place in group] for group in self.groups)
        return df.toDF(*plain).select(
            [functions.array(names) if len(names) > 1 else names[0] for names in members]
        )

    def unpack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns: dict[int, pa.Array] = {}
        for group, packed in zip(self.groups, batch.columns, strict=True):
            split = _split(packed, len(group)) if len(group) > 1 else [packed]
            columns.update(zip(group, split, strict=True))
        return pa.record_batch([columns[place] for place in sorted(columns)], self.names)


def _split(lists: pa.ListArray, width: int) -> Iterator[pa.Array]:
    rows = len(lists)
    by_column = lists.flatten().take(_transposition(rows, width))
    return (by_column.slice(column * rows, rows) for column in range(width))


@lru_cache(maxsize=8)
def _transposition(rows: int, width: int) -> pa.Array:
    return pa.array(np.arange(rows * width, dtype=np.int32).reshape(rows, width).T.ravel())
