"""Which peers can do a cell's work. The likeliest winner is first, to set the others a limit."""

from functools import partial

from bench.datasets import CLASSES
from bench.entrants import external, scikit, specialists, steps
from bench.entry import Entrant, peer
from bench.problem import LOG_LINKED

MOST_FACTORED = 3000  # coefficients, beyond which no peer's Hessian pays


def liblinear(flags: str, first: int) -> Entrant:
    return peer(f"liblinear-multicore {flags}", specialists.liblinear, first, flags=flags)


def in_r(name: str, solver: str, first: int) -> Entrant:
    return Entrant(name, partial(external.r, solver=solver), first, "r")


def _glm(solver: str, first: int) -> Entrant:
    return peer(f"scikit-learn {solver}", scikit.generalized, first, solver=solver)


GLUM = peer("glum", specialists.glum, 3)
ADELIE = peer("adelie", specialists.adelie, 9)


def _offer(*offers: tuple[Entrant, bool]) -> list[Entrant]:
    return [entrant for entrant, applies in offers if applies]


def for_fit(loss: str, penalty: str, dense: bool, rows: int, columns: int) -> list[Entrant]:
    """`penalty` is none, l2, l1 or elastic. The list is empty if no peer solves that problem."""
    narrow = columns * (CLASSES if loss == "softmax" else 1) <= MOST_FACTORED
    tall = narrow and rows > columns
    if loss == "quantile":
        return _offer(
            (in_r("quantreg pfn", "pfn", 2), dense and penalty == "none" and rows > 5000),
            (in_r("quantreg fn", "fn", 3), dense and penalty in ("none", "l1") and narrow),
            (peer("scikit-learn HiGHS", scikit.median), penalty in ("none", "l1")),
        )
    if loss == "huber":
        return _offer(
            (peer("SciPy L-BFGS-B", specialists.scipy_huber, 4), penalty in ("none", "l2"))
        )
    if loss.endswith("hinge"):
        squared = loss == "squared-hinge"
        return _offer(
            (liblinear("-s 2 -B 1", 4), squared and penalty == "l2"),
            (liblinear("-s 5 -B 1", 4), squared and penalty == "l1"),
            (peer("scikit-learn LinearSVC dual", scikit.svm, 3, dual=True), penalty == "l2"),
            (liblinear("-s 3 -B 1", 3), not squared and penalty == "l2"),
        )
    if penalty in ("l1", "elastic"):
        squared = loss == "squared"
        gram = peer("scikit-learn ElasticNet Gram", scikit.elastic_net, 3, precompute=True)
        return _offer(
            (gram, squared and dense and tall),
            (ADELIE, loss in ("squared", "logistic", "poisson")),
            (peer("scikit-learn ElasticNet", scikit.elastic_net, 3), squared),
            (peer("celer", specialists.celer_lasso, 4), squared),
            (liblinear("-s 6 -B 1 -R", 4), loss == "logistic" and penalty == "l1"),
            (GLUM, loss != "softmax" and narrow),
            (_glm("saga", 4), loss == "softmax"),
        )
    if loss == "squared":
        direct = dense and min(rows, columns) <= 2 * MOST_FACTORED
        return _offer(
            (peer("scikit-learn cholesky", scikit.ridge), direct),
            (peer("intelex Ridge", scikit.ridge, library="sklearnex"), dense and tall),
            (peer("scikit-learn lsqr", scikit.ridge, 5, solver="lsqr"), True),
            (peer("scikit-learn sparse_cg", scikit.ridge, 4, solver="sparse_cg"), not dense),
            (GLUM, tall),
        )
    return _offer(
        (_glm("newton-cholesky", 4), tall and columns <= 300),
        (_glm("lbfgs", 5), True),
        (_glm("newton-cg", 5), loss not in LOG_LINKED),
        (peer("intelex lbfgs", scikit.intelex_logistic, 4), dense and loss not in LOG_LINKED),
        (liblinear("-s 0 -B 1 -R", 4), loss == "logistic" and penalty == "l2" and not dense),
        (GLUM, loss != "softmax" and narrow),
    )


def for_validation(loss: str, penalty: str, dense: bool, rows: int, columns: int) -> list[Entrant]:
    narrow = columns <= MOST_FACTORED
    if loss not in ("squared", "logistic", *LOG_LINKED) or penalty not in ("l1", "l2"):
        return []
    squared, lasso = loss == "squared", penalty == "l1"
    paths = _offer(
        (peer("scikit-learn", scikit.lasso_path, 4), lasso and squared and dense),
        (ADELIE, lasso and loss in ("squared", "logistic", "poisson")),
        (_glm("newton-cholesky", 4), not lasso and not squared and columns <= 300),
        (_glm("lbfgs", 5), not lasso and not squared),
        (GLUM, narrow),
    )
    search = peer("scikit-learn RidgeCV", scikit.ridge_search)
    searches = squared and not lasso and min(rows, columns) <= MOST_FACTORED
    return [search] * searches + [entrant.through(steps.in_folds) for entrant in paths]
