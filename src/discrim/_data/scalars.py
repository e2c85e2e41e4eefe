"""Single values of any library, in the plain forms that can be compared and saved."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from discrim._types import Array


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT, or a library's own mark for a missing entry."""
    return bool(
        value is None
        or type(value).__name__ in ("NAType", "MaskedConstant")
        or getattr(value, "is_valid", True) is False  # A pyarrow scalar.
        or value != value
    )


def plain_label(value: Any) -> Any:
    """A label as `classes_` lists it: a built-in value, where it has such a form."""
    if isinstance(value, str):
        return str.__str__(value)  # `str` would give the name of an enum's member.
    if isinstance(value, np.generic) and value.dtype.kind in "fiubS":
        return value.item()
    return str(value) if type(value).__name__ == "Interval" else value  # From pandas.cut.


def exact_array(labels: Sequence[Any]) -> Array | None:
    """An array that holds plain labels of one kind unchanged, or None if there is no such array.

    Text is held as objects, because NumPy's text types drop the NULs that end a value.
    """
    if all(isinstance(label, str) for label in labels):
        return np.array(labels, dtype=object)
    if not any(all(isinstance(label, kind) for label in labels) for kind in (bytes, Real)):
        return None
    array = np.array(labels)
    if array.dtype.kind == "f" and all(isinstance(label, Integral) for label in labels):
        # NumPy mixes signed and unsigned 64-bit integers as floats.
        return np.array(labels, dtype=np.uint64) if min(labels) >= 0 else None
    return array if array.dtype.kind in "fiubS" and array.tolist() == list(labels) else None
