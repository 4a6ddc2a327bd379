"""scikit-learn's linear models, fitted by Thalweg: change the import and nothing else.

Each class derives from its namesake, so it has the same parameters, defaults and attributes, and
minimises the same objective. Except for the SGD estimators, each runs to the optimum whatever
`solver`, `tol` and `max_iter` say. docs/sklearn.md lists every difference.
"""

from thalweg.sklearn._classifiers import LinearSVC, LogisticRegression
from thalweg.sklearn._generalized import (
    GammaRegressor,
    PoissonRegressor,
    QuantileRegressor,
    TweedieRegressor,
)
from thalweg.sklearn._least_squares import ElasticNet, Lasso, LinearRegression, Ridge
from thalweg.sklearn._logistic_cv import LogisticRegressionCV
from thalweg.sklearn._regression_cv import ElasticNetCV, LassoCV, RidgeCV
from thalweg.sklearn._stochastic import SGDClassifier, SGDRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
    "TweedieRegressor",
]
