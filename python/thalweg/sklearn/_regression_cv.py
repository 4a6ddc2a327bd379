"""Least squares, with the penalty chosen by cross-validation."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer

from thalweg import _core
from thalweg._settings import encode
from thalweg.sklearn._base import PathFits, borrow
from thalweg.sklearn._inputs import Array, Rows, check_rows, split
from thalweg.sklearn._least_squares import LeastSquares, check_targets, each_target


def _mean_squared_errors(fits: PathFits, held: Rows) -> Array:
    residuals = fits.scores(held.X)[..., 0]
    residuals -= held.y[:, np.newaxis]
    if held.weights is not None:
        residuals *= np.sqrt(held.weights)[:, np.newaxis]
    return np.asarray(np.einsum("ik,ik->k", residuals, residuals) / held.total_weight)


def _column_products(vector: Array, X: Any) -> Array:
    """Like the scores of a path, it keeps clear of NumPy's threads."""
    return np.asarray(np.einsum("i,ij->j", vector, X) if isinstance(X, np.ndarray) else vector @ X)


class ElasticNetSearch(LeastSquares):
    alphas: Any
    eps: float
    fit_intercept: bool
    positive: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        rows = check_rows(self, X, y, sample_weight, y_numeric=True)
        ratios = np.atleast_1d(getattr(self, "l1_ratio", 1.0))
        grids = self._grids(rows, ratios)
        folds = split(self, rows, params)

        errors = np.empty((*grids.shape, len(folds)))
        for fold, (train, test) in enumerate(folds):
            training, held = rows.only(train), rows.take(test)
            for place, (ratio, alphas) in enumerate(zip(ratios, grids, strict=True)):
                l1, l2 = 2 * alphas * ratio, 2 * alphas * (1 - ratio)
                fits = PathFits(self, training, l1, l2, loss="squared")
                errors[place, :, fold] = _mean_squared_errors(fits, held)

        best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        self.alpha_ = float(grids[best])
        self.alphas_ = grids if len(ratios) > 1 and isinstance(self.alphas, Integral) else grids[0]
        self.mse_path_ = errors.squeeze()
        if isinstance(self, ElasticNetCV):
            self.l1_ratio_ = ratios[best[0]]
        self._fit_elastic_net(rows, self.alpha_, ratios[best[0]])
        return self

    def _grids(self, rows: Rows, ratios: Array) -> Array:
        """For each l1 ratio, alphas falling from the least that keeps every coefficient at zero."""
        if not isinstance(self.alphas, Integral):
            return np.tile(np.sort(np.asarray(self.alphas, float))[::-1], (len(ratios), 1))
        if not ratios.all():
            raise ValueError("l1_ratio=0 has no largest useful alpha: list the alphas to try")
        residuals = rows.y - (np.average(rows.y, weights=rows.weights) if self.fit_intercept else 0)
        pulls = _column_products(residuals * (1 if rows.weights is None else rows.weights), rows.X)
        largest = np.max(pulls if self.positive else np.abs(pulls)) / rows.total_weight
        floor = np.finfo(float).resolution
        if not largest > floor:  # or NaN, which the fit will refuse
            return np.full((len(ratios), int(self.alphas)), floor)
        return np.outer(largest / ratios, np.geomspace(1, self.eps, int(self.alphas)))


class LassoCV(ElasticNetSearch, linear_model.LassoCV):
    """`Lasso` at the alpha with the least squared error on the folds."""


class ElasticNetCV(ElasticNetSearch, linear_model.ElasticNetCV):
    """`ElasticNet` at the alpha and l1 ratio with the least squared error on the folds."""


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer judge predictions that are already made."""

    def predict(self, X: Array) -> Array:
        return X


class RidgeCV(LeastSquares, linear_model.RidgeCV):
    """`Ridge` at the alpha that scores best on the folds, or in leave-one-out validation."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        rows = check_targets(self, X, y, sample_weight)
        alphas = np.array(self.alphas, float, ndmin=1)
        if self.cv is None:
            scores = self._leave_one_out(rows, alphas)
        elif self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        else:
            folds = split(self, rows, params)
            scores = np.mean([self._score_fold(rows, alphas, *fold) for fold in folds], axis=0)

        self.alpha_, self.best_score_ = alphas[scores.argmax(axis=-1)], scores.max(axis=-1)
        self._fit_ridge(rows, self.alpha_)
        del self.n_iter_
        return self

    def _leave_one_out(self, rows: Rows, alphas: Array) -> Array:
        """A score for each alpha; with `alpha_per_target`, a row of them for each target."""
        if not (alphas > 0).all():
            raise ValueError("leave-one-out validation needs every alpha to be above 0")
        l2 = 2 * alphas / rows.total_weight
        settings = encode({"l2": l2, "no_intercept": not self.fit_intercept}, "fit")
        views = [_core.leave_one_out(borrow(target), settings) for target in each_target(rows)]
        # The axes are row, target and alpha.
        results = np.stack([np.frombuffer(view).reshape(-1, len(alphas)) for view in views], axis=1)
        y = rows.y.reshape(len(results), -1)

        if self.scoring is not None:
            results = y[..., np.newaxis] - results
        else:
            results *= results
            if rows.weights is not None:
                results *= rows.weights[:, np.newaxis, np.newaxis]
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if rows.y.ndim == 1 else results

        each = self.alpha_per_target and y.shape[1] > 1
        if self.scoring is None:
            return np.asarray(-results.mean(axis=0 if each else (0, 1)))
        if each:
            columns = enumerate(each_target(rows))
            return np.array([self._score(target, results[:, [k]]) for k, target in columns])
        return self._score(rows, results)

    def _score_fold(self, rows: Rows, alphas: Array, train: Array, test: Array) -> Array:
        training, held = rows.only(train), rows.take(test)
        l2 = 2 * alphas / training.total_weight
        fits = [PathFits(self, t, 0 * l2, l2, loss="squared") for t in each_target(training)]
        return self._score(held, np.stack([f.scores(held.X)[..., 0] for f in fits], axis=1))

    def _score(self, rows: Rows, predictions: Array) -> Array:
        scorer = get_scorer(self.scoring or "r2")
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        by_alpha = (p.reshape(rows.y.shape) for p in np.moveaxis(predictions, -1, 0))
        return np.array([scorer(_Echo(), predicted, rows.y, **weights) for predicted in by_alpha])
