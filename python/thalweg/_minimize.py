"""Minimising any function, with SciPy's conventions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg import _callbacks
from thalweg._callbacks import packed
from thalweg._model import Model
from thalweg._runs import solve
from thalweg._settings import encode

if TYPE_CHECKING:
    from thalweg._records import Array, FilePath, Iterate
    from thalweg._runs import Report

_ENDINGS = {
    "converged": (0, "Converged."),
    "max_iter": (1, "Not converged."),
    "stopped": (2, "Stopped as requested, before convergence."),
    "diverged": (3, "Diverged."),
}


class Minimum(dict[str, Any]):
    """The result of `minimize`: a dict whose keys are also attributes, as in SciPy.

    It has `x`, `fun`, `nit`, `nfev`, `success`, `status` (0 on success) and `message`, and also
    `names`, `grad_norm`, `notes` and `trace`.
    """

    _run: Model | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return Minimum, (dict(self),)

    def __repr__(self) -> str:
        shown = (name for name in self if name not in ("names", "notes", "trace"))
        return "\n".join(f"{name:>9}: {self[name]}" for name in shown)

    def report(self, path: FilePath | None = None) -> Report | None:
        """As `Model.report`. It calls the function again, to draw its surface."""
        if self._run is None:
            raise ValueError("only the result that minimize returned has a report, not a copy")
        return self._run.report(path)


def minimize(
    fun: Callable[..., Any] | str,
    x0: Any = None,
    args: Any = (),
    *,
    jac: Callable[..., Any] | bool | None = None,
    bounds: Any = None,
    callback: Callable[..., object] | None = None,
    report: FilePath | None = None,
    trace: FilePath | None = None,
    **options: Any,
) -> Minimum:
    """Minimises `fun(x, *args)` from `x0`, or an expression from a dict of starting values.

    `jac` is the gradient function, or True if `fun` returns the value and the gradient; without
    it the gradient comes from central differences. `bounds` holds a `(low, high)` pair for each
    variable, with None for no bound, or is a `scipy.optimize.Bounds`. `callback(x)` or
    `callback(intermediate_result)` sees each new iterate, and may raise StopIteration.

    The options are the flags of `thalweg minimize`, such as `method`, `lr`, `tol` and `max_iter`.
    The function also serves as `method=` in `scipy.optimize.minimize`.
    """
    _translate_scipy_keywords(options)
    subject: Any = fun
    if isinstance(fun, str):
        if x0 is not None:
            options["init"] = x0
        if bounds is not None:
            raise TypeError("bound the variables of an expression with lower= and upper=")
    else:
        if x0 is None or isinstance(x0, Mapping):
            raise TypeError("a function needs x0, an array of starting values")
        start = packed(x0).copy()
        lower, upper = _split_bounds(bounds, len(start))
        args = args if isinstance(args, tuple) else (args,)
        subject = _with_gradient(fun, jac, args, lower, upper), start, lower, upper

    settings = encode(options, "minimize")
    if callback is not None:
        settings["callback"] = _callbacks.observer(_as_observer(callback))
    run = Model(solve(subject, settings), None, subject, settings)
    run._write(report, trace)
    return _result(run)


def _translate_scipy_keywords(options: dict[str, Any]) -> None:
    """scipy.optimize.minimize takes these, and passes most of them to every custom method."""
    options.update(options.pop("options", None) or {})
    if options.pop("constraints", None):
        raise ValueError("minimize takes bounds, but no other constraints")
    for unused in ("hess", "hessp", "disp"):
        options.pop(unused, None)
    if "maxiter" in options:
        options["max_iter"] = options.pop("maxiter")


def _split_bounds(bounds: Any, size: int) -> tuple[Array, Array] | tuple[None, None]:
    if bounds is None:
        return None, None
    if hasattr(bounds, "lb"):
        return packed(np.broadcast_to(bounds.lb, size)), packed(np.broadcast_to(bounds.ub, size))
    pairs = list(bounds)
    if len(pairs) != size:
        raise ValueError(f"bounds has {len(pairs)} pairs, but x0 has {size} values")
    return (
        packed([-np.inf if low is None else low for low, _ in pairs]),
        packed([np.inf if high is None else high for _, high in pairs]),
    )


def _with_gradient(
    fun: Callable[..., Any],
    jac: Callable[..., Any] | bool | None,
    args: tuple[Any, ...],
    lower: Array | None,
    upper: Array | None,
) -> Callable[[bytearray], tuple[float, Array]]:
    def value_at(x: Array) -> float:
        return _scalar(fun(x.copy(), *args))

    def evaluate(raw: bytearray) -> tuple[float, Array]:
        x = np.frombuffer(raw)
        if jac is True:
            value, gradient = fun(x, *args)
            return _scalar(value), packed(gradient)
        if callable(jac):
            return value_at(x), packed(jac(x, *args))
        return value_at(x), _differences(value_at, x, lower, upper)

    return evaluate


def _scalar(value: Any) -> float:
    if not isinstance(value, float) and np.size(value) != 1:
        raise ValueError(f"the function must return one number, not {np.size(value)}")
    return float(np.asarray(value).item())


def _differences(
    value_at: Callable[[Array], float], x: Array, lower: Array | None, upper: Array | None
) -> Array:
    """Central differences, which turn one-sided at a bound: beyond it there may be no value."""
    step = _callbacks.difference_step(x)
    below = x - step if lower is None else np.maximum(x - step, lower)
    above = x + step if upper is None else np.minimum(x + step, upper)
    gradient, probe = np.zeros_like(x), x.copy()
    for i in np.flatnonzero(above != below):
        probe[i] = above[i]
        rise = value_at(probe)
        probe[i] = below[i]
        gradient[i] = (rise - value_at(probe)) / (above[i] - below[i])
        probe[i] = x[i]
    return gradient


def _as_observer(callback: Callable[..., object]) -> Callable[[Iterate], object]:
    import inspect

    try:
        wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # a built-in without a signature
        wants_result = False

    def observe(iterate: Iterate) -> None:
        if iterate.t == 0:
            return
        if wants_result:
            result = Minimum(x=iterate.parameters, fun=iterate.objective, nit=iterate.t)
            callback(intermediate_result=result)
        else:
            callback(iterate.parameters)

    return observe


def _result(run: Model) -> Minimum:
    status, ending = _ENDINGS[run.status]
    result = Minimum(
        message=" ".join([ending, *(note.message for note in run.notes)]),
        success=status == 0,
        status=status,
        fun=run.objective,
        x=run.coef.copy(),
        nit=run.iterations,
        nfev=run.evaluations,
        grad_norm=run.grad_norm,
        names=run.feature_names,
        notes=run.notes,
        trace=run.trace,
    )
    object.__setattr__(result, "_run", run)
    return result
