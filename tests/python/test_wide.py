"""Wide data is fitted in a smaller basis. A penalty factor keeps all columns, for comparison."""

import numpy as np
import pytest
import scipy.sparse as sp

import thalweg

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ThalwegWarning")

ROWS, COLUMNS = 60, 900


def problem(loss, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((ROWS, COLUMNS)) + 3) * 10 ** rng.uniform(-1, 1, COLUMNS)
    score = X[:, :20] @ rng.standard_normal(20)
    score = (score - score.mean()) / score.std()
    targets = {"squared": score, "softmax": np.digitize(score, [-0.5, 0.5]), "poisson": score**2}
    return X, targets.get(loss, score > 0).astype(float)


def ridge_by_formula(X, y, l2):
    centred = X - X.mean(axis=0)
    u, s, vt = np.linalg.svd(centred, full_matrices=False)
    coef = vt.T @ (s / (s**2 + l2 * len(y) / 2) * (u.T @ (y - y.mean())))
    return y.mean() - X.mean(axis=0) @ coef, coef


def assert_same(model, intercept, coef):
    np.testing.assert_allclose(model.coef, coef, atol=1e-5 * np.abs(coef).max())
    np.testing.assert_allclose(model.intercept, intercept, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("kind", ["rows", "columns", "float32", "centred", "repeats", "timestamp"])
def test_a_wide_ridge_matches_the_formula(kind):
    X, y = problem("squared")
    if kind == "centred":
        X -= X.mean(axis=0)
    elif kind == "repeats":
        X[1] = X[0]
    elif kind == "timestamp":
        X[:, 5] = 1e7 * np.arange(ROWS)
    X = X.astype("f" if kind == "float32" else "d", order="F" if kind == "columns" else "C")
    assert_same(thalweg.fit(X, y, l2=0.3), *ridge_by_formula(X.astype(float), y, 0.3))


@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson", "hinge"])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"standardize": True},
        {"no_intercept": True, "standardize": True},
        {"intercept_scale": 2},
        {"weights": np.arange(ROWS) % 4.0},
    ],
)
def test_the_span_of_the_rows_gives_the_same_model(loss, more):
    X, y = problem(loss)
    settings = {"loss": loss, "l2": 0.5, **more}
    expected = thalweg.fit(X, y, penalty_factor=1, **settings)
    assert_same(thalweg.fit(X, y, **settings), expected.intercept, expected.coef)


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("penalty", [{"l1": 1e-3}, {"l2": 1e-2, "standardize": True}])
def test_empty_columns_change_nothing(layout, penalty):
    used = sp.random(ROWS, 40, density=0.3, random_state=1, format="coo")
    places = np.append(np.arange(39) * 64, 4999)
    X = sp.coo_matrix((used.data, (used.row, places[used.col])), (ROWS, 5000)).asformat(layout)
    y = problem("logistic")[1]
    expected, coef = thalweg.fit(used.toarray(), y, **penalty), np.zeros(5000)
    coef[places] = expected.coef
    assert_same(thalweg.fit(X, y, **penalty), expected.intercept, coef)


def test_folds_choose_the_same_ridge():
    X, y = problem("logistic")
    found, expected = (thalweg.fit(X, y, l2="cv", **more) for more in ({}, {"penalty_factor": 1}))
    np.testing.assert_allclose(found.path.cv_loss, expected.path.cv_loss, rtol=1e-4)
    assert_same(found, expected.intercept, expected.coef)


def test_a_gap_in_a_wide_array_is_still_found():
    X, y = problem("squared")
    X[3, 700] = np.nan
    with pytest.raises(ValueError, match="x700"):
        thalweg.fit(X, y, l2=0.3, missing="error")
