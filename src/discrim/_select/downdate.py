"""The algebra of leaving one row out, which cross-validation and `leave_one_out` share.

Take a row of weight w and residual e from a class of weight N. It then lies g e from its class's
mean, with g = N / (N − w), and the scatter loses w g e e'. So the covariance changes by rank one,
and Sherman and Morrison's formula gives its inverse.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim._data.rows import LabelledRows
from discrim._types import Codes, Floats, Indices, Mask

LEAST_REMAINDER = 1e-7  # A downdate that leaves less of some variance has lost the rank.


class Removal(NamedTuple):
    """For each of some rows."""

    codes: Codes
    weights: Floats
    growth: Floats  # g.
    possible: Mask  # The class and the divisor survive without the row.

    @staticmethod
    def of(rows: LabelledRows, part: slice | Indices, divisor: float) -> Removal:
        codes = rows.codes[part]
        weights = np.ones(len(codes)) if rows.weights is None else rows.weights[part]
        totals = rows.totals[codes]
        possible = (totals - weights > LEAST_REMAINDER * totals) & (weights < divisor)
        weights = weights * possible
        return Removal(codes, weights, totals / (totals - weights), possible)


def amplification(loss: Floats, leverage: Floats) -> tuple[Floats, Mask]:
    """β in (Σ − loss e e')⁻¹ = Σ⁻¹ + β Σ⁻¹e e'Σ⁻¹, and where it can be trusted.

    The leverage is e'Σ⁻¹e.
    """
    remainder = 1 - loss * leverage
    sound = remainder > LEAST_REMAINDER
    return loss / np.maximum(remainder, 1e-14), sound


def downdated_distances(
    removal: Removal, beta: Floats, leverage: Floats, cross: Floats, between: Floats
) -> tuple[Floats, Floats]:
    """Return each row's squared distances to the means, and the weight of Σ⁻¹e in Σ'⁻¹(x − μ).

    With δ the row's own class mean less each class mean, `cross` is e'Σ⁻¹δ and `between` is
    δ'Σ⁻¹δ. The distances still use the full-data divisor.
    """
    stretch = np.ones(cross.shape)
    stretch[np.arange(len(cross)), removal.codes] = removal.growth
    along = stretch * leverage[:, None] + cross
    distances = stretch * (along + cross) + between + beta[:, None] * np.square(along)
    return distances, stretch + beta[:, None] * along
