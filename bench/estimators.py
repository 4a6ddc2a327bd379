"""Each estimator of thalweg.sklearn beside its namesake, on a small, a large and a sparse input."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants.scikit import ENOUGH, threads_for, timed_fit
from bench.entry import Workload, ours, peer
from bench.problem import Answer, Problem

SHAPES = {"small": "dense-100x5", "large": "dense-100000x100", "sparse": "sparse-50000x5000"}
FOR_SEARCHES = SHAPES | {"large": "dense-20000x100", "sparse": "sparse-10000x1000"}
FOR_SIMPLEX = SHAPES | {"large": "dense-3000x10", "sparse": "sparse-1500x100"}
FIVE_EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}

# The loss, the kind of target, the inputs and the parameters.
ESTIMATORS = {
    "LinearRegression": ("squared", "real", SHAPES, {}),
    "Ridge": ("squared", "real", SHAPES, {}),
    "RidgeCV": ("squared", "real", FOR_SEARCHES, {}),
    "Lasso": ("squared", "real", SHAPES, {"alpha": 1e-4}),
    "LassoCV": ("squared", "real", FOR_SEARCHES, {}),
    "ElasticNet": ("squared", "real", SHAPES, {"alpha": 1e-4}),
    "ElasticNetCV": ("squared", "real", FOR_SEARCHES, {}),
    "LogisticRegression": ("logistic", "class", SHAPES, {}),
    "LogisticRegressionCV": ("logistic", "class", FOR_SEARCHES, {"scoring": "neg_log_loss"}),
    "PoissonRegressor": ("poisson", "count", SHAPES, {"alpha": 1e-3}),
    "GammaRegressor": ("gamma", "positive", SHAPES, {"alpha": 1e-3}),
    "TweedieRegressor": ("tweedie", "claims", SHAPES, {"alpha": 1e-3, "power": 1.5}),
    "QuantileRegressor": ("quantile", "heavy", FOR_SIMPLEX, {"alpha": 1e-3}),
    "LinearSVC": ("squared-hinge", "class", SHAPES, {}),
    "SGDRegressor": ("squared", "real", SHAPES, FIVE_EPOCHS | {"eta0": 0.005}),
    "SGDClassifier": ("hinge", "class", SHAPES, FIVE_EPOCHS | {"alpha": 0.1}),
}


def _penalties(name: str, model: Any, problem: Problem) -> dict[str, Any]:
    """The objective that a fitted estimator stands for, in the referee's terms."""
    chosen = [getattr(model, key, None) for key in ("alpha_", "C_", "alpha", "C")]
    value = next((float(np.ravel(value)[0]) for value in chosen if value is not None), 0.0)
    if name.startswith(("Logistic", "LinearSVC")):
        return {"l2": 1 / (value * problem.total_weight), "free_intercept": name != "LinearSVC"}
    if name.startswith("Ridge"):
        return {"l2": 2 * value / problem.total_weight}
    if name.startswith(("Lasso", "ElasticNet")):
        share = getattr(model, "l1_ratio", 1.0)
        return {"l1": 2 * value * share, "l2": 2 * value * (1 - share)}
    if name == "QuantileRegressor":
        return {"l1": value}
    return {"l2": 2 * value if name == "SGDRegressor" else value}


def _fit(problem: Problem, tolerance: float | None, clock: Clock, module: str, kind: str) -> Answer:
    model = getattr(importlib.import_module(module), kind)(**ESTIMATORS[kind][3])
    if tolerance is not None:
        wanted = {"tol": tolerance, "max_iter": ENOUGH}
        model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})
    answer = timed_fit(problem, model, clock)
    answer.changes = _penalties(kind, model, problem)
    return answer


def _fit_namesake(problem: Problem, *arguments: Any, **keywords: Any) -> Answer:
    with threads_for(problem):
        return _fit(problem, *arguments, **keywords)


def workloads() -> Iterator[Workload]:
    for name, (loss, target, shapes, _) in ESTIMATORS.items():
        module = "sklearn.svm" if name == "LinearSVC" else "sklearn.linear_model"
        stochastic = name.startswith("SGD")
        for size, shape in shapes.items():
            direct = name in ("LinearRegression", "Ridge") and size != "sparse"
            has_tolerance = not (direct or stochastic or name in ("RidgeCV", "QuantileRegressor"))
            yield Workload(
                f"{name}-{size}",
                shape.replace("-", ", ").replace("x", " x "),
                3 if size == "small" else 2,
                f"{shape}-{target}",
                ours(_fit, module="thalweg.sklearn", kind=name),
                [
                    peer(
                        "scikit-learn",
                        _fit_namesake,
                        4 if has_tolerance else None,
                        module=module,
                        kind=name,
                    )
                ],
                {"loss": loss},
                rule="no worse" if stochastic else "match" if name.endswith("CV") else "best",
                family=name,
                margin=0.05 if stochastic else Workload.margin,  # they shuffle differently
            )
