"""A factored covariance: the map that whitens it, which is all that a fitted model keeps of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discrim._covariance.within import reciprocal
from discrim._kernels.linalg.matmul import inner, matmul, outer
from discrim._lazy import lazy
from discrim._memory import require_room
from discrim._types import Floats


@dataclass(eq=False, repr=False)
class Whitener:
    """The covariance of the features themselves: `whitening` (r, p) turns it into I."""

    whitening: Floats
    make_covariance: Callable[[], Floats]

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

    def covariance(self) -> Floats:
        return self.make_covariance()


@dataclass(eq=False, repr=False)
class SubspaceWhitener(Whitener):
    """The covariance of m coordinates, (x × scales) basis', for an orthonormal basis (m, p).

    Outside the basis there is no variance, or with `fills_space` a variance of 1.
    """

    scales: Floats
    basis: Floats
    fills_space: bool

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

    def covariance(self) -> Floats:
        require_room(len(self.scales), 2, "the model does not need its covariance")
        inside = self.make_covariance()
        if self.fills_space:
            inside = inside - np.eye(len(inside))
        result = outer(matmul(inside, self.basis), self.basis)
        result.ravel()[:: len(result) + 1] += self.fills_space
        spread = reciprocal(self.scales)
        with np.errstate(over="ignore"):
            result *= spread
            result *= spread[:, None]
        return result


def spectral_whitener(
    variances: Floats, scales: Floats, basis: Floats, fills_space: bool
) -> SubspaceWhitener:
    """The whitener whose basis holds the eigenvectors."""
    return SubspaceWhitener(
        np.diag(variances**-0.5), lambda: np.diag(variances), scales, basis, fills_space
    )
