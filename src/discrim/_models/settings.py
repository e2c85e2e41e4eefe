"""The parameters of a fit, already checked, and the checks that need the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from discrim._data.arguments import (
    Priors,
    as_count,
    as_flag,
    as_number,
    as_optional_count,
    as_priors,
)
from discrim._kernels.lda.scatter import centre_means
from discrim._summary.moments import Moments
from discrim._types import Floats
from discrim.errors import InvalidInputError
from discrim.options import DiscriminantSolver, Shrinkage, as_shrinkage, as_solver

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


def centred_means(moments: Moments, priors: Floats) -> Floats:
    """The class means less their prior-weighted mean; then, as a last row, that mean."""
    return centre_means(moments.anchors, moments.deviations, priors)
