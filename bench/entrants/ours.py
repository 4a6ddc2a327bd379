"""Thalweg, with its defaults."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants.steps import save_and_load
from bench.places import BUILD
from bench.problem import Answer, Problem
from bench.process import measure


def keywords_of(problem: Problem, **more: Any) -> dict[str, Any]:
    keywords = {"loss": problem.loss, "weights": problem.weights, "quiet": True}
    keywords |= {
        name: getattr(problem, name) for name in ("l1", "l2") if np.any(getattr(problem, name))
    }
    keywords |= {
        "path": problem.is_path or None,
        "power": problem.power if problem.loss == "tweedie" else None,
        "delta": problem.delta if problem.loss == "huber" else None,
        "intercept_scale": None if problem.free_intercept else 1,
    }
    return {k: v for k, v in (keywords | more | problem.options).items() if v is not None}


def options_of(problem: Problem, **more: Any) -> dict[str, str]:
    """As C and the command take them."""
    return {
        name.replace("_", "-"): "true" if value is True else ",".join(map(str, np.ravel(value)))
        for name, value in keywords_of(problem, quiet=None, **more).items()
    }


def answer_of(model: Any, problem: Problem, clock: Clock) -> Answer:
    clock.remark = f"{model.method}, {model.iterations} iterations, {model.status}"
    fits = model.path or model
    coef = fits.coef
    if hasattr(problem.X, "columns"):
        coef = dict(zip(model.feature_names, coef.T, strict=True))
    elif problem.file and problem.file.suffix == ".svm":  # it may lack the last columns
        coef = np.zeros((*coef.shape[:-1], problem.X.shape[1]))
        coef[..., np.array(model.feature_names, int) - 1] = fits.coef
    return Answer(fits.intercept, coef, converged=model.status in ("converged", "stopped"))


def fit(problem: Problem, tolerance: None, clock: Clock, **options: Any) -> Answer:
    import thalweg

    keywords = keywords_of(problem, **options)
    for _ in clock:
        model = thalweg.fit(problem.X, problem.y, **keywords)
    return answer_of(model, problem, clock)


def fitted(problem: Problem) -> Any:
    import thalweg

    return thalweg.fit(problem.X, problem.y, **keywords_of(problem))


def predict(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    model = fitted(problem)
    for _ in clock:
        predictions = model.predict(problem.X)
    return replace(answer_of(model, problem, clock), predictions=predictions)


def keep(problem: Problem, tolerance: None, clock: Clock, task: str) -> tuple[Answer, Answer]:
    import thalweg

    models = save_and_load(task, clock, fitted(problem), thalweg.Model.save, thalweg.load)
    return tuple(answer_of(model, problem, clock) for model in models)


def curve(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    return fit(problem, None, clock, model="a*exp(-b*x0)+c", init="a=1,b=1,c=1").coef


def predict_one(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    model, row = fitted(problem), problem.X[:1]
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


def _command(*arguments: str | Path, **options: str) -> list[str | Path]:
    flags = [f"--{name}" + f"={value}" * (value != "true") for name, value in options.items()]
    return [BUILD / "thalweg", *arguments, "-q", *flags]


def _time_process(command: list[str | Path], clock: Clock) -> None:
    for _ in clock:
        run = measure(command)
        clock.report(run.seconds, run.peak)


def _fit_command(problem: Problem, model: Path, **options: Any) -> list[str | Path]:
    target = ["-y", "y"] if problem.file.suffix == ".csv" else []
    return _command("fit", problem.file, *target, "-o", model, **options_of(problem, **options))


def fit_file(problem: Problem, tolerance: None, clock: Clock, **options: Any) -> Answer:
    import thalweg

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        _time_process(_fit_command(problem, model, **options), clock)
        return answer_of(thalweg.load(model), problem, clock)


def predict_file(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    import polars as pl

    import thalweg

    with tempfile.TemporaryDirectory() as folder:
        model, output = Path(folder, "model.json"), Path(folder, "predictions.csv")
        subprocess.check_output(_fit_command(problem, model))
        _time_process(_command("predict", model, problem.file, "-o", output), clock)
        predictions = pl.read_csv(output, infer_schema=False).cast(float).to_numpy()
        answer = answer_of(thalweg.load(model), problem, clock)
    return replace(answer, predictions=predictions[:, problem.loss == "softmax" :])
