"""Regression under other losses than the squared one."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import linear_model

from thalweg.sklearn._base import Regressor, solve
from thalweg.sklearn._inputs import Array, check_parameters, check_rows


class Generalized(Regressor):
    alpha: float
    _get_loss: Any

    def _fit_power(self, X: Any, y: Any, sample_weight: Any, power: float) -> Self:
        """Minimises half the mean deviance of this variance power, plus `alpha |w|^2/2`."""
        rows = check_rows(self, X, y, sample_weight, y_numeric=True)
        if power == 0:
            model = solve(self, rows, loss="squared", l2=2.0 * self.alpha)
        elif power in (1, 2):
            model = solve(self, rows, loss="poisson" if power == 1 else "gamma", l2=self.alpha)
        else:
            model = solve(self, rows, loss="tweedie", power=power, l2=self.alpha)
        self._keep(model, rows.X)
        self._base_loss = self._get_loss()  # the namesake's `score` reads it
        return self

    def predict(self, X: Any) -> Array:
        """Predicts the mean of the target for each row of X."""
        scores = self._quick_scores(X)
        if scores is None:
            return super().predict(X)
        return np.asarray(self._base_loss.link.inverse(scores))


class PoissonRegressor(Generalized, linear_model.PoissonRegressor):
    """Poisson regression with a log link and the penalty `alpha |w|^2/2`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_power(X, y, sample_weight, 1)


class GammaRegressor(Generalized, linear_model.GammaRegressor):
    """Gamma regression with a log link and the penalty `alpha |w|^2/2`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_power(X, y, sample_weight, 2)


class TweedieRegressor(Generalized, linear_model.TweedieRegressor):
    """Tweedie regression. scikit-learn fits it unless the link suits the power, 0 or 1 to 10."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_parameters(self)
        normal = self.power == 0 and self.link != "log"
        if normal or (1 <= self.power <= 10 and self.link != "identity"):
            return self._fit_power(X, y, sample_weight, self.power)
        super().fit(X, y, sample_weight)
        return self


class QuantileRegressor(Regressor, linear_model.QuantileRegressor):
    """Minimises the mean pinball loss plus `alpha |w|_1`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows = check_rows(self, X, y, sample_weight, y_numeric=True)
        self._keep(
            solve(self, rows, loss="quantile", quantile=self.quantile, l1=self.alpha), rows.X
        )
        return self
