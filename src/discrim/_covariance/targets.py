"""The diagonal matrices T that a covariance S can be shrunk toward."""

from __future__ import annotations

import math

import numpy as np

from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._types import Floats


class Target:
    """Add a subclass to `TARGETS`, and every model and every rule for α can use it."""

    def spread(self, within: WithinCovariance) -> Floats:
        """The square roots of T's diagonal. A zero leaves that column unshrunk."""
        raise NotImplementedError

    def of_rows(self, residuals: Floats, within: WithinCovariance, units: Floats) -> Floats:
        """The diagonal of T for S = e e', for each residual e, with columns in the given units.

        T is linear in S, so this is how much of T leaves with a row.
        """
        raise NotImplementedError


class Diagonal(Target):
    """The variances themselves, so only the correlations shrink."""

    def spread(self, within: WithinCovariance) -> Floats:
        return within.spread

    def of_rows(self, residuals: Floats, within: WithinCovariance, units: Floats) -> Floats:
        return np.square(residuals * reciprocal(units))


class Identity(Target):
    """The mean variance, for every column."""

    def spread(self, within: WithinCovariance) -> Floats:
        return np.full(len(within.spread), root_mean_square(within.spread))

    def of_rows(self, residuals: Floats, within: WithinCovariance, units: Floats) -> Floats:
        size = root_mean_square(within.spread) or 1.0  # It keeps the squares in range.
        means = np.square(residuals / size).mean(axis=1, keepdims=True)
        return means * np.square(size * reciprocal(units))  # type: ignore[no-any-return]


TARGETS: dict[str, Target] = {"diagonal": Diagonal(), "identity": Identity()}


def root_mean_square(values: Floats) -> float:
    """For values that are not negative, and whose squares may overflow."""
    largest = float(values.max(initial=0.0))
    return largest and largest * math.sqrt(np.square(values / largest).mean())
