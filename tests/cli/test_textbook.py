"""Gradient descent, formulas and `minimize`, from the command line."""

import csv
import re
import subprocess
import sys

import pytest

NUMBER = r"-?\d+\.?\d*"


@pytest.fixture
def commute(examples):
    return "fit", examples / "commute-synthetic.csv", "-y", "minutes", "-x", "departure_hour"


def test_the_published_descent_to_the_printed_digit(cli, commute, examples):
    run = cli(*commute, "--method", "gd", "--lr", 0.01, "--tol", 0.01, "--log-every", 500)
    printed = [
        re.findall(NUMBER, line) for line in run.stdout.splitlines() if line.startswith("t =")
    ]
    with (examples / "commute-descent.csv").open() as file:
        published = list(csv.reader(file))[1:]
    assert len(published) == 44
    assert [list(map(float, row)) for row in printed] == [
        list(map(float, row)) for row in published
    ]
    assert "The exact minimum is [142.448, -8.187], mse 97.0469" in run.stdout
    assert "condition number is 5,153; --standardize --lr 0.1 avoids that" in run.stderr


def test_the_advice_on_conditioning_works(cli, commute):
    fit = cli.json(*commute, "--method", "gd", "--standardize", "--lr", 0.1)
    assert fit["iterations"] < 100
    assert fit["intercept"] == pytest.approx(142.44824159, abs=1e-5)


@pytest.mark.parametrize("method", ["momentum", "gd"])
def test_momentum(cli, commute, method):
    fit = cli.json(*commute, "--method", method, "--momentum", 0.9, "--lr", 0.01, "--tol", 0.01)
    assert (fit["status"], fit["iterations"]) == ("converged", 2054)


def test_divergence_names_the_bound_and_writes_no_model(cli, commute):
    run = cli(*commute, "--method", "gd", "--lr", 0.02, "-o", "m.json", "--trace", "t.csv", code=4)
    assert "0.01358" in run.stderr
    assert not (cli.folder / "m.json").exists()
    assert len((cli.folder / "t.csv").read_text().splitlines()) < 10


def test_a_comparison_has_each_outcome(cli, commute):
    runs = cli.json(*commute, "--method", "gd,lbfgs", "--lr", "0.001,0.01,0.02", "--tol", 0.01)[
        "runs"
    ]
    assert [run["status"] for run in runs] == ["max_iter", "converged", "diverged", "converged"]


def test_resuming_from_a_file_or_from_init(cli, commute):
    descent = (*commute, "--method", "gd", "--tol", 0.01)
    first = cli.json(*descent, "--lr", 0.01, "--epochs", 1000, "-o", "m.json")
    assert cli.json(*descent, "--resume", "m.json")["iterations"] == 20027
    intercept, slope = first["intercept"], first["coef"]["departure_hour"]
    for init in (f"{intercept},{slope}", f"departure_hour={slope}, intercept={intercept}"):
        assert cli.json(*descent, "--lr", 0.01, "--init", init)["iterations"] == 20027


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--method adm", "did you mean 'adam'"),
        ("--lr 0.1", "needs a textbook method"),
        ("--method adam --weight-decay 0.1", "needs --method adamw"),
        ("--method adam --line-search", "plain --method gd"),
        ("--method gd --schedule step --decay 2", "at most 1"),
        ("--method gd --init 1,2,3", "3 numbers for 2 parameters"),
        ("--method gd --init departure_huor=1", "did you mean"),
    ],
)
def test_options_that_cannot_work_are_refused(cli, commute, flags, words):
    assert words in cli(*commute, *flags.split(), code=2).stderr


def test_minimize(cli):
    result = cli.json("minimize", "(1-x)^2+100*(y-x^2)^2", "--init", "x=-1.2,y=1")
    assert result["coef"] == pytest.approx({"x": 1, "y": 1}, abs=1e-9)
    assert "\n  x^2+y^2\n      ^" in cli("minimize", "x^2+y^2", "--init", "x=1", code=2).stderr


def test_the_certified_nonlinear_regressions(cli, shared):
    cases = sorted((shared / "cases").glob("curve-*"))
    command = [sys.executable, shared / "check-cases", cli.path, *cases]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.stdout.strip() == "54 passed, 0 failed"
