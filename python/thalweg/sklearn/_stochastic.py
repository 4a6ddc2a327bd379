"""Stochastic gradient descent, one row at a time, with scikit-learn's schedules."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from thalweg._model import Model
from thalweg._records import warn
from thalweg.sklearn._base import Classifier, Regressor, solve
from thalweg.sklearn._inputs import Array, Rows, check_rows, class_factors, encode_classes

_LOSSES = {
    "squared_error": "squared",
    "huber": "huber",
    "epsilon_insensitive": "max(0, abs(y - pred) - {epsilon})",
    "squared_epsilon_insensitive": "max(0, abs(y - pred) - {epsilon})^2",
    "log_loss": "logistic",
    "hinge": "hinge",
    "squared_hinge": "squared-hinge",
    "modified_huber": "if(y*pred >= -1, max(0, 1 - y*pred)^2, -4*y*pred)",
    "perceptron": "if(y*pred <= 0, -y*pred, 0)",
}
_TAKE_ZERO_OR_ONE = ("log_loss", "hinge", "squared_hinge")  # the others see a class as -1 or 1
_PASSIVE_AGGRESSIVE = ("pa1", "pa2")  # not gradient descent: scikit-learn runs these


def _options(estimator: Any, rows: Rows, start: Array) -> dict[str, Any]:
    """Thalweg's objective is `scale` times scikit-learn's, which divides by n and halves r^2."""
    scale = (2 if estimator.loss == "squared_error" else 1) * len(rows.y) / rows.total_weight
    share = {"l1": 1.0, "elasticnet": estimator.l1_ratio}.get(estimator.penalty, 0.0)
    strength = scale * estimator.alpha if estimator.penalty else 0.0
    schedule, rate, decay = _schedule(estimator)
    return {
        "method": "sgd",
        "start": start if estimator.fit_intercept else start[1:],
        "loss": _LOSSES[estimator.loss].format(epsilon=estimator.epsilon),
        "delta": estimator.epsilon if estimator.loss == "huber" else None,
        "l1": strength * share,
        "l2": strength * (1 - share),
        "lr": rate / scale,
        "schedule": schedule,
        "decay": decay,
        "tol": 0.0,
        "log_every": 2**50,  # nobody reads the trace, and each iterate in it costs a pass
        "no_shuffle": not estimator.shuffle,
        "min_improvement": scale * (estimator.tol or 0.0),
        "seed": _seed(estimator.random_state),
    }


def _schedule(estimator: Any) -> tuple[str, float, float | None]:
    if estimator.learning_rate == "optimal":
        if estimator.alpha == 0:
            raise ValueError('learning_rate="optimal" needs alpha above 0')
        first = estimator.alpha**-0.25  # Bottou's guess at the size of a weight
        return "inverse", first, first * estimator.alpha
    if estimator.learning_rate == "invscaling" and estimator.power_t != 0:
        return "power", estimator.eta0, estimator.power_t
    if estimator.learning_rate == "adaptive" and estimator.tol is not None:
        return "plateau", estimator.eta0, 0.2
    return "constant", estimator.eta0, None


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _parameters(model: Model) -> Array:
    return np.concatenate([[model.intercept], model.coef])


def _stack(coef: Any, intercept: Any, outputs: int, features: int) -> Array:
    """One row of parameters for each output, with the intercept first. None stands for zeros."""
    start = np.zeros((outputs, 1 + features))
    if coef is not None:
        if np.size(coef) != outputs * features:
            raise ValueError(f"coef_init must hold {outputs} x {features} values")
        start[:, 1:] = np.reshape(coef, (outputs, features))
    if intercept is not None:
        if np.size(intercept) != outputs:
            raise ValueError(f"intercept_init must hold {outputs} values")
        start[:, 0] = np.ravel(intercept)
    return start


class Stochastic:
    """Each method takes one problem for each output: a target, or a class against the rest."""

    average: int
    early_stopping: bool
    max_iter: int
    n_iter_no_change: int
    tol: float | None
    validation_fraction: float
    warm_start: bool

    def _train(self, problems: list[Rows], coef: Any, intercept: Any) -> None:
        if self.warm_start and hasattr(self, "coef_"):
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
        count, features = problems[0].X.shape
        stopping = {
            "epochs": self.max_iter,
            "patience": None if self.tol is None else self.n_iter_no_change,
            "holdout": self.validation_fraction if self.early_stopping else None,
            "average_from": int(self.average) or None,
        }
        starts = _stack(coef, intercept, len(problems), features)
        models = [
            solve(self, rows, **_options(self, rows, start), **stopping)
            for rows, start in zip(problems, starts, strict=True)
        ]
        self.n_iter_ = max(-(-model.iterations // model.rows_used) for model in models)
        self.t_ = 1.0 + self.n_iter_ * count
        self._latest = np.array([_parameters(model) for model in models])
        self._publish(self._latest, problems[0].X.dtype)
        if self.tol is not None and self.n_iter_ == self.max_iter:
            warn(ConvergenceWarning("max_iter ended the fit before tol did; consider raising it"))

    def _train_one_epoch(self, problems: list[Rows]) -> None:
        if self.early_stopping:
            raise ValueError("partial_fit needs early_stopping=False")
        count, features = problems[0].X.shape
        coef, intercept = getattr(self, "coef_", None), getattr(self, "intercept_", None)
        shown = _stack(coef, intercept, len(problems), features)
        made = int(getattr(self, "t_", 1)) - 1
        starts = getattr(self, "_latest", shown) if self.average else shown
        runs = [
            (rows, _options(self, rows, start) | {"epochs": 1, "updates_made": made})
            for rows, start in zip(problems, starts, strict=True)
        ]
        self._latest = np.array([_parameters(solve(self, rows, **run)) for rows, run in runs])

        # A run gives its last iterate or its mean, not both, so averaging takes the same one again.
        skipped = int(self.average) - 1
        before, added = max(made - skipped, 0), min(made + count - skipped, count)
        if self.average and added > 0:
            means = [
                _parameters(solve(self, rows, **run, average_from=skipped + 1))
                for rows, run in runs
            ]
            shown = (before * shown + added * np.array(means)) / (before + added)
        else:
            shown = self._latest
        self.n_iter_, self.t_ = 1, 1.0 + made + count
        self._publish(shown, problems[0].X.dtype)

    def _publish(self, parameters: Array, dtype: Any) -> None:
        coef = parameters[:, 1:].astype(dtype)
        self.coef_: Any = coef if isinstance(self, Classifier) else coef[0]
        self.intercept_: Any = parameters[:, 0].astype(dtype)


class SGDRegressor(Stochastic, Regressor, linear_model.SGDRegressor):
    """Linear regression by stochastic gradient descent."""

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        if self.learning_rate in _PASSIVE_AGGRESSIVE:
            super().fit(X, y, coef_init, intercept_init, sample_weight)
        else:
            rows = check_rows(self, X, y, sample_weight, y_numeric=True)
            self._train([rows], coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Makes one pass over these rows, going on from the last call."""
        if self.learning_rate in _PASSIVE_AGGRESSIVE:
            super().partial_fit(X, y, sample_weight)
        else:
            first = not hasattr(self, "coef_")
            self._train_one_epoch(
                [check_rows(self, X, y, sample_weight, reset=first, y_numeric=True)]
            )
        return self


