"""Logistic regression, with C chosen by cross-validation."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.metrics import get_scorer

from thalweg.sklearn._base import PathFits
from thalweg.sklearn._classifiers import LogisticFits, LogisticRegression, l1_share
from thalweg.sklearn._inputs import Array, Rows, split


class LogisticRegressionCV(LogisticFits, linear_model.LogisticRegressionCV):
    """`LogisticRegression` at the `Cs` and `l1_ratios` that score best on the folds."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        given = self._check_classes(X, y, sample_weight)
        rows = self._weigh_classes(given)
        counted = isinstance(self.Cs, Integral)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if counted else np.asarray(self.Cs, float)
        ratios = None if isinstance(self.l1_ratios, str) else self.l1_ratios
        shares = [l1_share(self.penalty, ratio) for ratio in ([None] if ratios is None else ratios)]
        self.l1_ratios_ = np.asarray([None] if ratios is None else ratios)

        folds = split(self, given, params)
        fits = [[self._fit_fold(rows, given, fold, share) for share in shares] for fold in folds]
        # The axes are fold, l1 ratio and C; then, for the paths, class and coefficient.
        paths = np.array([[path for path, _ in row] for row in fits])
        scores = np.array([[score for _, score in row] for row in fits])
        self._choose(rows, np.array(shares), paths, scores)

        self.coefs_paths_: Any = paths if self.fit_intercept else paths[..., :-1]
        self.scores_: Any = scores
        self.n_iter_ = np.ones(scores.shape, np.int32)
        if self.use_legacy_attributes:
            self._use_legacy_shapes(has_ratios=ratios is not None)
        return self

    def _fit_fold(
        self, rows: Rows, given: Rows, fold: tuple[Array, Array], share: float
    ) -> tuple[Array, Array]:
        training, test = rows.only(fold[0]), given.take(fold[1])
        fits = PathFits(self, training, **self._objective(training, self.Cs_, share))
        path = fits.parameters()
        if self.scoring in (None, "warn", "accuracy", "neg_log_loss"):
            return path, self._score_all(test, fits.scores(test.X))
        return path, np.array([self._score_one(test, fit[:, :-1], fit[:, -1]) for fit in path])

    def _score_all(self, test: Rows, z: Array) -> Array:
        """The two usual scores, for every C at once: a scorer costs more than a small fit."""
        if len(self.classes_) == 2:
            z = np.concatenate([np.zeros_like(z), z], axis=-1)
        if self.scoring == "neg_log_loss":
            merits = log_softmax(z, axis=-1)[np.arange(len(z)), :, test.y]
            merits = np.maximum(merits, np.log(np.finfo(float).eps))  # as log_loss clips them
        else:
            merits = z.argmax(axis=-1) == test.y[:, np.newaxis]
        return np.asarray(np.average(merits, axis=0, weights=test.weights))

    def _score_one(self, test: Rows, coef: Array, intercept: Array) -> float:
        model = LogisticRegression()
        model.classes_, model.coef_, model.intercept_ = self.classes_, coef, intercept
        weights = {} if test.weights is None else {"sample_weight": test.weights}
        return float(get_scorer(self.scoring)(model, test.X, self.classes_[test.y], **weights))

    def _choose(self, rows: Rows, shares: Array, paths: Array, scores: Array) -> None:
        """Refits at the best mean score, or averages each fold's best. The first C wins a tie."""
        by_C = (scores.sum(axis=0, keepdims=True) if self.refit else scores).swapaxes(1, 2)
        at_C, at_share = np.divmod(by_C.reshape(len(by_C), -1).argmax(axis=1), len(shares))
        self.C_: Any = float(self.Cs_[at_C].mean())
        self.l1_ratio_: Any = float(shares[at_share].mean())
        if self.refit:
            self._fit_at(rows, self.C_, self.l1_ratio_)
        else:
            mean = paths[np.arange(len(paths)), at_share, at_C].mean(axis=0)
            self.coef_, self.intercept_ = mean[:, :-1], mean[:, -1]

    def _use_legacy_shapes(self, has_ratios: bool) -> None:
        """Dicts by class, with C before the l1 ratio, whose axis is there only if it was given."""

        def reorder(array: Array) -> Array:
            return array.swapaxes(1, 2) if has_ratios else array[:, 0]

        labels = self.classes_[-len(self.coef_) :]
        paths = reorder(self.coefs_paths_)
        self.coefs_paths_ = {label: paths[..., k, :] for k, label in enumerate(labels)}
        self.scores_ = {label: reorder(self.scores_) for label in labels}
        self.n_iter_ = reorder(self.n_iter_)[np.newaxis]
        self.C_ = np.full(len(labels), self.C_)
        self.l1_ratio_ = np.full(
            len(labels), self.l1_ratio_ if has_ratios or not self.refit else None
        )
