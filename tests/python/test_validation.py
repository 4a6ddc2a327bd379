"""Metrics against scikit-learn, and the splits that they are measured on."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import thalweg

pytestmark = pytest.mark.filterwarnings("ignore::thalweg.ThalwegWarning")


def sample(rows=500, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return random, X, X @ [1.0, -0.5, 0.0], random.uniform(0.1, 2, rows)


def values(table):
    return {name: metric.value for name, metric in table.items()}


@pytest.mark.parametrize("coarse", [False, True], ids=["distinct", "tied"])
def test_binary_metrics(coarse):
    random, X, z, w = sample()
    X = X.round() if coarse else X
    y = z + random.logistic(size=len(z)) > 1
    model = thalweg.fit(X, y, weights=w)
    p = model.predict(X)
    expected = {
        "log_loss": peer.log_loss(y, p, sample_weight=w),
        "auc": peer.roc_auc_score(y, p, sample_weight=w),
        "accuracy": peer.accuracy_score(y, p > 0.5, sample_weight=w),
        "precision": peer.precision_score(y, p > 0.5, sample_weight=w),
        "recall": peer.recall_score(y, p > 0.5, sample_weight=w),
        "brier": peer.brier_score_loss(y, p, sample_weight=w),
    }
    assert values(model.metrics["training"]) == pytest.approx(expected, rel=1e-9)
    assert values(model.evaluate(X, y, weights=w)) == pytest.approx(expected, rel=1e-9)

    rate = np.full(len(y), np.average(y, weights=w))
    baseline = {name: metric.baseline for name, metric in model.metrics["training"].items()}
    assert baseline["log_loss"] == pytest.approx(peer.log_loss(y, rate, sample_weight=w))
    assert baseline["accuracy"] == pytest.approx(1 - rate[0])
    assert baseline["auc"] == 0.5


def test_auc_on_many_rows_is_close_in_training_and_exact_in_evaluation():
    random = np.random.default_rng(1)
    X = random.standard_cauchy((150_000, 1))
    y = X[:, 0] + random.logistic(size=len(X)) > 2
    model = thalweg.fit(X, y)
    exact = peer.roc_auc_score(y, model.predict(X, "link"))
    assert model.metrics["training"]["auc"].value == pytest.approx(exact, abs=1e-5)
    assert model.evaluate(X, y)["auc"].value == pytest.approx(exact, abs=1e-12)


def test_regression_metrics_far_from_zero():
    random, X, z, w = sample()
    y = 1e7 + z + random.normal(size=len(z))
    model = thalweg.fit(X[:300], y[:300])
    p = model.predict(X[300:])
    assert values(model.evaluate(X[300:], y[300:], weights=w[300:])) == pytest.approx(
        {
            "rmse": peer.root_mean_squared_error(y[300:], p, sample_weight=w[300:]),
            "mae": peer.mean_absolute_error(y[300:], p, sample_weight=w[300:]),
            "r2": peer.r2_score(y[300:], p, sample_weight=w[300:]),
        }
    )


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_deviance_metrics(loss, power):
    random, X, z, w = sample()
    y = random.poisson(np.exp(z + 3)) + (loss == "gamma") / 2
    model = thalweg.fit(X, y, loss=loss, weights=w)
    p = model.predict(X)
    found = values(model.metrics["training"])
    options = {"sample_weight": w, "power": power}
    assert found["mean_deviance"] == pytest.approx(peer.mean_tweedie_deviance(y, p, **options))
    assert found["deviance_explained"] == pytest.approx(peer.d2_tweedie_score(y, p, **options))
    assert found["mae"] == pytest.approx(peer.mean_absolute_error(y, p, sample_weight=w))


def test_softmax_metrics():
    random, X, _, _ = sample()
    y = np.array(["ash", "birch", "cedar"])[(X + random.gumbel(size=X.shape)).argmax(axis=1)]
    model = thalweg.fit(X, y)
    expected = {
        "log_loss": peer.log_loss(y, model.predict(X)),
        "accuracy": peer.accuracy_score(y, model.predict(X, "class")),
    }
    assert values(model.metrics["training"]) == pytest.approx(expected)
    assert values(model.evaluate(X, y)) == pytest.approx(expected)


def test_quantile_metrics():
    random, X, z, _ = sample()
    y = z + random.normal(size=len(z))
    model = thalweg.fit(X[:300], y[:300], loss="quantile", quantile=0.8)
    p = model.predict(X[300:])
    assert values(model.evaluate(X[300:], y[300:])) == pytest.approx(
        {
            "pinball_loss": peer.mean_pinball_loss(y[300:], p, alpha=0.8),
            "coverage": np.mean(y[300:] <= p),
        }
    )


def test_each_fold_learns_its_own_preparation():
    """With one row in each fold the split is known, so NumPy can repeat it."""
    random = np.random.default_rng(2)
    x = random.lognormal(size=24)
    y = x + random.normal(size=24)
    x[[3, 11, 17]] = np.nan
    errors, baseline_errors = [], []
    for held in range(24):
        kept = np.arange(24) != held
        filled = np.where(np.isnan(x), np.nanmedian(x[kept]), x)
        errors.append(y[held] - np.polyval(np.polyfit(filled[kept], y[kept], 1), filled[held]))
        baseline_errors.append(y[held] - y[kept].mean())

    for data in (x[:, None], pd.DataFrame({"x": x})):
        rmse = thalweg.fit(data, y, cv=24, quiet=True).metrics["cv"]["rmse"]
        assert rmse.value == pytest.approx(np.sqrt(np.mean(np.square(errors))))
        assert rmse.baseline == pytest.approx(np.sqrt(np.mean(np.square(baseline_errors))))


def test_held_out_rows_do_not_reach_the_fit():
    """Targets that are powers of two spell out, in their sum, which rows were used."""
    y = 2.0 ** np.arange(40)
    model = thalweg.fit(np.zeros((40, 1)), y, features="1", holdout=0.25)
    total = round(model.intercept * 30)
    used = np.array([total >> row & 1 for row in range(40)], bool)
    assert used.sum() == model.rows_used == 30
    expected = np.abs(y[~used] - model.intercept).mean()
    assert model.metrics["holdout"]["mae"].value == pytest.approx(expected)


def test_splits_are_stratified_and_follow_the_seed():
    _, X, _, _ = sample(200)
    y = np.arange(200) < 20
    models = [thalweg.fit(X, y, holdout=0.3, cv=7, seed=seed) for seed in (1, 1, 2)]
    for model in models:
        assert model.metrics["holdout"]["accuracy"].baseline == pytest.approx(0.9)
        entropy = -0.1 * np.log(0.1) - 0.9 * np.log(0.9)
        assert model.metrics["cv"]["log_loss"].baseline == pytest.approx(entropy)
    assert list(models[0].coef) == list(models[1].coef) != list(models[2].coef)


def test_the_only_row_of_a_class_is_never_held_out():
    _, X, _, _ = sample(61)
    y = ["a", "b"] * 30 + ["rare"]
    model = thalweg.fit(X, y, l2=0.1, cv=5, holdout=0.5)
    assert list(model.classes) == ["a", "b", "rare"]
    assert np.isfinite([model.metrics[rows]["log_loss"].value for rows in ("cv", "holdout")]).all()


def test_splits_need_enough_rows():
    _, X, z, _ = sample(6)
    with pytest.raises(ValueError, match="7 folds need as many rows"):
        thalweg.fit(X, z, cv=7)
    with pytest.raises(ValueError, match="holds none out"):
        thalweg.fit(X, z, holdout=0.01)


def test_metrics_can_be_skipped():
    _, X, z, _ = sample()
    assert thalweg.fit(X, z, no_metrics=True).metrics == {}
