"""Nonlinear models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import thalweg
from tests.python.descent_reference import RULES, descend

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ThalwegWarning")

RANDOM = np.random.default_rng(2)
X = np.linspace(0, 4, 601)
Y = 2.5 * np.exp(-1.3 * X) + 0.5 + 0.1 * RANDOM.standard_t(4, size=601)
FRAME = pd.DataFrame({"x": X})
DECAY = {"model": "a*exp(-b*x)+c", "init": {"a": 1, "b": 1, "c": 0}}
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def jacobian(x, a, b, c):
    return np.column_stack([np.exp(-b * x), -a * x * np.exp(-b * x), np.ones_like(x)])


def codes(model):
    return [note.code for note in model.notes]


@pytest.mark.parametrize("method", ["auto", "newton", "lbfgs"])
def test_parameters_and_standard_errors_match_curve_fit(method):
    want, covariance = optimize.curve_fit(decay, X, Y, p0=[1, 1, 0], jac=jacobian, **TIGHT)
    model = thalweg.fit(FRAME, Y, method=method, **DECAY)
    assert (model.status, list(model.feature_names)) == ("converged", ["a", "b", "c"])
    assert_allclose(model.coef, want, rtol=1e-7)
    assert_allclose(model.stderr, np.sqrt(np.diag(covariance)), rtol=1e-6)


def test_a_saved_model_predicts_and_resumes(tmp_path):
    model = thalweg.fit(FRAME, Y, max_iter=1, **DECAY)
    model.save(tmp_path / "m.json")
    loaded = thalweg.load(tmp_path / "m.json")
    new = pd.DataFrame({"other": 0.0, "x": [7, np.nan, -1]})
    assert_allclose(loaded.predict(new), decay(new.x, *model.coef))
    assert_allclose(thalweg.fit(FRAME, Y, start=loaded).coef, thalweg.fit(FRAME, Y, **DECAY).coef)


def test_weights_are_repeated_rows_and_dropped_rows_do_no_harm():
    weights = np.arange(601) % 3  # none at x = 0, where the formula is undefined
    options = {"model": "a + b*log(x) + c*x", "init": "a=1,b=-1,c=1"}
    weighted = thalweg.fit(FRAME, Y, weights=weights, **options)
    repeated = thalweg.fit(FRAME.loc[FRAME.index.repeat(weights)], Y.repeat(weights), **options)
    assert weighted.status == "converged"
    assert_allclose(weighted.coef, repeated.coef, rtol=1e-7)
    assert_allclose(weighted.stderr, repeated.stderr, rtol=1e-6)


@pytest.mark.parametrize("delta", [0.05, None])
def test_huber_matches_scipy(delta):
    model = thalweg.fit(FRAME, Y, loss="huber", delta=delta, **DECAY)
    scale = delta or 1.345 * np.median(np.abs(Y - model.predict(FRAME))) / 0.67449
    want = optimize.least_squares(
        lambda p: decay(X, *p) - Y, [1, 1, 0], loss="huber", f_scale=scale, **TIGHT
    )
    assert model.status == "converged"
    assert_allclose(model.coef, want.x, rtol=1e-6 if delta else 1e-4)


@pytest.mark.parametrize(
    ("options", "y"),
    [
        ({"loss": "logistic"}, 1.0 * (RANDOM.random(601) < 1 / (1 + np.exp(2 - X)))),
        ({"loss": "poisson", "offset": X / 9}, RANDOM.poisson(1 + X)),
        ({"loss": "gamma"}, RANDOM.gamma(2, 1 + X)),
        ({"loss": "squared", "se": "robust"}, Y),
    ],
)
def test_a_linear_formula_is_the_linear_model(options, y):
    want = thalweg.fit(FRAME, y, **options)
    model = thalweg.fit(FRAME, y, model="a + b*x", init="a=0,b=0", **options)
    assert_allclose(model.coef, [want.intercept, *want.coef], rtol=1e-7)
    assert model.stderr[1] == pytest.approx(want.stderr[0], rel=1e-6)


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({"loss": "absolute"}, 0.5),
        ({"loss": "abs(y-pred)"}, 0.5),
        ({"loss": "quantile", "quantile": 0.8}, 0.8),
    ],
)
def test_a_kinked_loss_meets_its_optimality_conditions(options, share):
    model = thalweg.fit(FRAME, Y, **options, **DECAY)
    residuals, slopes = Y - model.predict(FRAME), jacobian(X, *model.coef)
    touching = np.abs(residuals) < 1e-8
    pull = (share - (residuals < 0))[~touching] @ slopes[~touching]
    multipliers = np.linalg.solve(slopes[touching].T, -pull)
    assert model.status == "converged"
    assert np.all((share - 1 <= multipliers) & (multipliers <= share))


def test_bounds():
    bounds = ([-np.inf, -np.inf, 0.6], [np.inf, 1.4, np.inf])
    want, _ = optimize.curve_fit(decay, X, Y, p0=[1, 1, 0.7], bounds=bounds, **TIGHT)
    model = thalweg.fit(FRAME, Y, lower={"c": 0.6}, upper={"b": 1.4}, **DECAY)
    assert_allclose(model.coef, want, rtol=1e-6)
    assert (model.status, codes(model), model.stderr) == ("converged", ["at_bound"], None)


def test_penalties_match_the_linear_model():
    from sklearn.linear_model import ElasticNet

    want = ElasticNet(alpha=0.2, l1_ratio=0.5, tol=1e-14).fit(
        np.column_stack([X, np.sin(9 * X)]), Y
    )
    options = {"l1": 0.2, "l2": 0.2, "penalty_factor": {"a": 0}}
    model = thalweg.fit(FRAME, Y, model="a + b*x + c*sin(9*x)", init="a=0,b=1,c=1", **options)
    assert_allclose(model.coef, [want.intercept_, *want.coef_], rtol=1e-7)
    assert model.coef[2] == 0


@pytest.mark.parametrize("batch_size", [1, 300, 601])
@pytest.mark.parametrize("method", RULES)
def test_every_rule_descends_on_a_formula(method, batch_size):
    def gradient(w, t):
        first = t % -(-601 // batch_size) * batch_size
        x, y = X[first : first + batch_size], Y[first : first + batch_size]
        return 2 * (decay(x, *w) - y) @ jacobian(x, *w) / len(x)

    options = {"method": method, "lr": 0.01, "batch_size": batch_size, "no_shuffle": True}
    model = thalweg.fit(FRAME, Y, max_iter=40, **options, **DECAY)
    assert_allclose(
        model.coef, descend(method, gradient, [1, 1, 0], 40, lambda t: 0.01)[-1], atol=1e-10
    )


def test_a_breakpoint_that_lands_on_a_row():
    x = np.arange(11.0)
    y = np.maximum(x - 5, 0) - 0.5 * (x == 5)
    model = thalweg.fit(
        pd.DataFrame({"x": x}), y, model="a + b*max(x - c, 0)", init="a=0,b=2,c=3.3"
    )
    assert model.status == "converged"
    assert_allclose(model.coef, [*np.polyfit(np.maximum(x - 5, 0), y, 1)[::-1], 5], atol=1e-6)


def test_exact_data_is_fitted_exactly():
    model = thalweg.fit(FRAME, 3 * X**0.4, model="a*x^b + c", init="a=1,b=1,c=1")
    assert model.status == "converged"
    assert_allclose(model.coef, [3, 0.4, 0], atol=1e-9)


@pytest.mark.parametrize("init", ["a=0,b=0", "a=1,b=1e5"])
def test_a_plateau_is_not_success(init):
    model = thalweg.fit(FRAME, 3 - Y, model="a*(1-exp(-b*x))", init=init)
    assert (model.status, codes(model)) == ("max_iter", ["plateau"])


def test_a_best_fit_at_infinity_is_not_success():
    model = thalweg.fit(FRAME, 2 - X + 1e-3 * np.cos(40 * X) - 1e-4 * X**2, **DECAY)
    assert (model.status, codes(model)) == ("max_iter", ["runaway"])


def test_a_redundant_parameter_is_named():
    model = thalweg.fit(FRAME, Y, model="a*b*x + c", init="a=1,b=2,c=0")
    assert (model.status, codes(model), model.stderr) == ("converged", ["unidentified"], None)
    assert model.coef[0] * model.coef[1] == pytest.approx(np.polyfit(X, Y, 1)[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "a*x"}, "needs --init"),
        ({"model": "a*x + b", "init": "a=1"}, "'b' is not a parameter"),
        ({"model": "rate*x", "init": "rte=1"}, "did you mean 'rate'"),
        ({"model": "a*x", "init": "a=1,a=2"}, "twice"),
        ({"model": "a*x", "init": "a=one"}, "NAME=NUMBER"),
        ({"model": "a/x", "init": "a=1"}, "row 0: the model is infinite"),
        ({"model": "a*x", "init": "a=1", "method": "exact"}, "only for linear models"),
    ],
)
def test_a_bad_formula_is_explained(options, words):
    with pytest.raises(ValueError, match=words):
        thalweg.fit(FRAME, Y, **options)
