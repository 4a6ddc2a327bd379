"""Predictions as further columns of a Spark data frame."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from thalweg._model import Model

Kind = Literal["response", "link", "class"]


def predict(model: Model, df: DataFrame, kind: Kind = "response", **options: Any) -> DataFrame:
    """`df` with a `prediction` column, which is null where a row can have none.

    Under softmax that is an array, in the order of `model.classes`, unless `kind` is "class".
    """
    if "prediction" in map(str.lower, df.columns):
        raise ValueError("the data frame already has a column 'prediction'; drop or rename it")
    if kind == "class" and model.classes is not None:
        result = pa.array(model.classes).type
    else:
        result = pa.list_(pa.float64()) if model.coef.ndim == 2 else pa.float64()
    schema = StructType([*df.schema, StructField("prediction", from_arrow_type(result))])
    return df.mapInArrow(partial(_predict_batches, model, kind, options, result), schema)


def _predict_batches(
    model: Model,
    kind: Kind,
    options: dict[str, Any],
    result: pa.DataType,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        values = model.predict(batch, kind, quiet=True, **options)
        if values.ndim == 1:
            column = pa.array(values, result, from_pandas=True)
        else:
            starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
            missing = pa.array(np.isnan(values[:, 0]))
            column = pa.ListArray.from_arrays(starts, values.ravel(), mask=missing)
        yield batch.append_column("prediction", column)
