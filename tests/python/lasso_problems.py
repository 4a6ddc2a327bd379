"""Seeded problems, and their objectives and optimality conditions in NumPy."""

import numpy as np
from scipy.special import expit, logsumexp, softmax

DELTA = 0.5
NAMES = "squared", "huber", "logistic", "softmax", "poisson", "gamma", "tweedie", "squared-hinge"
LOSSES = {name: {"loss": name} for name in NAMES} | {"huber": {"loss": "huber", "delta": DELTA}}


def draw(loss, rows, columns, correlation=0.5):
    """X, a target that depends on a few of its columns, and weights."""
    rng = np.random.default_rng(rows + columns)
    X = rng.standard_normal((rows, columns))
    for j in range(1, columns):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    z = X[:, 0] - 0.5 * X[:, columns // 2] + 0.3 * X[:, -1] + 0.7 * rng.standard_normal(rows)
    if loss in ("logistic", "squared-hinge"):
        y = z > 0.4
    elif loss == "softmax":
        y = np.digitize(z, [-0.5, 0.7])
    elif loss in ("poisson", "tweedie"):
        y = rng.poisson(np.exp(z / 2))
    else:
        y = np.exp(z / 2) if loss == "gamma" else z + 3
    return X, 1.0 * y, rng.gamma(2, 0.5, rows)


def _terms(loss, y, z):
    """Each row's loss, and its slope."""
    if loss == "softmax":
        own = np.eye(z.shape[1])[y.astype(int)]
        return logsumexp(z, axis=1) - (own * z).sum(axis=1), softmax(z, axis=1) - own
    if loss == "huber":
        slope = np.clip(z - y, -DELTA, DELTA)
        return slope * (z - y - slope / 2), slope
    if loss == "squared-hinge":
        short = np.maximum(1 - (2 * y - 1) * z, 0)
        return short**2, -2 * (2 * y - 1) * short
    return {
        "squared": lambda: ((z - y) ** 2, 2 * (z - y)),
        "logistic": lambda: (np.logaddexp(0, z) - y * z, expit(z) - y),
        "poisson": lambda: (np.exp(z) - y * z, np.exp(z) - y),
        "gamma": lambda: (y * np.exp(-z) + z, 1 - y * np.exp(-z)),
        "tweedie": lambda: (
            2 * (np.exp(z / 2) + y / np.exp(z / 2)),
            np.exp(z / 2) - y / np.exp(z / 2),
        ),
    }[loss]()


def objective(X, y, intercept, coef, loss, l1=0, l2=0, weights=None, **_):
    risk = np.average(_terms(loss, y, X @ coef.T + intercept)[0], weights=weights)
    return risk + np.sum(l1 * abs(coef) + l2 / 2 * coef**2)


def unmet_pull(X, y, intercept, coef, loss, l1=0, l2=0, weights=None, **bounds):
    """The steepest descent along any one parameter: zero at the minimum, and only there."""
    lower, upper = bounds.get("lower", -np.inf), bounds.get("upper", np.inf)
    assert np.all((lower <= coef) & (coef <= upper))
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    slopes = _terms(loss, y, X @ coef.T + intercept)[1].T * shares
    gradient = slopes @ X + l2 * coef
    up = np.where(coef < upper, -gradient - np.where(coef >= 0, l1, -l1), 0)
    down = np.where(coef > lower, gradient + np.where(coef > 0, l1, -l1), 0)
    return max(up.max(), down.max(), abs(slopes.sum(axis=-1)).max())
