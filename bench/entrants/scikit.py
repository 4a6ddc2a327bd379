"""scikit-learn, and scikit-learn-intelex, which has the same interface."""

import functools
import importlib
import os
import pickle
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants import steps
from bench.problem import LOG_LINKED, Answer, Problem

ENOUGH = 1_000_000  # iterations: only the tolerance ends a fit


def _models(library: str = "sklearn") -> Any:
    return importlib.import_module(f"{library}.linear_model")


def timed_fit(problem: Problem, model: Any, clock: Clock) -> Answer:
    for _ in clock:
        model.fit(problem.X, problem.y, sample_weight=problem.weights)
    return Answer(model.intercept_, model.coef_)


def ridge(
    problem: Problem, tolerance: float | None, clock: Clock, library: str = "sklearn", **more: Any
) -> Answer:
    model = _models(library).Ridge(problem.strength * problem.total_weight, **more)
    if tolerance is not None:
        model.set_params(tol=tolerance, max_iter=ENOUGH)
    return timed_fit(problem, model, clock)


def ridge_search(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    """It leaves one row out at a time, which is quicker than folds. The path is not timed."""
    alphas = problem.strength * problem.total_weight
    timed_fit(problem, _models().RidgeCV(alphas), clock)
    model = _models().Ridge(alphas, tol=1e-9)
    model.fit(problem.X.astype(float), np.tile(problem.y, (len(alphas), 1)).T)
    return Answer(model.intercept_, model.coef_)


def elastic_net(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    model = _models().ElasticNet(
        problem.strength, l1_ratio=problem.l1_share, tol=tolerance, max_iter=ENOUGH, **more
    )
    return timed_fit(problem, model, clock)


def median(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    return timed_fit(problem, _models().QuantileRegressor(alpha=problem.l1), clock)


def _logistic(problem: Problem, tolerance: float, library: str = "sklearn", **more: Any) -> Any:
    return _models(library).LogisticRegression(
        C=problem.C, l1_ratio=problem.l1_share, tol=tolerance, max_iter=ENOUGH, **more
    )


def logistic(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    return timed_fit(problem, _logistic(problem, tolerance, random_state=0, **more), clock)


def intelex_logistic(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    """Its tolerance is on the gradient of the summed loss, unless weights make it fall back."""
    rows = len(problem.y) if problem.weights is None else 1
    return logistic(problem, tolerance * rows, clock, library="sklearnex")


def svm(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    """It penalises the intercept."""
    from sklearn.svm import LinearSVC

    loss = problem.loss.replace("-", "_")
    model = LinearSVC(loss=loss, C=problem.C, tol=tolerance, max_iter=ENOUGH, random_state=0)
    return timed_fit(problem, model.set_params(**more), clock)


def _generalized(problem: Problem, tolerance: float, **more: Any) -> Any:
    if problem.loss not in LOG_LINKED:
        return _logistic(problem, tolerance, **more)
    power = {"poisson": 1, "gamma": 2}.get(problem.loss, problem.power)
    return _models().TweedieRegressor(
        power=power, alpha=problem.l2, tol=tolerance, max_iter=ENOUGH, **more
    )


def generalized(problem: Problem, tolerance: float, clock: Clock, solver: str) -> Answer:
    """Along a path, each fit starts from the one before."""
    with threads_for(problem):
        if not problem.is_path:
            return timed_fit(problem, _generalized(problem, tolerance, solver=solver), clock)
        for _ in clock:
            model, fits = _generalized(replace(problem, l2=1), tolerance), []
            for l2 in problem.l2:
                step = _generalized(replace(problem, l2=l2), tolerance, solver=solver)
                model.set_params(**step.get_params() | {"warm_start": True})
                model.fit(problem.X, problem.y)
                fits.append(np.append(model.intercept_, model.coef_))
    return Answer(np.array(fits)[:, 0], np.array(fits)[:, 1:])


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    _models()
    return ThreadpoolController()


def threads_for(problem: Problem) -> Any:
    """With a log link, its OpenMP and BLAS threads would spin against each other."""
    return _thread_pools().limit(limits={"openmp": 1} if problem.loss in LOG_LINKED else None)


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


def _rough_model(problem: Problem) -> Any:
    """Predicting and saving take as long with any coefficients."""
    if problem.loss in ("logistic", "softmax", *LOG_LINKED):
        model = _generalized(replace(problem, l1=0, l2=1e-3), 1e-3).set_params(max_iter=2)
    else:
        model = _models().Ridge(solver="lsqr", max_iter=2)
    return model.fit(problem.X, problem.y)


def predict(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    """From a file, it writes a file."""
    import polars as pl
    from sklearn.pipeline import make_pipeline

    if hasattr(problem.X, "columns"):
        encoder = steps.one_hot_encoder(problem.X)
        model = _rough_model(replace(problem, X=encoder.fit_transform(problem.X)))
        whole, coef = make_pipeline(encoder, model), steps.named(encoder, model.coef_)
    else:
        whole = model = _rough_model(problem)
        coef = model.coef_
    with tempfile.NamedTemporaryFile() as output:
        for _ in clock:
            X = steps.read(problem)[0] if problem.file else problem.X
            values = whole.predict_proba(X) if hasattr(model, "classes_") else whole.predict(X)
            values = values[:, 1] if problem.loss == "logistic" else values
            if problem.file:
                pl.from_numpy(values).write_csv(output.name)
    return Answer(model.intercept_, coef, predictions=values)


def _pickle(model: Any, path: Path) -> None:
    """As safe against a crash as Thalweg's save."""
    with path.with_suffix(".draft").open("wb") as file:
        pickle.dump(model, file)
        file.flush()
        os.fsync(file.fileno())
    path.with_suffix(".draft").rename(path)


def keep(problem: Problem, tolerance: None, clock: Clock, task: str) -> tuple[Answer, Answer]:
    """A table's model is of no use without its encoder, so both are kept."""
    encoder = steps.one_hot_encoder(problem.X) if hasattr(problem.X, "columns") else None
    model = _rough_model(
        replace(problem, X=encoder.fit_transform(problem.X)) if encoder else problem
    )
    kept = steps.save_and_load(
        task, clock, (encoder, model), _pickle, lambda path: pickle.loads(path.read_bytes())
    )
    return tuple(Answer(model.intercept_, model.coef_) for _, model in kept)
