"""Classifiers whose penalty is given as C, the weight of the summed loss: C = 1/(l2 S)."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import linear_model, svm

from thalweg.sklearn._base import Classifier, Logistic, solve, steps
from thalweg.sklearn._inputs import Array, Rows, check_rows, class_factors, encode_classes


def _intercept_scale(estimator: Any) -> float | None:
    """LIBLINEAR's intercept is the coefficient of a constant column, penalised like the others."""
    return estimator.intercept_scaling if estimator.fit_intercept else None


def l1_share(penalty: str | None, l1_ratio: float | None) -> float:
    """The deprecated `penalty` overrides `l1_ratio`."""
    if penalty == "elasticnet" and l1_ratio is None:
        raise ValueError("the elasticnet penalty needs an l1_ratio")
    return {"l1": 1.0, "l2": 0.0}.get(penalty or "l2", l1_ratio or 0.0)


class LogisticFits(Logistic):
    solver: str
    class_weight: Any

    def _check_classes(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        self.classes_, rows = encode_classes(check_rows(self, X, y, sample_weight))
        if self.solver == "liblinear" and len(self.classes_) > 2:
            raise ValueError("the liblinear solver does not support multiclass classification")
        return rows

    def _weigh_classes(self, rows: Rows) -> Rows:
        if self.class_weight is None:
            return rows
        return rows.reweighted(class_factors(self.class_weight, self.classes_, rows)[rows.y])

    def _objective(self, rows: Rows, C: float | Array, share: float) -> dict[str, Any]:
        strength = 1 / (C * rows.total_weight)
        return {
            "loss": "logistic" if len(self.classes_) == 2 else "softmax",
            "l1": share * strength,
            "l2": (1 - share) * strength,
            "intercept_scale": _intercept_scale(self) if self.solver == "liblinear" else None,
        }

    def _fit_at(self, rows: Rows, C: float, share: float) -> int:
        """Sets the coefficients and intercepts, and returns the number of steps."""
        model = solve(self, rows, **self._objective(rows, C, share))
        self.coef_ = np.array(model.coef, rows.X.dtype, ndmin=2)
        self.intercept_ = np.array(model.intercept, rows.X.dtype, ndmin=1)
        return steps(model)


class LogisticRegression(LogisticFits, linear_model.LogisticRegression):
    """Logistic or softmax regression: `C sum(loss) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2/2`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = self._weigh_classes(self._check_classes(X, y, sample_weight))
        C = np.inf if self.penalty is None else self.C
        iterations = self._fit_at(rows, C, l1_share(self.penalty, self.l1_ratio))
        self.n_iter_ = np.array([iterations], np.int32)
        return self


class LinearSVC(Classifier, svm.LinearSVC):
    """A linear SVM, one class against the rest. scikit-learn fits `crammer_singer`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.multi_class == "crammer_singer":
            super().fit(X, y, sample_weight)
            return self
        self.classes_, rows = encode_classes(check_rows(self, X, y, sample_weight))
        factors = class_factors(self.class_weight, self.classes_, rows)
        options = {"loss": self.loss.replace("_", "-"), "intercept_scale": _intercept_scale(self)}
        binary = len(self.classes_) == 2

        models = []
        for positive in [1] if binary else range(len(self.classes_)):
            contest = rows._replace(y=rows.y == positive)
            if self.class_weight is not None:  # among several classes, "the rest" has weight 1
                against = factors[0] if binary else 1.0
                contest = contest.reweighted(np.where(contest.y, factors[positive], against))
            penalty = {self.penalty: 1 / (self.C * contest.total_weight)}
            models.append(solve(self, contest, **options, **penalty))

        self.coef_ = np.array([model.coef for model in models])
        self.intercept_ = (
            np.array([model.intercept for model in models]) if self.fit_intercept else 0.0
        )
        self.n_iter_ = max(map(steps, models))
        return self
