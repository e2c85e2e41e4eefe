"""What the rest needs to know of Dask arrays and frames."""

from __future__ import annotations

import math
from typing import Any

import dask
import dask.array
import numpy as np
from dask.base import is_dask_collection

from discrim.errors import (
    InvalidInputError,
)


def is_array(collection: object) -> bool:
    return isinstance(collection, dask.array.Array)


def by_rows(X: Any) -> Any:
    """Check X, and give each of its chunks every column."""
    if not (is_array(X) or (is_dask_collection(X) and hasattr(X, "map_partitions"))):
        raise InvalidInputError(
            f"X must be a Dask array or data frame, not {type(X).__name__}; "
            "for data in memory, call the model's own method"
        )
    if X.ndim != 2:
        raise InvalidInputError(f"X must have two dimensions, rows by columns, but has {X.ndim}")
    return _whole_rows(X) if is_array(X) else X


def _whole_rows(array: Any) -> Any:
    if array.numblocks[1] == 1:
        return array
    if math.isnan(array.shape[1]):
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}, method="tasks")


def known_sizes(collection: Any) -> tuple[int, ...] | None:
    """The rows in each chunk, if they are known without computing."""
    known = is_array(collection) and not math.isnan(collection.shape[0])
    return collection.chunks[0] if known else None


def length(block: Any) -> int:
    return int(block.shape[0])


def is_scalar(values: Any) -> bool:
    """Whether this is None, or one weight for every row."""
    return values is None or np.isscalar(values) or getattr(values, "ndim", None) == 0


def checked(values: Any, name: str) -> Any:
    if is_dask_collection(values):
        if not hasattr(values, "npartitions") or values.ndim not in (1, 2):
            raise InvalidInputError(f"{name} must be a Dask array or series with one column")
        if is_array(values) and values.ndim == 2:
            return _whole_rows(values)
    elif not (is_scalar(values) or hasattr(values, "__len__")):
        raise InvalidInputError(f"{name} must be a sequence, not {type(values).__name__}")
    return values
