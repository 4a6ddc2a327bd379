"""Each estimator against its namesake, run to a tight tolerance on scikit-learn's bundled data."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, datasets, linear_model, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import thalweg.sklearn as ours

pytestmark = [
    pytest.mark.filterwarnings("ignore::FutureWarning"),
    pytest.mark.filterwarnings("error:.*did not converge\\. "),
]


def standardised(loader):
    X, y = loader(return_X_y=True)
    return scale(X), y


DIABETES = standardised(datasets.load_diabetes)
EXERCISE = standardised(datasets.load_linnerud)
CANCER = standardised(datasets.load_breast_cancer)
IRIS = standardised(datasets.load_iris)
WINE = scale(datasets.load_wine().data), np.array(["b", "a", "c"])[datasets.load_wine().target]
WIDE = scale(datasets.load_digits().data)[:40], datasets.load_digits().target[:40] * 1.0
COLLINEAR = np.column_stack([DIABETES[0], 3 * DIABETES[0][:, 2], np.ones(442)]), DIABETES[1]
COLUMN = DIABETES[0], DIABETES[1][:, np.newaxis]

TIGHT = {"tol": 1e-12, "max_iter": 200_000}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}
LIBLINEAR = {"tol": 1e-9, "max_iter": 1_000_000}
SAGA = {"solver": "saga", "tol": 1e-10, "max_iter": 100_000}

CASES = [
    ("LinearRegression", DIABETES, {}),
    ("LinearRegression", COLLINEAR, {}),
    ("LinearRegression", WIDE, {}),
    ("LinearRegression", EXERCISE, {"fit_intercept": False}),
    ("LinearRegression", COLUMN, {}),
    ("LinearRegression", DIABETES, {"positive": True}),
    ("Ridge", DIABETES, {"alpha": 30}),
    ("Ridge", WIDE, {}),
    ("Ridge", COLUMN, {}),
    ("Ridge", EXERCISE, {"alpha": np.array([1.0, 10, 100])}),
    ("RidgeCV", DIABETES, {"store_cv_results": True}),
    ("RidgeCV", WIDE, {"alphas": (1, 30, 1000), "store_cv_results": True}),
    ("RidgeCV", WIDE, {"fit_intercept": False, "store_cv_results": True}),
    ("RidgeCV", EXERCISE, {"alphas": (1, 30, 1000), "alpha_per_target": True}),
    ("RidgeCV", DIABETES, {"scoring": "neg_mean_absolute_error", "fit_intercept": False}),
    ("RidgeCV", DIABETES, {"alphas": (1, 30, 1000), "cv": 4}),
    ("Lasso", DIABETES, TIGHT),
    ("Lasso", COLUMN, TIGHT | {"positive": True}),
    ("ElasticNet", WIDE, TIGHT | {"alpha": 0.1, "l1_ratio": 0.7}),
    ("ElasticNet", EXERCISE, TIGHT | {"fit_intercept": False}),
    ("LassoCV", DIABETES, TIGHT | {"alphas": 12}),
    ("ElasticNetCV", DIABETES, TIGHT | {"alphas": 6, "l1_ratio": [0.3, 0.9]}),
    ("ElasticNetCV", DIABETES, TIGHT | {"alphas": [0.1, 1], "cv": ShuffleSplit(3, random_state=0)}),
    ("PoissonRegressor", DIABETES, NEWTON),
    ("GammaRegressor", DIABETES, NEWTON | {"alpha": 0.1}),
    ("TweedieRegressor", DIABETES, NEWTON),
    ("TweedieRegressor", DIABETES, NEWTON | {"power": 1.5}),
    ("TweedieRegressor", DIABETES, NEWTON | {"power": 3, "alpha": 1e-3}),
    ("QuantileRegressor", DIABETES, {"alpha": 0.013, "quantile": 0.7}),
    ("QuantileRegressor", DIABETES, {"alpha": 0, "quantile": 0.3}),
    ("LogisticRegression", CANCER, NEWTON),
    ("LogisticRegression", CANCER, NEWTON | {"class_weight": "balanced", "fit_intercept": False}),
    ("LogisticRegression", (CANCER[0][:, :4], CANCER[1]), NEWTON | {"C": np.inf}),
    ("LogisticRegression", CANCER, LIBLINEAR | {"solver": "liblinear", "l1_ratio": 1, "C": 0.03}),
    ("LogisticRegression", WINE, NEWTON | {"class_weight": {"a": 3}}),
    ("LogisticRegression", IRIS, SAGA | {"l1_ratio": 0.5, "C": 0.1}),
    ("LogisticRegressionCV", CANCER, NEWTON | {"Cs": [0.01, 0.3, 10], "scoring": "neg_log_loss"}),
    ("LogisticRegressionCV", IRIS, NEWTON | {"Cs": [0.1, 1], "use_legacy_attributes": False}),
    (
        "LogisticRegressionCV",
        WINE,
        NEWTON | {"Cs": [0.01, 1], "scoring": "f1_macro", "refit": False},
    ),
    ("LinearSVC", CANCER, LIBLINEAR),
    ("LinearSVC", CANCER, LIBLINEAR | {"loss": "hinge", "C": 0.1, "intercept_scaling": 2}),
    ("LinearSVC", CANCER, LIBLINEAR | {"penalty": "l1", "C": 0.05}),
    ("LinearSVC", WINE, LIBLINEAR | {"class_weight": "balanced"}),
]
OWN_MEANING = {"n_iter_", "solver_", "dual_gap_"}  # they describe the solver


def namesake(name):
    return getattr(svm if name == "LinearSVC" else linear_model, name)


def assert_same(found, expected, name):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), name
        found, expected = list(found.values()), list(expected.values())
    assert np.shape(found) == np.shape(expected), name
    if np.asarray(expected).dtype.kind == "f":
        assert_allclose(found, expected, 0, 2e-6 * np.abs(expected).max() + 1e-9, err_msg=name)
    else:
        assert_array_equal(found, expected, err_msg=name)


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(("name", "data", "parameters"), CASES, ids=[case[0] for case in CASES])
def test_attributes_and_predictions_match(name, data, parameters, weighted):
    X, y = data
    weights = np.random.default_rng(0).gamma(2, size=len(y)) if weighted else None
    expected = namesake(name)(**parameters).fit(X, y, sample_weight=weights)
    found = getattr(ours, name)(**parameters).fit(X, y, sample_weight=weights)

    fitted = {key for key in vars(expected) if key.endswith("_")}
    assert {key for key in vars(found) if key.endswith("_")} == fitted
    for key in sorted(fitted - OWN_MEANING):
        assert_same(getattr(found, key), getattr(expected, key), key)
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(expected, method):
            assert_same(getattr(found, method)(X), getattr(expected, method)(X), method)


@pytest.mark.parametrize("name", [name for name in ours.__all__ if not name.startswith("SGD")])
def test_sparse_input_gives_the_dense_fit(name):
    X, y = IRIS if name.startswith(("Logistic", "LinearSVC")) else DIABETES
    X = np.where(X > 0, X, 0)
    model = getattr(ours, name)()
    expected = model.fit(X, y).coef_
    assert_same(model.fit(scipy.sparse.csr_array(X), y).coef_, expected, "coef_")


@pytest.mark.parametrize("form", [np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("columns", [4, 30], ids=["tall", "wide"])
@pytest.mark.parametrize(("centre", "fit_intercept"), [(0, False), (0, True), (100, True)])
@pytest.mark.parametrize("alphas", [[0.5], np.linspace(0.5, 9, 20)], ids=["one", "many"])
def test_leaving_one_out_equals_refitting(alphas, centre, fit_intercept, columns, form):
    rng = np.random.default_rng(0)
    X, y = centre + rng.standard_normal((12, columns)), rng.standard_normal(12)
    weights = np.arange(12) % 3.0
    search = ours.RidgeCV(alphas, fit_intercept=fit_intercept, scoring="r2", store_cv_results=True)
    search.fit(form(X), y, weights)
    ridge = linear_model.Ridge(0.5, fit_intercept=fit_intercept)
    refits = [clone(ridge).fit(X, y, weights * others) for others in 1 - np.eye(12)]
    expected = [model.predict(X)[row] for row, model in enumerate(refits)]
    assert_same(search.cv_results_[:, 0], np.where(weights > 0, expected, y), "cv_results_")


SGD_LOSSES = {
    "squared_error": lambda y, z: (y - z) ** 2 / 2,
    "huber": lambda y, z: np.where(abs(y - z) < 0.1, (y - z) ** 2 / 2, 0.1 * abs(y - z) - 0.005),
    "epsilon_insensitive": lambda y, z: np.maximum(0, abs(y - z) - 0.1),
    "squared_epsilon_insensitive": lambda y, z: np.maximum(0, abs(y - z) - 0.1) ** 2,
    "hinge": lambda y, z: np.maximum(0, 1 - y * z),
    "log_loss": lambda y, z: np.logaddexp(0, -y * z),
    "squared_hinge": lambda y, z: np.maximum(0, 1 - y * z) ** 2,
    "modified_huber": lambda y, z: np.where(y * z < -1, -4 * y * z, np.maximum(0, 1 - y * z) ** 2),
}


@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
@pytest.mark.parametrize("loss", SGD_LOSSES)
def test_sgd_reaches_as_low_an_objective(loss, penalty):
    classifies = loss in list(SGD_LOSSES)[4:]
    name = "SGDClassifier" if classifies else "SGDRegressor"
    X, y = (CANCER[0], 2 * CANCER[1] - 1) if classifies else (DIABETES[0], scale(DIABETES[1]))
    parameters = {"penalty": penalty, "alpha": 0.1, "max_iter": 60, "tol": None, "random_state": 0}
    share = 0.15 if penalty == "elasticnet" else 0

    def objective(kind):
        model = kind(loss, learning_rate="invscaling", power_t=0.3, **parameters).fit(X, y)
        w = model.coef_.ravel()
        mean = SGD_LOSSES[loss](y, X @ w + model.intercept_).mean()
        return mean + 0.1 * (share * abs(w).sum() + (1 - share) * (w @ w) / 2)

    assert objective(getattr(ours, name)) <= 1.02 * objective(namesake(name))


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"learning_rate": "adaptive"},
        {"early_stopping": True},
        {"average": True},
        {"penalty": "l1"},
    ],
    ids=str,
)
def test_sgd_stops_by_itself_with_as_good_a_score(parameters):
    for name, (X, y) in (
        ("SGDRegressor", (DIABETES[0], scale(DIABETES[1]))),
        ("SGDClassifier", WINE),
    ):
        found = getattr(ours, name)(random_state=0, **parameters).fit(X, y)
        expected = namesake(name)(random_state=0, **parameters).fit(X, y)
        assert found.n_iter_ < found.max_iter
        assert found.score(X, y) > expected.score(X, y) - 0.03


@pytest.mark.parametrize("average", [False, True, 200])
@pytest.mark.parametrize("schedule", ["constant", "invscaling", "optimal"])
def test_partial_fit_takes_the_same_steps(schedule, average):
    X, y = IRIS  # sorted by class, so the first batch holds only one
    parameters = {"alpha": 0.1, "penalty": None, "shuffle": False, "average": average}
    parameters["fit_intercept"] = not average  # the namesake then loses it between calls
    models = [
        kind("log_loss", learning_rate=schedule, **parameters)
        for kind in (ours.SGDClassifier, linear_model.SGDClassifier)
    ]
    for batch in 2 * np.array_split(np.arange(len(y)), 4):
        for model in models:
            model.partial_fit(X[batch], y[batch], classes=np.unique(y))
    assert models[0].t_ == models[1].t_
    assert_same(models[0].coef_, models[1].coef_, "coef_")


def test_works_in_a_pickled_grid_search():
    X, y = datasets.load_wine(return_X_y=True, as_frame=True)
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), kind(**NEWTON)), {"logisticregression__C": [0.01, 1]}
        )
        for kind in (ours.LogisticRegression, linear_model.LogisticRegression)
    ]
    found, expected = (pickle.loads(pickle.dumps(search.fit(X, y))) for search in searches)
    assert found.best_params_ == expected.best_params_
    assert_same(found.predict_proba(X), expected.predict_proba(X), "predict_proba")


def test_groups_reach_the_splitter():
    groups = np.arange(442) % 7
    with config_context(enable_metadata_routing=True):
        found, expected = (
            kind(alphas=4, cv=GroupKFold(3), **TIGHT).fit(*DIABETES, groups=groups).mse_path_
            for kind in (ours.LassoCV, linear_model.LassoCV)
        )
    assert_same(found, expected, "mse_path_")


def test_separable_classes_without_a_penalty_warn():
    X, y = IRIS[0], IRIS[1] == 0
    with pytest.warns(ConvergenceWarning):
        model = ours.LogisticRegression(C=np.inf).fit(X, y)
    assert model.score(X, y) == 1


def test_the_short_cuts_skip_no_check():
    X, y = DIABETES
    with pytest.raises(NotFittedError):
        ours.Ridge().predict(X)
    model = ours.Lasso(alpha=1).fit(X, y)
    with pytest.raises(ValueError, match="fit_intercept"):
        ours.Lasso(alpha=1, fit_intercept=1).fit(X, y)  # equal to True, which is remembered
    with pytest.raises(ValueError, match="NaN"):
        model.predict(np.where(model.coef_ == 0, np.nan, X))
    model.fit(pd.DataFrame(X).add_prefix("x"), y)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
