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
from discrim._solve.null_space import Separators, find_separators, no_separators
from discrim._solve.route import Factored, factor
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

    def __init__(self, classes: ClassCovariances) -> None:
        self.classes = classes

    @lazy
    def factored(self) -> Factored:
        return factor(ShrunkCovariance(self.classes.pool))

    def is_spanned_by(self, own: Factored) -> bool:
        return own.rank == self.classes.pool.n_varying or own.rank >= self.factored.rank

    def separators(self, offsets: Floats) -> tuple[Separators, bool]:
        pool = self.factored
        radius = math.sqrt(np.square(pool.whitener.whiten(offsets)).sum(axis=1).max())
        return find_separators(pool.covariance, offsets, pool.null, radius)

    def solve(
        self, factored: Sequence[Factored], offsets: Floats, restrict: bool = False
    ) -> ClassSolution:
        """Covariances of full rank are used as they are, unless `restrict` is set."""
        pool, doubtful = self.classes.pool, any(own.doubtful for own in factored)
        columns = max(pool.n_varying, *(own.covariance.size for own in factored))
        if restrict or any(own.rank < columns for own in factored):
            restricted = [self._restricted(k, own) for k, own in enumerate(factored)]
            whiteners, log_dets = [w for w, _ in restricted], np.array([d for _, d in restricted])
            separators, unsure = self.separators(offsets)
            return ClassSolution(whiteners, log_dets, separators, doubtful or unsure)
        separators = no_separators(offsets)
        if columns < len(pool.spread):
            separators, _ = find_separators(ShrunkCovariance(pool), offsets, None, 0.0)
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
