"""Thalweg, with its defaults."""

import json
import resource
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


def _command(problem: Problem, *arguments: str | Path, given: bytes | None = None) -> bytes:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in problem.options.items()]
    command = [BUILD / "thalweg", *arguments, "-q", *flags]
    return subprocess.check_output(command, input=given)


def _report_peak(clock: Clock) -> None:
    clock.report(memory=1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def fit_file(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        for _ in clock:
            output = _command(
                problem, "fit", problem.file, "-y", "y", "--json", "-o", f"{folder}/m"
            )
            _report_peak(clock)
    result = json.loads(output)
    return Answer(result["intercept"], list(result["coef"].values()))


def predict_file(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    with problem.file.open("rb") as rows:
        sample = b"".join(rows.readline() for _ in range(SAMPLE_ROWS + 1))
    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.json"), Path(folder, "predictions.csv")
        _command(problem, "fit", "-", "-y", "y", "--l2", str(problem.l2), "-o", model, given=sample)
        for _ in clock:
            _command(problem, "predict", model, problem.file, "-o", output)
            _report_peak(clock)
        return np.loadtxt(output, skiprows=1)
