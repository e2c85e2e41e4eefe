"""A column of labels, split into its distinct values and a code for each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim._data.arrays import as_array, is_polars_series
from discrim._data.frames import is_frame, only_column
from discrim._data.scalars import is_missing
from discrim._kernels.data.labels import encode_distinct
from discrim._types import Array, Codes
from discrim.errors import DimensionMismatchError, InvalidInputError

MANY_ROWS = 2000
POLARS_TEXT = ("String", "Categorical", "Enum")


def factorize(labels: Any, rows: int, subject: str) -> tuple[Array, Codes]:
    """Return `distinct` and `codes`, with `distinct[codes]` the labels. None may be missing."""
    try:
        distinct, codes = _encode(only_column(labels), rows, subject)
    except (TypeError, NotImplementedError):  # A label cannot be hashed: a list, for example.
        raise InvalidInputError(f"{subject} must hold one plain label for each row") from None
    if distinct.dtype.kind == "O":
        missing = np.array([is_missing(value) for value in distinct], dtype=bool)
    else:
        missing = distinct != distinct
    if missing.any():
        where = np.flatnonzero(missing[codes])
        if len(where) == 1:
            fault = f"at row {where[0]}; drop that row"
        else:
            fault = f"in {len(where):,} rows, first at row {where[0]}; drop those rows"
        raise InvalidInputError(f"{subject} has a missing label (None or NaN) {fault}")
    return distinct, codes


def _encode(labels: Any, rows: int, subject: str) -> tuple[Array, Codes]:
    # A library's own text is encoded by that library: a Python string for each row is slow.
    if hasattr(type(labels), "factorize") and not isinstance(labels.dtype, np.dtype):
        _check_shape(labels.shape, rows, subject)
        codes, distinct = labels.factorize(use_na_sentinel=False)
        return np.asarray(distinct), codes.astype(np.int32)
    if rows > MANY_ROWS and is_polars_series(labels) and type(labels.dtype).__name__ in POLARS_TEXT:
        _check_shape(labels.shape, rows, subject)
        firsts, codes = encode_distinct(labels.hash().to_numpy())
        if len(firsts) == labels.n_unique():  # No two labels have the same hash.
            return labels.gather(firsts).to_numpy(), codes
    if is_frame(labels):  # One with a single column has been replaced by it, so this raises.
        _check_shape(labels.shape, rows, subject)
    array = as_array(labels, subject)
    _check_shape(array.shape, rows, subject)
    array = array.reshape(rows)
    if array.dtype.kind == "T":  # Its entries are pointers, which the kernel cannot compare.
        array = array.astype(object)
    firsts, codes = encode_distinct(array)
    return array[firsts].astype(array.dtype.newbyteorder("="), copy=False), codes


def _check_shape(shape: tuple[int, ...], rows: int, subject: str) -> None:
    if not shape or shape[1:] not in ((), (1,)):
        raise InvalidInputError(f"{subject} must be one column of labels, but its shape is {shape}")
    if shape[0] != rows:
        raise DimensionMismatchError(rows, shape[0], f"labels in {subject}, one for each row of X")
