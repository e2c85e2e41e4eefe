"""The one choice of how to invert a covariance: by its columns, by its rows, or matrix-free."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.lda.scatter import squared_radius
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._lazy import lazy
from discrim._solve import iterative
from discrim._solve.factor import descending_eigh
from discrim._solve.feature_space import FeatureSpace
from discrim._solve.null_space import TEXTBOOK, NullTest, Separators, find_separators, no_separators
from discrim._solve.sample_space import SampleSpace
from discrim._solve.whitener import Factorable, Whitener
from discrim._types import Floats
from discrim.options import DiscriminantSolver

FACTOR_ENTRIES = 2**26  # A whitening with more entries is built only if the user asks for it.

Factored: TypeAlias = FeatureSpace | SampleSpace


class Solution(NamedTuple):
    coefficients: Floats  # Σ⁺ applied to each point.
    separators: Separators
    factors: Factorable
    rank: int | None  # Of Σ, if it is known without the whitener.
    doubtful: bool = False  # Some direction is too thin to measure without the rows.
    span: Floats | None = None  # Whitens the class means alone, where the whitener is costly.
    needs_rows: bool = False  # The scatter matrix alone would not have given it.


def factor_covariance(
    covariance: ShrunkCovariance,
    solver: DiscriminantSolver = DiscriminantSolver.SVD,
    test: NullTest = TEXTBOOK,
) -> Factored:
    return (SampleSpace if covariance.is_wide else FeatureSpace)(covariance, solver, test)


class Unfactored:
    """A covariance that an iteration solved without factors."""

    def __init__(self, covariance: ShrunkCovariance, test: NullTest) -> None:
        self._covariance, self._test = covariance.detached(), test
        self.is_small = is_small(covariance)

    @lazy
    def whitener(self) -> Whitener:
        return factor_covariance(self._covariance, test=self._test).whitener


def solve(
    covariance: ShrunkCovariance, points: Floats, solver: DiscriminantSolver, test: NullTest
) -> Solution:
    """Solve for the centred class means and, as the last of the points, the overall mean."""
    summary, coefficients = covariance.within.summary, None
    iterates = solver is DiscriminantSolver.LSQR
    if (
        (iterates or test.temperature)
        and covariance.is_shrunk_throughout
        and summary.is_large_and_sparse
    ):
        from discrim._solve.krylov import solve_sparse

        coefficients = solve_sparse(covariance, points)
    if coefficients is None and iterates and covariance.size:
        coefficients = _iterate(covariance, points)
    if coefficients is not None:
        separators, doubtful = _separators(covariance, points, coefficients, None, test)
        span = (
            _span(points[:-1], coefficients[:-1])
            if summary.avoids_scatter(covariance.size)
            else None
        )
        rank = covariance.size if covariance.is_shrunk_throughout else None
        return Solution(
            coefficients, separators, Unfactored(covariance, test), rank, doubtful, span
        )

    space = factor_covariance(covariance, solver, test)
    coefficients = space.solve(points)
    separators, doubtful = _separators(covariance, points, coefficients, space.null, test)
    # A sample space holds its own copy of the rows, and builds its whitener from them if asked.
    factors = space if isinstance(space, SampleSpace) else space.whitener
    return Solution(
        coefficients,
        separators,
        factors,
        space.rank,
        doubtful or space.doubtful,
        None,
        space.needs_rows,
    )


def _iterate(covariance: ShrunkCovariance, points: Floats) -> Floats | None:
    """LSQR with no factorisation. None asks for one, as a preconditioner."""
    wide = covariance.is_wide
    if not (wide or covariance.within.summary.avoids_scatter(covariance.size)):
        return iterative.on_matrix(covariance, points)
    last_resort, coefficients = not (wide and is_small(covariance)), None
    if wide and covariance.added is not None:
        coefficients = iterative.damped(covariance, points)
    if coefficients is None and (last_resort or covariance.added is None):
        coefficients = iterative.on_rows(covariance, points, last_resort)
    if coefficients is None and last_resort:
        raise iterative.not_converged()
    return coefficients


def is_small(covariance: ShrunkCovariance) -> bool:
    rows = covariance.within.summary.moments.n_rows
    return min(rows, covariance.size) * covariance.size <= FACTOR_ENTRIES


def _span(offsets: Floats, coefficients: Floats) -> Floats:
    """Combinations of the coefficients that are orthonormal under Σ."""
    products = inner(offsets, coefficients)
    values, turn = descending_eigh((products + products.T) / 2)
    count = int(np.count_nonzero(values > 1e-8 * values[0]))
    return matmul(turn[:count] / np.sqrt(values[:count, None]), coefficients)


def _separators(
    covariance: ShrunkCovariance,
    points: Floats,
    coefficients: Floats,
    null: Floats | None,
    test: NullTest,
) -> tuple[Separators, bool]:
    offsets = points[:-1]
    if covariance.keep is None and (null is None or not len(null)):
        return no_separators(offsets), False
    radius = math.sqrt(squared_radius(coefficients, points))
    return find_separators(covariance, offsets, null, radius, test)
