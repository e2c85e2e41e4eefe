"""Check what users pass as parameters, and give each one a single, immutable form."""

from __future__ import annotations

import sys
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from discrim._data.numbers import finite_floats
from discrim._types import Floats
from discrim.errors import DiscrimError, InvalidParameterError

Priors: TypeAlias = str | tuple[float, ...] | dict[Any, float] | None
Costs: TypeAlias = tuple[tuple[float, ...], ...] | dict[Any, dict[Any, float]] | None


def as_count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or value < 1:
        raise InvalidParameterError(name, f"must be a positive integer, not {value!r}")
    return int(value)


def as_optional_count(name: str, value: Any) -> int | None:
    return None if value is None else as_count(name, value)


def as_number(name: str, value: Any, most: float = sys.float_info.max) -> float:
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value <= most):
        bounds = "from 0 to 1" if most == 1 else "that is finite and not negative"
        raise InvalidParameterError(name, f"must be a number {bounds}, not {value!r}")
    return float(value)


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InvalidParameterError(name, f"must be True or False, not {value!r}")
    return bool(value)


def as_priors(name: str, value: Any) -> Priors:
    if value is None or (isinstance(value, str) and value == "uniform"):
        return value
    if isinstance(value, str):
        raise InvalidParameterError(name, f"the only named priors are 'uniform', not {value!r}")
    labels = None
    if hasattr(value, "keys") and not _is_numbered_series(value):
        labels = [key.item() if isinstance(key, np.generic) else key for key in value.keys()]  # noqa: SIM118
        if not all(isinstance(label, str | bytes | int | float) for label in labels):
            raise InvalidParameterError(name, "the keys must be class labels")
        value = [prior for _, prior in value.items()]
    values = as_numbers(name, value)
    if values.ndim != 1 or not len(values) or values.min() <= 0:
        raise InvalidParameterError(name, "must be one positive number for each class")
    return (
        tuple(values.tolist())
        if labels is None
        else dict(zip(labels, values.tolist(), strict=True))
    )


def _is_numbered_series(value: Any) -> bool:
    """A pandas Series is a mapping, unless its index only counts its entries."""
    return type(getattr(value, "index", None)).__name__ == "RangeIndex" and value.index.name is None


def as_costs(name: str, value: Any) -> Costs:
    """Read a square table, true class by row. A labelled one becomes a mapping of mappings."""
    if value is None:
        return None
    if isinstance(value, dict):
        return _labelled_costs(name, value)
    matrix = as_numbers(name, value)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidParameterError(name, f"must be square, true class by row, not {matrix.shape}")
    rows = matrix.tolist()
    if hasattr(value, "iloc"):
        true, predicted = value.index.tolist(), value.columns.tolist()
        counting = list(range(len(rows)))
        if not true == predicted == counting:
            # A side that only counts its entries is in class order, which is sorted.
            true = sorted(predicted) if true == counting else true
            predicted = sorted(true) if predicted == counting else predicted
            return {
                a: dict(zip(predicted, row, strict=True)) for a, row in zip(true, rows, strict=True)
            }
    return tuple(map(tuple, rows))


def _labelled_costs(name: str, rows: dict[Any, Any]) -> Costs:
    if not all(isinstance(row, dict) for row in rows.values()):
        raise InvalidParameterError(name, "a mapping must be {true class: {predicted class: cost}}")
    return {
        label: dict(zip(row, as_numbers(name, list(row.values())).tolist(), strict=True))
        for label, row in rows.items()
    }


def as_numbers(name: str, value: Any) -> Floats:
    try:
        return finite_floats(value, name)
    except DiscrimError:
        raise InvalidParameterError(name, "must hold finite numbers") from None
