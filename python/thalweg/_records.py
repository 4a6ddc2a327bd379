"""The plain values that results are made of, and the warnings that carry notes."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

    Array = np.typing.NDArray[np.float64]
    FilePath = str | os.PathLike[str]


class Note(NamedTuple):
    """Something that was decided or noticed. `code` is stable; `message` is for people."""

    code: str
    message: str


class Metric(NamedTuple):
    """A figure of merit, beside that of the intercept-only model."""

    value: float
    baseline: float


class Iterate(NamedTuple):
    """The point after `t` updates. `parameters` is a copy, with the intercept first."""

    t: int
    objective: float
    grad_norm: float
    lr: float
    holdout: float
    parameters: Array
    last: bool


class Trace(NamedTuple):
    """The kept iterates, one row each. `parameters` has no columns for a large model."""

    t: Array
    objective: Array
    grad_norm: Array
    lr: Array
    holdout: Array
    parameters: Array


class Path(NamedTuple):
    """Fits along a sequence of penalties, one row each. The `cv_` fields need `l1="cv"`."""

    l1: Array
    l2: Array
    objective: Array
    intercept: Array
    coef: Array
    cv_loss: Array | None
    cv_std_err: Array | None


class ThalwegWarning(UserWarning):
    """A note from a fit or a prediction. `code` is the note's code."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class ConvergenceWarning(ThalwegWarning):
    """The fit did not reach a minimum. `code` is its status."""


def warn(warning: Warning) -> None:
    """Warns at the line that called into the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "thalweg":
        frame = frame.f_back
        level += 1
    warnings.warn(warning, stacklevel=level)


def warn_of(notes: list[tuple[str, str]]) -> None:
    for code, message in notes:
        if code != "holdout":  # that one only confirms what was asked for
            warn(ThalwegWarning(message, code))
