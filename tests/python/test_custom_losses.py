"""Losses written as expressions or Python functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import thalweg

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ThalwegWarning")

RANDOM = np.random.default_rng(5)
X = RANDOM.normal(size=(301, 4)) * [1, 30, 0.01, 1] + [0, 100, 0, 0]
SCORES = (X - X.mean(axis=0)) @ [0.5, 0.01, -30, 0]
Y = SCORES + RANDOM.standard_t(3, size=301)
COUNTS = RANDOM.poisson(np.exp(SCORES)).astype(float)
LABELS = 1.0 * (Y > 0)
WEIGHTS = np.arange(301.0) % 3
DESIGN = np.column_stack([np.ones(301), X])

TWINS = [
    ("(y-pred)^2", {"loss": "squared"}, Y),
    ("log(1+exp(pred)) - y*pred", {"loss": "logistic"}, LABELS),
    ("-y*log(sigmoid(pred)) - (1-y)*log(1-sigmoid(pred))", {"loss": "logistic"}, LABELS),
    ("exp(pred) - y*pred", {"loss": "poisson"}, COUNTS),
    ("if(abs(y-pred) < 1, (y-pred)^2/2, abs(y-pred) - 0.5)", {"loss": "huber", "delta": 1}, Y),
]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 0.1},
        {"method": "adam", "lr": 0.001, "epochs": 3, "batch_size": 7},
        {"method": "sgd", "lr": 1e-6, "epochs": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize(("expression", "built_in", "y"), TWINS)
def test_an_expression_matches_its_built_in_twin(expression, built_in, y, options):
    want = thalweg.fit(X, y, weights=WEIGHTS, se="robust", **built_in, **options)
    model = thalweg.fit(X, y, weights=WEIGHTS, loss=expression, **options)
    assert model.status == want.status
    assert_allclose(model.coef, want.coef, rtol=1e-6)
    assert model.objective == pytest.approx(want.objective, rel=1e-10)
    if not options:
        assert_allclose(model.stderr, want.stderr, rtol=1e-5)


def least_mean_of_maxima(pieces, l1=0.0):
    """Minimises the mean over rows of max(a * score + b), over the pairs (a, b), as an LP."""
    rows, width = DESIGN.shape
    blocks = [
        np.hstack([a[:, None] * DESIGN, -a[:, None] * DESIGN, -np.eye(rows)]) for a, _ in pieces
    ]
    penalty = l1 * (np.arange(width) > 0)
    return optimize.linprog(
        np.concatenate([penalty, penalty, np.full(rows, 1 / rows)]),
        A_ub=np.vstack(blocks),
        b_ub=-np.concatenate([b for _, b in pieces]),
    )


ONES, SIGNS = np.ones(301), 2 * LABELS - 1
ABSOLUTE = [(ONES, -Y), (-ONES, Y)]
KINKED = [
    ("abs(y-pred)", Y, ABSOLUTE),
    ("if(y > pred, 0.9, -0.1) * (y - pred)", Y, [(-0.9 * ONES, 0.9 * Y), (0.1 * ONES, -0.1 * Y)]),
    ("max(0, abs(y-pred) - 0.5)", Y, [(ONES, -Y - 0.5), (-ONES, Y - 0.5)]),
    ("max(0, 1 - y*pred)", SIGNS, [(-SIGNS, ONES)]),
    (lambda y, pred: (np.abs(y - pred), np.sign(pred - y)), Y, ABSOLUTE),
    (lambda y, pred: np.abs(y - pred), Y, ABSOLUTE),
]


@pytest.mark.parametrize("l1", [0, 0.02])
@pytest.mark.parametrize(("loss", "y", "pieces"), KINKED)
def test_auto_finds_the_optimum_of_a_loss_with_kinks(loss, y, pieces, l1):
    want = least_mean_of_maxima(pieces, l1)
    model = thalweg.fit(X, y, loss=loss, l1=l1 or None)
    assert model.status == "converged"
    assert model.objective == pytest.approx(want.fun, rel=1e-8)
    assert_allclose(model.coef, (want.x[:5] - want.x[5:10])[1:], rtol=1e-6, atol=1e-9)


def test_a_wild_outlier_costs_a_kinked_loss_no_accuracy():
    wild, mild = (np.where(np.arange(301) == 5, far, Y) for far in (1e9, 1e3))
    model = thalweg.fit(X, wild, loss="abs(y-pred)")
    assert model.status == "converged"
    assert_allclose(model.coef, thalweg.fit(X, mild, loss="absolute").coef, rtol=1e-6)


def test_a_kinked_loss_on_enough_rows_for_threads():
    random = np.random.default_rng(0)
    X = random.normal(size=(20000, 10))
    y = X @ random.normal(size=10) + random.standard_t(2, 20000)
    model = thalweg.fit(X, y, loss="abs(y-pred)", threads=2)
    assert_allclose(model.coef, thalweg.fit(X, y, loss="absolute").coef, rtol=1e-7)


@pytest.mark.parametrize(
    ("expression", "function", "y"),
    [
        ("log(1 + (y-pred)^2)", lambda y, pred: np.log1p((y - pred) ** 2), Y),
        ("if(y > pred, 4, 1) * (y-pred)^2", lambda y, p: np.where(y > p, 4, 1) * (y - p) ** 2, Y),
        ("abs(y-pred)^1.5", lambda y, pred: np.abs(y - pred) ** 1.5, Y),
        ("pred - y*log(pred)", lambda y, pred: pred - y * np.log(pred), COUNTS + 5),
    ],
)
def test_other_losses_end_where_no_neighbour_is_lower(expression, function, y):
    with np.errstate(all="ignore"):
        models = [thalweg.fit(X, y, loss=loss) for loss in (expression, function)]
    assert [model.status for model in models] == ["converged"] * 2
    assert_allclose(models[1].coef, models[0].coef, rtol=1e-5)
    scores = models[0].predict(X)
    for column in (DESIGN / np.abs(DESIGN).max(axis=0)).T:
        for step in (-1e-5, 1e-5):
            assert function(y, scores + step * column).mean() > function(y, scores).mean()


@pytest.mark.parametrize("options", [{}, {"method": "sgd", "lr": 1e-6, "epochs": 1}])
def test_an_exception_in_a_loss_reaches_the_caller(options):
    calls = []

    def loss(y, pred):
        calls.append(1)
        if len(calls) > 22:
            raise KeyError("from the loss")
        return np.cosh(y - pred), np.sinh(pred - y)

    with pytest.raises(KeyError, match="from the loss"):
        thalweg.fit(X, LABELS, loss=loss, **options)
    assert len(calls) == 23


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        ("sqared", "did you mean 'squared'"),
        ("mse", "or an expression in y and pred"),
        ("(y - perd)^2", "did you mean 'pred'"),
        ("(y - yhat)^2", "written in y and pred"),
        ("y*pred < 0", "zero everywhere"),
        ("y - pred", "no minimum"),
        ("-(y - pred)^2", "check its sign"),
    ],
)
def test_a_bad_loss_is_explained(loss, words):
    with pytest.raises(ValueError, match=words):
        thalweg.fit(X, Y, loss=loss)
