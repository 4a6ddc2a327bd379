"""Data beyond --memory: the same model, within the cap, and nothing left behind."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import thalweg
from bench.process import measure

CAP = "--memory=24M"
MOST_RESIDENT = 100e6  # the cap, the program, and what comes in while a busy machine looks away


def digits(rng, rows, columns):
    """One digit in each cell, so that a small file is a large matrix."""
    X = rng.integers(0, 10, (columns, rows), np.int8)
    y = (X[0] - X[1] + 3 * rng.logistic(size=rows) > 0).astype(np.int8)
    return pl.DataFrame({f"x{j}": x for j, x in enumerate(X)} | {"y": y})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each data set takes over 200 MB to fit in memory."""
    folder, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    dense = digits(rng, 500_000, 50)
    dense.write_csv(folder / "dense.csv")
    for number, part in enumerate(dense.iter_slices(200_000)):
        with pa.output_stream(folder / f"part{number}.csv.zst") as file:
            file.write(part.write_csv().encode())
    dense.write_parquet(folder / "dense.parquet", row_group_size=len(dense))
    digits(rng, 5_000_000, 2).write_csv(folder / "narrow.csv")
    digits(rng, 20_000, 1200).write_csv(folder / "wide.csv")

    rows = 1_000_000
    digits(rng, rows, 3).with_columns(
        x2=pl.when(pl.col("x2") > 0).then("x2"),
        town=pl.format("t{}", pl.Series(rng.integers(0, 200, rows))),
        code=pl.format("c{}", pl.Series(rng.permutation(rows))),
        row_id=rng.permutation(rows),
    ).write_csv(folder / "mixed.csv")

    places = 1 + 200 * np.arange(30)[:, None] + rng.integers(0, 200, (30, 400_000))
    y = (np.sin(places[:3]).sum(axis=0) + rng.logistic(size=places.shape[1]) > 0).astype(int)
    pl.DataFrame([y, *places], orient="col").select(
        pl.nth(0), pl.exclude("column_0").cast(pl.String) + ":1"
    ).write_csv(folder / "sparse.svm", include_header=False, separator=" ")
    return folder


def assert_same(capped, whole):
    assert capped["status"] == "converged"
    assert capped["coef"] == pytest.approx(whole["coef"], 1e-6, 1e-8)
    assert capped["intercept"] == pytest.approx(whole["intercept"], 1e-6)
    assert (capped["stderr"] or {}) == pytest.approx(whole["stderr"] or {}, 1e-6)
    assert [note["code"] for note in capped["notes"]] == [note["code"] for note in whole["notes"]]


@pytest.mark.parametrize(
    "line",
    [
        "{fit} dense.csv -y y",
        "{fit} part*.csv.zst -y y --l1 1e-3",
        "cat dense.csv | {fit} - -y x0 --loss huber --l2 1e-3",
        "{fit} narrow.csv -y y",
        "{fit} wide.csv -y y --l1 1e-2",
        "{fit} mixed.csv -y y --holdout 0.2 --cv 2",
        "{fit} sparse.svm --l1 1e-4",
    ],
)
def test_the_cap_holds_and_the_model_is_the_same(cli, folder, line):
    fit = f"{shlex.quote(str(cli.path))} fit --json -q --threads=2"
    whole, capped = (
        measure(["/bin/sh", "-c", line.format(fit=command)], cwd=folder)
        for command in (fit, f"{fit} {CAP}")
    )
    assert capped.peak < MOST_RESIDENT < whole.peak / 2
    assert_same(json.loads(capped.output), json.loads(whole.output))


