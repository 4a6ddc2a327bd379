"""The update rules against optax, where that is installed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thalweg
from tests.python.descent_reference import linear_gradient

optax = pytest.importorskip("optax")
pytest.importorskip("jax").config.update("jax_enable_x64", True)

# AdaGrad's epsilon goes inside the root there, which at 1e-20 is the same to these digits.
PEERS = {
    "gd": lambda: optax.sgd(0.01),
    "momentum": lambda: optax.sgd(0.01, momentum=0.9),
    "nesterov": lambda: optax.sgd(0.01, momentum=0.9, nesterov=True),
    "adagrad": lambda: optax.adagrad(0.01, initial_accumulator_value=0.0, eps=1e-20),
    "adadelta": lambda: optax.adadelta(0.01, rho=0.95, eps=1e-6),
    "rmsprop": lambda: optax.rmsprop(0.01, eps_in_sqrt=False),
    "adam": lambda: optax.adam(0.01),
    "adamw": lambda: optax.adamw(0.01, weight_decay=0.01),
    "adamax": lambda: optax.adamax(0.01, eps=0.0),
    "nadam": lambda: optax.nadam(0.01),
    "amsgrad": lambda: optax.chain(
        optax.scale_by_amsgrad(bias_correction_mu=False, bias_correction_nu=False),
        optax.scale(-0.01),
    ),
}


@pytest.mark.parametrize("method", PEERS)
def test_first_200_iterates(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 3))
    y = X @ [5, -6, 7] + 8 + random.normal(size=50)
    gradient, peer = linear_gradient(X, y, "squared"), PEERS[method]()
    iterates = [np.zeros(4)]
    state = peer.init(iterates[0])
    for t in range(200):
        update, state = peer.update(gradient(iterates[-1], t), state, iterates[-1])
        iterates.append(iterates[-1] + np.asarray(update))

    with_ones = np.column_stack([np.ones(50), X])
    options = {"method": method, "lr": 0.01, "epochs": 200, "tol": 0, "quiet": True}
    model = thalweg.fit(with_ones, y, no_intercept=True, **options)
    assert_allclose(model.trace.parameters, iterates, rtol=0, atol=1e-10)
