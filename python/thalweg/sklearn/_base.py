"""What the estimators share: the call into the library, and quick predictions."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite

from thalweg import _core, _rows
from thalweg._model import Model
from thalweg._records import warn
from thalweg._settings import encode
from thalweg.sklearn._inputs import Array, Rows, is_plain

_AS_GIVEN = encode({"as_given": True, "missing": "error", "se": "none", "no_metrics": True}, "fit")


def borrow(rows: Rows) -> _core.Data:
    data = _rows.borrow(rows.X, {})
    data.set_numbers("y", rows.y.astype(np.float64, order="C"))
    if rows.weights is not None:
        _rows.set_column(data, "weights", rows.weights)
    return data


def solve(estimator: Any, rows: Rows, **options: Any) -> Model:
    """Minimises the objective exactly as it is stated."""
    settings = _AS_GIVEN | encode(options, "fit")
    if not estimator.fit_intercept:
        settings["no_intercept"] = "true"
    if getattr(estimator, "positive", False):
        settings["lower"] = "0"
    try:
        model = Model(_core.solve(borrow(rows), settings))
    except ValueError:
        assert_all_finite(rows.X, input_name="X")  # callers expect scikit-learn's words for this
        raise
    if model.status not in ("converged", "stopped" if "epochs" in options else None):
        reasons = " ".join(note.message for note in model.notes)
        message = f"{type(estimator).__name__} did not converge. {reasons}"
        if not np.isfinite(model.coef).all():
            raise ValueError(message)
        warn(ConvergenceWarning(message))
    return model


class PathFits:
    """One fit for each pair of penalties. Results come in the order that those were given."""

    def __init__(self, estimator: Any, rows: Rows, l1: Array, l2: Array, **options: Any) -> None:
        order = np.argsort(-(l1 + l2), kind="stable")  # each fit starts from a simpler one
        lists = {name: values[order] for name, values in (("l1", l1), ("l2", l2)) if values.any()}
        self._model = solve(estimator, rows, path=True, **(lists or {"l2": l2}), **options)
        fits = self._model.path
        if fits is None or len(fits.l1) != len(l1):
            raise ValueError("a fit on one fold has no finite optimum; raise the weakest penalty")
        self._fits = fits
        self._back: Any = np.argsort(order) if (np.diff(order) < 0).any() else slice(None)

    def parameters(self) -> Array:
        """By penalty and output: the coefficients, then the intercept."""
        joined = np.concatenate([self._fits.coef, self._fits.intercept[..., np.newaxis]], axis=-1)
        return np.asarray(joined.reshape(len(joined), -1, joined.shape[-1])[self._back])

    def scores(self, X: Any) -> Array:
        """By row, penalty and output.

        NumPy could multiply these, but its threads then spin for a while, and slow the next fit.
        """
        scores = np.frombuffer(self._model._handle.path_scores(_rows.borrow(X, {}), {}))
        return np.asarray(scores.reshape(X.shape[0], len(self._fits.l1), -1)[:, self._back])


def steps(model: Model) -> int:
    return max(model.iterations, 1)


class Estimator:
    """Gives X w + b without the cost of the checks, where the input is plainly fine."""

    coef_: Any
    intercept_: Any
    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.array_api_support = False
        return tags

    def _quick_scores(self, X: Any) -> Array | None:
        state = vars(self)
        coef = state.get("coef_")
        fitted = type(coef) is np.ndarray and "feature_names_in_" not in state
        if not (fitted and is_plain(X) and X.shape[1] == self.coef_.shape[-1]):
            return None
        with np.errstate(invalid="ignore"):
            scores: Array = X @ self.coef_.T + self.intercept_
        return scores if np.isfinite(scores).all() else None  # else X holds NaN or infinity


class Regressor(Estimator):
    def predict(self, X: Any) -> Array:
        """Predicts the target for each row of X."""
        scores = self._quick_scores(X)
        return super().predict(X) if scores is None else scores  # type: ignore[misc]

    def _keep(self, model: Model, X: Any) -> None:
        self.coef_ = model.coef.astype(X.dtype)
        self.intercept_ = X.dtype.type(model.intercept)
        self.n_iter_: Any = steps(model)


class Classifier(Estimator):
    classes_: Array

    def decision_function(self, X: Any) -> Array:
        """The score of each class, or of the second of two."""
        scores = self._quick_scores(X)
        if scores is None:
            return super().decision_function(X)  # type: ignore[misc, no-any-return]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """Predicts the label of each row of X."""
        scores = self.decision_function(X)
        labels: Array = self.classes_.take(
            scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        )
        return labels


class Logistic(Classifier):
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class in `classes_`."""
        scores = self.decision_function(X)
        chances: Array
        if scores.ndim == 1:
            chances = expit(np.multiply.outer(scores, np.array([-1, 1], scores.dtype)))
        else:
            chances = np.exp(scores - scores.max(axis=1, keepdims=True))
            chances /= chances.sum(axis=1, keepdims=True)
        return chances