def test_parquet_is_streamed_even_within_a_row_group(folder):
    script = """if True:
        import sys, pyarrow.dataset, pyarrow.parquet, thalweg
        if sys.argv[1:]:
            print(*thalweg.fit("dense.parquet", "y", memory=sys.argv[1], threads=2).coef)"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    idle, capped, whole = (
        measure([sys.executable, "-c", script, *memory], cwd=folder, env=environment)
        for memory in ([], ["24M"], ["8G"])
    )
    assert capped.peak - idle.peak < MOST_RESIDENT < (whole.peak - idle.peak) / 2
    np.testing.assert_allclose(*(np.array(run.output.split(), float) for run in (capped, whole)))


@pytest.fixture(scope="module")
def partitioned(tmp_path_factory):
    """A frame, and its Parquet folder. The first file has integers where the others have none."""
    rng = np.random.default_rng(1)
    frame = digits(rng, 900, 2).with_columns(x0=pl.col("x0") + np.repeat([0, 0.5, 0.5], 300))
    frame = frame.with_columns(site=np.repeat(["a", "b", "c"], 300))
    root = tmp_path_factory.mktemp("sites")
    for (site,), rows in frame.group_by("site"):
        rows = rows.drop("site").cast({"x0": pl.Int64 if site == "a" else pl.Float64})
        rows.write_parquet(root / f"site={site}" / "0.parquet", mkdir=True)
    return frame, root


@pytest.mark.parametrize("kind", ["folder", "dataset", "filtered", "scanner", "lazy", "stream"])
def test_a_data_set_gives_the_model_of_its_rows(partitioned, kind):
    frame, root = partitioned
    dataset = ds.dataset(root, frame.to_arrow().schema, partitioning="hive")
    source = {
        "folder": root,
        "dataset": dataset,
        "filtered": dataset.filter(ds.field("x1") > 2),
        "scanner": dataset.scanner(),
        "lazy": frame.lazy(),
        "stream": frame.to_arrow().to_reader(100),
    }[kind]
    model = thalweg.fit(source, "y")
    expected = thalweg.fit(frame.filter(pl.col("x1") > 2) if kind == "filtered" else frame, "y")
    assert model.feature_names == expected.feature_names
    np.testing.assert_allclose(model.coef, expected.coef, 1e-9)


def test_a_damaged_parquet_file_is_named_and_never_half_read(tmp_path):
    table = digits(np.random.default_rng(2), 1000, 2).to_arrow()
    for name in ("good", "torn"):
        pq.write_table(table, tmp_path / f"{name}.parquet")
    with (tmp_path / "torn.parquet").open("r+b") as file:
        file.write(b"PAR1" + b"\xff" * 200)
    with pytest.raises(OSError, match=r"torn\.parquet"):
        thalweg.fit(tmp_path, "y")


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        (["sparse.svm", "--loss=hinge"], 2, "visiting the rows at random"),
        (["wide.csv", "-y", "y"], 2, "cannot be streamed and needs --memory 45M"),
        (["mixed.csv", "-y", "y", "-x", "code"], 1, "distinct texts, too many to keep"),
    ],
)
def test_what_cannot_be_streamed_is_refused(cli, folder, words, code, reason):
    assert reason in cli("fit", folder / words[0], *words[1:], CAP, code=code).stderr


def test_a_spill_is_private_and_ends_with_a_killed_process(cli, folder, tmp_path):
    words = [cli.path, "fit", "-", "-y", "y", CAP]
    with subprocess.Popen(words, stdin=subprocess.PIPE, env={"TMPDIR": tmp_path}) as process:
        try:
            process.stdin.write((folder / "dense.csv").read_bytes())
            opened = Path(f"/proc/{process.pid}/fd").iterdir()
            spills = [each.stat() for each in opened if each.readlink().parent == tmp_path]
        finally:
            process.kill()
    assert {(spill.st_nlink, spill.st_mode & 0o777) for spill in spills} == {(0, 0o600)}
    assert not list(tmp_path.iterdir())


# The rows take 120 MB. The smaller disk fills as they are read, and the larger during the fit.
@pytest.mark.parametrize("disk", ["50M", "250M"])
def test_a_full_disk_is_exit_1_and_spares_the_old_model(cli, folder, tmp_path, disk):
    (tmp_path / "disk").mkdir()
    (tmp_path / "m.json").write_text("old")
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    on_small_disk += [f'mount -t tmpfs -o size={disk} none disk && TMPDIR=disk "$@"', "sh"]
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    if subprocess.run([*on_small_disk, "true"], check=False, **options).returncode != 0:
        pytest.skip("this user may not mount a file system of their own")

    words = [cli.path, "fit", folder / "narrow.csv", "-y", "y", "-o", "m.json", CAP]
    run = subprocess.run([*on_small_disk, *words], check=False, **options)
    assert run.returncode == 1
    assert "cannot be spilled to disk" in run.stderr
    assert "No space left on device" in run.stderr
    assert (tmp_path / "m.json").read_text() == "old"


def test_the_benchmark_runs(tmp_path):
    subprocess.run(
        [
            sys.executable,
            "-m",
            "bench.out_of_core",
            "--scale=0.003",
            "--repeats=1",
            "--memory=16M",
            "--alone",
        ],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"THALWEG_BENCH_CACHE": str(tmp_path)},
        check=True,
    )
