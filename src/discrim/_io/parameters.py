"""Check what users pass as parameters, and give each one a single, immutable form."""

from __future__ import annotations

import sys
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from discrim._fit.settings import Priors
from discrim._io.numbers import finite_floats
from discrim._types import Floats
from discrim.errors import DiscrimError, InvalidParameterError
from discrim.options import as_shrinkage, as_solver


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


def as_gains(costs: Any, classes: int) -> Floats:
    """From costs, true class by row, to gains, predicted class by row."""
    matrix = as_numbers("costs", costs)
    if matrix.shape != (classes, classes):
        raise InvalidParameterError(
            "costs", f"must be {classes} × {classes}, true class by row, not {matrix.shape}"
        )
    return np.ascontiguousarray(-matrix.T / (np.abs(matrix).max() or 1.0))


def as_numbers(name: str, value: Any) -> Floats:
    try:
        return finite_floats(value, name)
    except DiscrimError:
        raise InvalidParameterError(name, "must hold finite numbers") from None


CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "n_components": as_optional_count,
    "solver": lambda _, value: as_solver(value),
    "shrinkage": lambda _, value: as_shrinkage(value),
    "ridge": as_number,
    "priors": as_priors,
    "unbiased": as_flag,
    "min_class_size": as_count,
    "pca_components": as_optional_count,
    "pooling": lambda name, value: as_number(name, value, 1),
}