class SGDClassifier(Stochastic, Classifier, linear_model.SGDClassifier):
    """Linear classifiers by stochastic gradient descent, one class against the rest."""

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        if self.learning_rate in _PASSIVE_AGGRESSIVE:
            super().fit(X, y, coef_init, intercept_init, sample_weight)
        else:
            self.classes_, rows = encode_classes(check_rows(self, X, y, sample_weight))
            self._train(self._contests(rows), coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Makes one pass over these rows. The first call must list all the `classes`."""
        if self.learning_rate in _PASSIVE_AGGRESSIVE:
            super().partial_fit(X, y, classes, sample_weight)
            return self
        if self.class_weight == "balanced":
            raise ValueError('partial_fit cannot work out class_weight="balanced": give a dict')
        first = not hasattr(self, "coef_")
        rows = check_rows(self, X, y, sample_weight, reset=first)
        if first:
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            self.classes_, _ = encode_classes(Rows(None, np.asarray(classes), None))
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes} is not the same as before: {self.classes_}")
        if not np.isin(rows.y, self.classes_).all():
            raise ValueError(f"y has labels that are not among the classes {self.classes_}")
        self._train_one_epoch(self._contests(rows._replace(y=self.classes_.searchsorted(rows.y))))
        return self

    def _contests(self, rows: Rows) -> list[Rows]:
        factors = class_factors(self.class_weight, self.classes_, rows, weighted=False)
        binary = len(self.classes_) == 2
        contests = []
        for positive in [1] if binary else range(len(self.classes_)):
            chosen = rows.y == positive
            contest = rows._replace(
                y=chosen if self.loss in _TAKE_ZERO_OR_ONE else 2.0 * chosen - 1
            )
            if self.class_weight is not None:
                against = factors[0] if binary else 1.0
                contest = contest.reweighted(np.where(chosen, factors[positive], against))
            contests.append(contest)
        return contests
