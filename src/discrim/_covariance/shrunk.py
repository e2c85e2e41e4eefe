"""The covariance that a model applies: a share of S plus a diagonal, in standard units."""

from __future__ import annotations

import math

import numpy as np

from discrim._covariance.compact import CompactCovariance
from discrim._covariance.residuals import Residuals
from discrim._covariance.targets import root_mean_square
from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._lazy import lazy
from discrim._record import changed
from discrim._summary.root import ROOT_RESOLUTION
from discrim._types import EPS, Floats, Indices
from discrim.errors import ComputationError


class ShrunkCovariance:
    """Σ = share × S + diag(added²).

    It is factored as the correlation matrix C of the columns that have any spread, so that units
    do not matter. As an operator, this class is C.
    """

    def __init__(
        self,
        within: WithinCovariance,
        share: float = 1.0,
        added: Floats | None = None,
        gram: Floats | None = None,
    ) -> None:
        self.within, self.share, self.added = within, share, added
        self.known_gram = gram
        """The Gram matrix of the residuals in units of `added`, if some step has made it."""
        spread = within.spread
        self.size = within.n_varying
        if added is not None:
            spread = np.hypot(math.sqrt(share) * spread, added)
            # A column that varies by rounding alone stays out, unless more than that is added.
            spread *= (within.spread > 0) | (spread > within.noise)
            self.size = int(np.count_nonzero(spread))
        self.spread: Floats = spread
        self.keep: Indices | None = None if self.size == len(spread) else np.flatnonzero(spread)
        if self.keep is not None and np.isnan(spread).any():
            raise ComputationError("the statistics overflow; rescale X or the weights")
        if within.summary.moments.units is not None and ((spread > 0) & (spread < 1e-300)).any():
            raise ComputationError("a column's spread is under 1e-300; rescale X")
        self.scales: Floats = 1 / spread if self.keep is None else reciprocal(spread)
        self.noise: Floats = self.kept(within.noise * self.scales)
        if added is not None:
            self.noise *= math.sqrt(share)

    def detached(self) -> ShrunkCovariance:
        """The same covariance, safe to keep: it refers to no row in the user's memory."""
        return changed(self, within=self.within.detached())

    def kept(self, values: Floats) -> Floats:
        return values if self.keep is None else np.ascontiguousarray(values[..., self.keep])

    def widened(self, directions: Floats) -> Floats:
        """Directions over the kept columns, with zeros for the others."""
        if self.keep is None:
            return directions
        result = np.zeros((len(directions), len(self.spread)))
        result[:, self.keep] = directions
        return result

    @lazy
    def is_shrunk_throughout(self) -> bool:
        return self.added is not None and bool(self.kept(self.added).all())

    @property
    def is_wide(self) -> bool:
        """Whether to work in the space of the rows, which is then the smaller one."""
        return self.within.summary.is_wide(self.size) and (
            self.added is None or self.is_shrunk_throughout
        )

    @property
    def exact(self) -> bool:
        """Whether products come from rows, real or made up, and so resolve the least spreads."""
        return self.within.summary.source is not None or self.within.root is not None

    @property
    def resolution(self) -> float:
        return max(self.size * EPS, 0.0 if self.within.root is None else ROOT_RESOLUTION)

    @lazy
    def correlation(self) -> Floats:
        scales = self.scales if self.share == 1 else self.scales * math.sqrt(self.share)
        matrix = self.within.matrix(self.keep, scales)
        matrix.ravel()[:: self.size + 1] = 1.0
        return matrix

    def matrix(self) -> Floats:
        return self.correlation.copy()

    def compact(self) -> CompactCovariance:
        return CompactCovariance(self.correlation, self.spread)

    def residuals(self) -> Residuals | None:
        """Z over all p columns, where C = Z'Z + diag(`lift`²) on the kept ones."""
        return self.within.residuals(self.scales * math.sqrt(self.share))

    @lazy
    def lift(self) -> Floats:
        return np.zeros(self.size) if self.added is None else self.kept(self.added * self.scales)

    def in_added_units(self) -> tuple[Floats, Residuals]:
        """Return scales that make Σ = I + Z'Z (or Z'Z, if nothing is added), and that Z."""
        scales = self.scales if self.added is None else reciprocal(self.added) * (self.spread > 0)
        residuals = self.within.residuals(scales * math.sqrt(self.share))
        assert residuals is not None
        return scales, residuals

    def apply(self, directions: Floats) -> Floats:
        sums = self.within.products(self.scales * math.sqrt(self.share))
        if sums is None:
            return matmul(directions, self.correlation)
        return self.kept(sums.apply(self.widened(directions))) + directions * np.square(self.lift)

    def quadratic(self, directions: Floats) -> Floats:
        sums = self.within.products(self.scales * math.sqrt(self.share))
        if sums is None:
            return inner(self.apply(directions), directions)
        lifted = directions * self.lift
        return sums.quadratic(self.widened(directions)) + inner(lifted, lifted)


def shrink(
    within: WithinCovariance,
    alpha: float,
    target: Floats,
    ridge: float = 0.0,
    gram: Floats | None = None,
) -> ShrunkCovariance:
    """(1 − α) S + α diag(target²) + ridge × the mean variance.

    `gram` is the Gram matrix of the residuals in units of `target`, if some step has made it.
    """
    if (alpha == 0 and ridge == 0) or not target.any():
        return ShrunkCovariance(within)
    added = math.sqrt(alpha) * target
    if ridge:
        added, gram = np.hypot(added, math.sqrt(ridge) * root_mean_square(within.spread)), None
    gram = None if gram is None else gram * ((1 - alpha) / alpha)
    return ShrunkCovariance(within, 1 - alpha, added, gram=gram)
