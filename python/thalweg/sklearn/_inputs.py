"""scikit-learn's input checks, with short cuts: on plain input they cost more than a small fit."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

Array = np.typing.NDArray[Any]

_VALID_PARAMETERS: set[tuple[object, ...]] = set()
_MOST_REMEMBERED = 10_000


class Rows(NamedTuple):
    """Checked training data. X is a floating-point array, or a CSR or CSC matrix."""

    X: Any
    y: Array
    weights: Array | None

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weights is None else float(self.weights.sum())

    def reweighted(self, factors: Array) -> Rows:
        return self._replace(weights=factors if self.weights is None else factors * self.weights)

    def take(self, indices: Array) -> Rows:
        weights = None if self.weights is None else self.weights[indices]
        return Rows(self.X[indices], self.y[indices], weights)

    def only(self, indices: Array) -> Rows:
        """A fold. The other rows get no weight, so X is shared, not copied."""
        return self.reweighted(np.bincount(indices, minlength=len(self.y)).astype(float))


def is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.char in "df"


def check_parameters(estimator: Any) -> None:
    """Checks each combination of parameters once."""
    values = [value for name, value in vars(estimator).items() if "_" not in (name[0], name[-1])]
    key = (type(estimator), *values, *map(type, values))
    with contextlib.suppress(TypeError):  # a list or dict cannot be remembered
        if key in _VALID_PARAMETERS:
            return
    estimator._validate_params()
    if len(_VALID_PARAMETERS) < _MOST_REMEMBERED and all(map(_is_scalar, values)):
        _VALID_PARAMETERS.add(key)


def _is_scalar(value: object) -> bool:
    numbers_only = isinstance(value, tuple) and all(isinstance(v, int | float) for v in value)
    return numbers_only or value is None or isinstance(value, str | int | float)


def check_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True, **checks: bool
) -> Rows:
    """Leaves X's values unchecked: the fit reads them anyway, and refuses NaN and infinity."""
    check_parameters(estimator)
    if reset and (is_plain(X) or _is_plain_sparse(X)) and _is_plain_target(y, X.shape[0]):
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    else:
        X, y = validate_data(
            estimator,
            X,
            y,
            reset=reset,
            accept_sparse=("csr", "csc"),
            dtype=(np.float64, np.float32),
            ensure_all_finite=False,
            **checks,
        )
    return Rows(X, y, _check_weights(sample_weight, len(y)))


def _is_plain_sparse(X: Any) -> bool:
    compressed = issparse(X) and X.format in ("csr", "csc") and X.ndim == 2
    return bool(compressed and 0 not in X.shape and X.dtype.char in "df")


def _is_plain_target(y: Any, rows: int) -> bool:
    if type(y) is not np.ndarray or y.shape != (rows,):
        return False
    return y.dtype.kind in "biu" or (y.dtype.kind == "f" and bool(np.isfinite(y).all()))


def _check_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: Array = check_array(
        sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} samples")
    if not weights.any():
        raise ValueError("every sample weight is zero; at least one must be non-zero")
    return weights


def encode_classes(rows: Rows) -> tuple[Array, Rows]:
    """The sorted labels, and the rows with each label's position as their target."""
    y = rows.y
    if y.dtype.kind not in "biu" and (y.dtype.kind != "f" or (y != np.rint(y)).any()):
        check_classification_targets(y)
    if y.dtype.kind in "biuf":  # two classes need no sorting
        ends = np.array([y.min(), y.max()])
        upper = y == ends[1]
        if np.count_nonzero(upper) + np.count_nonzero(y == ends[0]) == len(y):
            return ends, rows._replace(y=upper.astype(np.intp))
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"a classifier needs at least 2 classes, but y has 1 class: {classes[0]}")
    return classes, rows._replace(y=classes.searchsorted(y))


def class_factors(class_weight: Any, classes: Array, rows: Rows, weighted: bool = True) -> Array:
    """Each class's weight. `weighted` says whether "balanced" takes account of the row weights."""
    if class_weight is None:
        return np.ones(len(classes))
    weights = rows.weights if weighted else None
    return np.asarray(
        compute_class_weight(
            class_weight, classes=classes, y=classes[rows.y], sample_weight=weights
        )
    )


def split(estimator: Any, rows: Rows, params: dict[str, Any]) -> list[tuple[Array, Array]]:
    """The training and test indices of each fold. `params` is metadata for the splitter."""
    if params and not get_config()["enable_metadata_routing"]:
        raise ValueError(f"passing {sorted(params)} to fit needs enable_metadata_routing=True")
    routed = process_routing(estimator, "fit", **params).splitter.split if params else {}
    splitter = check_cv(estimator.cv, rows.y, classifier=is_classifier(estimator))
    every = np.arange(len(rows.y))
    return [(every[train], every[test]) for train, test in splitter.split(rows.X, rows.y, **routed)]
