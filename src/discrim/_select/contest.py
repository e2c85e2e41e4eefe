"""Pick the best of some candidates by their held-out scores. Every search ends here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discrim import _policy
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.held_out import judge
from discrim._types import Codes, Floats

TIE = 1 + 1e-6  # Brier scores this close are equal, so that rounding does not choose.


class HeldOut(NamedTuple):
    scores: Floats  # By candidate, class and row: −½ (distance² + ln det), without the priors.
    codes: Codes
    weights: Floats | None

    @staticmethod
    def of(scores: Floats, rows: LabelledRows) -> HeldOut:
        return HeldOut(scores, rows.codes, rows.weights)

    @staticmethod
    def joined(folds: Sequence[HeldOut]) -> HeldOut:
        weights = [fold.weights for fold in folds if fold.weights is not None]
        return HeldOut(
            np.concatenate([fold.scores for fold in folds], axis=2),
            np.concatenate([fold.codes for fold in folds]),
            np.concatenate(weights) if weights else None,
        )


class Winner(NamedTuple):
    place: int
    temperature: float
    brier: float
    inflation: float = 0.0


def best_of(held_out: HeldOut, log_priors: Floats) -> Winner:
    """Give each candidate its temperature of least log-loss. The least Brier score then wins."""
    betas, briers = judge(*held_out, log_priors, _policy.WORST_MISS)
    place = first_best(briers.tolist())
    return Winner(place, rounded(1 / betas[place]), float(briers[place]))


def rounded(temperature: float) -> float:
    """Two digits are more than the data can tell, and rounding errors do not reach them."""
    return float(f"{temperature:.2g}")


def first_best(briers: Sequence[float]) -> int:
    least = min(briers) * TIE
    return next(place for place, brier in enumerate(briers) if brier <= least)
