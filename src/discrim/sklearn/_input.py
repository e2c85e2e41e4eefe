"""Read parameters and data by scikit-learn's rules.

Its own validation costs more than a small fit, so the core reads first. scikit-learn sees only
what the core cannot read, and then converts it or raises the error that its users know.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import validate_data

from discrim._data.arguments import as_flag, as_number, as_numbers
from discrim._data.features import ROUNDING
from discrim._names import Names
from discrim._types import Floats
from discrim.errors import (
    EmptyInputError,
    InvalidInputError,
    InvalidParameterError,
)
from discrim.options import DiscriminantSolver, Shrinkage, Shrinkages, as_shrinkage, as_solver

T = TypeVar("T")

PRIOR_SLACK = 1e-5  # Priors whose sum is this near 1 draw no warning.


@dataclass(eq=False, repr=False)
class Plan:
    """An adapter's parameters, checked, and the conventions that its training data sets."""

    solver: DiscriminantSolver
    shrinkage: Shrinkages
    priors: tuple[float, ...] | None
    tol: float
    auto: bool  # scikit-learn's Ledoit–Wolf, class by class. There is then no other shrinkage.
    native: bool  # The shrinkage is one that only discrim has, and means what it does in the core.
    estimator: Any
    store_covariance: bool
    n_components: int | None = None
    reg_param: float = 0.0
    names: Names | None = None
    float32: bool = True  # All the training data so far was.

    def for_core(self) -> dict[str, Any]:
        """The core's parameters. They skip its checks, which would refuse a prior of zero."""
        return {
            "solver": self.solver, "shrinkage": self.shrinkage, "priors": self.priors,
            "unbiased": False, "min_class_size": 1,
        }  # fmt: skip


def read_plan(adapter: Any) -> Plan:
    given, estimator = adapter.shrinkage, adapter.covariance_estimator
    auto = isinstance(given, str) and given.lower() == "auto"
    shrinkage = None if auto else as_shrinkage("shrinkage", given)
    if estimator is not None:
        if not callable(getattr(estimator, "fit", None)):
            raise InvalidParameterError("covariance_estimator", f"{estimator!r} has no fit method")
        if given is not None and given != 0:
            raise InvalidParameterError(
                "covariance_estimator", "it takes the place of shrinkage; set only one of them"
            )
    return Plan(
        as_solver("solver", adapter.solver),
        shrinkage,
        None if adapter.priors is None else _read_priors(adapter.priors),
        as_number("tol", adapter.tol),
        auto,
        not auto and isinstance(given, str | Shrinkage | type | tuple),
        estimator,
        as_flag("store_covariance", adapter.store_covariance),
    )


def _read_priors(priors: Any) -> tuple[float, ...]:
    values = as_numbers("priors", priors)
    if values.ndim != 1 or not values.any() or values.min() < 0:
        raise InvalidParameterError(
            "priors", "priors must be non-negative, one for each class, and not all zero"
        )
    return tuple(values.tolist())


def warn_of_priors(plan: Plan) -> None:
    priors = plan.priors
    if priors is not None and abs(sum(priors) - 1) > PRIOR_SLACK:
        warnings.warn(
            f"The priors do not sum to 1 but to {sum(priors):g}, so they were rescaled",
            stacklevel=3,
        )


def leniently(read: Callable[..., T], X: Any, *others: Any) -> T:
    """Return `read(X, *others)`, with X converted by scikit-learn if the core refuses it."""
    try:
        return read(X, *others)
    except (InvalidInputError, EmptyInputError) as error:
        try:
            converted = check_array(
                X, accept_sparse=True, dtype=[np.float64, np.float32], input_name="X"
            )
        except (TypeError, ValueError):
            if hasattr(X, "columns"):
                raise error from None  # Ours names the column.
            raise
        if converted is X:
            raise
    return read(converted, *others)


def flat(y: Any) -> Any:
    shape = getattr(y, "shape", ())
    return column_or_1d(y, warn=True) if shape[1:] == (1,) else y


def feature_names(X: Any) -> Names | None:
    """A frame's column names, which count only if they are all text."""
    if type(X) is np.ndarray or not hasattr(X, "columns"):
        return None
    labels = X.columns if hasattr(X, "iloc") else getattr(X, "column_names", X.columns)
    names = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
    kinds = set(map(type, names))
    if str in kinds and len(kinds) > 1:
        validate_data(BaseEstimator(), X, skip_check_array=True)  # It refuses a mixture.
    return names if kinds == {str} else None


def is_float32(eps: float | Floats) -> bool:
    """Whether input with this rounding was float32 throughout."""
    return bool(eps == ROUNDING["f"] if isinstance(eps, float) else (eps == ROUNDING["f"]).all())
