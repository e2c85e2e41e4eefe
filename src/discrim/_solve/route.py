"""The one choice of how to invert a covariance: by its columns, by its rows, or matrix-free."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._lazy import lazy
from discrim._solve import iterative
from discrim._solve.factor import descending_eigh
from discrim._solve.feature_space import FeatureSpace
from discrim._solve.null_space import Separators, find_separators, no_separators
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


def factor(
    covariance: ShrunkCovariance, solver: DiscriminantSolver = DiscriminantSolver.SVD
) -> Factored:
    return (SampleSpace if covariance.is_wide else FeatureSpace)(covariance, solver)


class Unfactored:
    """A covariance that LSQR solved without factors."""

    def __init__(self, covariance: ShrunkCovariance) -> None:
        self._covariance = covariance.detached()
        rows = covariance.within.summary.moments.n_rows
        self.is_small = min(rows, covariance.size) * covariance.size <= FACTOR_ENTRIES

    @lazy
    def whitener(self) -> Whitener:
        return factor(self._covariance).whitener


def solve(covariance: ShrunkCovariance, points: Floats, solver: DiscriminantSolver) -> Solution:
    """Solve for the centred class means and, as the last of the points, the overall mean."""
    if solver is DiscriminantSolver.LSQR and covariance.size:
        solution = _iterate(covariance, points)
        if solution is not None:
            return solution
    space = factor(covariance, solver)
    coefficients = space.solve(points)
    separators, doubtful = _separators(covariance, points, coefficients, space.null)
    # A sample space holds its own copy of the rows, and builds its whitener from them if asked.
    factors = space if isinstance(space, SampleSpace) else space.whitener
    return Solution(coefficients, separators, factors, space.rank, doubtful or space.doubtful)


def _iterate(covariance: ShrunkCovariance, points: Floats) -> Solution | None:
    """LSQR with no factorisation. None asks for one, as a preconditioner."""
    matrix_free = covariance.within.summary.avoids_scatter(covariance.size)
    unfactored, wide = Unfactored(covariance), covariance.is_wide
    if matrix_free or wide:
        last_resort = not (wide and unfactored.is_small)
        coefficients = None
        if wide and covariance.added is not None:
            coefficients = iterative.damped(covariance, points)
        if coefficients is None and (last_resort or covariance.added is None):
            coefficients = iterative.on_rows(covariance, points, last_resort)
        if coefficients is None and last_resort:
            raise iterative.not_converged()
    else:
        coefficients = iterative.on_matrix(covariance, points)
    if coefficients is None:
        return None
    separators, doubtful = _separators(covariance, points, coefficients, None)
    span = _span(points[:-1], coefficients[:-1]) if matrix_free else None
    return Solution(coefficients, separators, unfactored, None, doubtful, span)


def _span(offsets: Floats, coefficients: Floats) -> Floats:
    """Combinations of the coefficients that are orthonormal under Σ."""
    products = inner(offsets, coefficients)
    values, turn = descending_eigh((products + products.T) / 2)
    count = int(np.count_nonzero(values > 1e-8 * values[0]))
    return matmul(turn[:count] / np.sqrt(values[:count, None]), coefficients)


def _separators(
    covariance: ShrunkCovariance, points: Floats, coefficients: Floats, null: Floats | None
) -> tuple[Separators, bool]:
    offsets = points[:-1]
    if covariance.keep is None and (null is None or not len(null)):
        return no_separators(offsets), False
    radius = math.sqrt(np.abs((offsets * coefficients[:-1]).sum(axis=1)).max())
    return find_separators(covariance, offsets, null, radius)
