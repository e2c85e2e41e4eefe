"""Invert a covariance with more columns than rows through the n × n Gram matrix G = ZZ'.

With shrinkage, the features are scaled so that Σ = I + Z'Z, and Σ⁻¹ = I − Z'(I + G)⁻¹Z. With
none, they are standardised, and Σ⁺ = Z'G⁺G⁺Z.
"""

from __future__ import annotations

import math

import numpy as np

from discrim._covariance.residuals import Residuals
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._data.matrices import slabs
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._kernels.linalg.svd import svd
from discrim._lazy import lazy
from discrim._solve import iterative
from discrim._solve.factor import Factors, descending_eigh, factorise
from discrim._solve.null_space import NullTest
from discrim._solve.whitener import SubspaceWhitener
from discrim._types import EPS, Floats
from discrim.errors import ComputationError
from discrim.options import DiscriminantSolver

REFINE_ABOVE = 1e5  # With trace(G) above this, I − Z'(I + G)⁻¹Z cancels enough to need mending.
REFUSE_ABOVE = 1e15


class SampleSpace:
    """As an operator, this class is G, plus I where there is shrinkage."""

    exact = needs_rows = True
    null, doubtful = None, False  # On wide data, the null space says nothing about the classes.

    def __init__(
        self, covariance: ShrunkCovariance, solver: DiscriminantSolver, test: NullTest
    ) -> None:
        within, added = covariance.within, covariance.added
        self.covariance, self._solver = covariance, solver
        self.shrunk = added is not None
        self.scales, residuals = covariance.in_added_units()
        self._residuals = residuals
        self._gram = residuals.gram() if covariance.known_gram is None else covariance.known_gram
        self._trace = float(self._gram.diagonal().sum())
        self.resolution = covariance.size * EPS
        self.noise = np.zeros(len(self._gram))
        if not self.shrunk:
            rounding = math.sqrt(np.square(within.noise * self.scales).sum())
            self.noise = np.maximum(
                within.row_roots() * rounding, max(covariance.noise.min(), test.thin)
            )
        elif not self._trace < REFUSE_ABOVE:
            raise ComputationError(
                "the shrinkage is lost in rounding on data this wide; use more of it, or none"
            )

    def matrix(self) -> Floats:
        matrix = self._gram.copy()
        matrix.ravel()[:: len(matrix) + 1] += self.shrunk
        return matrix

    def apply(self, directions: Floats) -> Floats:
        image = self._residuals.forward(self._residuals.backward(directions))
        return image + self.shrunk * directions

    def quadratic(self, directions: Floats) -> Floats:
        image = self._residuals.backward(directions)
        return inner(image, image) + self.shrunk * inner(directions, directions)

    @lazy
    def factors(self) -> Factors:
        return factorise(self, self._solver)

    @property
    def rank(self) -> int:
        return self.covariance.size if self.shrunk else len(self.factors.whitening)

    def _solve_gram(self, loads: Floats) -> Floats:
        return matmul(inner(loads, self.factors.whitening), self.factors.whitening)

    def _solve_shrunk(self, points: Floats) -> Floats:
        return points - self._residuals.backward(self._solve_gram(self._residuals.forward(points)))

    def solve(self, points: Floats) -> Floats:
        """points Σ⁺, without building the basis unless accuracy calls for it."""
        if self._solver is DiscriminantSolver.LSQR:
            return iterative.preconditioned(self.covariance, self.whitener, points, on_rows=True)
        if not self.shrunk and self.factors.refined:
            return self.whitener.solve(points)
        points = points * self.scales
        if self.shrunk:
            result = self._solve_shrunk(points)
            for _ in range((self._trace > REFINE_ABOVE) + (self._trace > REFINE_ABOVE**2)):
                result += self._solve_shrunk(points - result - self._residuals.apply(result))
        else:
            loads = self._solve_gram(self._solve_gram(self._residuals.forward(points)))
            result = self._residuals.backward(loads)
        result *= self.scales
        return result

    @lazy
    def whitener(self) -> SubspaceWhitener:
        """The covariance by its eigenvectors."""
        if self.shrunk:
            variances, basis = principal_axes(self._residuals, self._gram, None)
            return self._spectral(1 + variances, basis)
        if not self.factors.refined:
            variances, basis = principal_axes(self._residuals, self._gram, self.rank)
            return self._spectral(variances, basis)
        # G has lost the small variances, so measure them on the rows.
        basis = self._residuals.backward(self.factors.whitening)
        turn, spreads, _ = svd(self._residuals.forward(basis))
        for part in slabs(basis.shape[1], len(basis)):
            basis[:, part] = matmul(turn, basis[:, part])
        return self._spectral(np.square(spreads), basis)

    def _spectral(self, variances: Floats, basis: Floats) -> SubspaceWhitener:
        whitening, core = np.diag(variances**-0.5), np.diag(variances)
        return SubspaceWhitener.of(whitening, core, self.scales, basis, fills_space=self.shrunk)

    def is_narrower_than(self, spread: float) -> bool:
        """Wide data has no spread at all in most directions, which is another matter."""
        return False

    def log_det(self) -> float:
        """For a shrunk covariance, which has full rank on the columns that it keeps."""
        assert self.covariance.added is not None
        units = np.log(self.covariance.kept(self.covariance.added)).sum()
        return 2 * float(units - np.log(self.whitener.whitening.diagonal()).sum())


def principal_axes(residuals: Residuals, gram: Floats, count: int | None) -> tuple[Floats, Floats]:
    """The largest eigenvalues of Z'Z and their eigenvectors: `count`, or all above rounding."""
    values, loads = descending_eigh(gram)
    values = values[:count]
    values = values[values > 8 * EPS * values.max(initial=0.0)]
    return values, residuals.backward(loads[: len(values)] / np.sqrt(values[:, None]))
