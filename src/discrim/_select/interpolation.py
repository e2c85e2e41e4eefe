"""Find the real rows among rows that were made by mixing them, as SMOTE and mixup do.

A left-out mixture lies in the span of the other rows, so it would look perfectly predictable.
"""

from __future__ import annotations

import math

import numpy as np

from discrim import _policy
from discrim._covariance.within import WithinCovariance, reciprocal
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.distances import classes_with_lines
from discrim._kernels.linalg.matmul import inner, matmul, outer
from discrim._solve.factor import descending_eigh
from discrim._types import Floats, Indices

LARGEST_SIDE = 512  # Of a class's Gram matrix. A larger class is judged by this many of its rows.


def real_rows(rows: LabelledRows, pool: WithinCovariance) -> LabelledRows | None:
    """The rows that are no mixtures of others in their class, or None if that is all of them."""
    means, mixtures = pool.summary.moments.means, []
    for members in classes_with_lines(rows.X, rows.codes, pool.spread, _policy.NEAR_COPY_GAP):
        distinct, sets = members, np.arange(len(members))
        if rows.groups is not None:  # Copies have not been merged, as they may differ in group.
            _, firsts, sets = np.unique(
                rows.take(members).merged()[1], return_index=True, return_inverse=True
            )
            distinct = members[firsts]
        corners = _corners(rows, distinct, means[rows.codes[members[0]]], reciprocal(pool.spread))
        if corners is not None:
            mixtures.append(members[~np.isin(sets, corners)])
    if not mixtures:
        return None
    return rows.take(np.delete(np.arange(len(rows.codes)), np.concatenate(mixtures)))


def _corners(rows: LabelledRows, members: Indices, mean: Floats, scales: Floats) -> Indices | None:
    """If a class's rows lie on the edges of a simplex, find its corners."""
    some = rows.X.take(np.ascontiguousarray(members[:: -(-len(members) // LARGEST_SIDE)])).adjusted(
        mean, None, scales
    )
    n, p = some.shape
    gap = _policy.NEAR_COPY_GAP
    values, vectors = descending_eigh(inner(some, some) if n <= p else outer(some, some))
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
    squares = np.square(np.delete(shares, corners, axis=0))
    return corners if _mix_pairs(squares, min(gap, (gap * (rank - 1) / 2) ** 2)) else None


def _mix_pairs(squares: Floats, tolerance: float) -> bool:
    """From each row's squared shares of the corners: whether most mix two, and not by chance."""
    count, corners = squares.shape
    ordered = np.sort(squares, axis=1)
    rest, second, first = ordered[:, :-2].sum(axis=1), ordered[:, -2], ordered[:, -1]
    if np.mean(rest < tolerance * (first + second)) <= _policy.MOSTLY:
        return False
    # Real rows gather at corners too, as sites do, and along one edge, where they differ only in
    # size. So the evidence is the rows that are clearly between two corners, on the other edges.
    ends = np.sort(np.argsort(squares[rest < tolerance * second], axis=1)[:, -2:], axis=1)
    by_edge = np.bincount(ends[:, 0] * corners + ends[:, 1], minlength=1)
    trials, hits = count - int(by_edge.max()), int(by_edge.sum() - by_edge.max())
    # Shares in a random direction come that near to a given edge with this chance.
    log_chance = (corners - 2) / 2 * math.log(tolerance)
    log_ways = math.lgamma(trials + 1) - math.lgamma(hits + 1) - math.lgamma(trials - hits + 1)
    edges = math.comb(corners, 2)
    return bool(log_ways + hits * (math.log(edges) + log_chance) < math.log(_policy.CHANCE))
