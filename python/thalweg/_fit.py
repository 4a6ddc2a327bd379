"""The functions that make models."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from thalweg import _core, _rows
from thalweg._model import Model
from thalweg._runs import Comparison, solve
from thalweg._settings import Settings, encode

if TYPE_CHECKING:
    from thalweg._records import FilePath, Path


def _prepare(X: Any, y: Any, options: dict[str, Any]) -> tuple[type | None, _core.Data, Settings]:
    if y is not None and options.get("target") is not None:
        raise TypeError("give y or target, not both")
    if isinstance(y, str):
        options["target"], y = y, None
    elif _rows.is_column_of(X, y):  # or else it would be a feature, and predict itself
        options["target"], y = y.name, None
    columns = _rows.take_columns(options, ("weights", "offset", "exposure"))
    settings = encode(options, "fit")
    data = _rows.borrow(X, settings)
    for role, values in columns:
        _rows.set_column(data, role, values)
    return None if y is None else _rows.set_target(data, y), data, settings


def fit(
    X: Any,
    y: Any = None,
    *,
    quiet: bool = False,
    output: FilePath | None = None,
    report: FilePath | None = None,
    trace: FilePath | None = None,
    **options: Any,
) -> Model:
    """Minimises the mean loss plus the penalty `l1 |w|_1 + (l2/2) |w|^2`.

    X is a NumPy array, a SciPy sparse matrix, a data frame (pandas, polars, pyarrow), an Arrow
    stream or data set, or the path of a file or a list of them. It is never changed. y holds
    numbers or labels; where columns have names, `target="column"` may stand in its place.

    The options are the flags of `thalweg fit`, such as `loss`, `l1`, `l2`, `features`, `method`,
    `lr`, `holdout` and `threads`. Lists and dicts stand for `A,B` and `COL=X,...`. Also:

    - `weights`, `offset` and `exposure` name a column or hold the values.
    - `loss` may be a function of the arrays `(y, pred)` that returns each row's loss, or the pair
      of the losses and their slopes in `pred`.
    - `callback` is called with each `Iterate`, and ends the fit by returning False.
    - `start` is an earlier `Model` to start from, or the parameters with the intercept first.
    - `communicator` joins processes that each hold some of the rows, as `MPI.COMM_WORLD` does.
    - `output`, `report` and `trace` are files to write the model, its report and its iterates to.

    Notes are issued as `ThalwegWarning` unless `quiet` is set. A fit that does not converge
    always issues a `ConvergenceWarning`, and says so in `status`.
    """
    label_type, data, settings = _prepare(X, y, options)
    model = Model(solve(data, settings), label_type, data, settings)
    model._write(report, trace)
    model._announce(quiet)
    if output is not None:
        model.save(output)
    return model


def path(X: Any, y: Any = None, **options: Any) -> Path:
    """Fits each penalty listed in `l1` or `l2`, else L1 from the largest that matters.

    The arguments are those of `fit`. Each fit starts from the one before.
    """
    fits = fit(X, y, path=True, **options).path
    if fits is None:
        raise ValueError("the fit ended before the first penalty of the path")
    return fits


def compare(
    X: Any,
    y: Any = None,
    *,
    report: FilePath | None = None,
    trace: FilePath | None = None,
    **options: Any,
) -> Comparison:
    """Fits once for each entry of `method` and `lr`, as in `method=["gd:lr=0.01", "adam"]`.

    The arguments are those of `fit`. A run that diverges is an outcome to look at, so nothing is
    warned of: each run has its `status` and `notes`.
    """
    options.pop("quiet", None)
    label_type, data, settings = _prepare(X, y, options)
    handles = [_core.solve(data, settings, run) for run in range(_core.run_count(settings))]
    runs = Comparison([Model(handle, label_type, data, settings) for handle in handles])
    runs._write(report, trace)
    return runs


def load(path: FilePath) -> Model:
    """Reads a model file written by `Model.save`, the command line or C."""
    return Model(_core.load(os.fsencode(path)))
