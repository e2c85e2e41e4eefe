"""A covariance as a fitted model stores it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim._kernels.linalg.matmul import matmul, outer
from discrim._memory import require_room
from discrim._record import Record
from discrim._types import Floats


@dataclass(eq=False, repr=False)
class CompactCovariance(Record):
    """A covariance that is expanded to p × p only on request.

    `core` is the covariance of x / `spread`, over the columns whose spread is not zero; or, with
    a `basis`, of the coordinates in that basis. Outside the basis the variance is 0, or 1
    with `fills_space`.
    """

    core: Floats
    spread: Floats
    basis: Floats | None = None
    fills_space: bool = False

    def expanded(self) -> Floats:
        """Entries past float64's range are infinite or zero."""
        p = len(self.spread)
        require_room(p, 2, "the model does not need its covariance")
        if self.basis is None:
            matrix, kept = np.zeros((p, p)), np.flatnonzero(self.spread)
            matrix[np.ix_(kept, kept)] = self.core
        else:
            core = self.core - self.fills_space * np.eye(len(self.core))
            matrix = outer(matmul(core, self.basis), self.basis)
            matrix.ravel()[:: p + 1] += self.fills_space
        with np.errstate(over="ignore"):
            matrix *= self.spread
            matrix *= self.spread[:, None]
        return matrix
