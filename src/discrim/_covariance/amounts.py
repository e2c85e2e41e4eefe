"""Formulas for the amount of shrinkage α, from one covariance and its target."""

from __future__ import annotations

import numpy as np

from discrim._covariance.residuals import Residuals
from discrim._covariance.shrunk import ShrunkCovariance, shrink
from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.lda.scatter import row_squares
from discrim._lazy import lazy
from discrim._types import Floats
from discrim.errors import ComputationError, InvalidInputError

GRAM_ROWS = 4096  # Above this, a Gram matrix that only a norm needs is not stored.


def rows_are_gone() -> InvalidInputError:
    return InvalidInputError(
        "this shrinkage needs the rows again, and the statistics no longer hold them; "
        'use shrinkage="oas", which needs only the scatter, or a fixed amount'
    )


class InTargetUnits:
    """S in the units that make the target the identity. Columns with no target are left out."""

    def __init__(self, within: WithinCovariance, target: Floats) -> None:
        self.within, self.target = within, target
        self.scales = reciprocal(target)
        self.size = int(np.count_nonzero(target))
        self.keep = None if self.size == len(target) else np.flatnonzero(target)
        self.is_wide = within.summary.is_wide(self.size)
        self.gram: Floats | None = None  # Kept once it is made, since the solver needs it too.

    @lazy
    def trace(self) -> float:
        return float(np.square(self.within.spread * self.scales).sum())

    def kept(self, points: Floats) -> Floats:
        """Points over the columns that `second_moment` and `residuals` have."""
        return points if self.keep is None or self.is_wide else points.take(self.keep, axis=1)

    @lazy
    def residuals(self) -> Residuals:
        residuals = self.within.residuals(self.scales)
        if residuals is None:
            raise rows_are_gone()
        return residuals

    @lazy
    def second_moment(self) -> Floats:
        """ZZ' or Z'Z, whichever is smaller. They share their norm and non-zero eigenvalues."""
        if self.is_wide:
            self.gram = self.residuals.gram()
            return self.gram
        return self.within.matrix(self.keep, self.scales)

    @lazy
    def squared_norm(self) -> float:
        if self.is_wide:
            stored = self.residuals.shape[0] <= GRAM_ROWS
        else:
            stored = not self.within.summary.avoids_scatter(self.size)
        blocks = [self.second_moment] if stored else self.residuals.gram_rows()
        return sum(float(row_squares(DataMatrix.of_array(block)).sum()) for block in blocks)

    @property
    def distance(self) -> float:
        """The squared distance from S to the target, or 0 where that is only rounding."""
        distance = self.squared_norm - 2 * self.trace + self.size
        return distance if distance > 1e-14 * self.size else 0.0

    def shrunk(self, alpha: float, ridge: float) -> ShrunkCovariance:
        return shrink(self.within, alpha, self.target, ridge, self.gram)


def ledoit_wolf(scaled: InTargetUnits) -> float:
    """The sampling variance of S over its distance from the target (Ledoit and Wolf, 2004)."""
    sums = scaled.within.row_sums(scaled.scales)
    if sums is None:
        raise rows_are_gone()
    if not scaled.distance:
        return 0.0
    total = float(sums.fourth_powers())
    variance = total - scaled.squared_norm / scaled.within.effective_count()
    # From two rows the variance is zero, and its rounding must not pass for an amount.
    return min(variance / scaled.distance, 1.0) if variance > 1e-12 * total else 0.0


def oas(scaled: InTargetUnits, rows: float | None = None) -> float:
    """Chen, Wiesel, Eldar and Hero (2010), without the 2/p terms, as scikit-learn has it."""
    if not scaled.distance:
        return float(scaled.size > 1)
    if scaled.trace > 1e150:
        raise ComputationError(
            "the covariance is so far from the shrinkage target that OAS overflows"
        )
    variance = (scaled.squared_norm + scaled.trace**2) / (
        (rows or scaled.within.effective_count()) + 1
    )
    return min(variance / scaled.distance, 1.0)
