"""Python code that the library calls, and the library beside threads, forks and signals."""

import csv
import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der

import thalweg

RNG = np.random.default_rng(1)
X = RNG.standard_normal((20_000, 20))  # enough for the library to start threads
Y = X[:, 0] + RNG.standard_normal(len(X))
SMALL = X[:200, :3], Y[:200]


def commute(examples, function=thalweg.fit, **options):
    path = examples / "commute-synthetic.csv"
    return function(path, "minutes", features="departure_hour", method="gd", quiet=True, **options)


def test_a_callback_keeps_copies_of_the_textbook_iterates(examples):
    seen = []
    model = commute(examples, lr=0.01, tol=0.01, log_every=500, callback=seen.append)
    published = np.loadtxt(examples / "commute-descent.csv", delimiter=",", skiprows=1)
    assert_array_equal([iterate.t for iterate in seen], published[:, 0])
    assert_allclose([iterate.parameters for iterate in seen], published[:, 1:3], atol=5.1e-4)
    assert_array_equal(model.trace.parameters, [iterate.parameters for iterate in seen])
    assert [iterate.last for iterate in seen] == [False] * 43 + [True]


def test_a_callback_can_stop_the_fit():
    model = thalweg.fit(*SMALL, method="gd", quiet=True, callback=lambda iterate: iterate.t < 3)
    assert (model.status, model.iterations) == ("stopped", 3)
    resumed = thalweg.fit(*SMALL, method="gd", epochs=2, quiet=True, start=model)
    assert_allclose(resumed.coef, thalweg.fit(*SMALL, method="gd", epochs=5, quiet=True).coef)


@pytest.mark.parametrize("option", ["callback", "loss"])
def test_an_exception_in_python_code_reaches_the_caller(option):
    with pytest.raises(ZeroDivisionError):
        thalweg.fit(*SMALL, method="gd", **{option: lambda *arguments: 1 / 0})


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, pred: np.cosh(y - pred),
        lambda y, pred: (np.cosh(y - pred), -np.sinh(y - pred)),
    ],
)
def test_a_python_loss_is_minimised(loss):
    x, y = SMALL
    expected = scipy.optimize.minimize(lambda w: np.cosh(y - w[0] - x @ w[1:]).mean(), np.zeros(4))
    model = thalweg.fit(x, y, loss=loss)
    assert model.status == "converged"
    assert_allclose([model.intercept, *model.coef], expected.x, atol=1e-5)


@pytest.mark.parametrize("loss", [lambda y, p: ((y - p) ** 2).mean(), lambda y, p: (y[1:], p[1:])])
def test_a_loss_of_the_wrong_shape_is_refused(loss):
    with pytest.raises(ValueError, match="the loss"):
        thalweg.fit(*SMALL, loss=loss)


def test_a_comparison_keeps_a_diverged_run(examples, tmp_path):
    runs = commute(examples, thalweg.compare, lr=[0.01, 0.02], tol=0.01)
    assert [run.status for run in runs] == ["converged", "diverged"]
    assert runs[runs[0].label].iterations == 21027
    assert runs[1].label in str(runs)

    runs.save_trace(tmp_path / "trace.csv")
    rows = csv.DictReader((tmp_path / "trace.csv").read_text().splitlines())
    assert {row["run"] for row in rows} == {run.label for run in runs}


def test_reports_go_to_a_file_or_a_notebook(examples, tmp_path):
    results = [
        commute(examples, lr=0.01, epochs=50),
        commute(examples, thalweg.compare, lr=[0.001, 0.01], epochs=50),
        thalweg.minimize(rosen, [-1.2, 1], jac=rosen_der),
    ]
    for result in results:
        result.report(tmp_path / "report.html")
        assert (tmp_path / "report.html").read_text() == str(result.report())
    assert "departure_hour" in str(results[0].report())
    assert results[0].report()._repr_html_().count("<") == 2


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (rosen, {"jac": rosen_der}),
        (lambda x: (rosen(x), rosen_der(x)), {"jac": True}),
        (rosen, {}),
    ],
)
def test_minimize_finds_the_end_of_the_valley(function, options):
    start = np.array([-1.2, 1])
    result = thalweg.minimize(function, start, **options)
    assert result.success
    assert_allclose(result.x, [1, 1], atol=1e-6)
    assert result.fun == result["fun"] == pytest.approx(0, abs=1e-12)
    assert_array_equal(start, [-1.2, 1])


def test_minimize_takes_an_expression():
    result = thalweg.minimize("(a - 3)^2 + (b + a)^2", {"a": 0, "b": 1})
    assert dict(zip(result.names, result.x, strict=True)) == pytest.approx({"a": 3, "b": -3})


@pytest.mark.parametrize("bounds", [[(None, 0.5), (None, None)], scipy.optimize.Bounds(-2, 0.5)])
def test_minimize_serves_as_a_scipy_method(bounds):
    def function(x, factor):
        assert x[0] <= 0.5
        return factor * rosen(x)

    seen = []
    result = scipy.optimize.minimize(
        function,
        [0, 0],
        (2,),
        thalweg.minimize,
        bounds=bounds,
        callback=lambda intermediate_result: seen.append(intermediate_result.fun),
        options={"maxiter": 500},
    )
    assert_allclose(result.x, [0.5, 0.25], atol=1e-6)
    assert (len(seen), seen[-1]) == (result.nit, pytest.approx(0.5))


def test_minimize_reports_failure():
    assert not thalweg.minimize(lambda x: np.nan, [1.0]).success
    assert not thalweg.minimize(rosen, [-1.2, 1], max_iter=2).success
    with pytest.raises(ValueError, match="the gradient has 1 values, but 2"):
        thalweg.minimize(rosen, [0, 0], jac=lambda x: [1])
    with pytest.raises(ValueError, match="constraints"):
        thalweg.minimize(rosen, [0, 0], constraints={"type": "eq", "fun": sum})


def fit_and_predict(sign):
    return thalweg.fit(X, sign * Y > 0).predict(X)


def test_threads_fit_at_once():
    signs = [1, -1, 1, -1]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            list(pool.map(fit_and_predict, signs)), list(map(fit_and_predict, signs))
        )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = fit_and_predict(1)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_allclose(fit_and_predict(1), expected, rtol=1e-6), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_joblib_workers_fit_and_return_models():
    models = joblib.Parallel(2)(joblib.delayed(thalweg.fit)(X, sign * Y) for sign in (1, -1))
    assert_allclose(models[0].coef, -models[1].coef)


def test_ctrl_c_from_another_thread_interrupts_a_fit():
    """The timer can only run if the fit has released the GIL. The fit would run for days."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts ignoring it
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        thalweg.fit(X, Y, method="gd", lr=1e-12, tol=0, max_iter=10**12)
