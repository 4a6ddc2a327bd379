"""Fits models by minimising average loss, and shows the descent.

>>> model = thalweg.fit(X, y, loss="logistic", l2=1e-4)
>>> model.predict(X)

Keywords are the flags of the `thalweg` command, with `_` for `-`. The estimators in
`thalweg.sklearn` stand in for their namesakes in scikit-learn.
"""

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
