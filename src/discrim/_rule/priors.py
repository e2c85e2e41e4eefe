"""Match priors and costs, as the user gave them, to the classes of a fit."""

from __future__ import annotations

import numpy as np

from discrim._data.arguments import Costs, Priors
from discrim._types import Array, Floats
from discrim.errors import InvalidParameterError


def class_priors(priors: Priors, classes: Array, frequencies: Floats) -> Floats:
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
        priors = tuple(priors[label] for label in labels)
    if len(priors) != len(classes):
        raise InvalidParameterError("priors", f"{len(priors)} values for {len(classes)} classes")
    values = np.array(priors) / max(priors)
    return values / values.sum()  # type: ignore[no-any-return]


def log_of(priors: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(priors)


def class_gains(costs: Costs, classes: Array) -> Floats | None:
    """Turn costs, true class by row, into gains of at most 1 in size, predicted class by row."""
    if costs is None:
        return None
    labels = classes.tolist()
    if isinstance(costs, dict):
        if any(side != set(labels) for side in (set(costs), *map(set, costs.values()))):
            raise InvalidParameterError("costs", "its rows and columns must name the classes")
        costs = tuple(tuple(costs[true][predicted] for predicted in labels) for true in labels)
    if len(costs) != len(labels):
        raise InvalidParameterError(
            "costs",
            f"must be {len(labels)} × {len(labels)}, true class by row, not {len(costs)} × {len(costs)}",
        )
    matrix = np.array(costs)
    return np.ascontiguousarray(-matrix.T / (np.abs(matrix).max() or 1.0))
