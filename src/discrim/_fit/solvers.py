"""From a covariance and the class means to the scoring coefficients, by the chosen solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discrim._fit import iterative
from discrim._fit.covariance import Covariance
from discrim._fit.factor import Factors, descending_eigh, factorise
from discrim._fit.metric import Metric
from discrim._fit.sample import LARGE_P
from discrim._fit.sample_space import SampleSpace
from discrim._fit.separators import Separators, find_separators, no_separators, unresolved
from discrim._kernels.matmul import inner, matmul
from discrim._types import Floats
from discrim.errors import DiscrimWarning
from discrim.options import DiscriminantSolver

FACTOR_ENTRIES = 2**26  # LSQR on the rows builds a whitening unasked only up to this size.


@dataclass(eq=False, repr=False)
class Solution:
    """Σ⁺ applied to the centred class means and, in the last row, to the overall mean."""

    coefficients: Floats
    spread: Floats  # The standard deviations that Σ gives the features.
    make_metric: Callable[[], Metric]
    separators: Separators
    notices: list[DiscrimWarning]
    rank: int | None = None  # Of Σ, if it is known without the metric.
    span: Floats | None = None  # Whitens the means alone, where the metric is costly.
    metric_is_small: bool = True


def solve(covariance: Covariance, points: Floats, solver: DiscriminantSolver) -> Solution:
    if solver is DiscriminantSolver.LSQR and covariance.size:
        solution = _iterated(covariance, points)
        if solution is not None:
            return solution

    null, notices = None, []
    if covariance.is_wide:
        space = SampleSpace(covariance, solver)
        if solver is DiscriminantSolver.LSQR:
            coefficients = iterative.preconditioned(covariance, space.metric, points, True)
        else:
            coefficients = space.solve(points)
        make_metric: Callable[[], Metric] = lambda: space.metric  # noqa: E731
        rank = space.rank
    else:
        metric, factors = feature_space(covariance, solver)
        if solver is DiscriminantSolver.LSQR:
            coefficients = iterative.preconditioned(covariance, metric, points, factors.refined)
        else:
            coefficients = metric.solve(points)
        make_metric, rank, null = lambda: metric, metric.rank, factors.null
        if factors.doubtful:
            notices.append(unresolved())
    solution = _with_separators(covariance, points, coefficients, make_metric, null)
    solution.rank = rank
    solution.notices += notices
    return solution


def feature_space(covariance: Covariance, solver: DiscriminantSolver) -> tuple[Metric, Factors]:
    factors = factorise(covariance, solver)
    whitening = covariance.widened(factors.whitening)
    whitening *= covariance.scales
    return Metric(whitening, covariance.detached().in_input_units), factors


def _iterated(covariance: Covariance, points: Floats) -> Solution | None:
    """LSQR with no factorisation. None asks for one, as a preconditioner."""
    sample = covariance.within.sample
    matrix_free = covariance.size > LARGE_P and sample.owns_rows and not sample.moments.is_full
    small = min(sample.moments.n_rows, covariance.size) * covariance.size <= FACTOR_ENTRIES
    if matrix_free or covariance.is_wide:
        last_resort = not (small and covariance.is_wide)
        coefficients = None
        if covariance.is_wide and covariance.added is not None:
            coefficients = iterative.damped(covariance, points)
        if coefficients is None and (last_resort or covariance.added is None):
            coefficients = iterative.on_rows(covariance, points, last_resort)
        if coefficients is None and last_resort:
            raise iterative.not_converged()
    else:
        coefficients = iterative.on_matrix(covariance, points)
    if coefficients is None:
        return None

    later = covariance.detached()

    def make_metric() -> Metric:
        if later.is_wide:
            return SampleSpace(later, DiscriminantSolver.SVD).metric
        return feature_space(later, DiscriminantSolver.SVD)[0]

    solution = _with_separators(covariance, points, coefficients, make_metric, None)
    if matrix_free:
        solution.span = _span(points[:-1], coefficients[:-1])
        solution.metric_is_small = small
    return solution


def _span(offsets: Floats, coefficients: Floats) -> Floats:
    """Combinations of the coefficients that are orthonormal under Σ."""
    products = inner(offsets, coefficients)
    values, turn = descending_eigh((products + products.T) / 2)
    count = int(np.count_nonzero(values > 1e-8 * values[0]))
    return matmul(turn[:count] / np.sqrt(values[:count, None]), coefficients)


def _with_separators(
    covariance: Covariance,
    points: Floats,
    coefficients: Floats,
    make_metric: Callable[[], Metric],
    null: Floats | None,
) -> Solution:
    offsets = points[:-1]
    separators = no_separators(offsets)
    notices: list[DiscrimWarning] = []
    if covariance.keep is not None or (null is not None and len(null)):
        radius = math.sqrt(np.abs((offsets * coefficients[:-1]).sum(axis=1)).max())
        separators, notices = find_separators(covariance, offsets, null, radius)
    return Solution(coefficients, covariance.spread, make_metric, separators, notices)
