"""Scores answers with NumPy, outside every entrant. Lower is better."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.problem import LOG_LINKED, Answer, Problem


def _losses(problem: Problem, z: np.ndarray) -> np.ndarray:
    y, power = problem.y, problem.power
    match problem.loss:
        case "squared":
            return (y - z) ** 2
        case "quantile":
            return np.abs(y - z) / 2
        case "huber":
            size = np.abs(y - z)
            return np.where(
                size < problem.delta, size**2 / 2, problem.delta * (size - problem.delta / 2)
            )
        case "logistic":
            return np.logaddexp(0, z) - y * z
        case "softmax":
            return np.logaddexp.reduce(z, axis=1) - z[np.arange(len(y)), y.astype(int)]
        case "poisson":
            return np.exp(z) - y * z
        case "gamma":
            return y * np.exp(-z) + z
        case "tweedie":
            return np.exp((2 - power) * z) / (2 - power) - y * np.exp((1 - power) * z) / (1 - power)
        case "hinge":
            return np.maximum(0, 1 - (2 * y - 1) * z)
        case "squared-hinge":
            return np.maximum(0, 1 - (2 * y - 1) * z) ** 2
    raise ValueError(f"no such loss: {problem.loss}")


def _scores(X: Any, coef: Any) -> np.ndarray:
    """X times the coefficients, in double precision whatever X holds."""
    if isinstance(coef, dict):
        total, left_out = 0.0, np.zeros_like(next(iter(coef.values())))
        for name, column in X.items():
            if column.dtype == "category":
                effects = [coef.get(f"{name}={level}", left_out) for level in column.cat.categories]
                total = total + np.array(effects)[column.cat.codes]
            else:
                total = total + np.multiply.outer(column.to_numpy(float), coef[name])
        return total
    if isinstance(X, np.ndarray):
        return np.concatenate([rows @ coef.T for rows in np.array_split(X, len(X) // 50_000 + 1)])
    return X @ coef.T


def _flat(coef: Any) -> np.ndarray:
    return (
        np.array(list(coef.values()), float).T if isinstance(coef, dict) else np.array(coef, float)
    )


def _answer_scores(X: Any, answer: Answer) -> np.ndarray:
    coef = answer.coef if isinstance(answer.coef, dict) else _flat(answer.coef)
    return _scores(X, coef) + answer.intercept


def objective(problem: Problem, answer: Answer) -> list[float]:
    """One objective for each penalty."""
    problem = replace(problem, **answer.changes)
    z, w = _answer_scores(problem.X, answer), _flat(answer.coef)
    intercept_square = 0 if problem.free_intercept else np.sum(answer.intercept**2)
    if problem.is_path:
        fits = list(zip(z.T, w, *np.broadcast_arrays(problem.l1, problem.l2), strict=True))
    else:
        fits = [(z if problem.loss == "softmax" else z.ravel(), w, problem.l1, problem.l2)]
    return [
        float(np.average(_losses(problem, z), weights=problem.weights))
        + float(l1 * np.abs(w).sum() + l2 / 2 * ((w**2).sum() + intercept_square))
        for z, w, l1, l2 in fits
    ]


def largest_l1(problem: Problem) -> float:
    """About the L1 penalty that removes every coefficient; of a table, every level's."""
    X, y = problem.X, problem.y
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    if problem.loss in ("quantile", "huber"):
        y = 0.5 * np.sign(y - np.median(y))
    elif problem.loss == "softmax":
        y = 1.0 * (y == 0)
    mean = np.average(y, weights=weights)
    factor = {"squared": 2, "squared-hinge": 4, "gamma": 1 / (mean or 1)}.get(problem.loss, 1)
    slopes = factor * weights * (y - mean) / weights.sum()
    if not hasattr(X, "columns"):
        return float(np.abs(slopes @ X).max())
    factors = X.select_dtypes("category").items()
    return float(max(np.abs(np.bincount(c.cat.codes, slopes)).max() for _, c in factors))


def prediction_error(problem: Problem, answer: Answer) -> list[float]:
    """One, plus how far the predictions are from those of the entrant's own coefficients."""
    z = _answer_scores(problem.X, answer)
    if problem.loss == "softmax":
        z = np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True))
    elif problem.loss == "logistic":
        z = np.exp(-np.logaddexp(0, -z))
    elif problem.loss in LOG_LINKED:
        z = np.exp(z)
    error = np.abs(z.ravel() - answer.predictions.ravel()).mean() / np.abs(z).mean()
    return [1 + float(error)]


def restoration_error(problem: Problem, models: tuple[Answer, Answer]) -> list[float]:
    """One, plus how far a model that was saved and loaded is from the original."""
    original, restored = (np.append(_flat(model.coef), model.intercept) for model in models)
    return [1 + float(np.abs(original - restored).max() / np.abs(original).max())]


def log_loss(problem: Problem, chances: np.ndarray) -> list[float]:
    """Of the probabilities predicted for the first rows."""
    y = problem.y[: len(chances)]
    return [float(-np.log(np.where(y == 1, chances, 1 - chances)).mean())]


def curve_error(problem: Problem, parameters: np.ndarray) -> list[float]:
    a, b, c = parameters
    residuals = problem.y - (a * np.exp(-b * problem.X[:, 0].astype(float)) + c)
    return [float(np.average(residuals**2, weights=problem.weights))]


def rosenbrock(problem: Problem, x: np.ndarray) -> list[float]:
    """Plus one, because nothing is within a relative distance of the minimum, zero."""
    return [1 + float(((1 - x[::2]) ** 2 + 100 * (x[1::2] - x[::2] ** 2) ** 2).sum())]


def rows_missed(problem: Problem, rows: int) -> list[float]:
    return [1.0 + abs(rows - len(problem.y))]
