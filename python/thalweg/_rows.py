"""Arrays, sparse matrices, data frames and files, as the library's one kind of data."""

from __future__ import annotations

import numbers
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg import _core

if TYPE_CHECKING:
    from thalweg._records import Array
    from thalweg._settings import Settings


def take_columns(keywords: dict[str, Any], roles: tuple[str, ...]) -> list[tuple[str, Any]]:
    """Removes the roles that are given as values. Those that name a column stay as options."""
    return [
        (role, keywords.pop(role))
        for role in roles
        if keywords.get(role) is not None and not isinstance(keywords[role], str)
    ]


def borrow(X: Any, settings: Settings, reader: _core.Model | None = None) -> _core.Data:
    """The rows of X, where they lie if possible. `reader` is the model that they are for."""
    if type(X) is np.ndarray:
        return _from_array(X, reader)
    if isinstance(X, str | os.PathLike):
        return _from_files([X], settings, reader)
    if isinstance(X, list | tuple) and X and all(isinstance(x, str | os.PathLike) for x in X):
        return _from_files(list(X), settings, reader)
    if hasattr(type(X), "tocsr"):
        return _from_sparse(X)
    if hasattr(type(X), "__arrow_c_stream__") and len(getattr(X, "shape", (0, 0))) == 2:
        return _from_frame(X, settings)
    if type(X).__module__.startswith("pyarrow._dataset"):
        from thalweg import _parquet

        return _parquet.read(X, settings)
    if hasattr(type(X), "collect_batches"):  # a lazy frame of polars
        return _from_frame(X.collect_batches(), settings)
    if isinstance(X, dict):
        import pyarrow

        return _from_frame(pyarrow.table(X), settings)
    if not isinstance(X, list | tuple) and not hasattr(X, "__array__"):
        kinds = "an array, a sparse matrix, a data frame, a dict of columns or a path"
        raise TypeError(f"X must be {kinds}, not {type(X).__name__}")
    return _from_array(_real(X, "X"), reader)


def _real(values: Any, what: str) -> Array:
    """Floating-point numbers, with NaN for those that are masked."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "biufO" or (array.ndim == 0 and array.dtype.kind == "O"):
        found = array.dtype if array.ndim else type(values).__name__
        raise TypeError(f"{what} must hold real numbers, not {found}")
    if array.dtype != np.float32:
        array = array.astype(np.float64, copy=False)
    return np.asarray(array.filled(np.nan) if hasattr(array, "mask") else array)


def _from_array(X: Array, reader: _core.Model | None) -> _core.Data:
    data = _core.from_dense(X) if X.dtype.kind == "f" else None
    if data is not None:
        return data
    X = _real(X, "X")
    if X.ndim == 1:
        one_row = reader is not None and reader.field("features") == len(X)
        X = X[np.newaxis] if one_row else X[:, np.newaxis]
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}")
    data = _core.from_dense(X) or _core.from_dense(X.copy())
    assert data is not None
    return data


def _from_sparse(X: Any) -> _core.Data:
    if X.ndim != 2:
        raise ValueError(f"a sparse X must have rows and columns, but its shape is {X.shape}")
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    index_type = np.promote_types(X.indices.dtype, X.indptr.dtype)
    return _core.from_sparse(
        np.ascontiguousarray(_real(X.data, "X")),
        np.ascontiguousarray(X.indices, index_type),
        np.ascontiguousarray(X.indptr, index_type),
        X.shape,
        X.format == "csc",
    )


def _from_frame(frame: Any, settings: Settings) -> _core.Data:
    if hasattr(type(frame), "iloc"):  # pandas' own export is slow, and makes the index a column
        import pyarrow

        columns = [_export(column) for _, column in frame.items()]
        frame = pyarrow.table(columns, names=[str(name) for name in frame.columns])
    return _core.from_arrow(frame.__arrow_c_stream__(), settings)


def _export(column: Any) -> Any:
    """A pandas Series as an Arrow array. The library takes NaN for missing, so it needs no mask."""
    import pyarrow

    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":
        return pyarrow.array(column.to_numpy())
    if column.dtype == "category":
        codes, levels = column.array.codes, column.array.categories
        levels = _export(levels.astype(str) if levels.dtype == "interval" else levels)
        gaps = codes < 0 if codes.min(initial=0) < 0 else None
        return pyarrow.DictionaryArray.from_arrays(
            pyarrow.array(codes, mask=gaps), levels, safe=False
        )
    try:
        return pyarrow.array(column)
    except pyarrow.ArrowException:  # numbers mixed with text: they are typed as a file's would be
        return pyarrow.array(column.astype("string"))


def is_column_of(X: Any, y: Any) -> bool:
    """Whether y was taken from the data frame X, which still holds it."""
    name = getattr(y, "name", None)
    if not isinstance(name, str) or name not in getattr(X, "columns", ()):
        return False
    return type(X[name]) is type(y) and bool(y.equals(X[name]))


def _is_parquet_folder(paths: list[Any]) -> bool:
    files = (name for _, _, names in os.walk(os.fsdecode(paths[0])) for name in names)
    return len(paths) == 1 and any(name.endswith(".parquet") for name in files)


def _from_files(paths: list[Any], settings: Settings, reader: _core.Model | None) -> _core.Data:
    names = tuple(map(os.fsencode, paths))
    if all(name.endswith(b".parquet") for name in names) or _is_parquet_folder(paths):
        from thalweg import _parquet

        return _parquet.read(_parquet.open_paths(paths), settings)
    return (
        _core.from_files(names, settings, reader) if reader else _core.from_files(names, settings)
    )


def set_column(data: _core.Data, role: str, values: Any) -> None:
    data.set_numbers(role, np.require(_vector(_real(values, role)), np.float64, ["C", "A"]))


def set_target(data: _core.Data, y: Any) -> type | None:
    """Returns the type of the labels, where their text would not show it."""
    target = _vector(np.asanyarray(y))
    if type(target) is np.ndarray and target.dtype.kind in "fiu":
        data.set_numbers("y", target.astype(np.float64, order="C"))
        return None
    if target.dtype.kind not in "OSUT":
        set_column(data, "y", target)
        return bool if target.dtype.kind == "b" else None

    places: dict[Any, int] = {}
    codes = np.array([places.setdefault(label, len(places)) for label in target.tolist()], np.int32)
    missing = np.array([_is_missing(label) for label in places], bool)
    labels = [label for label, absent in zip(places, missing, strict=True) if not absent]
    codes = np.where(missing, -1, np.cumsum(~missing) - 1).astype(np.int32)[codes]
    if all(isinstance(label, numbers.Number) for label in labels):
        data.set_numbers("y", np.array([*labels, np.nan], np.float64)[codes])
        return bool if all(isinstance(label, bool) for label in labels) else None
    data.set_labels(codes, tuple(x if isinstance(x, bytes) else str(x).encode() for x in labels))
    return str


def _vector(array: np.typing.NDArray[Any]) -> np.typing.NDArray[Any]:
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _is_missing(label: object) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT")
