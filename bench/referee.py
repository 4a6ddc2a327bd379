"""Scores answers with NumPy, outside every entrant. Lower is better."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.problem import Answer, Problem


def _losses(problem: Problem, z: np.ndarray) -> np.ndarray:
    y, power = problem.y, problem.power
    match problem.loss:
        case "squared":
            return (y - z) ** 2
        case "quantile":
            return np.abs(y - z) / 2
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
        total = np.zeros(len(X))
        for name, column in X.items():
            if column.dtype == "category":
                effects = np.array([coef[f"{name}={level}"] for level in column.cat.categories])
                total += effects[column.cat.codes]
            else:
                total += coef[name] * column.to_numpy(float)
        return total
    if isinstance(X, np.ndarray):
        return np.concatenate([rows @ coef.T for rows in np.array_split(X, len(X) // 50_000 + 1)])
    return X @ coef.T


def objective(problem: Problem, answer: Answer) -> list[float]:
    """One objective for each penalty."""
    problem = replace(problem, **answer.changes)
    named = isinstance(answer.coef, dict)
    w = np.array(list(answer.coef.values()) if named else answer.coef, float)
    z = _scores(problem.X, answer.coef if named else w) + answer.intercept
    intercept_square = 0 if problem.free_intercept else np.sum(answer.intercept**2)
    if problem.loss == "softmax" or np.ndim(problem.l1) == 0:
        fits = [(z if problem.loss == "softmax" else z.ravel(), w, problem.l1)]
    else:
        fits = list(zip(z.T, w, problem.l1, strict=True))
    return [
        float(np.average(_losses(problem, z), weights=problem.weights))
        + float(l1 * np.abs(w).sum() + problem.l2 / 2 * ((w**2).sum() + intercept_square))
        for z, w, l1 in fits
    ]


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
