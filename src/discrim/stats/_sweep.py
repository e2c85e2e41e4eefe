"""The sweep operator on the within-class correlation matrix.

With the columns S swept, the diagonal holds each other column's residual variance given S, and
minus the inverse's diagonal on S. A sweep is a rank-one change, so the changes are kept as a list
and a row is built only for its pivot: no p × p matrix is rewritten, and wide data needs none.

The total scatter is not swept, since F would be a difference of large numbers. Its low-rank part,
the class means, is carried along and rescaled so that a column's squared length is its partial
sum of squares between classes.
"""

from __future__ import annotations

import math

import numpy as np

from discrim._kernels.linalg.matmul import matmul
from discrim._types import EPS, Floats, Mask
from discrim.stats._study import Study

ROUNDINGS = 16  # Of each correlation, which a regression's coefficients then amplify.


class Sweep:
    def __init__(self, study: Study, tolerance: float) -> None:
        self._study = study
        self._between = study.between.copy()
        self._diagonal = (study.within.spread > 0) * 1.0
        p = len(self._diagonal)
        self._changes, self._pivots, self._count = np.empty((8, p)), np.empty(8), 0
        self._noise = np.square(study.within.noise * study.covariance.scales) + ROUNDINGS * EPS
        self._tolerance = tolerance
        self._floor = np.maximum(self._noise, tolerance)  # A residual variance that counts as none.
        self.order: list[int] = []
        self.inside: Mask = np.zeros(p, bool)
        self._log_wilks = 0.0

    @property
    def wilks_lambda(self) -> float:
        return math.exp(self._log_wilks) if self.order else 1.0

    @property
    def free(self) -> Mask:
        """The columns outside that the selected ones do not determine."""
        return self._diagonal > self._floor

    def between_over_floor(self) -> Floats:
        """Large where the class means differ along a residual that is too small to use."""
        return np.square(self._between).sum(axis=0) / self._floor  # type: ignore[no-any-return]

    def odds(self) -> Floats:
        """1 / partial lambda − 1, to enter a free column or to remove a selected one; else 0."""
        squares = np.square(self._between).sum(axis=0)
        odds = np.zeros(len(squares))
        np.divide(squares, np.abs(self._diagonal), out=odds, where=self.inside | self.free)
        odds[self.inside] /= np.maximum(1 - odds[self.inside], EPS)
        return odds

    def enter(self, column: int) -> bool:
        """Return False if what is left of the column proves to be rounding."""
        row = self._row(column)
        inherited = (np.square(row) * self._noise)[self.inside].sum()
        self._floor[column] = max(self._floor[column], self._noise[column] + inherited)
        if self._diagonal[column] <= self._floor[column]:
            return False
        self._pivot(column, row, 1)
        self.order.append(column)
        return True

    def remove(self, column: int) -> None:
        self._pivot(column, self._row(column), -1)
        self.order.remove(column)
        self._floor = np.maximum(self._noise, self._tolerance)

    def _row(self, column: int) -> Floats:
        """A row of the swept matrix, apart from its diagonal entry."""
        row = self._study.correlations_with(column)
        if self._count:
            changes = self._changes[: self._count]
            row -= matmul((changes[:, column] / self._pivots[: self._count])[None], changes)[0]
        return row

    def _pivot(self, column: int, change: Floats, sign: int) -> None:
        """A − v v' / pivot, where v is the pivot's row with `sign` taken from the pivot."""
        pivot, means = float(self._diagonal[column]), self._between[:, column].copy()
        change[column] = pivot - sign
        self._diagonal -= np.square(change) / pivot
        self._diagonal[column] = -1 / pivot
        self._between -= means[:, None] * (change / pivot)
        self._between[:, column] = means * (sign / pivot)

        # The classes' own block has become I + m m' / pivot. Bring it back to I.
        growth = max(float(np.square(means).sum()) / pivot, EPS - 1)
        root = math.sqrt(1 + growth)
        along = matmul(means[None], self._between)
        self._between -= means[:, None] * (along / (pivot * root * (1 + root)))
        self._log_wilks -= math.log1p(growth)

        if self._count == len(self._pivots):
            self._changes = np.concatenate([self._changes, np.empty_like(self._changes)])
            self._pivots = np.concatenate([self._pivots, np.empty_like(self._pivots)])
        self._changes[self._count], self._pivots[self._count] = change, pivot
        self._count += 1
        self.inside[column] = sign > 0
