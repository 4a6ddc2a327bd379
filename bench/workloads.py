"""Every race: its data, its objective, its entrants and its target."""

from functools import partial

import numpy as np

from bench import estimators, referee
from bench.entrants import external, scikit, specialists, steps
from bench.entrants import ours as thalweg
from bench.entry import Entrant, Workload, ours, peer
from bench.problem import Problem
from bench.referee import largest_l1
from bench.rivals import in_r, liblinear


def one_over_n(problem: Problem) -> float:
    return 1 / problem.total_weight


def hundred_penalties(problem: Problem) -> np.ndarray:
    return largest_l1(problem) * np.geomspace(1, 0.01, 100)


def sklearn(solver: str, first: int, name: str = "", **more: object) -> Entrant:
    return peer(f"scikit-learn {name or solver}", scikit.logistic, first, solver=solver, **more)


def intelex(first: int) -> Entrant:
    return peer("intelex lbfgs", scikit.intelex_logistic, first)


def in_c(name: str, first: int | None = None) -> Entrant:
    return Entrant(name, partial(external.rosenbrock, library=name.lower()), first, "c")


FIT = ours(thalweg.fit)
NEWTON = peer("scikit-learn one-hot", scikit.generalized, 3, solver="newton-cholesky")
ON_TABLES = [peer("glum", specialists.glum, 3), NEWTON.through(steps.one_hot)]
READERS = [peer("polars", specialists.polars_read), peer("pyarrow", specialists.pyarrow_read)]
TWENTY_STEPS = {"method": "gd", "lr": 0.1, "epochs": 20, "se": "none"}

