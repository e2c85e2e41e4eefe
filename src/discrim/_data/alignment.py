"""Refuse pandas inputs whose rows would be paired one way by index and another by position."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from discrim.errors import InvalidInputError


def require_aligned(X: Any, **others: Any) -> None:
    """Raise if two inputs have the same index labels in different orders.

    Indexes with different labels offer no second way to pair the rows, so they pass, as do inputs
    with no index. The keywords name the inputs in the message.
    """
    indexes = named_indexes({"X": X, **others})
    for (first, first_index), (second, second_index) in combinations(indexes, 2):
        if _is_reordered(first_index, second_index):
            raise reordered(first, second)


def named_indexes(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
    return [
        (name, values.index)
        for name, values in inputs.items()
        if hasattr(getattr(values, "index", None), "equals")  # A list's `index` is a method.
    ]


def reordered(first: str, second: str) -> InvalidInputError:
    return InvalidInputError(
        f"{first} and {second} have the same index labels in different orders, so it is "
        f"not clear which rows belong together. Pass {second}.loc[{first}.index] to pair "
        f"them by label, or {second}.to_numpy() to pair them by position"
    )


def _is_reordered(first: Any, second: Any) -> bool:
    if len(first) != len(second) or first.equals(second):
        return False
    # Shared codes can be sorted and compared, whatever the types of the labels.
    codes, _ = first.to_flat_index().append(second.to_flat_index()).factorize()
    ours, theirs = np.split(codes, 2)
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))
