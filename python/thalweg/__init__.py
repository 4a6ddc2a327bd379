"""Fits models by minimising average loss, and shows the descent.

>>> model = thalweg.fit(X, y, loss="logistic", l2=1e-4)
>>> model.predict(X)

Keywords are the flags of the `thalweg` command, with `_` for `-`. The estimators in
`thalweg.sklearn` stand in for their namesakes in scikit-learn, and `thalweg.spark` fits on Spark.
"""

import importlib
from typing import TYPE_CHECKING

from thalweg._core import VERSION as __version__
from thalweg._fit import compare, fit, load, path
from thalweg._minimize import Minimum, minimize
from thalweg._model import Model
from thalweg._records import ConvergenceWarning, Iterate, Metric, Note, Path, ThalwegWarning, Trace
from thalweg._runs import Comparison, Report

__all__ = [
    "Comparison",
    "ConvergenceWarning",
    "Iterate",
    "Metric",
    "Minimum",
    "Model",
    "Note",
    "Path",
    "Report",
    "ThalwegWarning",
    "Trace",
    "__version__",
    "compare",
    "fit",
    "load",
    "minimize",
    "path",
]

if not TYPE_CHECKING:  # which would take any name for an attribute

    def __getattr__(name: str) -> object:
        """The subpackages need other packages, so they are imported on first use."""
        if name not in ("sklearn", "spark"):
            raise AttributeError(f"module 'thalweg' has no attribute {name!r}")
        return importlib.import_module(f"thalweg.{name}")
