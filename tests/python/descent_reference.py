"""The update rules in NumPy, each written from its paper, and a plain loop to run them in."""

from collections import defaultdict

import numpy as np


def gd(g, s, t):
    return g, 1.0


def momentum(g, s, t, beta=0.9):
    s["v"] = beta * s["v"] + g
    return s["v"], 1 / (1 - beta)


def nesterov(g, s, t, beta=0.9):
    s["v"] = beta * s["v"] + g
    return g + beta * s["v"], 1 / (1 - beta)


def adagrad(g, s, t, eps=1e-10):
    s["G"] = s["G"] + g**2
    return g / (np.sqrt(s["G"]) + eps), 1 / (np.sqrt(s["G"]) + eps)


def adadelta(g, s, t, rho=0.95, eps=1e-6):
    s["Eg"] = rho * s["Eg"] + (1 - rho) * g**2
    ratio = np.sqrt(s["Ed"] + eps) / np.sqrt(s["Eg"] + eps)
    s["Ed"] = rho * s["Ed"] + (1 - rho) * (ratio * g) ** 2
    return ratio * g, ratio


def rmsprop(g, s, t, rho=0.9, eps=1e-8):
    s["v"] = rho * s["v"] + (1 - rho) * g**2
    return g / (np.sqrt(s["v"]) + eps), 1 / (np.sqrt(s["v"]) + eps)


def moments(g, s, b1=0.9, b2=0.999):
    s["m"] = b1 * s["m"] + (1 - b1) * g
    s["v"] = b2 * s["v"] + (1 - b2) * g**2
    return s["m"], s["v"]


def adam(g, s, t):
    m, v = moments(g, s)
    scale = np.sqrt(v / (1 - 0.999**t)) + 1e-8
    return m / (1 - 0.9**t) / scale, 1 / scale


def adamax(g, s, t):
    m, _ = moments(g, s)
    s["u"] = np.maximum(0.999 * s["u"], np.abs(g))
    gain = np.divide(1, s["u"], out=np.zeros_like(g), where=s["u"] > 0)
    return gain * m / (1 - 0.9**t), gain


def nadam(g, s, t):
    m, v = moments(g, s)
    scale = np.sqrt(v / (1 - 0.999**t)) + 1e-8
    return (0.9 * m / (1 - 0.9 ** (t + 1)) + 0.1 * g / (1 - 0.9**t)) / scale, 1 / scale


def amsgrad(g, s, t):
    m, v = moments(g, s)
    s["top"] = np.maximum(s["top"], v)
    return m / (np.sqrt(s["top"]) + 1e-8), 1 / (np.sqrt(s["top"]) + 1e-8)


RULES = {
    rule.__name__: rule
    for rule in (gd, momentum, nesterov, adagrad, adadelta, rmsprop, adam, adamax, nadam, amsgrad)
} | {"adamw": adam}


def descend(method, gradient, start, steps, rate, *, free=(), l1=0, l2=0, lower=None, clip=None):
    """Every iterate. `gradient` and `rate` take the updates made; `free` indexes intercepts."""
    w, state = np.array(start, dtype=float), defaultdict(float)
    penalised = np.ones(w.size, dtype=bool)
    penalised[list(free)] = False
    iterates = [w]
    for t in range(steps):
        g = gradient(w, t) + l2 * penalised * w
        if clip:
            g = g * min(1, clip / max(np.linalg.norm(g), 1e-300))
        move, gain = RULES[method](g, state, t + 1)
        w = w - rate(t) * (move + (0.01 * penalised * w if method == "adamw" else 0))
        w = np.sign(w) * np.maximum(np.abs(w) - rate(t) * gain * l1 * penalised, 0)
        if lower is not None:
            w = np.where(penalised, np.maximum(w, lower), w)
        iterates.append(w)
    return np.array(iterates)


def softmax_slope(z, y):
    p = np.exp(z - z.max(axis=1, keepdims=True))
    return p / p.sum(axis=1, keepdims=True) - np.eye(z.shape[1])[y.astype(int)]


SLOPES = {
    "squared": lambda z, y: 2 * (z - y[:, None]),
    "absolute": lambda z, y: np.sign(z - y[:, None]),
    "logistic": lambda z, y: 1 / (1 + np.exp(-z)) - y[:, None],
    "softmax": softmax_slope,
}


def linear_gradient(X, y, loss, batch_size=None, weights=None, offset=None):
    """The gradient of a linear model's risk, on each batch of the rows in their order."""
    weights = np.ones(len(y)) if weights is None else weights
    offset = np.zeros(len(y)) if offset is None else offset
    used = np.flatnonzero(weights)
    weights = weights / weights[used].mean()
    design = np.column_stack([np.ones(len(y)), X])
    size = batch_size or len(used)
    batches = [used[first : first + size] for first in range(0, len(used), size)]

    def gradient(w, t):
        rows = batches[t % len(batches)]
        z = design[rows] @ w.reshape(-1, design.shape[1]).T + offset[rows, None]
        slopes = weights[rows, None] * SLOPES[loss](z, y[rows])
        return (slopes.T @ design[rows]).ravel() / len(rows)

    return gradient
