"""The order that a categorical y declares for its classes, such as low, mid, high.

Classes are always sorted. Where y declares another order, a list with one entry for each class
could mean either, and tables read better in the declared one.
"""

from __future__ import annotations

from typing import Any

from discrim._data.arrays import is_arrow_dictionary
from discrim._data.frames import only_column
from discrim._data.scalars import exact_array, is_missing, plain_label
from discrim._types import Array


def declared_levels(y: Any, classes: Array) -> Array | None:
    """Every level that y declares, present or not. None if it declares none, or they are sorted."""
    # A level that no row has may be of another kind, like "unknown" among numbers.
    text = classes.dtype.kind in "OU"
    labels = map(plain_label, _categories(only_column(y)))
    levels = exact_array(
        [v for v in dict.fromkeys(labels) if isinstance(v, str) == text and not is_missing(v)]
    )
    return _unless_sorted(levels)


def present_levels(levels: Array | None, classes: Array) -> Array | None:
    """The levels that are among `classes`, or None if those are in sorted order."""
    if levels is None:
        return None
    places = {label: k for k, label in enumerate(classes.tolist())}
    return _unless_sorted(classes[[places[v] for v in levels.tolist() if v in places]])


def _unless_sorted(levels: Array | None) -> Array | None:
    return None if levels is None or (levels[:-1] < levels[1:]).all() else levels


def _categories(y: Any) -> list[Any]:
    """The levels in an order that somebody chose.

    pandas sorts its categories unless it is given an order, and then shows, sorts and groups by
    that order, `ordered` or not. A polars Categorical and an unordered Arrow dictionary only
    number the values as they come.
    """
    dtype = getattr(y, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):  # pandas and polars.
        return list(y.dtype.categories.to_list())
    if hasattr(dtype, "pyarrow_dtype"):  # A pandas column that wraps an Arrow one.
        y = getattr(y, "array", y).__arrow_array__()
    if is_arrow_dictionary(y) and y.type.ordered:
        return [v for chunk in getattr(y, "chunks", [y]) for v in chunk.dictionary.to_pylist()]
    return []
