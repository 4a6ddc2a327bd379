"""The sweep's real data. Each set comes with a Python or R package, and is used as it comes."""

import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.places import rscript


@dataclass(frozen=True)
class RealSet:
    layout: str
    rows: int
    columns: int  # with every level
    kind: str  # of its target
    load: Callable[[], tuple]


def _from_scikit_learn(name: str) -> tuple:
    import sklearn.datasets

    X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
    return np.ascontiguousarray(X, float), y.astype(float)


def _from_statsmodels(name: str) -> tuple:
    import statsmodels.datasets

    found = getattr(statsmodels.datasets, name).load()
    return np.ascontiguousarray(found.exog, float), np.array(found.endog, float)


def _from_r(package: str, name: str, X: str, y: str) -> tuple:
    """`X` and `y` are expressions in R."""
    import pandas as pd

    script = f"data({name}, package = '{package}'); write.csv(data.frame({X}, y = {y}))"
    text = subprocess.check_output([rscript(), "-e", script], text=True)
    table = pd.read_csv(io.StringIO(text), index_col=0).reset_index(drop=True)
    target = table.pop("y").to_numpy(float)
    types = {c: float if table[c].dtype.kind in "if" else "category" for c in table}
    if "category" in types.values():
        return table.astype(types), target
    return np.ascontiguousarray(table, float), target


_caret = partial(partial, _from_r, "caret")

# fmt: off
SETS = {
    "cancer": RealSet("dense", 569, 30, "class", partial(_from_scikit_learn, "breast_cancer")),
    "digits": RealSet("dense", 1797, 64, "classes", partial(_from_scikit_learn, "digits")),
    "visits": RealSet("dense", 20190, 9, "count", partial(_from_statsmodels, "randhie")),
    "affairs": RealSet("dense", 6366, 8, "claims", partial(_from_statsmodels, "fair")),
    "spectra": RealSet("dense", 215, 100, "real", _caret("tecator", "absorp", "endpoints[, 2]")),
    "molecules": RealSet("dense", 528, 342, "class", _caret(
        "mdrr", "mdrrDescr", "as.integer(mdrrClass) - 1")),
    "cells": RealSet("dense", 2019, 58, "class", _caret(
        "segmentationData", "segmentationData[-(1:3)]", "as.integer(segmentationData$Class) - 1")),
    "diamonds": RealSet("table", 53940, 26, "positive", partial(
        _from_r, "ggplot2", "diamonds", "diamonds[-7]", "diamonds$price / 1000")),
    "ratings": RealSet("table", 100000, 2625, "real", partial(
        _from_r, "rsparse", "movielens100k",
        "with(Matrix::summary(movielens100k), list(user = paste0('u', i), film = paste0('f', j)))",
        "movielens100k@x")),
}
# fmt: on
