"""Anything array-like, as a NumPy array of real numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from discrim._types import Array, Floats
from discrim.errors import InvalidInputError, NonFiniteError


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or a data frame's mark for a missing entry."""
    return (
        value is None
        or value is np.ma.masked
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, float | np.floating) and math.isnan(value))
    )


def real_array(values: Any, subject: str) -> Array:
    """Return an array of booleans, integers or floats. Missing entries become NaN."""
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        return np.where(values.mask, np.nan, real_array(values.data, subject))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidInputError(f"the rows of {subject} differ in length: {error}") from None
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # One text entry turned them all into text.
    if array.dtype.kind == "O":
        return _from_objects(array, subject)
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
            if isinstance(value, str | bytes | complex | np.complexfloating):
                raise TypeError
            result[index] = math.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError):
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
        row, *rest = np.argwhere(np.atleast_1d(~finite))[0].tolist()
        raise NonFiniteError(row, rest[0] if rest else None, subject)
    return array
