"""Labels as users hold them, turned into sorted classes and a code for each row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from discrim._data.factors import factorize, label_column
from discrim._data.levels import declared_levels, present_levels
from discrim._data.scalars import exact_array, plain_label
from discrim._kernels.data.labels import encode_small_integers, recode
from discrim._types import Array, Codes, Indices
from discrim.errors import InvalidInputError


@dataclass(slots=True)
class Labels:
    """Unpacks as `classes, codes, counts`."""

    classes: Array
    codes: Codes
    counts: Indices
    declared: Array | None = None  # All of y's levels, present or not, unless they are sorted.

    @property
    def levels(self) -> Array | None:
        """The classes in the order that y declares, unless that is their sorted order."""
        return present_levels(self.declared, self.classes)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.classes, self.codes, self.counts))


def read_labels(y: Any, rows: int) -> Labels:
    if y is None:
        raise InvalidInputError("a fit requires y to be passed, but the target y is None")
    is_array = type(y) is np.ndarray
    column = y if is_array and y.shape == (rows,) else label_column(y, rows, "y")
    small = encode_small_integers(column) if type(column) is np.ndarray else None
    classes, codes, counts = small or _sorted_classes(column, isinstance(y, list | tuple))
    return Labels(classes, codes, counts, None if is_array else declared_levels(y, classes))


def _sorted_classes(column: Any, from_list: bool) -> tuple[Array, Codes, Indices]:
    distinct, codes = factorize(column, "y")
    if distinct.dtype.kind == "O":
        distinct = _plain_classes(distinct, fixed_width=from_list)
    _require_discrete(distinct, codes)
    classes, mapping = np.unique(distinct, return_inverse=True)
    return classes, codes, recode(codes, mapping.astype(np.int32), len(classes))


def _plain_classes(distinct: Array, fixed_width: bool) -> Array:
    """Labels held as objects, in an array that can be sorted and saved."""
    labels = [plain_label(value) for value in distinct]
    array = exact_array(labels)
    if array is None or len(set(labels)) < len(labels):
        raise _unfit(labels)
    if fixed_width and array.dtype.kind == "O" and array.astype(str).tolist() == labels:
        return array.astype(str)  # As NumPy reads a list of text.
    return array


def _unfit(labels: list[Any]) -> InvalidInputError:
    if all(isinstance(label, Real) for label in labels):
        fault = "numbers that no one 64-bit type holds exactly; convert them to text"
    elif all(isinstance(label, bytes) for label in labels):
        fault = "bytes that end in NUL, which NumPy would drop; convert them to text"
    elif all(isinstance(label, str) for label in labels):
        fault = "different labels that are written alike; give each its own text"
    else:
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        fault = f"{kinds}; use all integers, all booleans or all text"
    return InvalidInputError(f"Unknown label type: y holds {fault}")


def _require_discrete(distinct: Array, codes: Codes) -> None:
    if distinct.dtype.kind == "f":
        for index in np.flatnonzero(np.isinf(distinct) | (distinct != np.floor(distinct)))[:1]:
            raise InvalidInputError(
                f"Unknown label type: y looks continuous, with {distinct[index]} at row "
                f"{(codes == index).argmax()}; classes are integers, whole floats, booleans or text"
            )
    elif distinct.dtype.kind not in "iubOUS":
        raise InvalidInputError(f"Unknown label type: {distinct.dtype}; use integers or text")
