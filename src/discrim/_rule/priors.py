"""Match priors and costs, as the user gave them, to the classes of a fit."""

from __future__ import annotations

import numpy as np

from discrim._data.arguments import Costs, Priors
from discrim._names import listed
from discrim._types import Array, Floats
from discrim.errors import InvalidParameterError


def class_priors(
    priors: Priors, classes: Array, frequencies: Floats, levels: Array | None = None
) -> Floats:
    """Return the priors in class order, with a sum of 1."""
    if priors is None:
        return frequencies
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes))
    if isinstance(priors, dict):
        labels = classes.tolist()
        for label in [*(k for k in labels if k not in priors), *(priors.keys() - set(labels))]:
            fault = "is not a class" if label in priors else "has no prior"
            raise InvalidParameterError("priors", f"{label!r} {fault}")
        priors, levels = tuple(priors[label] for label in labels), None
    if len(priors) != len(classes):
        raise InvalidParameterError("priors", f"{len(priors)} values for {len(classes)} classes")
    values = np.array(priors) / max(priors)
    _require_one_reading("priors", values, classes, levels)
    return values / values.sum()  # type: ignore[no-any-return]


def log_of(priors: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(priors)


def class_gains(costs: Costs, classes: Array, levels: Array | None) -> Floats | None:
    """Turn costs, true class by row, into gains of at most 1 in size, predicted class by row."""
    if costs is None:
        return None
    labels = classes.tolist()
    if isinstance(costs, dict):
        if any(side != set(labels) for side in (set(costs), *map(set, costs.values()))):
            raise InvalidParameterError("costs", "its rows and columns must name the classes")
        costs = tuple(tuple(costs[true][predicted] for predicted in labels) for true in labels)
        levels = None
    if len(costs) != len(labels):
        raise InvalidParameterError(
            "costs", f"must be {len(labels)} × {len(labels)}, true class by row"
        )
    matrix = np.array(costs)
    _require_one_reading("costs", matrix, classes, levels)
    return np.ascontiguousarray(-matrix.T / (np.abs(matrix).max() or 1.0))


def _require_one_reading(name: str, values: Floats, classes: Array, levels: Array | None) -> None:
    """Values that are only listed could follow the sorted classes, or the order that y declares."""
    if levels is None:
        return
    order = np.searchsorted(classes, levels)
    if not np.array_equal(values, values[np.ix_(*[order] * values.ndim)]):
        raise InvalidParameterError(
            name,
            f"y declares its levels in the order [{listed(list(map(repr, levels.tolist())))}], "
            "but classes_ is sorted, so a list is ambiguous; pass a mapping from each label",
        )
