"""Paths of penalties, and penalties chosen by cross-validation."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import linear_model

import thalweg
from tests.python.lasso_problems import LOSSES, draw, objective, unmet_pull


def fit(X, y, **options):
    model = thalweg.fit(X, y, quiet=True, **options)
    assert model.status == "converged"
    return model


@pytest.mark.parametrize("form", ["tall", "wide", "sparse"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_fit_of_the_default_path_is_optimal(loss, form):
    X, y, weights = draw(loss, *((2000, 15) if form == "tall" else (80, 2500)))
    if form == "sparse":
        X *= abs(X) > 1.2
    options = {"weights": weights, **LOSSES[loss]}
    given = scipy.sparse.csr_array(X) if form == "sparse" else X
    model = fit(given, y, path=True, path_length=25, **options)
    path = model.path

    assert path.l1[-1] / path.l1[0] == pytest.approx(1e-4 if form == "tall" else 1e-2)
    assert not path.coef[0].any()
    assert fit(given, y, l1=0.999 * path.l1[0], **options).coef.any()
    for l1, value, *solution in zip(
        path.l1, path.objective, path.intercept, path.coef, strict=True
    ):
        assert unmet_pull(X, y, *solution, l1=l1, **options) < 1e-8
        assert value == pytest.approx(objective(X, y, *solution, l1=l1, **options), rel=1e-9)
    assert np.array_equal(model.coef, path.coef[-1])
    assert 0 <= model.gap < 1e-8


@pytest.mark.parametrize("shape", [(300, 20), (60, 3000)])
@pytest.mark.parametrize(
    "penalties",
    [
        {"l1": [1, 1e-3, 0.3, 0.29]},
        {"l1": [0.5, 0.1, 0.01], "l2": 0.05},
        {"l1": [0.5, 0.1, 0, 0.01], "l2": [0.1, 0.3, 1, 0]},
        {"l2": [10, 1, 0.1]},
        {"l2": [10, 1, 0.1], "l1": 0.05},
        {"l1": [0.5, 0.1, 0.01], "lower": 0, "upper": 0.2},
        {"l1": [0.5, 0.1], "tol": 1e-10},
    ],
)
def test_listed_penalties_are_fitted_in_their_order(shape, penalties):
    X, y, _ = draw("squared", *shape)
    path = fit(X, y, path=True, **penalties).path
    listed = np.broadcast_arrays(penalties.get("l1", 0), penalties.get("l2", 0))
    assert np.array_equal([path.l1, path.l2], listed)
    for l1, l2, *solution in zip(*listed, path.intercept, path.coef, strict=True):
        assert unmet_pull(X, y, *solution, "squared", **penalties | {"l1": l1, "l2": l2}) < 1e-8


@pytest.mark.parametrize("loss", ["absolute", "hinge"])
def test_a_kinked_loss_has_paths_too(loss):
    X, y, _ = draw("squared" if loss == "absolute" else "logistic", 201, 6)
    path = fit(X, y, loss=loss, path=True, path_length=4).path
    alone = [fit(X, y, loss=loss, l1=l1).objective for l1 in path.l1]
    np.testing.assert_allclose(path.objective, alone, rtol=1e-7)
    assert not path.coef[0].any()
    assert path.coef[-1].any()


def test_the_default_path_starts_where_only_free_columns_are_left():
    X, y, _ = draw("squared", 200, 10)
    options = {"penalty_factor": {"x0": 0}}
    path = fit(X, y, path=True, **options).path
    assert len(path.l1) == 100
    assert np.flatnonzero(path.coef[0]).tolist() == [0]
    assert np.count_nonzero(fit(X, y, l1=0.999 * path.l1[0], **options).coef) == 2


@pytest.mark.parametrize("name", ["l1", "l2"])
def test_leave_one_out_losses_agree_with_refits(name):
    """With a fold for each row, the split is known. Each fold has its own medians and scales."""
    X, y, _ = draw("squared", 24, 5)
    X[[2, 9], 1] = np.nan
    model = fit(X, y, cv=24, path_length=6, **{name: "cv"})
    path = model.path

    errors = np.empty((24, 6))
    for row in range(24):
        rest = np.arange(24) != row
        filled = np.where(np.isnan(X), np.nanmedian(X[rest], axis=0), X)
        scaled = filled / filled[rest].std(axis=0)
        for at, strength in enumerate(getattr(path, name)):
            lasso, ridge = (
                linear_model.LassoLars(strength / 2),
                linear_model.Ridge(23 * strength / 2),
            )
            peer = (lasso if name == "l1" else ridge).fit(scaled[rest], y[rest])
            errors[row, at] = (peer.predict(scaled[[row]])[0] - y[row]) ** 2
    np.testing.assert_allclose(path.cv_loss, errors.mean(axis=0), rtol=1e-8)
    np.testing.assert_allclose(path.cv_std_err, errors.std(axis=0, ddof=1) / np.sqrt(24), rtol=1e-7)
    assert getattr(model, name) == getattr(path, name)[errors.mean(axis=0).argmin()]


def test_a_level_that_a_fold_lacks_gets_the_average_effect():
    X, y, _ = draw("squared", 12, 1)
    frame = pd.DataFrame({"x": X[:, 0], "kind": list("aaaaabbbbbbc")})
    path = fit(frame, y, l2="cv", cv=12, path_length=3).path
    for l2, loss in zip(path.l2, path.cv_loss, strict=True):
        refits = (
            fit(frame.drop(row), np.delete(y, row), l2=l2, standardize=True) for row in range(12)
        )
        predicted = [model.predict(frame, quiet=True)[row] for row, model in enumerate(refits)]
        assert loss == pytest.approx(np.mean((predicted - y) ** 2))


@pytest.mark.parametrize("search", [{"l1": "cv"}, {"l2": "cv"}, {"l1": "cv", "l2": "cv"}])
@pytest.mark.parametrize("loss", ["squared", "softmax"])
def test_the_model_is_the_fit_at_the_chosen_penalty(loss, search):
    X, y, _ = draw(loss, 150, 30)
    X *= np.geomspace(0.01, 100, 30)
    model = fit(X, y, loss=loss, path_length=12, **search)
    alone = fit(X, y, loss=loss, l1=model.l1, l2=model.l2, standardize=True)
    np.testing.assert_allclose(model.coef, alone.coef, rtol=1e-6, atol=1e-9)
    assert model.objective == pytest.approx(alone.objective)
    assert model.deviance == pytest.approx(alone.deviance)
    assert any("standardised" in note.message for note in model.notes if note.code == "penalty_cv")


def test_folds_side_by_side_change_nothing():
    X, y, _ = draw("logistic", 400, 60)
    one, three = (fit(X, y, l1="cv", path_length=20, threads=count).path for count in (1, 3))
    np.testing.assert_allclose(one.cv_loss, three.cv_loss, rtol=1e-8)


def test_an_expression_is_cross_validated_like_the_built_in_loss():
    X, y, _ = draw("squared", 400, 60)
    paths = [
        fit(X, y, loss=loss, l1="cv", path_length=9).path for loss in ("(y-pred)^2", "squared")
    ]
    np.testing.assert_allclose(paths[0].cv_loss, paths[1].cv_loss, rtol=1e-7)


def test_a_path_ends_where_there_is_no_optimum():
    X, _, _ = draw("logistic", 100, 3)
    with pytest.warns(thalweg.ConvergenceWarning):
        model = thalweg.fit(X, X[:, 0] > 0, path=True, l1=[0.1, 0.01, 0, 0.1], quiet=True)
    assert model.status == "diverged"
    assert model.path.l1.tolist() == [0.1, 0.01]


def test_huber_has_one_delta_for_the_whole_path():
    X, y, _ = draw("squared", 200, 10)
    model = fit(X, y, loss="huber", l1="cv", path_length=10)
    assert [note.code for note in model.notes].count("delta") == 1
    assert not model.path.coef[0].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"path": True, "l1": [1, 2], "l2": [1, 2, 3]}, "as many of each"),
        ({"l1": "cv", "l2": [1, 2]}, "one number or cv"),
        ({"path": True, "l1": [1, 2], "path_length": 5}, "no effect on listed"),
        ({"l1": 1, "path_ratio": 0.1}, "need --path"),
        ({"path": True, "method": "gd"}, "use auto"),
        ({"path": True, "method": "newton"}, "cannot fit the squared loss with --l1"),
    ],
)
def test_options_that_make_no_path_are_refused(options, words):
    X, y, _ = draw("squared", 30, 3)
    with pytest.raises(ValueError, match=words):
        thalweg.fit(X, y, **options)
