"""scikit-learn, and scikit-learn-intelex, which has the same interface."""

import importlib
import tempfile
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants.ours import SAMPLE_ROWS
from bench.problem import Answer, Problem

ENOUGH = 1_000_000  # iterations: only the tolerance ends a fit


def _models(library: str = "sklearn") -> Any:
    return importlib.import_module(f"{library}.linear_model")


def timed_fit(problem: Problem, model: Any, clock: Clock) -> Answer:
    for _ in clock:
        model.fit(problem.X, problem.y, sample_weight=problem.weights)
    return Answer(model.intercept_, model.coef_)


def ridge(problem: Problem, tolerance: None, clock: Clock, library: str = "sklearn") -> Answer:
    return timed_fit(problem, _models(library).Ridge(problem.l2 * problem.total_weight / 2), clock)


def _logistic(problem: Problem, tolerance: float, library: str = "sklearn", **more: Any) -> Any:
    return _models(library).LogisticRegression(
        C=problem.C, l1_ratio=float(problem.l1 > 0), tol=tolerance, max_iter=ENOUGH, **more
    )


def logistic(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    return timed_fit(problem, _logistic(problem, tolerance, random_state=0, **more), clock)


def intelex_logistic(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    """Its tolerance is on the gradient of the summed loss, unless weights make it fall back."""
    rows = len(problem.y) if problem.weights is None else 1
    return logistic(problem, tolerance * rows, clock, library="sklearnex")


def svm(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    """It penalises the intercept, which is too small on this data for that to show."""
    from sklearn.svm import LinearSVC

    model = LinearSVC(loss="hinge", C=problem.C, tol=tolerance, max_iter=ENOUGH, random_state=0)
    return timed_fit(problem, model, clock)


def one_hot(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    common = {"solver": "newton-cholesky", "tol": tolerance}
    if problem.loss == "logistic":
        model = _models().LogisticRegression(C=problem.C, **common)
    else:
        power = 1 if problem.loss == "poisson" else problem.power
        model = _models().TweedieRegressor(power=power, alpha=problem.l2, **common)
    encoder = make_column_transformer(
        (
            OneHotEncoder(feature_name_combiner="{}={}".format),
            list(problem.X.select_dtypes("category")),
        ),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    for _ in clock:
        model.fit(encoder.fit_transform(problem.X), problem.y, sample_weight=problem.weights)
    names = encoder.get_feature_names_out()
    return Answer(model.intercept_, dict(zip(names, model.coef_.ravel(), strict=True)))


def centred(problem: Problem) -> tuple[np.ndarray, np.ndarray, Any]:
    """For paths without an intercept or weights: X, y, and the way to the intercepts."""
    x_mean = np.average(problem.X, axis=0, weights=problem.weights)
    y_mean = np.average(problem.y, weights=problem.weights)
    X, y = np.subtract(problem.X, x_mean, order="F", dtype=float), problem.y - y_mean
    if problem.weights is not None:
        roots = np.sqrt(problem.weights / problem.weights.mean())
        X, y = X * roots[:, np.newaxis], y * roots
    return X, y, lambda coef: Answer(y_mean - coef @ x_mean, coef)


def lasso_path(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    for _ in clock:
        X, y, answer = centred(problem)
        coef = _models().lasso_path(X, y, alphas=problem.l1 / 2, tol=tolerance, max_iter=ENOUGH)[1]
    return answer(coef.T)


def sgd(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    model = _models().SGDClassifier(
        "log_loss", alpha=problem.l2, max_iter=5, tol=None, random_state=0
    )
    return timed_fit(problem, model, clock)


def predict_one(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    model = _logistic(problem, 1e-12, solver="newton-cholesky")
    model.fit(problem.X, problem.y, sample_weight=problem.weights)
    row = problem.X[:1]
    for _ in clock:
        chances = model.predict_proba(row)
    return chances[:, 1]


def fit_file(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    import polars as pl

    model = _logistic(problem, tolerance, **more)
    for _ in clock:
        table = pl.read_csv(problem.file)
        model.fit(table.drop("y").to_numpy(), table["y"].to_numpy())
    return Answer(model.intercept_, model.coef_)


def predict_file(problem: Problem, tolerance: None, clock: Clock) -> np.ndarray:
    import polars as pl

    sample = pl.read_csv(problem.file, n_rows=SAMPLE_ROWS)
    model = _logistic(Problem(y=sample["y"], l2=problem.l2), 1e-12, solver="newton-cholesky")
    model.fit(sample.drop("y").to_numpy(), sample["y"].to_numpy())
    with tempfile.NamedTemporaryFile() as output:
        for _ in clock:
            chances = model.predict_proba(pl.read_csv(problem.file).drop("y").to_numpy())[:, 1]
            pl.DataFrame({"prediction": chances}).write_csv(output.name)
    return chances
