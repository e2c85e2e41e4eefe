"""A factored covariance as plain data. It is all that a fitted model keeps of its covariance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from discrim._covariance.compact import CompactCovariance
from discrim._covariance.within import reciprocal
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._lazy import lazy
from discrim._record import Record
from discrim._types import Floats


class Factorable(Protocol):
    """A whitener, or a covariance whose whitener is costly and so is built on first use."""

    @property
    def whitener(self) -> Whitener: ...


@dataclass(eq=False, repr=False)
class Whitener(Record):
    """`whitening`, of shape (rank, p), turns the covariance Σ into I."""

    whitening: Floats
    covariance: CompactCovariance

    @property
    def whitener(self) -> Whitener:
        return self

    @property
    def rank(self) -> int:
        return len(self.whitening)

    @lazy
    def matrix(self) -> Floats | None:
        """The whitening as one matrix over the features, unless that would be too large."""
        return self.whitening

    def whiten(self, points: Floats) -> Floats:
        return inner(points, self.whitening)

    def adjoint(self, directions: Floats) -> Floats:
        """Directions in whitened space, as weights on the features."""
        return matmul(directions, self.whitening)

    def solve(self, points: Floats) -> Floats:
        """points Σ⁺."""
        return self.adjoint(self.whiten(points))

    def precision_diagonal(self, units: Floats) -> Floats:
        """The diagonal of Σ⁺, for features measured in the given units."""
        assert self.matrix is not None
        return np.square(self.matrix * units).sum(axis=0)  # type: ignore[no-any-return]


@dataclass(eq=False, repr=False)
class SubspaceWhitener(Whitener):
    """`whitening` applies to m coordinates, (x × scales) basis', for an orthonormal basis (m, p).

    Outside the basis there is no variance, or with `fills_space` a variance of 1.
    """

    scales: Floats
    basis: Floats
    fills_space: bool

    @staticmethod
    def of(
        whitening: Floats, core: Floats, scales: Floats, basis: Floats, fills_space: bool
    ) -> SubspaceWhitener:
        covariance = CompactCovariance(core, reciprocal(scales), basis, fills_space)
        return SubspaceWhitener(whitening, covariance, scales, basis, fills_space)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.scales)) if self.fills_space else len(self.whitening)

    @lazy
    def matrix(self) -> Floats | None:
        return None if self.fills_space else self.adjoint(np.eye(self.rank))

    def whiten(self, points: Floats) -> Floats:
        points = points * self.scales
        inside = inner(points, self.basis)
        white = inner(inside, self.whitening)
        return points + matmul(white - inside, self.basis) if self.fills_space else white

    def adjoint(self, directions: Floats) -> Floats:
        if self.fills_space:
            inside = inner(directions, self.basis)
            result = directions + matmul(matmul(inside, self.whitening) - inside, self.basis)
        else:
            result = matmul(matmul(directions, self.whitening), self.basis)
        result *= self.scales
        return result

    def precision_diagonal(self, units: Floats) -> Floats:
        if not self.fills_space:
            return super().precision_diagonal(units)
        change = np.square(matmul(self.whitening, self.basis)) - np.square(self.basis)
        return (1 + change.sum(axis=0)) * np.square(self.scales * units)  # type: ignore[no-any-return]
