"""The other Python peers."""

import os
import tempfile
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants.scikit import ENOUGH, centred, timed_fit
from bench.problem import Answer, Problem


def cores() -> int:
    return len(os.sched_getaffinity(0))


def _refuse_weights(problem: Problem) -> None:
    if problem.weights is not None:
        raise NotImplementedError("it takes no row weights")


def numpy_descent(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    y = problem.y
    for _ in clock:
        X = np.column_stack([np.ones(len(y)), problem.X])
        w = np.zeros(X.shape[1])
        while np.linalg.norm(gradient := 2 / len(y) * (X.T @ (X @ w - y))) >= 0.01:
            w -= 0.01 * gradient
    return Answer(w[0], w[1:])


def glum(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from glum import GeneralizedLinearRegressor

    families = {
        "logistic": "binomial",
        "squared": "normal",
        "tweedie": f"tweedie ({problem.power})",
    }
    model = GeneralizedLinearRegressor(
        family=families.get(problem.loss, problem.loss),
        alpha=list(problem.strength) if problem.is_path else problem.strength,
        alpha_search=problem.is_path,
        l1_ratio=problem.l1_share,
        solver="irls-cd" if problem.l1_share else "irls-ls",
        gradient_tol=tolerance,
        max_iter=ENOUGH,
        categorical_format="{name}={category}",
        drop_first=not np.any(problem.strength),
    )
    answer = timed_fit(problem, model, clock)
    if problem.is_path:
        answer = Answer(model.intercept_path_, model.coef_path_)
    if hasattr(problem.X, "columns"):
        answer.coef = dict(zip(model.feature_names_, answer.coef.T, strict=True))
    return answer


def scipy_huber(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    """scikit-learn's HuberRegressor also fits a scale, which is another problem."""
    import scipy.optimize

    X, y = problem.X, problem.y

    def evaluate(w: np.ndarray) -> tuple[float, np.ndarray]:
        residuals = X @ w[1:] + w[0] - y
        slopes = residuals.clip(-problem.delta, problem.delta)
        value = slopes @ (residuals - slopes / 2) / len(y) + problem.l2 / 2 * w[1:] @ w[1:]
        return value, np.append(slopes.mean(), slopes @ X / len(y) + problem.l2 * w[1:])

    limits = {"gtol": tolerance, "ftol": 0, "maxiter": ENOUGH, "maxfun": ENOUGH}
    for _ in clock:
        X, start = problem.X.astype(float, copy=False), np.zeros(X.shape[1] + 1)
        w = scipy.optimize.minimize(evaluate, start, method="L-BFGS-B", jac=True, options=limits).x
    return Answer(w[0], w[1:])


def liblinear(problem: Problem, tolerance: float, clock: Clock, flags: str) -> Answer:
    import scipy.sparse
    from liblinear.liblinearutil import train

    _refuse_weights(problem)
    for _ in clock:
        X = scipy.sparse.csr_matrix(problem.X)
        model = train(problem.y, X, f"{flags} -c {problem.C} -e {tolerance} -m {cores()} -q")
    w = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,)) * (1 if model.label[0] == 1 else -1)
    return Answer(w[-1] * model.bias, w[:-1])


def snapml(problem: Problem, tolerance: float, clock: Clock, **more: Any) -> Answer:
    import snapml

    kinds = {"logistic": snapml.LogisticRegression, "hinge": snapml.SupportVectorMachine}
    if problem.l1:
        more["penalty"] = "l1"
    model = kinds[problem.loss](
        regularizer=1 / problem.C,
        fit_intercept=True,
        tol=tolerance,
        max_iter=ENOUGH,
        n_jobs=cores(),
    )
    model.set_params(**more)
    if problem.weights is not None:
        return timed_fit(problem, model, clock)
    for _ in clock:
        model.fit(problem.X, problem.y)
    return Answer(model.intercept_, model.coef_)


def vowpal_wabbit(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    import polars as pl
    import vowpalwabbit

    width = problem.X.shape[1]
    with tempfile.TemporaryDirectory() as folder:
        for _ in clock:
            table = pl.from_numpy(problem.X, orient="row").with_columns(y=2 * problem.y - 1)
            fields = [pl.format(f"{j}:{{}}", pl.nth(j).cast(pl.Float32)) for j in range(width)]
            lines = table.select(pl.concat_str("y", pl.lit("|"), *fields, separator=" "))
            lines.write_csv(f"{folder}/rows", include_header=False)
            flags = f"--loss_function logistic --passes 5 --holdout_off --l2 {problem.l2} -c -k"
            learner = vowpalwabbit.Workspace(f"{flags} -d {folder}/rows --quiet")
    constant = 11650396  # the hash of its intercept
    return Answer(learner.get_weight(constant), [learner.get_weight(j) for j in range(width)])


def skglm_logistic(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from skglm import SparseLogisticRegression

    _refuse_weights(problem)
    model = SparseLogisticRegression(alpha=problem.l1, tol=tolerance, max_iter=1000)
    for _ in clock:
        model.fit(problem.X, problem.y)
    return Answer(model.intercept_, model.coef_)


def celer_logistic(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    """celer fits no intercept here, so it gets a long constant column, which costs little."""
    import scipy.sparse
    from celer import LogisticRegression

    _refuse_weights(problem)
    model = LogisticRegression(C=problem.C, tol=tolerance, max_iter=1000)
    for _ in clock:
        constant = np.full((len(problem.y), 1), 10.0)
        model.fit(scipy.sparse.hstack([problem.X, constant], format="csc"), problem.y)
    return Answer(10 * model.coef_[0, -1], model.coef_[0, :-1])


def celer_lasso(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from celer import ElasticNet

    model = ElasticNet(problem.strength, problem.l1_share, tol=tolerance, max_iter=1000)
    for _ in clock:
        model.fit(problem.X, problem.y)
    return Answer(model.intercept_, model.coef_)


def skglm_path(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from skglm import Lasso

    model = Lasso(tol=tolerance, max_iter=1000, fit_intercept=False)
    for _ in clock:
        X, y, answer = centred(problem)
        coef = model.path(X, y, problem.l1 / 2)[1]
    return answer(coef.T)


def celer_path(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    import celer

    for _ in clock:
        X, y, answer = centred(problem)
        coef = celer.celer_path(X, y, "lasso", alphas=problem.l1 / 2, tol=tolerance, prune=True)[1]
    return answer(coef.T)


def adelie(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    import adelie

    # It is built for paths, so it is led to a single penalty along a short one.
    penalties = problem.strength * (1 if problem.is_path else np.geomspace(30, 1, 6))
    families = {"squared": "gaussian", "logistic": "binomial"}
    family = getattr(adelie.glm, families.get(problem.loss, problem.loss))
    for _ in clock:
        if isinstance(problem.X, np.ndarray):
            X = adelie.matrix.dense(np.asfortranarray(problem.X, float), n_threads=cores())
        else:
            X = adelie.matrix.sparse(problem.X.tocsc().astype(float, copy=False), n_threads=cores())
        state = adelie.grpnet(
            X,
            family(problem.y, weights=problem.weights),
            lmda_path=penalties,
            alpha=problem.l1_share,
            tol=tolerance,
            irls_tol=tolerance,
            early_exit=False,
            n_threads=cores(),
            progress_bar=False,
        )
    wanted = slice(None) if problem.is_path else -1
    return Answer(state.intercepts[wanted], state.betas.toarray()[wanted])


def statsmodels_median(problem: Problem, tolerance: float, clock: Clock) -> Answer:
    from statsmodels.regression.quantile_regression import QuantReg

    scale = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    for _ in clock:
        X = np.column_stack([scale, problem.X * scale[:, np.newaxis]])
        w = QuantReg(problem.y * scale, X).fit(p_tol=tolerance, max_iter=ENOUGH).params
    return Answer(w[0], w[1:])


def curve_fit(problem: Problem, tolerance: float, clock: Clock, method: str) -> np.ndarray:
    import scipy.optimize

    def model(x: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
        return a * np.exp(-b * x) + c

    x, sigma = problem.X[:, 0], None if problem.weights is None else problem.weights**-0.5
    for _ in clock:
        fit = scipy.optimize.curve_fit(
            model, x, problem.y, sigma=sigma, method=method, ftol=tolerance
        )
    return fit[0]


def polars_read(problem: Problem, tolerance: None, clock: Clock) -> int:
    import polars as pl

    for _ in clock:
        rows = len(pl.read_csv(problem.file))
    return rows


def pyarrow_read(problem: Problem, tolerance: None, clock: Clock) -> int:
    import pyarrow.csv

    for _ in clock:
        rows = len(pyarrow.csv.read_csv(problem.file))
    return rows
