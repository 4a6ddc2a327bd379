"""Thalweg, with its defaults."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.places import BUILD
from bench.problem import Answer, Problem

SAMPLE_ROWS = 20_000  # for the models whose predictions are timed

# A process inherits its parent's peak memory, so the command is started from a small one.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, sep="\\t")
sys.exit(status != 0)
"""


def _keywords(problem: Problem, **more: Any) -> dict[str, Any]:
    keywords = {"loss": problem.loss, "weights": problem.weights, "quiet": True}
    keywords |= {
        name: getattr(problem, name) for name in ("l1", "l2") if np.any(getattr(problem, name))
    }
    if problem.loss == "tweedie":
        keywords["power"] = problem.power
    return {k: v for k, v in (keywords | more | problem.options).items() if v is not None}


def fit(problem: Problem, tolerance: None, clock: Clock, **options: Any) -> Answer:
    import thalweg

    keywords = _keywords(problem, **options)
    for _ in clock:
        model = thalweg.fit(problem.X, problem.y, **keywords)
    clock.remark = f"{model.method}, {model.iterations} iterations, {model.status}"
    if hasattr(problem.X, "columns"):
        return Answer(model.intercept, dict(zip(model.feature_names, model.coef, strict=True)))
    return Answer(model.intercept, model.coef)


def path(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    import thalweg

    keywords = _keywords(problem)
    for _ in clock:
        fits = thalweg.path(problem.X, problem.y, **keywords)
    return Answer(fits.intercept, fits.coef)


def curve(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    return fit(problem, None, clock, model="a*exp(-b*x0)+c", init="a=1,b=1,c=1").coef


def predict_one(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    import thalweg

    model, row = thalweg.fit(problem.X, problem.y, **_keywords(problem)), problem.X[:1]
    for _ in clock:
        chances = model.predict(row)
    return chances


def start_up(problem: Problem, tolerance: None, clock: Clock) -> None:
    script = "import numpy, time; t = time.time(); import thalweg; print(time.time() - t)"
    for _ in clock:
        clock.report(float(subprocess.check_output([sys.executable, "-c", script])))


def read(problem: Problem, tolerance: None, clock: Clock) -> int:
    from thalweg import _core

    for _ in clock:
        rows = _core.from_files((bytes(problem.file),), {"target": "y"}).rows()
    return rows


def _command(problem: Problem, *arguments: str | Path) -> list[str | Path]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in problem.options.items()]
    return [BUILD / "thalweg", *arguments, "-q", *flags]


def _time_process(command: list[str | Path], clock: Clock) -> str:
    for _ in clock:
        printed = subprocess.check_output(
            [sys.executable, "-S", "-c", LAUNCHER, *command], text=True
        )
        output, seconds, kilobytes = printed.rsplit("\t", 2)
        clock.report(float(seconds), 1024 * int(kilobytes))
    return output


def fit_file(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        command = _command(
            problem, "fit", problem.file, "-y", "y", "--json", "-o", f"{folder}/model"
        )
        result = json.loads(_time_process(command, clock))
    return Answer(result["intercept"], list(result["coef"].values()))


def predict_file(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    with problem.file.open("rb") as rows:
        sample = b"".join(rows.readline() for _ in range(SAMPLE_ROWS + 1))
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.json"), Path(folder, "predictions.csv")
        training = _command(problem, "fit", "-", "-y", "y", "--l2", str(problem.l2), "-o", model)
        subprocess.check_output(training, input=sample)
        _time_process(_command(problem, "predict", model, problem.file, "-o", output), clock)
        return np.loadtxt(output, skiprows=1)
