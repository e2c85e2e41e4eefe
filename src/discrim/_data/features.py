"""The matrix X as users hold it: arrays, lists, data frames and sparse matrices.

No frame or sparse library is imported. Their objects are known by what they can do. A categorical
column is read as its values, never as its codes, so it is refused unless those are numbers.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from discrim._data.frames import column_labels, frame_columns, is_frame, is_pandas, only_count
from discrim._data.numbers import real_array
from discrim._kernels.data.matrix import DataMatrix
from discrim._names import Names, listed
from discrim._types import EPS, Array, Floats
from discrim.errors import DimensionMismatchError, EmptyInputError, InvalidInputError

FLOAT64 = np.dtype(np.float64)
ROUNDING = {"e": 2.0**-10, "f": 2.0**-23}  # By type code. Other types are read as float64.
FEW_ROWS = 4096  # Below this, converting a frame whole is quicker than visiting its columns.


class Features(NamedTuple):
    X: DataMatrix
    dtype: np.dtype[Any]
    eps: float | Floats
    names: Names | None


class Columns(NamedTuple):
    """The columns that earlier data had."""

    count: int  # type: ignore[assignment]
    names: Names | None


def read_features(
    X: Any, expected: Columns | None = None, allow_empty: bool = False, *, ignore_extra: bool = True
) -> Features:
    """Read X in place where possible. Named columns are brought into the `expected` order.

    With `ignore_extra`, named columns that are not expected are left unread.
    """
    if type(X) is np.ndarray and X.dtype.kind in "fiub":
        features = _from_array(X, None)
    elif is_frame(X):
        features = _from_frame(X, expected, ignore_extra)
    elif hasattr(type(X), "tocsr"):
        features = _from_sparse(X)
    else:
        features = _from_array(real_array(X, "X"), None)
    rows, columns = features.X.shape
    if not (columns and rows) and not (allow_empty and not rows):
        raise EmptyInputError(f"X has {rows} rows and {columns} columns; it needs some of each")
    if expected is not None and columns != expected.count and columns:
        raise DimensionMismatchError(expected.count, columns, "columns in X")
    return features


def _from_array(array: Array, names: Names | None) -> Features:
    if array.ndim != 2:
        if array.shape != (0,):
            raise _not_a_matrix(array.shape)
        array = array.reshape(0, 0)
    dtype = array.dtype
    exact = dtype.newbyteorder("=") if dtype.itemsize < 8 else FLOAT64
    return Features(DataMatrix.of_array(array), exact, ROUNDING.get(dtype.char, EPS), names)


def _not_a_matrix(shape: tuple[int, ...]) -> InvalidInputError:
    if len(shape) > 2:
        remedy = f"X.reshape({shape[0]}, -1) makes one row of each X[i]"
    else:
        remedy = "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column"
    return InvalidInputError(
        f"X must have two dimensions, rows by columns, but its shape is {shape}. "
        f"Reshape your data: {remedy}"
    )


def _from_sparse(matrix: Any) -> Features:
    if len(matrix.shape) != 2:
        raise _not_a_matrix(matrix.shape)
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    values = real_array(rows.data, "X")
    try:
        table = DataMatrix.of_sparse_rows(
            np.require(values, np.float64, ["C", "A"]),
            np.require(rows.indices, np.intp, ["C", "A"]),
            np.require(rows.indptr, np.intp, ["C", "A"]),
            rows.shape[1],
        )
    except ValueError as error:
        raise InvalidInputError(f"the sparse matrix X is malformed: {error}") from None
    return Features(table, FLOAT64, ROUNDING.get(values.dtype.char, EPS), None)


def _from_frame(frame: Any, expected: Columns | None, ignore_extra: bool) -> Features:
    names = tuple(map(str, column_labels(frame)))
    if not names:
        return _from_array(np.empty((len(frame), 0)), None)
    order = None
    if expected is not None and expected.names is not None:
        match = _order_among_others if ignore_extra else column_order
        order = match(names, expected.names)
    if order is None and _is_one_array(frame):
        return _from_array(frame.to_numpy(), names)

    series = frame_columns(frame)
    if order is not None:
        series, names = [series[j] for j in order], tuple(names[j] for j in order)
    columns = [_column(column, name) for column, name in zip(series, names, strict=True)]
    dtype = np.result_type(*{column.dtype for column in columns})
    eps = np.array([ROUNDING.get(column.dtype.char, EPS) for column in columns])
    return Features(
        DataMatrix.of_columns(columns), dtype if dtype.itemsize < 8 else FLOAT64, eps, names
    )


def _is_one_array(frame: Any) -> bool:
    """Whether a frame has one numeric type, and is small or wraps an array laid out by rows."""
    if not is_pandas(frame):
        return False
    dtype, *others = set(frame.dtypes.tolist())
    if others or not isinstance(dtype, np.dtype) or dtype.kind not in "fiub":
        return False
    return len(frame) < FEW_ROWS or not frame.iloc[:, 0].to_numpy().flags.contiguous


def _column(series: Any, name: str) -> Array:
    array = real_array(series, f"column {name!r}")
    if array.ndim != 1:
        raise InvalidInputError(f"column {name!r} holds several values a row; split it")
    return array


def _order_among_others(found: Names, expected: Names) -> list[int] | None:
    """`column_order`, passing over other columns if all the expected ones are there."""
    # A frame that was given no names may be any array, so a column too many stays an error.
    if len(found) <= len(expected) or only_count(found) or only_count(expected):
        return column_order(found, expected)
    wanted = set(expected)
    if not wanted <= set(found):
        return column_order(found, expected)  # It raises, naming what is missing and what is not.
    kept = [j for j, name in enumerate(found) if name in wanted]
    order = column_order(tuple(found[j] for j in kept), expected)
    return kept if order is None else [kept[j] for j in order]


def column_order(found: Names, expected: Names) -> list[int] | None:
    """Return where each expected column is, or None if they are in order."""
    if found == expected:
        return None
    places = {name: j for j, name in enumerate(found)}
    if len(places) == len(found) == len(expected) and places.keys() == set(expected):
        return [places[name] for name in expected]
    if only_count(found) or only_count(expected):
        return None
    missing = [name for name in expected if name not in places]
    unknown = sorted(places.keys() - set(expected))
    faults = [
        f"{kind} [{listed(list(map(repr, names)))}]"
        for kind, names in (("missing", missing), ("unexpected", unknown))
        if names
    ]
    detail = ", ".join(faults) or "repeated names in another order"
    if len(found) != len(expected):
        raise DimensionMismatchError(len(expected), len(found), f"columns in X ({detail})")
    raise InvalidInputError(
        f"the columns of X differ from those in the fit: {detail}. "
        "Rename them, or pass an array to match by position"
    )
