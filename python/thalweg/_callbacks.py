"""Users' functions, wrapped to take and give what the extension expects."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg._records import Iterate

if TYPE_CHECKING:
    from thalweg._records import Array

# The cube root of the rounding unit balances the two errors of a central difference.
_RELATIVE_STEP = 2.0 ** (-52 / 3)


def difference_step(x: Array) -> Array:
    return _RELATIVE_STEP * np.maximum(np.abs(x), 1.0)


def packed(values: Any) -> Array:
    return np.ascontiguousarray(values, np.float64).ravel()


def observer(callback: Callable[[Iterate], object]) -> Callable[..., bool]:
    """Calls `callback(iterate)`, which ends the fit by returning False or raising StopIteration."""
    if not callable(callback):
        raise TypeError(f"callback must be callable, not {type(callback).__name__}")

    def observe(*fields: Any) -> bool:
        t, objective, grad_norm, lr, holdout, parameters, last = fields
        iterate = Iterate(t, objective, grad_norm, lr, holdout, np.frombuffer(parameters), last)
        try:
            answer = callback(iterate)
        except StopIteration:
            return False
        return answer is not False and answer is not np.False_

    return observe


def loss(function: Callable[[Array, Array], Any]) -> Callable[..., tuple[Array, Array]]:
    """Calls `function(y, pred)`, which gives each row's loss, or the losses and their slopes."""

    def evaluate(raw_y: bytearray, raw_pred: bytearray) -> tuple[Array, Array]:
        y, pred = np.frombuffer(raw_y), np.frombuffer(raw_pred)
        answer = function(y.copy(), pred.copy())
        if isinstance(answer, tuple):
            values, slopes = answer
            return packed(values), packed(slopes)
        if np.ndim(answer) == 0:
            raise ValueError("the loss must return one value for each row, not their mean or sum")
        values, step = packed(answer).copy(), difference_step(pred)
        above = packed(function(y.copy(), pred + step)).copy()
        return values, (above - packed(function(y, pred - step))) / (2 * step)

    return evaluate


def communicator(link: Any) -> tuple[int, int, Callable[[bytes], Array], Callable[[bytes], bytes]]:
    """Calls `link.allreduce(array)` and `link.allgather(bytes)`, which mpi4py has too."""
    if not 0 <= link.rank < link.size:
        raise ValueError(f"the communicator's rank {link.rank} is not one of its {link.size}")
    return (
        link.rank,
        link.size,
        lambda values: packed(link.allreduce(np.frombuffer(values))),
        lambda own: b"".join(link.allgather(own)),
    )
