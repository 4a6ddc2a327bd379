"""Collinear columns, separation, Huber's delta and standard errors."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
import scipy.special
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg


def fit(X, y, **options):
    return thalweg.fit(X, y, quiet=True, **options)


def note(model, code):
    return " ".join(each.message for each in model.notes if each.code == code)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def overlapping(rng, rows=300):
    X = rng.standard_normal((rows, 2))
    return X, (rng.random(rows) < scipy.special.expit(X @ [1, -1])).astype(float)


@pytest.mark.parametrize("rows", [50, 20_000])
@pytest.mark.parametrize("loss", ["squared", "poisson", "absolute"])
def test_the_later_collinear_column_is_left_out_and_named(rng, loss, rows):
    age, y = rng.uniform(1, 9, rows), rng.poisson(3, rows)
    model = fit(pd.DataFrame({"age": age, "months": 12 * age, "flat": 0.1}), y, loss=loss)
    assert "months = 12 x age" in note(model, "collinear")
    assert "flat" in note(model, "constant")
    assert model.objective == pytest.approx(fit(age[:, None], y, loss=loss).objective)
    assert list(model.coef[1:]) == [0, 0]


def test_a_column_that_differs_in_its_ninth_digit_stays(rng):
    a, b = rng.standard_normal((2, 5000))
    model = fit(np.c_[a, a + 1e-9 * b], b)
    assert not note(model, "collinear")
    np.testing.assert_allclose(model.coef, [-1e9, 1e9], rtol=1e-5)


def test_a_tiny_column_is_not_taken_for_a_constant(rng):
    x = rng.standard_normal(40)
    assert fit(1e-170 * x[:, None], 2 * x).coef[0] == pytest.approx(2e170)


def test_a_column_too_large_to_square_is_refused(rng):
    with pytest.raises(ValueError, match="rescale"):
        fit(1e200 * rng.standard_normal((40, 1)), rng.standard_normal(40))


def test_more_columns_than_rows_get_the_announced_ridge(rng):
    X, y = rng.standard_normal((20, 50)) * rng.uniform(1, 9, 50), rng.standard_normal(20)
    model = fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.solve(2 * Z.T @ Z + np.eye(50), 2 * Z.T @ y) / X.std(axis=0)
    assert "more columns than rows" in note(model, "ridge")
    np.testing.assert_allclose(model.coef, expected, rtol=1e-7)


@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson"])
@pytest.mark.parametrize("level", ["a", "c"])
def test_a_separating_level_is_named_even_if_it_is_the_base(rng, loss, level):
    group = rng.choice([*"abc"], 600)
    y = np.where(group == level, 0, rng.integers(3 if loss == "softmax" else 2, size=600))
    frame = pd.DataFrame({"x": rng.standard_normal(600), "g": group})
    model = fit(frame, y, loss=loss, ref="first")
    assert model.status == "converged"
    assert f"g={level} " in note(model, "separation")
    with pytest.warns(thalweg.ConvergenceWarning):
        assert fit(frame, y, loss=loss, ref="first", l2=0).status == "diverged"


@pytest.mark.parametrize("method", ["auto", "newton", "lbfgs"])
@pytest.mark.parametrize("rows", [200, 100_000])
def test_a_rare_dense_flag_separates(rng, rows, method):
    X, y = overlapping(rng, rows)
    flag = (np.arange(rows) == np.argmax(y)).astype(float)
    assert note(fit(np.c_[X, flag], y, method=method), "separation").startswith("x2 separates")


def test_one_class_of_three_can_be_separated(rng):
    x = rng.standard_normal((300, 2))
    y = np.where(x[:, 0] + x[:, 1] > 1, 2, rng.integers(2, size=300))
    assert note(fit(x, y, loss="softmax"), "separation")


@pytest.mark.parametrize("far", [1e3, 1e9, 1e13])
def test_a_far_row_on_its_own_side_is_not_separation(rng, far):
    X, y = overlapping(rng)
    model = fit(np.r_[X, [[far, 0]]], np.r_[y, 1])
    assert not note(model, "separation")
    np.testing.assert_allclose(model.coef, fit(X, y).coef, rtol=1e-6)


def test_nearly_separated_data_is_fitted_as_it_is():
    x = np.r_[np.linspace(-1, -0.01, 50), 1e-7, -1e-7, np.linspace(0.01, 1, 50)]
    y = np.repeat([0.0, 1.0], 51)
    model = fit(x[:, None], y)
    assert (model.status, note(model, "separation")) == ("converged", "")
    assert x @ (scipy.special.expit(model.coef[0] * x) - y) == pytest.approx(0, abs=1e-13)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(8, 40), st.integers(1, 5), st.booleans())
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(seed, rows, columns, ties):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    X = np.round(X) if ties else X
    y = np.r_[0, 1, (X[2:] @ rng.standard_normal(columns) + rng.logistic(size=rows - 2) / 2 > 0)]
    signed = np.c_[np.ones(rows), X] * (2 * y - 1)[:, None]
    gain = scipy.optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(rows), bounds=(-1, 1))
    model = fit(X, y)
    assert model.status == "converged"
    assert bool(note(model, "separation")) == (gain.fun < -1e-7)


def test_hubers_default_delta_is_in_robust_scales_of_the_residuals(rng):
    X = rng.standard_normal((500, 2))
    y = X @ [30, -20] + 4 * rng.standard_t(2, 500)
    model = fit(X, y, loss="huber")
    peer = sm.RLM(y, sm.add_constant(X)).fit(conv="coefs", tol=1e-12)
    assert f"{1.345 * peer.scale:.2g}" == f"{float(note(model, 'delta').split()[2][:-1]):.2g}"
    np.testing.assert_allclose(model.coef, peer.params[1:], rtol=1e-4)


@pytest.mark.parametrize("delta", [1e-2, 1e-6])
def test_huber_with_a_tiny_delta_nears_the_median_fit(rng, delta):
    X = rng.standard_normal((2000, 8))
    y = X.sum(axis=1) + 100 * rng.standard_t(3, 2000)
    model = fit(X, y, loss="huber", delta=delta)
    assert model.status == "converged"
    assert model.objective / delta == pytest.approx(fit(X, y, loss="absolute").objective, abs=delta)


def test_robust_errors_match_statsmodels_and_weights_count_as_rows(rng):
    X, y = overlapping(rng)
    weights = rng.integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    peer = sm.Logit(y[rows], sm.add_constant(X[rows])).fit(disp=0, cov_type="HC0")
    for form in (X, scipy.sparse.csr_array(X)):
        np.testing.assert_allclose(fit(form, y, weights=weights, se="robust").stderr, peer.bse[1:])


@pytest.mark.parametrize("kind", ["model", "robust"])
def test_softmax_errors_are_those_of_coefficients_that_sum_to_zero(rng, kind):
    x, y = rng.standard_normal(400), rng.integers(3, size=400)
    covariance = {"model": "nonrobust", "robust": "HC0"}[kind]
    peer = sm.MNLogit(y, sm.add_constant(x)).fit(disp=0, cov_type=covariance)
    centring = (np.eye(3) - 1 / 3)[:, 1:]
    expected = np.sqrt(np.diag(centring @ peer.cov_params()[1::2, 1::2] @ centring.T))
    model = fit(x[:, None], y, loss="softmax", se=kind)
    np.testing.assert_allclose(model.stderr[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_quantile_errors_follow_the_asymptotic_formula(rng, quantile):
    x = rng.standard_normal((40_000, 1))
    model = fit(x, x[:, 0] + rng.standard_normal(40_000), loss="quantile", quantile=quantile)
    density = np.exp(-(scipy.special.ndtri(quantile) ** 2) / 2) / np.sqrt(2 * np.pi)
    expected = np.sqrt(quantile * (1 - quantile) / 40_000) / density
    assert model.stderr[0] == pytest.approx(expected, rel=0.12)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["squared", "logistic", "poisson", "absolute"]),
    st.integers(-12, 12),
    st.sampled_from([0, 1e3, 1e6]),
)
def test_order_scale_and_shift_do_not_change_an_unpenalised_fit(seed, loss, power, shift):
    rng = np.random.default_rng(seed)
    X, y = overlapping(rng, 151)
    y = y + rng.standard_normal(151) if loss == "absolute" else y
    order, scale = rng.permutation(151), np.array([10.0**power, 1])
    moved = fit(((X + shift) * scale)[order], y[order], loss=loss)
    np.testing.assert_allclose(moved.coef * scale, fit(X, y, loss=loss).coef, rtol=1e-6, atol=1e-8)


def test_a_large_factor_absorbs_the_columns_that_it_determines(rng):
    unit = rng.integers(3000, size=30_000)
    x, size = rng.standard_normal(30_000), rng.standard_normal(3000)[unit]
    y = 2 * x + size + rng.standard_normal(30_000)
    frame = pd.DataFrame({"x": x, "size": size, "unit": unit})
    model = fit(frame, y, categorical="unit")

    within = frame.assign(y=y).groupby("unit").transform(lambda column: column - column.mean())
    assert note(model, "collinear").endswith(": size")
    assert model.coef[:2] == pytest.approx(
        [within.x @ within.y / (within.x @ within.x), 0], rel=1e-9
    )


def test_a_loss_that_falls_for_ever_is_not_called_converged(rng):
    X, y = overlapping(rng)
    with pytest.warns(thalweg.ConvergenceWarning):
        model = fit(X, y, loss=lambda y, pred: (y - pred, -np.ones_like(pred)))
    assert model.status == "diverged"
