"""Thalweg's C functions, called through ctypes, which adds about a microsecond to each."""

import ctypes
import functools
from ctypes import byref, c_bool, c_char_p, c_int, c_int64, c_void_p
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.clock import Clock
from bench.entrants import ours
from bench.entrants.steps import save_and_load
from bench.places import BUILD
from bench.problem import Answer, Problem

TW_TARGET = 0


class Dense(ctypes.Structure):
    _fields_ = (
        ("values", c_void_p),
        ("type", c_int),
        *((name, c_int64) for name in ("rows", "columns", "row_stride", "column_stride")),
    )


class Sparse(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("values", "indices", "starts")),
        *((name, c_int) for name in ("type", "index_type")),
        *((name, c_int64) for name in ("rows", "columns")),
        ("by_column", c_bool),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD / "libthalweg.so"))


def _call(function: str, *arguments: Any) -> None:
    if status := getattr(_library(), function)(*arguments, None):
        raise RuntimeError(f"{function} returned status {status}")


class Handle(c_void_p):
    """What `function` makes, which is freed as a `kind`."""

    def __init__(self, kind: str, function: str, *arguments: Any) -> None:
        self.free = getattr(_library(), f"tw_{kind}_free")
        _call(function, *arguments, byref(self))

    def __del__(self) -> None:
        self.free(self)


def _data(X: Any) -> Handle:
    single = X.dtype == np.float32
    if isinstance(X, np.ndarray):
        dense = Dense(X.ctypes.data, single, *X.shape, *(s // X.itemsize for s in X.strides))
        return Handle("data", "tw_data_from_dense", byref(dense))
    arrays = (array.ctypes.data for array in (X.data, X.indices, X.indptr))
    sparse = Sparse(*arrays, single, X.indices.itemsize == 8, *X.shape, X.format == "csc")
    return Handle("data", "tw_data_from_sparse", byref(sparse))


def _fit(problem: Problem, settings: dict[str, str]) -> Handle:
    data, options = _data(problem.X), Handle("options", "tw_options_new")
    _library().tw_data_set(data, TW_TARGET, c_void_p(problem.y.ctypes.data))
    for name, value in settings.items():
        _call("tw_options_set", options, name.encode(), value.encode())
    return Handle("model", "tw_fit", data, options)


def _answer(model: Handle, problem: Problem, clock: Clock) -> Answer:
    from thalweg import Model, _core

    text = c_char_p()
    _call("tw_model_to_text", model, byref(text))
    answer = ours.answer_of(Model(_core.from_text(text.value.decode())), problem, clock)
    _library().tw_free(text)
    return answer


def fit(problem: Problem, tolerance: None, clock: Clock, **options: Any) -> Answer:
    settings = ours.options_of(problem, **options)
    for _ in clock:
        model = _fit(problem, settings)
    return _answer(model, problem, clock)


def predict(problem: Problem, tolerance: None, clock: Clock) -> Answer:
    model = _fit(problem, ours.options_of(problem))
    for _ in clock:
        out = np.empty((len(problem.y), _library().tw_predict_width(model, None)))
        _call("tw_predict", model, _data(problem.X), None, c_void_p(out.ctypes.data), None)
    return replace(_answer(model, problem, clock), predictions=out)


def keep(problem: Problem, tolerance: None, clock: Clock, task: str) -> tuple[Answer, Answer]:
    def save(model: Handle, path: Path) -> None:
        _call("tw_model_save", model, bytes(path))

    def load(path: Path) -> Handle:
        return Handle("model", "tw_model_load", bytes(path))

    models = save_and_load(task, clock, _fit(problem, ours.options_of(problem)), save, load)
    return tuple(_answer(model, problem, clock) for model in models)
