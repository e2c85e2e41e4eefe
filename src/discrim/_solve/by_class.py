"""Factor the covariances of all classes on one space, so that their densities can be compared."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.linalg.matmul import matmul, outer
from discrim._kernels.linalg.svd import svd
from discrim._lazy import lazy
from discrim._solve.feature_space import log_det_of
from discrim._solve.null_space import NullTest, Separators, find_separators, no_separators
from discrim._solve.route import Factored, factor_covariance
from discrim._solve.whitener import Whitener
from discrim._types import Floats
from discrim.errors import ComputationError


class ClassSolution(NamedTuple):
    whiteners: list[Whitener]
    log_dets: Floats
    separators: Separators
    doubtful: bool  # Some direction is too thin to measure without the rows.


class PooledSpace:
    """The directions in which any class varies. A class that misses one of them is singular."""

    def __init__(self, classes: ClassCovariances, test: NullTest) -> None:
        self.classes, self._test = classes, test

    @lazy
    def factored(self) -> Factored:
        return factor_covariance(ShrunkCovariance(self.classes.pool), test=self._test)

    def is_spanned_by(self, own: Factored) -> bool:
        return own.rank >= self.classes.pool.n_varying or own.rank >= self.factored.rank

    def separators(self, offsets: Floats) -> tuple[Separators, bool]:
        pool = self.factored
        radius = math.sqrt(np.square(pool.whitener.whiten(offsets)).sum(axis=1).max())
        return find_separators(pool.covariance, offsets, pool.null, radius, self._test)

    def solve(self, factored: Sequence[Factored], offsets: Floats) -> ClassSolution:
        """Covariances of full rank are used as they are, and others on this space alone."""
        pool, doubtful = self.classes.pool, any(own.doubtful for own in factored)
        columns = max(pool.n_varying, *(own.covariance.size for own in factored))
        may_be_thin = self._test.thin and any(
            own.needs_rows and own.covariance.added is None for own in factored
        )
        if any(own.rank < columns for own in factored) or (
            may_be_thin and self.factored.rank < columns
        ):
            restricted = [self._restricted(k, own) for k, own in enumerate(factored)]
            whiteners, log_dets = [w for w, _ in restricted], np.array([d for _, d in restricted])
            separators, unsure = self.separators(offsets)
            return ClassSolution(whiteners, log_dets, separators, doubtful or unsure)
        separators = no_separators(offsets)
        if columns < len(pool.spread):
            dropped = factored[0].covariance.spread == 0
            separators, _ = find_separators(
                ShrunkCovariance(pool), offsets, None, 0.0, self._test, dropped
            )
        whiteners = [own.whitener for own in factored]
        return ClassSolution(
            whiteners, np.array([own.log_det() for own in factored]), separators, doubtful
        )

    def _restricted(self, k: int, own: Factored) -> tuple[Whitener, float]:
        """A class's whitener on this space, and its log determinant less the pooled one."""
        pool = self.factored
        if own.rank < pool.rank:
            raise ComputationError(
                f"the covariance of class {self.classes.label(k)!r} is singular: its rank is "
                f"{own.rank}, and the pooled rank is {pool.rank}; use shrinkage or pooling"
            )
        assert pool.whitener.matrix is not None
        turn = own.whitener.whiten(self._colouring)
        if turn.shape[1] > len(turn):  # A shrunk class has more dimensions than it needs here.
            left, values, _ = svd(turn)
            turn = left.T * values
        return Whitener(outer(turn, pool.whitener.matrix), own.whitener.covariance), log_det_of(
            turn
        )

    @lazy
    def _colouring(self) -> Floats:
        """The points that the pooled whitening turns into the unit vectors."""
        covariance, whitening = self.factored.covariance, self.factored.whitener.matrix
        assert whitening is not None
        standard = covariance.kept(whitening * covariance.spread)
        if self.factored.needs_rows:
            image = covariance.apply(standard)
        else:
            image = matmul(standard, covariance.correlation)
        return covariance.widened(image) * covariance.spread
