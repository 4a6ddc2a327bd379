"""Least squares. Thalweg's loss is r^2 with no half, and a mean, so the penalties are rescaled."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import linear_model

from thalweg import _core
from thalweg._model import Model
from thalweg.sklearn._base import Regressor, borrow, solve, steps
from thalweg.sklearn._inputs import Array, Rows, check_rows


def check_targets(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Rows:
    return check_rows(estimator, X, y, sample_weight, multi_output=True, y_numeric=True)


def each_target(rows: Rows) -> list[Rows]:
    return [rows] if rows.y.ndim == 1 else [rows._replace(y=column) for column in rows.y.T]


class LeastSquares(Regressor):
    def _keep_targets(self, models: list[Model], rows: Rows, squeeze: bool = True) -> None:
        """A y with columns gives `coef_` a row for each; `squeeze` drops that axis if it is 1."""
        self._keep(models[0], rows.X)
        if rows.y.ndim == 1:
            return
        if self.fit_intercept:  # type: ignore[attr-defined]
            self.intercept_ = np.array([model.intercept for model in models], rows.X.dtype)
        if len(models) > 1 or not squeeze:
            self.coef_ = np.array([model.coef for model in models], rows.X.dtype)
            self.n_iter_ = [steps(model) for model in models]

    def _fit_ridge(self, rows: Rows, alpha: Any) -> None:
        targets = each_target(rows)
        if np.size(alpha) not in (1, len(targets)):
            raise ValueError(f"alpha has {np.size(alpha)} values, but y has {len(targets)} targets")
        penalties = np.full(len(targets), alpha) * (2 / rows.total_weight)
        models = [
            solve(self, target, loss="squared", l2=l2)
            for target, l2 in zip(targets, penalties.tolist(), strict=True)
        ]
        self._keep_targets(models, rows)

    def _fit_elastic_net(self, rows: Rows, alpha: float, l1_ratio: float) -> None:
        l1, l2 = 2.0 * alpha * l1_ratio, 2.0 * alpha * (1 - l1_ratio)
        models = [solve(self, target, loss="squared", l1=l1, l2=l2) for target in each_target(rows)]
        self._keep_targets(models, rows)
        gaps = [model.gap / 2 for model in models]
        self.dual_gap_: float | Array = gaps[0] if len(gaps) == 1 else np.array(gaps)


class LinearRegression(LeastSquares, linear_model.LinearRegression):
    """Least squares; of least norm, where the columns are collinear."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = check_targets(self, X, y, sample_weight)
        targets = each_target(rows)
        models = [solve(self, target, loss="squared") for target in targets]
        self._keep_targets(models, rows, squeeze=False)
        del self.n_iter_
        if isinstance(rows.X, np.ndarray) and not self.positive:
            settings = {"no_intercept": "false" if self.fit_intercept else "true"}
            values = np.frombuffer(_core.singular_values(borrow(targets[0]), settings))
            self.singular_ = values.astype(rows.X.dtype)
            self.rank_ = np.count_nonzero(values > self.tol * values[0])
        return self


class Ridge(LeastSquares, linear_model.Ridge):
    """Minimises `|y - Xw|^2 + alpha |w|^2`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit_ridge(check_targets(self, X, y, sample_weight), self.alpha)
        self.n_iter_ = np.array(self.n_iter_, ndmin=1)
        self.solver_ = "thalweg"
        return self


class Penalized(LeastSquares):
    alpha: float
    l1_ratio: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        self._fit_elastic_net(check_targets(self, X, y, sample_weight), self.alpha, self.l1_ratio)
        return self


class ElasticNet(Penalized, linear_model.ElasticNet):
    """Minimises `mean(r^2)/2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2/2)`."""


class Lasso(Penalized, linear_model.Lasso):
    """Minimises `mean(r^2)/2 + alpha |w|_1`."""
