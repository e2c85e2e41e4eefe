"""Solve with a large, sparse, shrunk covariance, at a cost a step that follows the non-zeros.

The work is in the space of the rows, on G = ZZ'. Blocks of vectors are columns here, so that a
non-zero meets one cache line of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._kernels.data import sparse
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.linalg.matmul import matmul
from discrim._solve.iterative import SCORE_ERROR
from discrim._types import Floats

LINE = 8  # Blocks are padded to whole vectors of this many columns.


class SparseGram:
    """Z = roots × (X less its class means) × scales. The means come off in sample space."""

    def __init__(self, within: WithinCovariance, scales: Floats) -> None:
        rows = within.summary.rows
        assert rows is not None
        n = len(rows.codes)
        self._X, self._codes, self._roots = rows.X, rows.codes, within.row_roots()[:, None]
        self.scales = scales * (within.spread > 0)
        self._transposed = DataMatrix.of_sparse_rows(
            *sparse.transposed(rows.X, np.square(self.scales)), n
        )
        # Its product with a block gives each class's weighted mean of the block's rows.
        order, squares = np.argsort(rows.codes, kind="stable"), np.square(self._roots[:, 0])
        shares = (squares / np.bincount(rows.codes, squares)[rows.codes])[order]
        starts = np.append(0, np.cumsum(np.bincount(rows.codes)))
        self._averages = DataMatrix.of_sparse_rows(shares, order, starts, n)

    def _centred(self, block: Floats) -> Floats:
        block -= sparse.times(self._averages, block)[self._codes]
        return block

    def image(self, loads: Floats) -> Floats:
        """scales × Z'v, which gives weights on the columns of X."""
        centred = self._centred(loads / self._roots)
        centred *= np.square(self._roots)
        return sparse.times(self._transposed, centred)

    def rows_times(self, weights: Floats) -> Floats:
        """Z u, for weights = scales × u."""
        block = self._centred(sparse.times(self._X, weights))
        block *= self._roots
        return block

    def loads(self, points: Floats) -> Floats:
        """Z x for each point, which is a row in the scaled units."""
        weights = np.zeros((points.shape[1], -(-len(points) // LINE) * LINE))
        np.multiply(points.T, self.scales[:, None], out=weights[:, : len(points)])
        return self.rows_times(weights)

    @staticmethod
    def times_rows(X: DataMatrix, weights: Floats, centre: Floats) -> Floats:
        """(X − centre) weights, for other sparse rows."""
        return sparse.times(X, weights) - matmul(centre[None], weights)


def shifted_solutions(
    gram: SparseGram, start: Floats, shifts: Floats, observe: Callable[[Floats, Floats], Floats]
) -> Iterator[tuple[Floats, Floats]]:
    """Solve (G + shift I) x = start for every shift and column, by Lanczos's method.

    No solution is stored. Each step yields `observe(x, gram.image(x))`, which must be linear, for
    each shift; and the lengths of the residuals. The shifts share every product with G, since
    they change only the small tridiagonal system, whose factors grow by one entry a step.
    """
    beside = np.sqrt(np.square(start).sum(axis=0))
    vector, before = start * reciprocal(beside), np.zeros(start.shape)
    loads, inverse = np.tile(beside, (len(shifts), 1)), np.zeros((len(shifts), len(beside)))
    direction = solution = np.zeros(())
    while True:
        image = gram.image(vector)
        following = gram.rows_times(image)
        following -= beside * before
        diagonal = (following * vector).sum(axis=0)
        following -= diagonal * vector
        inverse = 1 / (diagonal + shifts[:, None] - np.square(beside) * inverse)
        direction = (observe(vector, image) - beside * direction) * inverse[:, None]
        solution = solution + loads[:, None] * direction
        beside = np.sqrt(np.square(following).sum(axis=0))
        loads = -beside * inverse * loads
        yield solution, np.abs(loads)
        following *= reciprocal(beside)
        before, vector = vector, following


def solve_sparse(covariance: ShrunkCovariance, points: Floats) -> Floats | None:
    """points Σ⁻¹, or None if the scores are not accurate in time. Here Σ = I + Z'Z."""
    assert covariance.added is not None
    scales = reciprocal(covariance.added) * (covariance.spread > 0)
    root = np.sqrt(covariance.share)
    result, count = points * scales, len(points)
    gram = SparseGram(covariance.within, scales * root)
    start, lengths = gram.loads(result), np.square(result).sum(axis=1)
    steps = shifted_solutions(gram, start, np.ones(1), lambda loads, _: loads)
    for _, ((solution,), (residuals,)) in zip(range(100 + len(start) // 4), steps, strict=False):
        # A residual bounds the error of its solution in the norm of Σ.
        radii = np.sqrt(np.abs(lengths - (solution * start).sum(axis=0)[:count]))
        errors = residuals[:count]
        if errors[:-1].max() * (1 + radii[:-1].max()) < SCORE_ERROR > errors[-1] / (1 + radii[-1]):
            result *= scales
            result -= gram.image(solution).T[:count] / (root or 1.0)
            return result
    return None
