"""Find the real rows among rows that were made by mixing them, as SMOTE and mixup do.

A left-out mixture lies in the span of the other rows, so it would look perfectly predictable.
"""

from __future__ import annotations

import numpy as np

from discrim import _policy
from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._data.rows import LabelledRows
from discrim._kernels.linalg.cholesky import invert_factor
from discrim._kernels.linalg.matmul import inner, matmul, outer
from discrim._solve.factor import descending_eigh
from discrim._types import Floats, Indices

LARGEST_SIDE = 512  # Of a class's Gram matrix. A larger class is judged by this many of its rows.


def real_rows(rows: LabelledRows, pool: WithinCovariance) -> LabelledRows | None:
    """The rows that are no mixtures of others in their class, or None if that is all of them."""
    means, scales, keep = pool.summary.moments.means, reciprocal(pool.spread), None
    order, start = np.argsort(rows.codes, kind="stable"), 0
    for k, count in enumerate(np.bincount(rows.codes).tolist()):
        members, start = order[start : start + count], start + count
        corners = _corners(rows, members, means[k], scales) if count > 5 else None
        if corners is not None:
            keep = np.ones(len(order), bool) if keep is None else keep
            keep[members] = np.isin(np.arange(count), corners)
    return None if keep is None else rows.take(np.flatnonzero(keep))


def _corners(rows: LabelledRows, members: Indices, mean: Floats, scales: Floats) -> Indices | None:
    """If a class's rows lie on the edges of a simplex, find its corners."""
    some = rows.X.take(np.ascontiguousarray(members[:: -(-len(members) // LARGEST_SIDE)])).adjusted(
        mean, None, scales
    )
    n, p = some.shape
    matrix = inner(some, some) + 1 if n <= p else outer(some, some)  # The 1 fills the mean's place.
    gap = _policy.NEAR_COPY_GAP
    if invert_factor(matrix.copy(), np.zeros(len(matrix)), False, gap**-2, np.inf)[1] == len(
        matrix
    ):
        return None  # Most classes are too well conditioned to have a gap in their spectrum.
    values, vectors = descending_eigh(matrix - (n <= p))
    ranks = np.flatnonzero((values[1:] < gap * values[:-1]) & (values[:-1] > 1e-10 * values[0])) + 1
    ranks = ranks[(ranks > 1) & (ranks < min(n - 3, p))]
    if not len(ranks):
        return None
    rank = int(ranks[(values[ranks] / values[ranks - 1]).argmin()])
    axes = matmul(vectors[:rank], some) / np.sqrt(values[:rank, None]) if n <= p else vectors[:rank]
    points = inner(
        rows.X.take(members).adjusted(mean, None, scales), axes / np.sqrt(values[:rank, None] / n)
    )

    # The longest point is a corner. So is the longest that is left once it is projected out.
    points = np.column_stack([points, np.ones(len(points))])
    corners, shares = np.empty(rank + 1, np.intp), np.zeros(points.shape)
    for step in range(rank + 1):
        corners[step] = corner = np.square(points).sum(axis=1).argmax()
        along = inner(points, points[corner, None]) / (np.square(points[corner]).sum() or 1.0)
        points -= along * points[corner]
        shares -= along * shares[corner]
        shares[:, step] = along[:, 0]
    # `shares` now mixes the corners into each row. A made-up row mixes two, where real rows of
    # low rank mix all. The fewer the corners, the nearer to an edge a real row falls by chance.
    squares = np.sort(np.square(np.delete(shares, corners, axis=0)), axis=1)
    on_edges = squares[:, :-2].sum(axis=1) < min(gap, (gap * (rank - 1) / 2) ** 2) * squares[
        :, -2:
    ].sum(axis=1)
    return corners if on_edges.mean() > _policy.MOSTLY else None
