"""Anything array-like, as a NumPy array of real numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from discrim._data.arrays import as_array
from discrim._data.frames import frame_columns, is_frame
from discrim._data.scalars import is_missing
from discrim._types import Array, Floats
from discrim.errors import InvalidInputError, NonFiniteError

# `float` takes these too, but it would parse text, drop an imaginary part or forget a time's unit.
NOT_REAL = (str, bytes, complex, np.complexfloating, np.datetime64, np.timedelta64)


def real_array(values: Any, subject: str) -> Array:
    """Return an array of booleans, integers or floats. Missing entries become NaN."""
    if type(values) is not np.ndarray and is_frame(values) and len(values.columns):
        return np.column_stack([real_array(column, subject) for column in frame_columns(values)])
    array = as_array(values, subject)
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind == "O" or isinstance(values, str):  # A path, say: the error quotes it.
        return _from_objects(array.astype(object, copy=False), subject)
    if array.dtype.kind == "c":
        raise InvalidInputError(
            f"Complex data not supported: give the real and imaginary parts of {subject} "
            "as separate columns"
        )
    kind = "text" if array.dtype.kind in "UST" else f"values of type {array.dtype}"
    raise InvalidInputError(f"{subject} holds {kind}; encode it as numbers")


def _from_objects(array: Array, subject: str) -> Floats:
    result = np.empty(array.size)
    for index, value in enumerate(array.flat):
        try:
            if isinstance(value, NOT_REAL):
                raise TypeError
            result[index] = math.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, ArithmeticError):
            place = np.unravel_index(index, array.shape)
            where = ", ".join(f"{a} {i}" for a, i in zip(("row", "column"), place, strict=False))
            raise InvalidInputError(
                f"{subject} holds {value!r:.60} at {where or 'its only entry'}, "
                "which is not a real number; encode it as one"
            ) from None
    return result.reshape(array.shape)


def as_floats(values: Any, subject: str) -> Floats:
    """Return a C-ordered float64 array, which may be the input itself."""
    array = real_array(values, subject)
    if array.dtype != np.float64 or not (array.flags.c_contiguous and array.flags.aligned):
        with np.errstate(over="ignore"):
            array = np.array(array, dtype=np.float64, order="C")
    return array


def finite_floats(values: Any, subject: str) -> Floats:
    """`as_floats`, with no NaN or infinity."""
    array = as_floats(values, subject)
    finite = np.isfinite(array)
    if np.count_nonzero(finite) < finite.size:
        places = np.argwhere(np.atleast_1d(~finite))
        row, *rest = places[0].tolist()
        count = len(np.unique(places[:, 0]))
        raise NonFiniteError(row, rest[0] if rest else None, subject, count=count)
    return array
