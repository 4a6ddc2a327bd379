"""Logistic regression on Spark local[2]: thalweg.spark beside MLlib, to the same objective."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

from bench import datasets
from bench.clock import BRIEF_SECONDS, Clock
from bench.places import BUILD
from bench.problem import Variant

ROWS, COLUMNS, FILES = 5_000_000, 50, 8
NAMES = [f"x{j}" for j in range(COLUMNS)]
ARRIVED = 1e-6


def write_files(X: np.ndarray, y: np.ndarray, folder: Path) -> None:
    for number, rows in enumerate(np.array_split(np.c_[X, y], FILES)):
        table = pa.table(list(np.asfortranarray(rows).T), names=[*NAMES[: X.shape[1]], "y"])
        pq.write_table(table, folder / f"{number}.parquet", use_dictionary=False)


def open_session(memory: str) -> SparkSession:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"spark.driver.memory": memory, "spark.ui.enabled": "false"}
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def cached(frame: DataFrame) -> DataFrame:
    frame.cache().count()
    return frame


def timed(repeats: int, fit: Callable[[], Any]) -> tuple[float, Any]:
    clock = Clock(repeats, BRIEF_SECONDS)
    for _ in clock:
        model = fit()
    return statistics.median(clock.seconds), model


def race_mllib(frame: DataFrame, best: float, repeats: int) -> tuple[float, Any]:
    """It gets its vectors ready made, and stops at the first iteration that arrives."""
    assembler = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features")
    vectors = cached(assembler.transform(frame).select("features", "y"))
    search = LogisticRegression(labelCol="y", tol=1e-8).fit(vectors)
    arrived = np.array(search.summary.objectiveHistory) <= best * (1 + ARRIVED)
    enough = int(arrived.argmax()) if arrived.any() else len(arrived)
    return timed(repeats, lambda: LogisticRegression(labelCol="y", maxIter=enough).fit(vectors))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.spark", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the number of rows")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    sys.path.insert(0, str(BUILD / "python"))
    import thalweg

    X, y = datasets.dense(ROWS, COLUMNS, "class", Variant(scale=arguments.scale))
    alone = thalweg.fit(X, y, quiet=True)

    def objective(intercept: float, coef: np.ndarray) -> float:
        z = X @ coef + intercept
        return float(np.mean(np.logaddexp(0, z) - y * z))

    best = objective(alone.intercept, alone.coef)
    memory = f"{1 + round(8 * arguments.scale)}g"
    with tempfile.TemporaryDirectory() as folder, open_session(memory) as session:
        write_files(X, y, Path(folder))
        frame = cached(session.read.parquet(folder))
        thalweg.spark.fit(frame, "y", quiet=True)  # warms the JVM, as the search does for MLlib
        ours, model = timed(arguments.repeats, lambda: thalweg.spark.fit(frame, "y", quiet=True))
        print(f"thalweg.spark: {ours:.2f} s", flush=True)
        theirs, peer = race_mllib(frame, best, arguments.repeats)
        iterations = peer.summary.totalIterations
        excess = objective(peer.intercept, peer.coefficients.toArray()) / best - 1

    difference = np.abs(model.coef - alone.coef).max() / np.abs(alone.coef).max()
    print(f"MLlib: {theirs:.2f} s, {iterations} iterations, {excess:.0e} above the optimum")
    print(f"ratio {theirs / ours:.2f}x; coefficients within {difference:.0e} of the fit in memory")
    return int(not difference < 1e-6)


if __name__ == "__main__":
    sys.exit(main())
