"""The textbook example, against its published iterates."""

import csv
import re

import numpy as np
import pytest

DESCENT = ["-y", "minutes", "-x", "departure_hour", "--method", "gd", "--tol", "0.01"]
MINIMUM = [142.44824159, -8.18694172]


@pytest.fixture(params=["synthetic", "real"])
def commute(request, examples):
    if request.param == "real":
        return request.getfixturevalue("shared") / "data" / "commute-times.csv"
    return examples / "commute-synthetic.csv"


@pytest.fixture
def published(examples):
    with (examples / "commute-descent.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_log_has_every_published_digit(cli, commute, published):
    run = cli("fit", commute, *DESCENT, "--lr", "0.01", "--log-every", "500")
    expected = [
        "t = {t:>5} | w = [{intercept:>7},{departure_hour:>7}] | mse = {objective:>9} | "
        "||grad|| = {grad_norm:>11}".format(**row)
        for row in published
    ]
    expected.append(
        "Stopped: gradient norm < 0.01. The exact minimum is [142.448, -8.187], mse 97.0469."
    )
    assert len(published) == 44
    assert run.stdout.splitlines()[:45] == expected
    assert "condition number is 5,153" in run.stderr


def test_the_trace_has_them_too(cli, commute, published, tmp_path):
    cli("fit", commute, *DESCENT, "--lr", "0.01", "--log-every", "500", "--trace", "t.csv")
    trace = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True)
    assert trace.dtype.names == ("t", "objective", "grad_norm", "lr", "intercept", "departure_hour")
    assert set(trace["lr"]) == {0.01}
    for name in published[0]:
        assert trace[name] == pytest.approx([float(row[name]) for row in published], abs=5e-4)


@pytest.mark.parametrize("method", ["exact", "auto"])
def test_other_methods_reach_the_minimum(cli, commute, method):
    fit = cli.json("fit", commute, "-y", "minutes", "-x", "departure_hour", "--method", method)
    assert fit["status"] == "converged"
    assert [fit["intercept"], fit["coef"]["departure_hour"]] == pytest.approx(MINIMUM, abs=1e-7)


def test_divergence_is_exit_4_with_the_bound_a_trace_and_no_model(cli, commute, tmp_path):
    run = cli("fit", commute, *DESCENT, "--lr", "0.02", "-o", "m.json", "--trace", "t.csv", code=4)
    assert run.stdout.startswith("Diverged")
    assert "0.01358" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert cli.json("fit", commute, *DESCENT, "--lr", "0.02", code=4)["status"] == "diverged"


def test_running_out_of_iterations_is_exit_3_with_a_marked_model(cli, commute):
    cli("fit", commute, *DESCENT, "--lr", "0.01", "--max-iter", "10", "-o", "m.json", code=3)
    assert cli("show", "m.json").stdout.startswith("Not converged after 10 iterations")
    assert cli.json("show", "m.json")["status"] == "max_iter"


def test_a_comparison_tabulates_its_runs(cli, commute, tmp_path):
    words = ["fit", commute, *DESCENT, "--lr", "0.001,0.01,0.02"]
    run = cli(*words, "--trace", "t.csv")
    assert re.search(r"lr=0\.01 +converged +21,027 +97\.0486", run.stdout)
    assert re.search(r"note: .*lr=0\.02: .*0\.01358", run.stderr)

    runs = cli.json(*words)["runs"]
    assert [run["status"] for run in runs] == ["max_iter", "converged", "diverged"]
    with (tmp_path / "t.csv").open() as file:
        ends = {row["run"]: int(row["t"]) for row in csv.DictReader(file)}
    assert ends == {run["label"]: run["iterations"] for run in runs}


def test_a_comparison_fails_if_every_run_diverges(cli, commute):
    assert "no minimum" in cli("fit", commute, *DESCENT, "--lr", "0.02,1", code=4).stderr


def test_the_terminal_plot_falls_from_top_left_to_bottom_right(cli, commute):
    lines = cli("fit", commute, *DESCENT, "--lr", "0.01").stdout.splitlines()
    top, foot = (line.split("┤") for line in lines if "┤" in line)
    assert [top[0].strip(), foot[0].strip()] == ["5523.5", "97.049"]
    assert len(top[1]) == 1
    assert len(foot[1]) == 60
    assert foot[1].startswith(" ")
    assert "┤" not in cli("fit", commute, "-y", "minutes").stdout