# fmt: off
WORKLOADS = [
    Workload(
        "textbook", "21,027 steps of gradient descent on the commute data", 100, "commutes",
        ours(thalweg.fit, method="gd", lr=0.01, tol=0.01),
        [peer("NumPy loop", specialists.numpy_descent)],
        {"weights": None},
    ),
    Workload(
        "dense-squared", "ridge, 1,000,000 x 100", 2, "dense-1000000x100-real", FIT,
        [
            peer("scikit-learn cholesky", scikit.ridge),
            peer("intelex Ridge", scikit.ridge, library="sklearnex"),
            peer("glum", specialists.glum, 2),
        ],
        {"l2": 1e-6},
    ),
    Workload(
        "dense-logistic", "logistic, 1,000,000 x 100", 8, "dense-1000000x100-class", FIT,
        [
            sklearn("lbfgs", 4), intelex(4), sklearn("newton-cg", 4), sklearn("newton-cholesky", 3),
            peer("glum", specialists.glum, 3), peer("snapml", specialists.snapml, 3, dual=False),
            liblinear("-s 0 -B 1 -R", 3),
        ],
        {"loss": "logistic", "l2": 1e-6},
    ),
    Workload(
        "flights", "logistic, nycflights13 as a data frame with five factors", 10, "late_flights",
        FIT, ON_TABLES, {"loss": "logistic", "l2": one_over_n},
    ),
    Workload(
        "poisson", "Poisson, 600,000 rows with six factors", 5, "policies-count",
        FIT, ON_TABLES, {"loss": "poisson", "l2": one_over_n},
    ),
    Workload(
        "tweedie", "Tweedie, the same table", 5, "policies-claims",
        FIT, ON_TABLES, {"loss": "tweedie", "l2": one_over_n},
    ),
    Workload(
        "softmax", "softmax, Fashion-MNIST", 5, "images", FIT,
        [sklearn("newton-cg", 4), intelex(4)],
        {"loss": "softmax", "l2": 1e-3},
    ),
    Workload(
        "text-l2", "logistic with L2, tf-idf of 5,000 reviews", 3, "reviews", FIT,
        [
            liblinear("-s 0 -B 1 -R", 3), sklearn("liblinear", 2, "liblinear dual", dual=True),
            sklearn("newton-cg", 6), sklearn("lbfgs", 6),
            peer("snapml", specialists.snapml, 4, dual=True),
        ],
        {"loss": "logistic", "l2": 1e-5},
    ),
    Workload(
        "text-l1", "the same with L1", 3, "reviews", FIT,
        [
            liblinear("-s 6 -B 1 -R", 4), sklearn("liblinear", 4, intercept_scaling=10),
            peer("skglm", specialists.skglm_logistic, 6),
            peer("celer", specialists.celer_logistic, 4),
            peer("adelie", specialists.adelie, 9),
        ],
        {"loss": "logistic", "l1": 2e-5},
    ),
    Workload(
        "text-hinge", "a hinge SVM on the same text", 2, "reviews", FIT,
        [peer("scikit-learn LinearSVC", scikit.svm, 4), liblinear("-s 3 -B 1", 4)],
        {"loss": "hinge", "l2": one_over_n},
    ),
    Workload(
        "lasso-path", "100 lasso penalties, 1,000 x 20,000", 3, "dense-1000x20000-real",
        FIT,
        [
            peer("adelie", specialists.adelie, 10), in_r("glmnet", "glmnet", 10),
            peer("celer", specialists.celer_path, 4), peer("skglm", specialists.skglm_path, 4),
            peer("scikit-learn", scikit.lasso_path, 4),
        ],
        {"l1": hundred_penalties},
    ),
    Workload(
        "quantile", "median, 200,000 x 20, heavy tails", 2, "dense-200000x20-heavy", FIT,
        [
            in_r("quantreg pfn", "pfn", 2), in_r("quantreg fn", "fn", 1),
            peer("statsmodels", specialists.statsmodels_median, 3),
        ],
        {"loss": "quantile"},
    ),
    Workload(
        "csv-to-model", "the command, from a 1,000,000 x 50 CSV to a logistic model", 2,
        "dense-1000000x50-class", ours(thalweg.fit_file),
        [
            peer("polars + scikit-learn lbfgs", scikit.logistic, 4).through(steps.from_file),
            peer("polars + scikit-learn Newton", scikit.logistic, 3, solver="newton-cholesky")
            .through(steps.from_file),
        ],
        {"loss": "logistic"}, as_file=True,
    ),
    Workload(
        "csv-read", "reading that CSV", 1, "dense-1000000x50-class", ours(thalweg.read), READERS,
        score=referee.rows_missed, as_file=True,
    ),
    Workload(
        "flights-read", "reading nycflights13 as CSV", 1, "all_flights", ours(thalweg.read),
        READERS, score=referee.rows_missed, as_file=True,
    ),
    Workload(
        "csv-predict", "the command, from that CSV to a file of predictions", 2,
        "dense-1000000x50-class", ours(thalweg.predict_file),
        [peer("polars + scikit-learn", scikit.predict)],
        {"loss": "logistic", "l2": 1e-4}, referee.prediction_error, as_file=True,
    ),
    Workload(
        "sgd", "five epochs, one row at a time, 1,000,000 x 50", 3, "dense-1000000x50-class",
        ours(thalweg.fit, method="sgd", epochs=5),
        [
            peer("scikit-learn SGDClassifier", scikit.sgd),
            peer("vowpalwabbit", specialists.vowpal_wabbit),
        ],
        {"loss": "logistic", "l2": 1e-4}, rule="no worse",
    ),
    Workload(
        "tiny-fit", "logistic, 100 x 5, from Python", 20, "dense-100x5-class", FIT,
        [
            sklearn("newton-cholesky", 3), sklearn("lbfgs", 3),
            sklearn("liblinear", 3, intercept_scaling=100),
        ],
        {"loss": "logistic", "l2": one_over_n},
    ),
    Workload(
        "tiny-predict", "one row, from Python", 20, "dense-100x5-class", ours(thalweg.predict_one),
        [peer("scikit-learn", scikit.predict_one)],
        {"loss": "logistic", "l2": one_over_n}, referee.log_loss, "match",
    ),
    Workload(
        "import", "`import thalweg`, after NumPy", 0.030, "commutes", ours(thalweg.start_up), [],
        score=lambda problem, answer: [],
    ),
    Workload(
        "minimize", "extended Rosenbrock, 100,000 variables, from C", 2, "rosenbrock_start",
        in_c("thalweg"), [in_c("libLBFGS", 5)], score=referee.rosenbrock,
    ),
    Workload(
        "expression", "twenty passes with the logistic loss as an expression, 1,000,000 x 50", 0.5,
        "dense-1000000x50-class",
        ours(thalweg.fit, loss="log(1 + exp(pred)) - y*pred", **TWENTY_STEPS),
        [ours(thalweg.fit, "thalweg built-in", **TWENTY_STEPS)],
        {"loss": "logistic"}, rule="match",
    ),
    Workload(
        "curve", "`a*exp(-b*x)+c` on 1,000,000 rows", 3, "decay", ours(thalweg.curve),
        [peer(f"SciPy curve_fit {m}", specialists.curve_fit, 2, method=m) for m in ("lm", "trf")],
        score=referee.curve_error,
    ),
]
# fmt: on

_GROUPS = {"main": WORKLOADS, "estimators": list(estimators.workloads())}
GROUPS = {name: [workload.name for workload in group] for name, group in _GROUPS.items()}
BY_NAME = {workload.name: workload for group in _GROUPS.values() for workload in group}
