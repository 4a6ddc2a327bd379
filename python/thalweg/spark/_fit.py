"""Each task is one rank of a collective fit, and holds its share of the rows throughout."""

from __future__ import annotations

import itertools
import pickle
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.pandas.types import to_arrow_schema

from thalweg import _core, _rows
from thalweg._model import Model
from thalweg._settings import encode
from thalweg.spark._hub import Hub, Invitation, Rank
from thalweg.spark._packing import Packing

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from thalweg._records import FilePath


def fit(
    df: DataFrame,
    target: str,
    *,
    workers: int | None = None,
    timeout: float = 600.0,
    quiet: bool = False,
    output: FilePath | None = None,
    **options: Any,
) -> Model:
    """The model that `thalweg.fit` would give on all the rows of `df`, with the same options.

    `workers` tasks, by default one for each of the cluster's slots, load the rows once and must
    then all run at the same time. The first to be ready waits `timeout` seconds for the others.
    """
    for name in ("callback", "communicator", "report", "test", "trace"):
        if options.get(name) is not None:
            raise TypeError(f"{name} does not work on Spark, where the fit runs in other processes")
    if _rows.take_columns(dict(options), ("weights", "offset", "exposure")):
        raise TypeError("on Spark, weights, offset and exposure must name columns")

    context = df.sparkSession.sparkContext
    settings = context.getConf()
    cpus = int(settings.get("spark.task.cpus", "1"))
    options = {"threads": cpus, **options, "target": target}
    _core.run_count(encode(options, "fit"))  # a wrong option should not cost a job

    packing = Packing.of(df)
    # Barrier mode would promise the slots, but allows no coalescing: it would shuffle every row.
    shares = packing.pack(df).coalesce(workers or max(context.defaultParallelism // cpus, 1))
    host = settings.get("spark.driver.host", "localhost")
    with closing(Hub(host, settings.get("spark.driver.bindAddress", host), timeout)) as hub:
        task = partial(_fit_share, hub.invitation, to_arrow_schema(df.schema), packing, options)
        job = shares.mapInArrow(task, "outcome binary").rdd  # fixes the number of tasks
        if job.getNumPartitions() == 0:
            raise ValueError("the data has no rows")
        hub.start(job.getNumPartitions())
        rows = job.collect()

    outcomes = [pickle.loads(row.outcome) for row in rows]
    failures = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    if failures:
        raise hub.failure or min(failures, key=lambda error: isinstance(error, ConnectionError))
    model: Model = outcomes[0]
    model._announce(quiet)
    if output is not None:
        model.save(output)
    return model


def _fit_share(
    invitation: Invitation,
    schema: pa.Schema,
    packing: Packing,
    options: dict[str, Any],
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Yields the model or the failure. Raising would make Spark retry a task that cannot rejoin."""
    batches = map(packing.unpack, batches)
    try:
        outcome: Model | Exception | None = _load_and_fit(invitation, schema, options, batches)
    except Exception as error:
        outcome = error
    yield pa.record_batch({"outcome": [pickle.dumps(outcome)]})


def _load_and_fit(
    invitation: Invitation,
    schema: pa.Schema,
    options: dict[str, Any],
    batches: Iterator[pa.RecordBatch],
) -> Model | None:
    task = TaskContext.get()
    assert task is not None
    first = list(itertools.islice(batches, 1))
    rows = pa.RecordBatchReader.from_batches(
        first[0].schema if first else schema, itertools.chain(first, batches)
    )
    with ExitStack() as stack:
        # Until it joins, Spark can retry a task. One that fails joins too, or all would wait.
        try:
            data = _rows.borrow(rows, encode(options, "fit"))
        finally:
            rank = stack.enter_context(closing(Rank(invitation, task.partitionId())))
        handle = _core.solve(data, encode({**options, "communicator": rank}, "fit"))
    return Model(handle) if rank.rank == 0 else None
