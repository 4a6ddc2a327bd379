"""Kinked losses on inputs where the last steps of an interior-point method lose digits."""

import numpy as np
import pytest
import scipy.optimize

import thalweg


@pytest.mark.parametrize("seed", range(3))
def test_a_median_on_nearly_collinear_columns(seed):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((200, 60)))[0]
    rotation = np.linalg.qr(rng.standard_normal((60, 60)))[0]
    y = basis[:, 0] + 0.1 * rng.standard_normal(200)
    model = thalweg.fit(basis * np.geomspace(1, 1e-7, 60) @ rotation, y, loss="absolute")

    # The dual programme, on columns with the same span.
    balance = np.column_stack([np.ones(200), basis]).T
    dual = scipy.optimize.linprog(-y, A_eq=balance, b_eq=np.zeros(61), bounds=(-1, 1))
    assert model.status == "converged"
    assert model.objective == pytest.approx(-dual.fun / 200, rel=1e-7)


@pytest.mark.parametrize("l2", [1e-9, 1e-10, 1e-11])
def test_most_rows_on_their_kink_under_a_faint_ridge(l2):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 20, (3000, 6)).astype(float)
    y = rng.exponential(size=3000) * (rng.random(3000) < 0.3)
    model = thalweg.fit(X, y, loss="absolute", l2=l2)
    assert model.status == "converged"
    assert model.objective == pytest.approx(y.mean(), rel=1e-10)
