"""Each row's group, as a plain label that is the same in every chunk of a stream."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from discrim._data.factors import factorize, label_column
from discrim._data.scalars import exact_array, plain_label
from discrim._types import Array
from discrim.errors import InvalidInputError


def read_groups(groups: Any, rows: int) -> Array:
    """Return a new array of numbers, booleans or fixed-width text, with one label a row."""
    distinct, codes = factorize(label_column(groups, rows, "groups"), "groups")
    if distinct.dtype.kind not in "fiubU":
        distinct = _plain_groups([plain_label(value) for value in distinct])
    return distinct[codes]


def _plain_groups(labels: list[Any]) -> Array:
    numbers = exact_array(labels)
    if numbers is not None and numbers.dtype.kind in "fiub":
        return numbers
    texts = np.array([_as_text(label) for label in labels], dtype=str)
    unique, counts = np.unique(texts, return_counts=True)
    for text in unique[counts > 1][:1].tolist():
        raise InvalidInputError(
            f"groups holds different labels that are both written {text!r}; use one kind of label"
        )
    return texts


def _as_text(label: Any) -> str:
    """Text that depends on the value alone, not on the library, unit or time zone that holds it."""
    if hasattr(label, "to_numpy"):  # A pandas time, whose nanoseconds `datetime` cannot hold.
        label = label.to_numpy()
    elif isinstance(label, datetime.datetime) and label.tzinfo is not None:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(label, datetime.date | np.datetime64):
        return str(np.datetime_as_string(np.datetime64(label), unit="auto"))
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return str(np.timedelta64(label).astype("m8[ns]"))
    return str(label).replace("\0", r"\0")  # Fixed-width text would drop a NUL at the end.
