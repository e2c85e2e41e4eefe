"""The order that a categorical y declares for its classes, such as low, mid, high.

Classes are always sorted. Where y declares another order, a list with one entry for each class
could mean either, and tables read better in the declared one.
"""

from __future__ import annotations

from typing import Any

from discrim._data.arrays import dictionary_chunks
from discrim._data.frames import only_column
from discrim._data.scalars import exact_array, is_missing, plain_label
from discrim._types import Array


def declared_levels(y: Any, classes: Array) -> Array | None:
    """Every level that y declares, present or not. None if it declares none, or they are sorted."""
    categories = _categories(only_column(y))
    if not categories:
        return None
    # A level that no row has may be of another kind, like "unknown" among numbers.
    text = classes.dtype.kind in "OU"
    labels = map(plain_label, categories)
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
    if type(getattr(y, "dtype", None)).__name__ in ("CategoricalDtype", "Enum"):  # pandas, polars.
        return list(y.dtype.categories.to_list())
    ordered = [chunk for chunk in dictionary_chunks(y) if chunk.type.ordered]
    return [level for chunk in ordered for level in chunk.dictionary.to_pylist()]
