"""The diagonal matrices T that a covariance S can be shrunk toward."""

from __future__ import annotations

import math

import numpy as np

from discrim._covariance.within import GAP_OVER_NOISE, WithinCovariance, reciprocal
from discrim._types import Floats


class Target:
    """Add a subclass to `TARGETS`, and every model and every rule for α can use it."""

    needs_ranges = False
    leaks_labels = False  # T holds so much of each row that a left-out one must leave T too.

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

    leaks_labels = True

    def spread(self, within: WithinCovariance) -> Floats:
        return within.spread

    def of_rows(self, residuals: Floats, within: WithinCovariance, units: Floats) -> Floats:
        return np.square(residuals * reciprocal(units))


class Identity(Target):
    """The mean variance, for every column."""

    def _units(self, within: WithinCovariance) -> Floats:
        """In these, T is the mean variance times I. A column with none is left out."""
        return np.ones(len(within.spread))

    def spread(self, within: WithinCovariance) -> Floats:
        units = self._units(within)
        return units * root_mean_square(within.spread[units > 0] / units[units > 0])

    def of_rows(self, residuals: Floats, within: WithinCovariance, units: Floats) -> Floats:
        spread = self.spread(within)
        squares = np.square(residuals * reciprocal(spread)).sum(axis=1, keepdims=True)
        return squares * (np.square(spread * reciprocal(units)) / max(np.count_nonzero(spread), 1))  # type: ignore[no-any-return]


class Range(Identity):
    """The same, with each column measured by its range. Rare values then stay small."""

    needs_ranges = True

    def _units(self, within: WithinCovariance) -> Floats:
        ranges = within.summary.half_ranges
        return ranges * ((within.spread > 0) | (ranges > GAP_OVER_NOISE * within.noise))


TARGETS: dict[str, Target] = {"diagonal": Diagonal(), "identity": Identity(), "range": Range()}


def root_mean_square(values: Floats) -> float:
    """For values that are not negative, and whose squares may overflow."""
    largest = float(values.max(initial=0.0))
    return largest and largest * math.sqrt(np.square(values / largest).mean())
