"""What peers do around a fit. A step is an entrant that times another, `run`, as part of itself."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.problem import Answer, Problem

FOLDS = 5
ONCE: Any = (None,)  # the clock of an inner entrant

Run = Callable[..., Answer]


def one_hot_encoder(table: Any, drop: str | None = None) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    return make_column_transformer(
        (
            OneHotEncoder(drop=drop, feature_name_combiner=_level),
            list(table.select_dtypes("category")),
        ),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )


def _level(factor: str, level: str) -> str:
    return f"{factor}={level}"


def named(encoder: Any, coef: np.ndarray) -> dict[str, Any]:
    return dict(zip(encoder.get_feature_names_out(), np.asarray(coef).T, strict=True))


def one_hot(problem: Problem, tolerance: float, clock: Clock, run: Run) -> Answer:
    encoder = one_hot_encoder(problem.X, None if np.any(problem.strength) else "first")
    for _ in clock:
        answer = run(replace(problem, X=encoder.fit_transform(problem.X)), tolerance, ONCE)
    return replace(answer, coef=named(encoder, answer.coef))


def read(problem: Problem) -> tuple[Any, np.ndarray]:
    """X and y from the problem's file."""
    if problem.file.suffix == ".svm":
        from sklearn.datasets import load_svmlight_file

        X, y = load_svmlight_file(problem.file, n_features=problem.X.shape[1], zero_based=False)
        return type(X)((X.data, X.indices.astype("i"), X.indptr.astype("i")), X.shape), y

    import polars as pl

    if not hasattr(problem.X, "columns"):
        table = pl.read_csv(problem.file)
        return table.drop("y").to_numpy(), table["y"].cast(float).to_numpy(writable=True)
    factors = dict.fromkeys(problem.X.select_dtypes("category"), pl.Categorical)
    table = pl.read_csv(problem.file, schema_overrides=factors).to_pandas()
    return table.drop(columns="y"), table["y"].to_numpy(float, copy=True)


def from_file(problem: Problem, tolerance: float, clock: Clock, run: Run) -> Answer:
    for _ in clock:
        X, y = read(problem)
        answer = run(replace(problem, X=X, y=y), tolerance, ONCE)
    return answer


def in_folds(problem: Problem, tolerance: float, clock: Clock, run: Run) -> Answer:
    """Fits the path without each fold, and then on all rows. Scoring the folds is left out."""
    fold_of = np.random.default_rng(0).permutation(len(problem.y)) % FOLDS
    for _ in clock:
        for kept in (fold_of != fold for fold in range(FOLDS)):
            run(replace(problem, X=problem.X[kept], y=problem.y[kept]), tolerance, ONCE)
        answer = run(problem, tolerance, ONCE)
    return answer


def save_and_load(
    task: str, clock: Clock, model: Any, save: Callable[..., Any], load: Callable[[Path], Any]
) -> tuple[Any, Any]:
    """Times the one of the two that is the task. Returns the model before and after."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for _ in clock if task == "save" else ONCE:
            save(model, path)
        for _ in clock if task == "load" else ONCE:
            loaded = load(path)
    return model, loaded
