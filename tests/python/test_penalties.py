"""L1 and bounds: the optimum, the gap, and the same answer from every form of the data."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from sklearn import linear_model

import thalweg
from tests.python.lasso_problems import LOSSES, draw, objective, unmet_pull

SHAPES = {"tall": (3000, 12), "square": (150, 150), "wide": (60, 900)}


def fit(X, y, **options):
    model = thalweg.fit(X, y, quiet=True, **options)
    assert model.status == "converged"
    return model


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.01}, {"lower": -0.05, "upper": 0.3}])
def test_optimality_conditions_hold(loss, shape, penalty):
    X, y, weights = draw(loss, *SHAPES[shape])
    options = {"l1": 0.01, "weights": weights, **penalty, **LOSSES[loss]}
    model = fit(X, y, **options)
    assert model.method == "cd"
    assert unmet_pull(X, y, model.intercept, model.coef, **options) < 1e-8
    assert model.objective == pytest.approx(objective(X, y, model.intercept, model.coef, **options))
    assert 0 <= model.gap < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("correlation", [0.0, 0.999])
def test_lasso_agrees_with_least_angle_regression(shape, correlation):
    X, y, _ = draw("squared", *SHAPES[shape], correlation=correlation)
    X = (X + 5) * np.geomspace(0.1, 100, X.shape[1])
    peer = linear_model.LassoLars(0.005, max_iter=5000).fit(X, y)
    model = fit(X, y, l1=0.01)
    np.testing.assert_allclose(model.coef, peer.coef_, rtol=1e-6, atol=1e-10)
    assert np.array_equal(model.coef == 0, abs(peer.coef_) < 1e-13)
    assert model.intercept == pytest.approx(peer.intercept_, rel=1e-6)


def test_penalised_intercept_agrees_with_liblinear():
    X, y, _ = draw("logistic", 200, 40)
    peer = linear_model.LogisticRegression(
        C=0.5, l1_ratio=1, solver="liblinear", intercept_scaling=3, tol=1e-9, random_state=0
    ).fit(X, y)
    model = fit(X, y, l1=0.01, intercept_scale=3)
    np.testing.assert_allclose(model.coef, peer.coef_[0], atol=1e-6)
    assert model.intercept == pytest.approx(peer.intercept_[0], abs=1e-6)


@pytest.mark.parametrize("shape", [(200, 30), (700, 400)])
def test_bounds_alone_agree_with_nonnegative_least_squares(shape):
    X, y, _ = draw("squared", *shape, correlation=0.9)
    model = fit(X, y, lower=0, no_intercept=True)
    np.testing.assert_allclose(model.coef, scipy.optimize.nnls(X, y)[0], rtol=1e-7, atol=0)


def test_bounds_that_exclude_zero():
    X, y, _ = draw("squared", 200, 10)
    peer = scipy.optimize.lsq_linear(X, y, (0.1, 0.4), method="bvls", tol=1e-14)
    model = fit(X, y, lower=0.1, upper=0.4, no_intercept=True)
    np.testing.assert_allclose(model.coef, peer.x, rtol=1e-9)


def test_penalty_factors_rescale_columns_and_zero_frees_one():
    X, y, _ = draw("logistic", 300, 8)
    model = fit(X, y, l1=0.05, penalty_factor={"x1": 0.25, "x2": 0})
    factors = np.array([1, 0.25, 0, 1, 1, 1, 1, 1])
    pull = unmet_pull(X, y, model.intercept, model.coef, "logistic", l1=0.05 * factors)
    assert pull < 1e-9
    assert model.coef[2] != 0


@pytest.mark.parametrize("shape", SHAPES)
def test_a_start_far_up_an_exponential_is_forgotten(shape):
    X, y, _ = draw("poisson", *SHAPES[shape])
    far = fit(X, 1 + 25 * X[:, 0], l1=0.5)
    near = fit(X, y, loss="poisson", l1=0.05)
    np.testing.assert_allclose(
        fit(X, y, loss="poisson", l1=0.05, start=far).coef, near.coef, atol=1e-8
    )


def test_offset():
    X, y, _ = draw("poisson", 100, 300)
    offset = np.linspace(-1, 1, len(y))
    model = fit(X, y, loss="poisson", l1=0.05, offset=offset)
    assert unmet_pull(X, y, model.intercept + offset, model.coef, "poisson", l1=0.05) < 1e-9


@pytest.mark.parametrize("shape", SHAPES)
def test_an_expression_gives_the_built_in_optimum(shape):
    X, y, _ = draw("logistic", *SHAPES[shape])
    model = fit(X, y, loss="log(1 + exp(pred)) - y*pred", l1=0.02)
    np.testing.assert_allclose(model.coef, fit(X, y, l1=0.02).coef, atol=1e-7)


@pytest.mark.parametrize("l2", [0, 0.1])
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
def test_forced_without_l1_it_agrees_with_newton(loss, l2):
    X, y, _ = draw(loss, 500, 6)
    by_cd, by_newton = (fit(X, y, loss=loss, l2=l2, method=name) for name in ("cd", "newton"))
    np.testing.assert_allclose(by_cd.coef, by_newton.coef, atol=1e-8)
    np.testing.assert_allclose(by_cd.intercept, by_newton.intercept, atol=1e-8)


@pytest.mark.parametrize("levels", [5, 700])
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
def test_every_form_of_the_data_gives_one_optimum(loss, levels):
    X, y, _ = draw(loss, 1500, 2)
    codes = np.random.default_rng(1).permutation(len(y)) % levels
    factor = pd.Categorical([f"L{code:03}" for code in codes])
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "factor": factor})
    dense = np.column_stack([X, np.eye(levels)[codes]])
    options = {"loss": loss, "l1": 3e-4, "l2": 1e-4}

    first = fit(frame, y, **options)
    assert unmet_pull(dense, y, first.intercept, first.coef, **options) < 1e-8
    sparse = scipy.sparse.csr_array(dense)
    for form in dense, np.asfortranarray(dense), sparse, sparse.tocsc():
        np.testing.assert_allclose(fit(form, y, **options).coef, first.coef, atol=2e-6)


def test_single_precision_is_read_exactly():
    X, y, _ = draw("squared", 60, 900)
    X = X.astype(np.float32)
    np.testing.assert_allclose(fit(X, y, l1=0.1).coef, fit(X.astype(float), y, l1=0.1).coef)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
def test_integer_weights_are_repeated_rows(loss, shape):
    X, y, _ = draw(loss, *SHAPES[shape])
    counts = np.random.default_rng(2).integers(0, 4, len(y))
    options = {"loss": loss, "l1": 0.02, "standardize": True}
    weighted = fit(X, y, weights=counts, **options)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), **options)
    np.testing.assert_allclose(weighted.coef, repeated.coef, atol=1e-7)


@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "penalty", [{"l1": 0.01}, {"l1": 0.01, "l2": 0.1}, {"lower": 0, "upper": 0.1}]
)
def test_gap_is_never_below_the_true_one(loss, shape, penalty):
    X, y, weights = draw(loss, *SHAPES[shape])
    options = {"weights": weights, **penalty, **LOSSES[loss]}
    least = fit(X + 1, y, **options).objective
    for limit in range(4):
        early = thalweg.fit(X + 1, y, max_iter=limit, quiet=True, **options)
        assert early.gap >= early.objective - least - 1e-14


def test_a_gap_in_an_array_is_filled_before_fitting():
    X, y, _ = draw("squared", 60, 900)
    filled = X.copy()
    X[3, 500] = np.nan
    filled[3, 500] = np.nanmedian(X[:, 500])
    np.testing.assert_allclose(fit(X, y, l1=0.1).coef, fit(filled, y, l1=0.1).coef, atol=1e-9)
    paths = [thalweg.path(form, y, path_length=5, quiet=True) for form in (X, filled)]
    np.testing.assert_allclose(paths[0].coef, paths[1].coef, atol=1e-9)
