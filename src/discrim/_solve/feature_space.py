"""Invert a covariance through its p × p correlation matrix: the route for tall data."""

from __future__ import annotations

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.linalg.svd import svd
from discrim._solve import iterative
from discrim._solve.factor import WHOLE_CONDITION, factorise
from discrim._solve.null_space import NullTest, without_chance_directions
from discrim._solve.whitener import Whitener
from discrim._types import Floats
from discrim.options import DiscriminantSolver


class FeatureSpace:
    def __init__(
        self, covariance: ShrunkCovariance, solver: DiscriminantSolver, test: NullTest
    ) -> None:
        self.covariance, self._solver = covariance, solver
        thin = test.thin if covariance.added is None else 0.0  # Shrinkage leaves nothing that thin.
        factors = factorise(covariance, solver, thin * test.cuts)
        if factors.refined and thin and not test.cuts:
            factors = without_chance_directions(covariance, factors, thin)
        self.factors = factors
        whitening = covariance.widened(factors.whitening)
        whitening *= covariance.scales
        self.whitener = Whitener(whitening, covariance.compact())
        self.rank, self.null, self.doubtful = len(whitening), factors.null, factors.doubtful
        self.needs_rows = factors.refined

    def solve(self, points: Floats) -> Floats:
        """points Σ⁺."""
        if self._solver is DiscriminantSolver.LSQR:
            return iterative.preconditioned(self.covariance, self.whitener, points, self.needs_rows)
        return self.whitener.solve(points)

    def is_narrower_than(self, spread: float) -> bool:
        """Whether some direction that counts has less than this standardised spread."""
        if not self.factors.refined and spread * spread * WHOLE_CONDITION <= 1:
            return False  # The factorisation has already bounded the condition.
        whitening = self.factors.whitening
        if np.square(whitening).sum() * spread * spread < 1:  # A bound that spares most the SVD.
            return False
        return bool(svd(np.ascontiguousarray(whitening), vectors=False)[1][0] * spread > 1)

    def log_det(self) -> float:
        """For a covariance of full rank on the columns that it keeps."""
        covariance, standard = self.covariance, self.factors.log_det
        if standard is None:
            standard = log_det_of(covariance.kept(self.whitener.whitening * covariance.spread))
        return standard + 2 * float(np.log(covariance.kept(covariance.spread)).sum())


def log_det_of(whitening: Floats) -> float:
    """The log determinant of the matrix that a square whitening turns into I."""
    return -2 * float(np.log(svd(np.ascontiguousarray(whitening), vectors=False)[1]).sum())
