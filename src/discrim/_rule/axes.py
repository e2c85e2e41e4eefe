"""The discriminant axes: the singular vectors of the whitened, prior-weighted class means."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim._kernels.linalg.matmul import inner, matmul
from discrim._kernels.linalg.svd import right_svd
from discrim._solve.null_space import Separators
from discrim._solve.whitener import Whitener
from discrim._types import Floats

NO_SEPARATION = 1e-13  # Of means along an axis: in standard deviations, or as a share of the most.


class Axes(NamedTuple):
    directions: Floats  # (d, p), of unit covariance, strongest first.
    variances: Floats  # Of the class means along each.

    @property
    def shares(self) -> Floats:
        return self.variances / (self.variances.sum() or 1.0)


def find_axes(
    whitener: Whitener, separators: Separators, offsets: Floats, priors: Floats, spread: Floats
) -> Axes:
    """Return every axis: min(K − 1, rank) of them."""
    count = min(len(priors) - 1, whitener.rank + len(separators.directions))
    means = np.hstack([whitener.whiten(offsets), separators.levels])
    means -= matmul(priors[None], means)
    spreads, turn = right_svd(means * np.sqrt(priors)[:, None])
    spreads = spreads[:count]
    spreads[spreads <= NO_SEPARATION * spreads.max(initial=1.0)] = 0.0
    turn = turn[: np.count_nonzero(spreads)]
    if len(turn) < count:
        turn = _complete(turn, count, whitener, separators, spread)

    regular = turn.shape[1] - len(separators.directions)
    directions = whitener.adjoint(turn[:, :regular])
    if len(separators.directions):
        directions += matmul(turn[:, regular:], separators.directions)
    directions *= _signs(standardise(directions, spread, offsets))
    return Axes(directions, np.square(spreads[: len(turn)]))


def _complete(
    turn: Floats, count: int, whitener: Whitener, separators: Separators, spread: Floats
) -> Floats:
    """Add axes that the means leave open from the features in order, so that solvers agree."""
    for column in np.flatnonzero((spread > 0) | separators.directions.any(axis=0)):
        feature = np.zeros((1, len(spread)))
        feature[0, column] = 1.0
        axis = np.hstack([whitener.whiten(feature), inner(feature, separators.directions)])
        axis /= np.abs(axis).max() or 1.0
        for _ in range(2):
            axis -= matmul(inner(axis, turn), turn)
        length = np.sqrt(np.square(axis).sum())
        if length > 1e-9:
            turn = np.concatenate([turn, axis / length])
            if len(turn) == count:
                break
    return turn


def standardise(directions: Floats, spread: Floats, offsets: Floats) -> Floats:
    """A column that separates perfectly has no spread, so the range of its means stands in."""
    return directions * np.where(spread > 0, spread, np.ptp(offsets, axis=0))


def _signs(standardised: Floats) -> Floats:
    """Make each axis's largest standardised coefficient positive; the first, among near-ties."""
    sizes = np.abs(standardised)
    leading = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(standardised[np.arange(len(sizes)), leading] < 0, -1.0, 1.0)[:, None]
