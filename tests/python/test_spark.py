"""Spark, in local mode, gives the model of one process."""

import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import thalweg
from thalweg.spark._hub import Hub, Rank

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

POLICIES = Path(__file__).parents[2] / "examples/data/policies-synthetic.csv"


@pytest.fixture(scope="module")
def spark():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(thalweg.__file__).parents[1]))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.ui.enabled": False,
            "spark.sql.execution.arrow.maxRecordsPerBatch": 700,
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def table():
    table = pd.read_csv(POLICIES, keep_default_na=False, na_values=["", "?"])
    return table.sort_values("region", ignore_index=True)


@pytest.fixture(scope="module")
def frame(spark, table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    for start in range(0, len(table), 1000):
        table[start : start + 1000].to_parquet(folder / f"{start}.parquet", index=False)
    return spark.read.parquet(str(folder))


def test_a_raw_table_gives_the_model_of_one_process(frame, table, tmp_path):
    options = {"target": "claims", "exposure": "exposure", "quiet": True}
    model = thalweg.spark.fit(frame, output=tmp_path / "model.json", **options)
    alone = thalweg.fit(table, **options)

    assert (model.feature_names, model.rows_used) == (alone.feature_names, alone.rows_used)
    np.testing.assert_allclose(model.coef, alone.coef, 1e-7)
    np.testing.assert_allclose(model.stderr, alone.stderr, 1e-7)
    np.testing.assert_array_equal(thalweg.load(tmp_path / "model.json").coef, model.coef)

    scored = model.predict(frame).toArrow().to_pandas()
    expected = alone.predict(scored.drop(columns="prediction"), quiet=True)
    assert len(scored) == len(table)
    np.testing.assert_allclose(scored["prediction"], expected, 1e-7)


def test_classes_are_scored_as_labels_or_arrays(frame, table):
    model = thalweg.fit(table, target="cover", features="age", missing="drop", quiet=True)
    rows = frame.select("age")
    scored = model.predict(rows).withColumnRenamed("prediction", "shares")
    scored = thalweg.spark.predict(model, scored, "class").toArrow().to_pandas()

    known = scored["age"].notna()
    assert 0 < known.sum() < len(scored)
    assert scored[~known].isna().all(axis=None)
    ages = scored.loc[known, ["age"]]
    np.testing.assert_allclose(np.stack(scored["shares"][known]), model.predict(ages))
    assert list(scored["prediction"][known]) == list(model.predict(ages, "class"))


def test_numbers_keep_their_names_order_and_gaps(spark):
    columns = [
        f"cast(if(id % {7 + place} = 0, null, pmod(hash(id, {place}), 99)) as {kind}) `a.{place}`"
        for place, kind in enumerate(["double", "int", "float", "int", "double", "float", "long"])
    ]
    rows = spark.range(0, 2000, numPartitions=2).selectExpr(*columns, "sin(id) y")
    model = thalweg.spark.fit(rows, "y", quiet=True)
    alone = thalweg.fit(rows.toArrow(), "y", quiet=True)
    assert model.feature_names == alone.feature_names
    np.testing.assert_allclose(model.coef, alone.coef, 1e-7)


def test_a_task_may_have_no_rows(spark):
    line = spark.range(0, 100, numPartitions=2).where("id < 40").selectExpr("id x", "3 * id + 1 y")
    model = thalweg.spark.fit(line, "y")
    np.testing.assert_allclose([model.intercept, *model.coef], [1, 3])


def test_one_tasks_bad_row_ends_the_fit_with_its_cause(spark):
    counts = spark.range(0, 100, numPartitions=2).selectExpr("id x", "if(id = 90, -1, id) y")
    with pytest.raises(ValueError, match="-1 is negative"):
        thalweg.spark.fit(counts, "y", loss="poisson")


def test_more_workers_than_slots_time_out(spark):
    rows = spark.range(0, 90, numPartitions=3).withColumn("y", F.rand(0))
    with pytest.raises(TimeoutError, match="of 3 tasks were ready"):
        thalweg.spark.fit(rows, "y", workers=3, timeout=0.3)


def test_a_killed_task_ends_the_job(spark):
    def loss(y, pred):
        if y.max() > 90:
            os._exit(1)
        return (y - pred) ** 2

    rows = spark.range(0, 100, numPartitions=2).selectExpr("id % 7 x", "id y")
    with pytest.raises(Exception, match="Python worker exited unexpectedly"):
        thalweg.spark.fit(rows, "y", loss=loss)


@pytest.mark.parametrize("options", [{"l3": 1}, {"callback": print}, {"weights": [1.0]}], ids=str)
def test_wrong_options_are_refused_on_the_driver(frame, options):
    with pytest.raises(TypeError, match=next(iter(options))):
        thalweg.spark.fit(frame, "claims", **options)


def test_the_hub_lets_in_only_callers_with_its_key():
    with closing(Hub("127.0.0.1", "127.0.0.1", 30)) as hub, ThreadPoolExecutor(2) as pool:
        hub.start(2)
        with socket.create_connection(("127.0.0.1", hub.invitation.port), 30) as stranger:
            stranger.sendall(bytes(36))
            assert stranger.recv(1) == b""
        ranks = list(pool.map(Rank, [hub.invitation] * 2, range(2)))
        sums = pool.map(lambda rank: rank.allreduce(np.full(3, rank.rank + 1.0)), ranks)
        np.testing.assert_array_equal(list(sums), np.full((2, 3), 3.0))

        ranks[1].close()
        with pytest.raises(ConnectionError):
            ranks[0].allgather(b"x")
        ranks[0].close()
