"""Any library's array as a NumPy array, with no missing entry or distinction lost.

`np.asarray` alone loses both, in the ways that the comments here name. All input that is not
already a plain array passes through `as_array`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim._types import Array
from discrim.errors import InvalidInputError


def as_array(values: Any, subject: str) -> Array:
    """Convert anything but a frame. A missing entry becomes one that `is_missing` knows."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        return _from_sequence(values, subject)
    if _is_masked_type(type(values)):
        return _from_masked(values)
    if is_polars_series(values):
        if type(values.dtype).__name__ in ("Int128", "UInt128"):  # NumPy has no such type.
            return np.array(values.to_list(), dtype=object)
        values = values.to_numpy()  # np.asarray would drop the NULs that end a text.
    elif chunks := dictionary_chunks(values):
        # Converted whole, a chunked dictionary gives each null the value of some other entry.
        return np.concatenate([_decode(chunk) for chunk in chunks])
    return np.asarray(values)


def is_polars_series(values: Any) -> bool:
    return hasattr(type(values), "n_unique") and hasattr(type(values), "dtype")


def dictionary_chunks(values: Any) -> list[Any]:
    """The pieces of a dictionary-encoded Arrow column, bare or inside pandas; otherwise none."""
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = getattr(values, "array", values).__arrow_array__()
    if not hasattr(getattr(values, "type", None), "index_type"):
        return []
    return list(getattr(values, "chunks", [values]))


def _decode(chunk: Any) -> Array:
    # Arrow's own cast would do, but it refuses the string views that polars exports.
    present: Array = np.asarray(chunk.dictionary)[np.asarray(chunk.indices.drop_null())]
    if len(present) == len(chunk):
        return present
    decoded = np.full(len(chunk), _blank(present))
    decoded[np.asarray(chunk.indices.is_valid())] = present
    return decoded


def _blank(array: Array) -> Any:
    """What stands for a missing entry among such values."""
    return np.nan if array.dtype.kind in "fiub" else None


def _is_masked_type(kind: type) -> bool:
    return hasattr(kind, "filled")  # Naming np.ma would import it, which is slow.


def _from_masked(values: Any) -> Array:
    data = np.asarray(values)
    if data.dtype.names or not values.mask.any():
        return data
    return np.where(values.mask, _blank(data), data)


def _from_sequence(values: Any, subject: str) -> Array:
    if any(map(_is_masked_type, set(map(type, values)))):  # NumPy ignores the masks of items.
        values = [_from_masked(v)[()] if _is_masked_type(type(v)) else v for v in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidInputError(f"the rows of {subject} differ in length: {error}") from None
    # NumPy gives all items one type. One text makes text of every number and NaN, and one float
    # makes floats of all integers, which rounds those above 2⁵³.
    kind = array.dtype.kind
    if kind in "US" or (kind == "f" and float(np.abs(array).max(initial=0)) >= 2**53):
        return np.array(values, dtype=object)
    return array
