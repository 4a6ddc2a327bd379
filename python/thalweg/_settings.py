"""Keywords, turned into the settings that the extension passes to the library."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from thalweg import _callbacks, _core

Settings = dict[str, Any]

_TABLE = list(itertools.takewhile(bool, map(_core.option_at, itertools.count())))


def _keywords(command: int, *more: str) -> frozenset[str]:
    rows = filter(None, _TABLE)
    names = (name for name, commands, front_end, _ in rows if commands & command and not front_end)
    return frozenset(name.replace("-", "_") for name in names).union(more)


_COLUMN_LISTS = ("features", "drop", "categorical", "numeric")
_FOR_EACH_COLUMN = ("lower", "upper", "penalty_factor")
_OBJECTS = ("callback", "communicator", "start")
_KEYWORDS = {
    "fit": _keywords(_core.TW_FOR_FIT, *_OBJECTS),
    "predict": _keywords(_core.TW_FOR_PREDICT) - {"keep"},
    "evaluate": _keywords(_core.TW_FOR_EVAL),
    "minimize": _keywords(_core.TW_FOR_MINIMIZE),
}


def encode(keywords: dict[str, Any], function: str) -> Settings:
    """Checks the names and spells the values. None leaves an option at its default."""
    known = _KEYWORDS[function]
    settings = {}
    for name, value in keywords.items():
        if name not in known:
            raise TypeError(f"{function}() takes no keyword {name!r}{_hint(name, known)}")
        if type(value) is float or (type(value) is str and name not in _OBJECTS):
            settings[name] = value
        elif value is not None:
            settings[name] = _encode_object(name, value)
    return settings


def _hint(name: str, known: Iterable[str]) -> str:
    import difflib

    if name == "alpha":
        return "; use lr for a learning rate, or l1 and l2 for a penalty"
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def _encode_object(name: str, value: Any) -> Any:
    if name == "start":
        return value._handle if hasattr(value, "_handle") else _callbacks.packed(value)
    if name == "callback":
        return _callbacks.observer(value)
    if name == "communicator":
        return _callbacks.communicator(value)
    if name == "loss" and callable(value):
        return _callbacks.loss(value)
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        if name in _COLUMN_LISTS:
            value = [_spell_column(item) for item in value]
        elif name in _FOR_EACH_COLUMN:
            value = {_spell_column(place): item for place, item in enumerate(value)}
    return _spell(value)


def _spell_column(item: Any) -> str:
    """A number is a column of an array. A comma is part of a name, except in `poly(age,3)`."""
    if isinstance(item, int | np.integer):
        return f"x{item}"
    return f"`{item}`" if "," in item and "`" not in item and "poly(" not in item else str(item)


def _spell(value: Any) -> str:
    """A value as the command line would have it: lists as `a,b` and dicts as `a=1,b=2`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(f"{_spell(key)}={_spell(item)}" for key, item in value.items())
    if isinstance(value, Iterable):
        return ",".join(map(_spell, value))
    return str(value)
