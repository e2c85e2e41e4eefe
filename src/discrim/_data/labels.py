"""Labels as users hold them, turned into sorted classes and a code for each row."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from discrim._data.numbers import is_missing
from discrim._kernels.data.labels import encode_distinct, encode_small_integers, recode
from discrim._types import Array, Codes, Indices
from discrim.errors import DimensionMismatchError, InvalidInputError

MANY_ROWS = 2000


class Labels(NamedTuple):
    classes: Array
    codes: Codes
    counts: Indices


def read_labels(y: Any, rows: int) -> Labels:
    if hasattr(y, "factorize") and not isinstance(y.dtype, np.dtype):
        _check_shape((len(y),), rows)
        return _from_factors(*y.factorize())
    if rows > MANY_ROWS and _is_polars_series(y) and len(y) == rows and not y.dtype.is_numeric():
        # polars would make a Python string of every label. Its hashes serve, if none collide.
        firsts, codes = encode_distinct(y.hash().to_numpy())
        if len(firsts) == y.n_unique():
            return _sort(y.gather(firsts).to_numpy(), codes)
    array = y if type(y) is np.ndarray else _as_array(y)
    if array.shape != (rows,):
        _check_shape(array.shape, rows)
        array = array[:, 0]
    small = encode_small_integers(array)
    if small is not None:
        return Labels(*small)
    if array.dtype.kind == "T":
        array = array.astype(object)
    try:
        firsts, codes = encode_distinct(array)
    except TypeError:
        raise InvalidInputError("y must hold one number, boolean or text for each row") from None
    labels = _sort(array[firsts], codes)
    if isinstance(y, list | tuple) and labels.classes.dtype.kind == "O":
        return labels._replace(classes=labels.classes.astype(str))  # As NumPy reads such a list.
    return labels


def _is_polars_series(y: Any) -> bool:
    return hasattr(y, "n_unique") and hasattr(y, "dtype")


def _as_array(y: Any) -> Array:
    if y is None:
        raise InvalidInputError("a fit requires y to be passed, but the target y is None")
    if hasattr(y, "_mask") and np.ma.is_masked(y):
        raise _missing(int(np.argwhere(y.mask)[0, 0]))
    try:
        array = np.asarray(y.to_numpy() if _is_polars_series(y) else y)
    except ValueError:
        raise InvalidInputError("y must hold one label for each row") from None
    if array.dtype.kind in "US" and isinstance(y, list | tuple):
        return np.array(y, dtype=object)  # NumPy would turn a stray number or NaN into text.
    return array


def _check_shape(shape: tuple[int, ...], rows: int) -> None:
    if not shape or shape[1:] not in ((), (1,)):
        raise InvalidInputError(f"y must be one column of labels, but its shape is {shape}")
    if shape[0] != rows:
        raise DimensionMismatchError(rows, shape[0], "labels in y, one for each row of X")


def _from_factors(codes: Array, distinct: Any) -> Labels:
    if codes.min(initial=0) < 0:
        raise _missing(int(codes.argmin()))
    return _sort(np.asarray(distinct), codes.astype(np.int32))


def _sort(distinct: Array, codes: Codes) -> Labels:
    """Check the distinct labels, sort them, and renumber the codes to match."""

    def row_of(index: int) -> int:
        return int((codes == index).argmax())

    if distinct.dtype.kind == "O":
        values = distinct.tolist()
        for index in (i for i, value in enumerate(values) if is_missing(value)):
            raise _missing(row_of(index))
        if all(type(value).__name__ == "Interval" for value in values):  # From pandas.cut.
            values = list(map(str, values))
        if all(isinstance(value, str) for value in values):
            distinct = np.array([str.__str__(value) for value in values], dtype=object)
        elif any(all(isinstance(v, kind) for v in values) for kind in (bytes, Real | np.bool_)):
            distinct = np.array(values)
        if distinct.dtype.kind == "O" and not all(type(value) is str for value in distinct):
            kinds = sorted({type(value).__name__ for value in values})
            raise InvalidInputError(
                f"Unknown label type: y holds {' and '.join(kinds)}; "
                "use all integers, all booleans or all text"
            )
    if distinct.dtype.kind == "f":
        for index in np.flatnonzero(np.isnan(distinct))[:1]:
            raise _missing(row_of(index))
        for index in np.flatnonzero(np.isinf(distinct) | (distinct != np.floor(distinct)))[:1]:
            raise InvalidInputError(
                f"Unknown label type: y looks continuous, with {distinct[index]} at row "
                f"{row_of(index)}; classes are integers, whole floats, booleans or text"
            )
    elif distinct.dtype.kind not in "iubOUS":
        raise InvalidInputError(f"Unknown label type: {distinct.dtype}; use integers or text")
    classes, mapping = np.unique(distinct, return_inverse=True)
    classes = classes.astype(classes.dtype.newbyteorder("="), copy=False)
    return Labels(classes, codes, recode(codes, mapping.astype(np.int32), len(classes)))


def _missing(row: int) -> InvalidInputError:
    return InvalidInputError(f"y has a missing label (None or NaN) at row {row}; drop that row")
