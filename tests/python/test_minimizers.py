"""Minimising functions: where each method ends, and what is not called a minimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.optimize import rosen, rosen_der

import thalweg
from tests.python.descent_reference import RULES, descend

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ThalwegWarning")

ROSENBROCK = "(1-x)^2+100*(y-x^2)^2"


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize(
    ("expression", "start", "want"),
    [
        (ROSENBROCK, "-1.2,1", [1, 1]),
        ("x^2 + y^4 - 2*y^2 + max(-y, 0)^3", "1,0.1", [0, 1]),
        ("x^4 + y^2", "3,2", [0, 0]),
        ("cosh(x) + y^2", "100,1", [0, 0]),
        ("1e12*x^2 + (y-1)^2", "1,0", [0, 1]),
        ("(x-1e6)^2 + (y-2e-6)^2 + (x*y-2)^2", "1,1", [1e6, 2e-6]),
        ("(x+10*y)^2 + 5*(z-w)^2 + (y-2*z)^4 + 10*(x-w)^4", "3,-1,0,1", [0, 0, 0, 0]),
        ("1e9 + (x-2)^2", "0", [2]),
        ("x*log(x)", "3", [1 / np.e]),
        ("(x-1)^2 + abs(y)", "5,3", [1, 0]),
        ("abs(1-x) + 10*abs(y-x^2)", "-1.2,1", [1, 1]),
        ("max(x+y, x-y, 1-2*x)", "3,1", [1 / 3, 0]),
    ],
)
def test_hard_functions(expression, start, want, method):
    result = thalweg.minimize(expression, start, method=method)
    assert result.success
    assert_allclose(result.x, want, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize(
    ("expression", "least"),
    [("abs(x) + (y^2-1)^2", 0), ("(x-1)^2 + abs(y)", 0), ("5 + abs(x-y) + (x+y-3)^2", 5)],
)
def test_no_start_jams_at_a_kink(expression, least, method):
    starts = np.random.default_rng(0).normal(size=(60, 2)) * np.geomspace(0.3, 30, 60)[:, None]
    for x, y in starts:
        result = thalweg.minimize(expression, {"x": x, "y": y}, method=method, max_iter=500)
        assert result.success
        assert result.fun == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("method", ["auto", "newton"])
@pytest.mark.parametrize("jac", [rosen_der, None])
def test_a_callback_with_or_without_its_gradient(jac, method):
    result = thalweg.minimize(rosen, [1.3, 0.7, 0.8, 1.9, 1.2], jac=jac, method=method)
    assert result.success
    assert_allclose(result.x, 1, rtol=1e-8 if jac else 1e-6)


@pytest.mark.parametrize("size", [1000, 30000])
def test_many_variables(size):
    curvature = np.geomspace(1, 300, size)

    def function(x):
        return curvature @ np.cosh(x - 1), curvature * np.sinh(x - 1)

    result = thalweg.minimize(function, np.zeros(size), jac=True)
    assert result.success
    assert_allclose(result.x, 1, rtol=1e-6)


@pytest.mark.parametrize("method", RULES)
def test_every_rule_descends_on_a_function(method):
    want = descend(method, lambda w, t: rosen_der(w), [-1.2, 1], 200, lambda t: 1e-4)
    options = {"method": method, "lr": 1e-4, "max_iter": 200}
    for result in (
        thalweg.minimize(rosen, [-1.2, 1], jac=rosen_der, **options),
        thalweg.minimize(ROSENBROCK, {"x": -1.2, "y": 1}, **options),
    ):
        assert_allclose(result.trace.parameters, want, rtol=0, atol=1e-10)


@pytest.mark.parametrize("method", ["lbfgs", "newton", "nesterov"])
@pytest.mark.parametrize("seed", range(5))
def test_bounds_match_scipy_and_are_never_crossed(seed, method):
    random = np.random.default_rng(seed)
    matrix, target = random.normal(size=(30, 20)), 3 * random.normal(size=30)

    def function(x):
        assert np.all((x >= 0) & (x <= 0.5))
        residuals = matrix @ x - target
        return residuals @ residuals, 2 * residuals @ matrix

    result = thalweg.minimize(
        function, np.full(20, -1.0), jac=True, bounds=[(0, 0.5)] * 20, method=method
    )
    assert result.success
    assert_allclose(
        result.x, optimize.lsq_linear(matrix, target, (0, 0.5), method="bvls").x, atol=1e-7
    )


@pytest.mark.parametrize("method", ["lbfgs", "newton"])
def test_equal_bounds_fix_a_variable(method):
    def function(x):
        assert x[0] == 2
        return rosen(x), rosen_der(x)

    result = thalweg.minimize(
        function, [0, 0], jac=True, bounds=[(2, 2), (None, None)], method=method
    )
    assert result.success
    assert_allclose(result.x, [2, 4])


@pytest.mark.parametrize(("size", "wrong"), [(2, 1), (10, 7), (3000, 1234)])
def test_a_wrong_gradient_is_named(size, wrong):
    def gradient(x):
        slopes = 2 * (x - 1)
        slopes[wrong] = -slopes[wrong]
        return slopes

    result = thalweg.minimize(lambda x: np.sum((x - 1) ** 2), np.linspace(2, 3, size), jac=gradient)
    assert not result.success
    assert f"component {wrong} " in result.message


@pytest.mark.parametrize(
    ("expression", "start"), [("x^2 + y^4 - y^2", "1,0"), ("cos(x)", "0"), ("x^3 + x^4", "1")]
)
def test_auto_leaves_a_saddle_and_gd_reports_it(expression, start):
    stuck = thalweg.minimize(expression, start, method="gd", lr=0.05)
    assert (stuck.success, codes(stuck)) == (False, ["saddle"])
    freed = thalweg.minimize(expression, start)
    assert freed.success
    assert freed.fun < stuck.fun - 0.1


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize(
    ("expression", "start"),
    [
        ("x", "0"),
        ("x*y", "0,0"),
        ("x^3", "1"),
        ("-log(x)", "1"),
        ("log(x)", "1"),
        ("exp(x)", "0"),
        ("1/x", "1"),
        ("sqrt(x)", "-1"),
        ("0*x", "1"),
    ],
)
def test_no_minimum_is_no_success(expression, start, method):
    result = thalweg.minimize(expression, start, method=method)
    assert not result.success
    assert result.notes


@pytest.mark.parametrize("method", ["auto", "newton", "adam"])
@pytest.mark.parametrize("bad", ["value", "gradient"])
def test_nan_is_never_success(bad, method):
    def function(x):
        poison = np.nan if x[0] < 1 else 0.0
        return x @ x + (poison if bad == "value" else 0), 2 * x + (
            poison if bad == "gradient" else 0
        )

    assert not thalweg.minimize(function, [3.0, 1.0], jac=True, method=method).success
