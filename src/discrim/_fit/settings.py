"""The parameters of a fit, already checked, and the checks that need the data."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from discrim._fit.moments import Moments
from discrim._kernels.scatter import centre_means
from discrim._types import Array, Floats
from discrim.errors import InvalidInputError, InvalidParameterError
from discrim.options import DiscriminantSolver, Shrinkage

Priors: TypeAlias = str | tuple[float, ...] | dict[Any, float] | None


class Settings(NamedTuple):
    n_components: int | None = None
    solver: DiscriminantSolver = DiscriminantSolver.SVD
    shrinkage: Shrinkage | None = Shrinkage.Adaptive
    ridge: float = 0.0
    priors: Priors = None
    unbiased: bool = True
    min_class_size: int = 1
    pca_components: int | None = None
    pooling: float = 0.0
    tolerance: float = 0.0  # A spread, in standard units, under which a direction counts as none.


def check_sizes(moments: Moments, settings: Settings) -> None:
    classes = moments.classes
    if len(classes) < 2:
        raise InvalidInputError(
            f"y has only one class, {classes.tolist()[0]!r}; at least two classes are needed"
        )
    if moments.dof < 1:
        raise InvalidInputError(
            f"{moments.n_rows} rows for {len(classes)} classes leave nothing to estimate the "
            "covariance from; more rows than classes are needed"
        )
    counts = moments.counts.tolist()
    if min(counts) < settings.min_class_size:
        smallest = counts.index(min(counts))
        raise InvalidInputError(
            f"class {classes.tolist()[smallest]!r} has {counts[smallest]} row(s), under "
            f"min_class_size={settings.min_class_size}; drop the class or lower min_class_size"
        )
    if settings.unbiased and moments.total <= len(classes):
        raise InvalidInputError(
            f"weights are counts, and their total, {moments.total:g}, does not exceed the "
            f"{len(classes)} classes; scale them up, or pass unbiased=False"
        )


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


def centred_means(moments: Moments, priors: Floats) -> Floats:
    """The class means less their prior-weighted mean; then, as a last row, that mean."""
    return centre_means(moments.anchors, moments.deviations, priors)
