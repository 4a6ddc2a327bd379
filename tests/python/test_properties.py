"""What must not change a model, and what its gap promises, on seeded random problems."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import thalweg
from tests.python.test_optimum import (
    KINKS,
    PARAMETERS,
    PENALTIES,
    VALUES,
    draw_target,
    fit,
    minimum,
)

SEEDS = range(3)

# Layouts that take different solvers, each with enough work for several threads.
SHAPES = {"tall": (20000, 12, 1.0), "square": (400, 300, 1.0), "sparse": (1500, 4000, 0.01)}


def draw(loss, seed, rows, columns, density=1.0):
    rng = np.random.default_rng(seed)
    if density < 1:
        X = scipy.sparse.random_array((rows, columns), density=density, format="csr", rng=rng)
    else:
        X = rng.standard_normal((rows, columns)) + 0.7 * rng.standard_normal((rows, 1))
    score = X @ rng.standard_normal(columns)
    y = draw_target(loss, (score - score.mean()) / score.std() + 0.5, rng)
    if loss in ("absolute", "quantile"):
        y += 10
    return X, y, rng.uniform(0.2, 3, rows), rng


def assert_same(got, want, rtol=2e-6):
    """Six digits, where a small coefficient is held to the size of the typical one."""
    typical = np.sqrt(np.mean(want[want != 0] ** 2))
    assert_allclose(got, want, rtol=rtol, atol=rtol * typical)


def assert_same_model(got, want, loss):
    assert got.objective == pytest.approx(want.objective, rel=3e-7 if loss in KINKS else 1e-10)
    rtol = 1e-3 if loss in KINKS and "dual" in (got.method, want.method) else 2e-6
    assert_same(*(np.c_[m.intercept, np.atleast_2d(m.coef)] for m in (got, want)), rtol)


@pytest.mark.parametrize(("l1", "l2"), PENALTIES)
@pytest.mark.parametrize("loss", VALUES)
def test_the_order_of_rows_does_not_matter(loss, l1, l2):
    for seed in SEEDS:
        X, y, weights, rng = draw(loss, seed, 300, 6)
        want = fit(X, y, loss, weights=weights, l1=l1, l2=l2)
        for order in (rng.permutation(len(y)), np.argsort(y), np.argsort(X[:, 0])):
            got = fit(X[order], y[order], loss, weights=weights[order], l1=l1, l2=l2)
            assert_same_model(got, want, loss)


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "huber"])
def test_the_order_of_rows_does_not_change_what_is_prepared(loss):
    """Levels that tie for the base, medians that fill gaps, and a delta taken from the data."""
    X, y, _, rng = draw(loss, 0, 600, 2)
    X[rng.random(len(y)) < 0.1, 0] = np.nan
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": [*"qpr"] * 200, "y": y})
    want = thalweg.fit(frame, target="y", loss=loss, quiet=True)
    for seed in SEEDS:
        got = thalweg.fit(
            frame.sample(frac=1, random_state=seed), target="y", loss=loss, quiet=True
        )
        assert got.feature_names == want.feature_names
        assert_same_model(got, want, loss)
        assert_allclose(got.stderr, want.stderr, rtol=1e-6)


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("loss", VALUES)
def test_the_units_and_origin_of_a_column_do_not_matter_without_a_penalty(loss, layout):
    farthest = 3 if layout is scipy.sparse.csr_array else 6  # a sparse column is not centred
    for seed, rows in enumerate([200, 200, 200, 200, 12000]):
        X, y, weights, rng = draw(loss, seed, rows, 5)
        scale = rng.choice([-1, 1], 5) * 10.0 ** rng.uniform(-9, 9, 5)
        shift = rng.choice([-1, 0, 1], 5) * 10.0 ** rng.uniform(0, farthest, 5)
        want = fit(X, y, loss, weights=weights)
        got = fit(layout((X + shift) * scale), y, loss, weights=weights)

        assert_same(got.coef * scale, want.coef)
        assert got.objective == pytest.approx(want.objective, rel=1e-8)
        assert_allclose(got.intercept + got.coef @ (shift * scale), want.intercept, atol=1e-6)
        if want.stderr is not None:
            assert_allclose(got.stderr * np.abs(scale), want.stderr, rtol=1e-5)


@pytest.mark.parametrize(("l1", "l2"), [(0, 0.01), (0.001, 0.01)])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson", "hinge"])
def test_threads_and_the_order_of_many_rows_do_not_matter(loss, shape, l1, l2):
    X, y, weights, _ = draw(loss, 0, *SHAPES[shape])
    options = {"l1": l1 / 10 if shape == "sparse" else l1, "l2": l2}
    one, three, again = (fit(X, y, loss, weights=weights, threads=n, **options) for n in (1, 3, 3))
    assert_same_model(three, one, loss)
    assert np.array_equal(again.coef, three.coef)

    order = np.argsort(y)
    assert_same_model(fit(X[order], y[order], loss, weights=weights[order], **options), one, loss)


def assert_gaps_are_bounds(X, y, loss, method, least, options):
    """Stops the method at several iterations. `least` may be above the minimum, but not below."""
    for limit in (0, 1, 2, 3, 5, 8, 13, 21, 34, 10000):
        model = thalweg.fit(
            X, y, loss=loss, max_iter=limit, quiet=True, **PARAMETERS.get(loss, {}), **options
        )
        assert model.method == method
        assert model.gap >= model.objective - least - 1e-13 * abs(least), f"at {limit}"
    assert model.status == "converged"
    assert model.gap < 1e-5 * abs(least)


@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
@pytest.mark.parametrize(("l1", "l2"), PENALTIES)
@pytest.mark.parametrize("loss", VALUES)
def test_the_gap_is_a_bound_on_dense_rows(loss, l1, l2):
    X, y, weights, _ = draw(loss, 0, 60, 4)
    least = minimum(loss, X, y, weights, l1, l2)
    method = "interior-point" if loss in KINKS else "cd"
    forced = {} if loss in KINKS else {"method": method}
    options = {"weights": weights, "l1": l1, "l2": l2}
    if loss in KINKS and l2:  # the oracle gives a value of the dual, which is below the minimum
        reached = fit(X, y, loss, **options).objective
        assert reached == pytest.approx(least, rel=1e-7)
        least = reached
    assert_gaps_are_bounds(X, y, loss, method, least, options | forced)


@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
@pytest.mark.parametrize("l2", [1e-3, 0.1])
@pytest.mark.parametrize("loss", [loss for loss in VALUES if loss != "softmax"])
def test_the_gap_is_a_bound_on_wide_sparse_rows(loss, l2):
    X, y, weights, _ = draw(loss, 1, 600, 5000, 0.002)
    options = {"weights": weights, "l2": l2}
    least = fit(X, y, loss, **options).objective
    assert_gaps_are_bounds(X, y, loss, "dual", least, options)
