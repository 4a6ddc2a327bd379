"""thalweg-mpi gives what thalweg gives, once, and a failure on one rank ends the job."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.launcher import mpirun

OLD_MODEL = "the model of an earlier run"


@pytest.fixture
def program(cli):
    path = cli.path.with_name("thalweg-mpi")
    if not path.exists():
        pytest.skip("thalweg-mpi is not built")
    return path


@pytest.fixture
def mpi(cli, program):
    """As `cli`, after the number of ranks. `shell` runs first on each, with its rank in $RANK."""

    def run(ranks, *words, shell=":", **options):
        script = f'RANK=$OMPI_COMM_WORLD_RANK; {shell}; exec "$@"'
        launcher = type(cli)(cli.folder)
        launcher.path, *command = mpirun(ranks, "sh", "-c", script, "sh", program, *words)
        return launcher(*command, **options)

    return run


def table(rows=3000):
    """Sorted by the target. Only the last rows have the region `isle`, and only the first gaps."""
    rng = np.random.default_rng(0)
    age, region = rng.normal(45, 12, rows), rng.choice(["north", "south,\nfar", "west"], rows)
    merit = (age - 45) / 12 + (region == "west") + rng.logistic(size=rows)
    frame = pd.DataFrame({"age": age, "region": region, "merit": merit}).sort_values("merit")
    frame["lapsed"] = np.where(frame.merit > 0, "yes", "no")
    frame.iloc[-40:, 1] = "isle"
    frame.iloc[-5:, 3] = "no"
    frame.iloc[:30, 0] = np.nan
    return frame


def numbers(tree, path=""):
    if not isinstance(tree, dict):
        return {} if tree is None else {path: tree}
    return {k: v for key in tree for k, v in numbers(tree[key], f"{path}/{key}").items()}


def assert_same(together, alone):
    def findings(result):
        parts = ("objective", "l1", "intercept", "coef", "stderr", "rows", "metrics")
        return numbers({part: result.get(part) for part in parts})

    assert findings(together) == pytest.approx(findings(alone), rel=1e-6, abs=1e-9)
    assert together["notes"] == alone["notes"]


def complaints(run):
    return re.findall(r"^thalweg: (.*)", run.stderr, re.MULTILINE)


def assert_old_model_is_whole(folder):
    assert [path.read_text() for path in folder.glob("m.json*")] == [OLD_MODEL]


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_sorted_shards_give_the_model_of_one_process(cli, mpi, ranks):
    shards = [f"{number}.csv" for number in range(3)]
    for number, name in enumerate(shards):
        table()[1000 * number :][:1000].to_csv(cli.folder / name, index=False)
    words = "fit", *shards, "-y", "lapsed", "--drop", "merit"

    run = mpi(ranks, *words, "--json", "-o", "m.json")
    alone = cli.json(*words)
    assert {"region=isle", "age"} < alone["coef"].keys()
    assert_same(json.loads(run.stdout), alone)
    assert_same(cli.json("show", "m.json"), alone)
    notes = run.stderr.splitlines()
    assert notes[:-1] == [f"note: {note['message']}" for note in alone["notes"]]
    exchanges = re.fullmatch(rf"note: on {ranks} rank.*fitting .* (\d+) exchanges.*", notes[-1])
    assert (int(exchanges[1]) > alone["iterations"]) == (ranks > 1)


def test_an_elastic_net_is_validated_on_the_same_folds_and_test_file(cli, mpi):
    table().to_csv(cli.folder / "a.csv", index=False)
    table(500).to_csv(cli.folder / "b.csv", index=False)
    words = "fit", "a.csv", "-y", "merit", "--l1", "cv", "--l2", "0.1", "--test", "b.csv"
    assert_same(json.loads(mpi(2, *words, "--json").stdout), cli.json(*words))


def test_ranks_that_get_no_file_to_read_still_take_part(cli, mpi):
    rows = (f"{i % 3} {1 + i % 7}:{i % 5 / 4} {9 + i // 100}:1\n" for i in range(300))
    (cli.folder / "a.svm.gz").write_bytes(gzip.compress("".join(rows).encode()))
    words = "fit", "a.svm.gz", "--loss", "softmax", "--l2", "0.01"
    assert_same(json.loads(mpi(3, *words, "--json").stdout), cli.json(*words))


def test_a_descent_from_a_pipe_is_logged_traced_and_reported_once(cli, mpi, examples):
    rows = (examples / "commute-synthetic.csv").read_text()
    words = "fit", "-", "-y", "minutes", "--method", "gd", "--epochs", "40", "--log-every", "10"

    run = mpi(2, *words, "--trace", "t.csv", "--report", "r.html", "-q", input=rows)
    assert (run.stdout, run.stderr) == (cli(*words, input=rows).stdout, "")
    assert list(pd.read_csv(cli.folder / "t.csv").t) == [0, 10, 20, 30, 40]
    assert '"data_rows":0' in (cli.folder / "r.html").read_text()


def test_a_saved_model_is_evaluated_on_all_rows_and_predicts_each_once(cli, mpi):
    table().to_csv(cli.folder / "a.csv", index=False)
    cli("fit", "a.csv", "-y", "lapsed", "--drop", "merit", "-o", "m.json")
    files = "m.json", "a.csv"
    assert_same(json.loads(mpi(3, "eval", *files, "--json").stdout), cli.json("eval", *files))
    assert mpi(2, "predict", *files).stdout == cli("predict", *files).stdout


@pytest.mark.parametrize(
    ("last_row", "words", "code", "cause"),
    [
        ("12k,1", [], 1, "line 200002"),
        ("1,2,3", [], 1, "line 200002"),
        ("1,2", ["--loss", "poison"], 2, "poisson"),
        ("1,2", ["--trace", "absent/t.csv"], 1, "cannot write"),
        ("1,2", ["--method", "gd", "--lr", "9"], 4, "no minimum"),
    ],
)
def test_a_failure_is_told_once_in_the_words_of_one_process(cli, mpi, last_row, words, code, cause):
    rows = "".join(f"{i % 97},{i % 13}\n" for i in range(200_000))
    (cli.folder / "a.csv").write_text(f"x,y\n{rows}{last_row}\n")
    (cli.folder / "m.json").write_text(OLD_MODEL)
    words = "fit", "a.csv", "-y", "y", "-o", "m.json", *words

    [complaint] = complaints(mpi(2, *words, code=code))
    assert cause in complaint
    assert [complaint] == complaints(cli(*words, code=code))
    assert_old_model_is_whole(cli.folder)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit", "a.csv", "-y", "merit"], "rank 1: cannot open a.csv"),
        (["eval", "m.json", "a.csv"], "rank 1: cannot open m.json"),
    ],
)
def test_a_rank_that_lacks_a_file_is_named(cli, mpi, words, cause):
    table().to_csv(cli.folder / "a.csv", index=False)
    cli("fit", "a.csv", "-y", "merit", "-o", "m.json")
    (cli.folder / "empty").mkdir()
    [complaint] = complaints(mpi(2, *words, shell="[ $RANK = 0 ] || cd empty", code=1))
    assert complaint.startswith(cause)


def test_a_full_disk_under_the_output_keeps_the_old_model(cli, mpi):
    table().to_csv(cli.folder / "a.csv", index=False)
    (cli.folder / "m.json").write_text(OLD_MODEL)
    run = mpi(2, "fit", "a.csv", "-y", "merit", "-o", "m.json", "--trace", "/dev/full", code=1)
    assert complaints(run) == ["cannot write /dev/full: No space left on device"]
    assert_old_model_is_whole(cli.folder)


def test_a_rank_with_nowhere_to_spill_ends_the_job(cli, mpi):
    (cli.folder / "a.csv").write_text("a,b,c,y\n" + "1,2,3,4\n5,7,6,9\n" * 1_500_000)
    words = "fit", "a.csv", "-y", "y", "--memory", "64M"
    [complaint] = complaints(
        mpi(2, *words, shell="[ $RANK = 0 ] || export TMPDIR=/dev/full", code=1)
    )
    assert re.match("rank 1: .* cannot be spilled to /dev/full", complaint)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_killed_rank_ends_the_job(cli, program):
    table().to_csv(cli.folder / "a.csv", index=False)
    (cli.folder / "m.json").write_text(OLD_MODEL)
    endless = "--method", "gd", "--lr", "1e-9", "--epochs", "1000000000", "--log-every", "1"
    script = 'echo $$ > $OMPI_COMM_WORLD_RANK.pid; exec "$@"'
    words = "sh", "-c", script, "sh", program, "fit", "a.csv", "-y", "merit", "-o", "m.json"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(mpirun(2, *words, *endless), cwd=cli.folder, text=True, **pipes) as job:
        try:
            assert job.stdout.readline().startswith("t =")
            leader, other = (int((cli.folder / f"{rank}.pid").read_text()) for rank in (0, 1))
            os.kill(other, signal.SIGKILL)
            _, errors = job.communicate(timeout=60)
        finally:
            job.terminate()
    assert job.returncode == 128 + signal.SIGKILL
    assert re.search(r"rank 1 .* signal 9", errors)
    deadline = time.monotonic() + 60
    while is_running(leader):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert_old_model_is_whole(cli.folder)


def test_the_benchmark_runs(program, tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "bench.ranks", "--tiny"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"THALWEG_BENCH_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
