"""From a covariance and the class means to the scoring coefficients, by the chosen solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._solve import iterative
from discrim._solve.factor import Factors, descending_eigh, factorise
from discrim._solve.null_space import Separators, find_separators, no_separators, unresolved
from discrim._solve.sample_space import SampleSpace
from discrim._solve.whitener import Whitener
from discrim._summary.summary import LARGE_P
from discrim._types import Floats
from discrim.errors import DiscrimWarning
from discrim.options import DiscriminantSolver

FACTOR_ENTRIES = 2**26  # LSQR on the rows builds a whitening unasked only up to this size.


@dataclass(eq=False, repr=False)
class Solution:
    """Σ⁺ applied to the centred class means and, in the last row, to the overall mean."""

    coefficients: Floats
    spread: Floats  # The standard deviations that Σ gives the features.
    make_whitener: Callable[[], Whitener]
    separators: Separators
    notices: list[DiscrimWarning]
    rank: int | None = None  # Of Σ, if it is known without the whitener.
    span: Floats | None = None  # Whitens the means alone, where the whitener is costly.
    whitener_is_small: bool = True


def solve(covariance: ShrunkCovariance, points: Floats, solver: DiscriminantSolver) -> Solution:
    if solver is DiscriminantSolver.LSQR and covariance.size:
        solution = _iterated(covariance, points)
        if solution is not None:
            return solution

    null, notices = None, []
    if covariance.is_wide:
        space = SampleSpace(covariance, solver)
        if solver is DiscriminantSolver.LSQR:
            coefficients = iterative.preconditioned(covariance, space.whitener, points, True)
        else:
            coefficients = space.solve(points)
        make_whitener: Callable[[], Whitener] = lambda: space.whitener  # noqa: E731
        rank = space.rank
    else:
        whitener, factors = feature_space(covariance, solver)
        if solver is DiscriminantSolver.LSQR:
            coefficients = iterative.preconditioned(covariance, whitener, points, factors.refined)
        else:
            coefficients = whitener.solve(points)
        make_whitener, rank, null = lambda: whitener, whitener.rank, factors.null
        if factors.doubtful:
            notices.append(unresolved())
    solution = _with_separators(covariance, points, coefficients, make_whitener, null)
    solution.rank = rank
    solution.notices += notices
    return solution


def feature_space(
    covariance: ShrunkCovariance, solver: DiscriminantSolver
) -> tuple[Whitener, Factors]:
    factors = factorise(covariance, solver)
    whitening = covariance.widened(factors.whitening)
    whitening *= covariance.scales
    return Whitener(whitening, covariance.detached().in_input_units), factors


def _iterated(covariance: ShrunkCovariance, points: Floats) -> Solution | None:
    """LSQR with no factorisation. None asks for one, as a preconditioner."""
    summary = covariance.within.summary
    matrix_free = covariance.size > LARGE_P and summary.owns_rows and not summary.moments.is_full
    small = min(summary.moments.n_rows, covariance.size) * covariance.size <= FACTOR_ENTRIES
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

    def make_whitener() -> Whitener:
        if later.is_wide:
            return SampleSpace(later, DiscriminantSolver.SVD).whitener
        return feature_space(later, DiscriminantSolver.SVD)[0]

    solution = _with_separators(covariance, points, coefficients, make_whitener, None)
    if matrix_free:
        solution.span = _span(points[:-1], coefficients[:-1])
        solution.whitener_is_small = small
    return solution


def _span(offsets: Floats, coefficients: Floats) -> Floats:
    """Combinations of the coefficients that are orthonormal under Σ."""
    products = inner(offsets, coefficients)
    values, turn = descending_eigh((products + products.T) / 2)
    count = int(np.count_nonzero(values > 1e-8 * values[0]))
    return matmul(turn[:count] / np.sqrt(values[:count, None]), coefficients)


def _with_separators(
    covariance: ShrunkCovariance,
    points: Floats,
    coefficients: Floats,
    make_whitener: Callable[[], Whitener],
    null: Floats | None,
) -> Solution:
    offsets = points[:-1]
    separators = no_separators(offsets)
    notices: list[DiscrimWarning] = []
    if covariance.keep is not None or (null is not None and len(null)):
        radius = math.sqrt(np.abs((offsets * coefficients[:-1]).sum(axis=1)).max())
        separators, notices = find_separators(covariance, offsets, null, radius)
    return Solution(coefficients, covariance.spread, make_whitener, separators, notices)
