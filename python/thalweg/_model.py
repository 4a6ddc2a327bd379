"""A fitted model. Nothing is read from the library until it is asked for."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from thalweg import _core, _rows
from thalweg._records import ConvergenceWarning, Metric, Note, Path, Trace, warn, warn_of
from thalweg._runs import Runs
from thalweg._settings import Settings, encode

if TYPE_CHECKING:
    from thalweg._records import Array, FilePath

T = TypeVar("T")

_FAILURES = {
    "max_iter": "the fit did not converge within its iterations",
    "diverged": "the fit diverged or has no finite optimum, so the model cannot predict",
}


class _Field(Generic[T]):
    """A read-only attribute that is one field of the library's description of a model."""

    def __init__(self, name: str, doc: str) -> None:
        self.name = name
        self.__doc__ = doc

    def __get__(self, model: Model | None, owner: type | None = None) -> T:
        value: T = self if model is None else model._handle.field(self.name)  # type: ignore[assignment]
        return value

    def __set__(self, model: Model, value: T) -> None:
        raise AttributeError("a fitted model cannot be changed")


class Model(Runs):
    """The result of `fit` or `load`. It never changes, and threads can share it.

    A number that is not known is NaN; an array or a text, None. Arrays are read-only.
    """

    method = _Field[str]("method", "The method that was used.")
    loss = _Field[str | None]("loss", "The loss, by name or as an expression.")
    label = _Field[str | None]("label", "The name of this run in a comparison.")
    l1 = _Field[float]("l1", "The L1 penalty, given or chosen.")
    l2 = _Field[float]("l2", "The L2 penalty, given or chosen.")
    standardized = _Field[bool]("standardized", "Whether the penalty is on standardised columns.")
    lr = _Field[float]("rate", "The learning rate, given or derived.")
    iterations = _Field[int]("iterations", "The number of updates.")
    evaluations = _Field[int]("evaluations", "How often the objective was computed on all rows.")
    objective = _Field[float]("objective", "The mean loss plus the penalty.")
    grad_norm = _Field[float]("grad_norm", "The Euclidean norm of the gradient.")
    gap = _Field[float]("gap", "How far `objective` can be above the minimum.")
    rows_read = _Field[int]("rows_read", "The rows in the data.")
    rows_used = _Field[int]("rows_used", "The rows that were fitted.")
    stderr_kind = _Field[str | None]("std_err_kind", '"model" or "robust".')
    deviance = _Field[float]("deviance", "The deviance on the training rows.")
    null_deviance = _Field[float]("null_deviance", "The deviance of the intercept-only model.")
    dispersion = _Field[float]("dispersion", "The estimated dispersion.")
    aic = _Field[float]("aic", "Akaike's information criterion.")

    def __init__(
        self,
        handle: _core.Model,
        label_type: type | None = None,
        subject: Any = None,
        settings: Settings | None = None,
    ) -> None:
        self._handle = handle
        self._label_type = label_type
        self._subject = subject
        self._settings = settings

    def _handles(self) -> tuple[_core.Model, ...]:
        return (self._handle,)

    def _announce(self, quiet: bool) -> None:
        status, notes = self._handle.outcome()
        if notes and not quiet:
            warn_of(notes)
        if status in _FAILURES:
            warn(ConvergenceWarning(_FAILURES[status], status))

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return {name: np.frombuffer(view) for name, view in self._handle.arrays().items()}

    def _shaped(self, name: str, before: tuple[int, ...], after: tuple[int, ...]) -> Any:
        """An array with an axis for the classes if there are several; a float if it has no axis."""
        outputs = self._handle.field("outputs")
        shape = (*before, *([outputs] if outputs > 1 else []), *after)
        values = self._arrays.get(name, np.empty(0) if 0 in shape else None)
        if values is None:
            return None
        return values.reshape(shape) if shape else float(values[0])

    @property
    def _width(self) -> tuple[int]:
        return (self._handle.field("features"),)

    @property
    def coef(self) -> Array:
        """The coefficients in the columns' own units: (p,), or (K, p) for softmax."""
        coef: Array = self._shaped("coef", (), self._width)
        return coef

    @property
    def intercept(self) -> Any:
        """A float, or (K,) for softmax. It is 0 if there is none."""
        intercept = self._shaped("intercept", (), ())
        return 0.0 if intercept is None else intercept

    @property
    def stderr(self) -> Array | None:
        """The standard errors of `coef`."""
        errors: Array | None = self._shaped("std_err", (), self._width)
        return errors if self.stderr_kind else None

    @property
    def intercept_stderr(self) -> Any:
        """The standard error of `intercept`."""
        return self._shaped("intercept_std_err", (), ())

    @cached_property
    def feature_names(self) -> list[str]:
        """One name for each coefficient, such as "age" or "region=EU"."""
        return self._handle.feature_names()

    @cached_property
    def classes(self) -> np.typing.NDArray[Any] | None:
        """A classifier's labels. Of two, the positive one is last."""
        names = self._handle.class_names()
        return _as_labels(names, self._label_type) if names else None

    @property
    def status(self) -> str:
        """One of "converged", "stopped" (as requested), "max_iter" and "diverged"."""
        return self._handle.outcome()[0]

    @property
    def notes(self) -> list[Note]:
        """What was decided or noticed during the fit."""
        return [Note(*note) for note in self._handle.outcome()[1]]

    @property
    def metrics(self) -> dict[str, dict[str, Metric]]:
        """By rows ("training", "holdout", "test" or "cv"), then by name."""
        table: dict[str, dict[str, Metric]] = {}
        for rows, name, value, baseline in self._handle.metrics():
            table.setdefault(rows, {})[name] = Metric(value, baseline)
        return table

    @property
    def trace(self) -> Trace | None:
        """The kept iterates. A loaded model has none."""
        rows = self._handle.field("trace.rows")
        if rows == 0:
            return None
        table = self._arrays["trace"].reshape(rows, -1)
        t, objective, grad_norm, lr, holdout = table.T[:5]
        return Trace(t, objective, grad_norm, lr, holdout, table[:, 5:])

    @property
    def path(self) -> Path | None:
        """The fit at each penalty, after `path=True`, `l1="cv"` or `l2="cv"`."""
        length = self._handle.field("path.length")
        if length == 0:
            return None
        return Path(
            l1=self._arrays["path.l1"],
            l2=self._arrays["path.l2"],
            objective=self._arrays["path.objective"],
            intercept=self._shaped("path.intercept", (length,), ()),
            coef=self._shaped("path.coef", (length,), self._width),
            cv_loss=self._arrays.get("path.cv_loss"),
            cv_std_err=self._arrays.get("path.cv_std_err"),
        )

    def predict(
        self,
        X: Any,
        kind: Literal["response", "link", "class"] = "response",
        *,
        quiet: bool = False,
        **options: Any,
    ) -> np.typing.NDArray[Any]:
        """Predicts the mean or probability, the raw score, or the label, for each row of X.

        X is anything that `fit` takes; named columns are matched by name. The result is (n,), or
        (n, K) for softmax. `offset` and `exposure` may be given as arrays. For a Spark data
        frame it is another, as from `thalweg.spark.predict`.
        """
        if type(X) is not np.ndarray and type(X).__module__.startswith("pyspark."):
            from thalweg import spark

            return spark.predict(self, X, kind, **options)  # type: ignore[no-any-return]
        if options:
            data, settings = self._prepare(X, options, "predict", ("offset", "exposure"))
        else:
            settings = {}
            data = _rows.borrow(X, settings, self._handle)
        if kind != "response":
            settings["kind"] = kind
        view, width, notes = self._handle.predict(data, settings)
        if notes and not quiet:
            warn_of(notes)
        values = np.frombuffer(view)
        if kind == "class" and self.classes is not None:
            return _look_up(self.classes, values)
        return values if width == 1 else values.reshape(-1, width)

    def evaluate(
        self, X: Any, y: Any = None, *, quiet: bool = False, **options: Any
    ) -> dict[str, Metric]:
        """The metrics of the model's loss on rows that include the target, or on X and y."""
        data, settings = self._prepare(X, options, "evaluate", ("weights", "offset", "exposure"))
        if y is not None:
            _rows.set_target(data, y)
        metrics, notes = self._handle.evaluate(data, settings)
        if not quiet:
            warn_of(notes)
        return {name: Metric(value, baseline) for _, name, value, baseline in metrics}

    def _prepare(
        self, X: Any, options: dict[str, Any], function: str, roles: tuple[str, ...]
    ) -> tuple[_core.Data, Settings]:
        columns = _rows.take_columns(options, roles)
        settings = encode(options, function)
        data = _rows.borrow(X, settings, self._handle)
        for role, values in columns:
            _rows.set_column(data, role, values)
        return data, settings

    def save(self, path: FilePath) -> None:
        """Writes the model file, atomically. The command line and C read the same file."""
        self._handle.save(os.fsencode(path))

    def to_dict(self) -> dict[str, Any]:
        """The object that `thalweg fit --json` prints."""
        import json

        return dict(json.loads(self._handle.json()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._handle.to_text(), self._label_type)

    def __str__(self) -> str:
        notes = "".join(f"note: {note.message}\n" for note in self.notes)
        return (self._handle.summary() + notes).rstrip()

    __repr__ = __str__


def _unpickle(text: str, label_type: type | None) -> Model:
    return Model(_core.from_text(text), label_type)


def _as_labels(names: list[str], label_type: type | None) -> np.typing.NDArray[Any]:
    """The library keeps labels as text. Those that it wrote from numbers go back to numbers."""
    if label_type is bool or (label_type is None and sorted(names) == ["false", "true"]):
        return np.array([name in ("1", "true") for name in names])
    for number_type in () if label_type is str else (int, float):
        try:
            values = [number_type(name) for name in names]
        except ValueError:
            continue
        if [str(value).removesuffix(".0") for value in values] == names:
            return np.array(values)
    return np.array(names)


def _look_up(classes: np.typing.NDArray[Any], indices: Array) -> np.typing.NDArray[Any]:
    """The labels at these indices, with None where a row has no prediction."""
    unknown = np.isnan(indices)
    if unknown.any():
        classes = np.array([*classes.tolist(), None], object)
        indices[unknown] = -1
    return classes[indices.astype(np.intp)]
