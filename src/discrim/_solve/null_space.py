"""Directions with no spread within classes, along which the class means differ.

Such a direction classifies perfectly, so dropping it as "singular" would lose the answer. It is
given a tiny spread instead, and is kept apart from the rest of the model so that its huge
weights round nothing else away.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import GAP_OVER_NOISE, WithinCovariance
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._kernels.linalg.svd import right_svd
from discrim._names import Names, listed, real_names
from discrim._policy import ENOUGH_ROWS, LUCK, MANY_COLUMNS, PROBE_ROWS
from discrim._summary.moments import Moments
from discrim._summary.summary import ClassSummary
from discrim._types import Floats, Indices
from discrim.errors import ConditioningWarning, DiscrimWarning, SeparatorWarning

SPREAD_PER_GAP = 1e-4
DOUBTFUL_GAP = 1e-3  # In noise floors: a gap that a direction of exactly no spread cannot show.


class Separators(NamedTuple):
    directions: Floats  # (s, p): they whiten the made-up spread.
    levels: Floats  # (K, s): the centred class means along them. Equal ones are exactly equal.


def no_separators(offsets: Floats) -> Separators:
    return Separators(offsets[:0], offsets[:, :0])


def find_separators(
    covariance: ShrunkCovariance, offsets: Floats, null: Floats | None, radius: float
) -> tuple[Separators, bool]:
    """Look at the dropped columns, and at the `null` directions of the correlation matrix.

    `radius` bounds the whitened means, by which errors in `null` are multiplied. Also return
    whether some direction is in doubt, for want of rows to measure it on.
    """
    within = covariance.within
    evidence = within.summary.evidence(within.n_varying)
    candidates = np.empty((0, offsets.shape[1]))
    floors, spread_per_gap = np.empty(0), SPREAD_PER_GAP
    doubtful = False
    if covariance.keep is not None and evidence >= min(within.n_varying, ENOUGH_ROWS):
        apart = np.ptp(offsets, axis=0) > GAP_OVER_NOISE * within.noise
        columns = np.flatnonzero(apart & (covariance.spread == 0))
        if len(columns) and evidence < within.n_varying:
            discrete = _discrete_columns(within.summary)
            columns = columns[discrete * _luck(within.summary.moments, columns) < LUCK]
            if discrete > MANY_COLUMNS:
                # Among many discrete columns, one may be pure only so far. Give it the spread
                # that one stray row would: strong evidence, but not proof.
                spread_per_gap = within.summary.moments.n_rows**-0.5
        candidates = np.zeros((len(columns), offsets.shape[1]))
        candidates[np.arange(len(columns)), columns] = 1.0
        floors = within.noise[columns]
    if null is not None and len(null) and evidence >= within.n_varying:
        floor = max(1.0, radius)
        points = covariance.kept(offsets * covariance.scales)
        null = matmul(right_svd(inner(points, null))[1], null)
        gaps = np.ptp(inner(points, null), axis=0)
        apart = gaps > GAP_OVER_NOISE * floor
        explained = np.sqrt(np.square(null * covariance.noise).sum(axis=1))
        unexplained = (gaps > np.maximum(DOUBTFUL_GAP * floor, explained))[~apart].any()
        doubtful = not covariance.exact and bool(unexplained)
        oblique = covariance.widened(null[apart]) * covariance.scales
        candidates = np.concatenate([candidates, oblique])
        floors = np.concatenate([floors, np.full(len(oblique), floor)])

    levels = inner(offsets, candidates)
    decisive = [
        _decide(candidates[s], levels[:, s], GAP_OVER_NOISE * floors[s], spread_per_gap)
        for s in range(len(floors))
    ]
    separators = Separators(candidates[decisive], np.ascontiguousarray(levels[:, decisive]))
    return separators, doubtful


def _discrete_columns(summary: ClassSummary) -> int:
    """The number of varying columns in which the first rows repeat a value."""
    if summary.rows is None:
        return 0
    probe = np.sort(to_dense(summary.rows.X.between(0, PROBE_ROWS)), axis=0)
    repeats = (probe[1:] == probe[:-1]).any(axis=0)
    return int(np.count_nonzero(repeats & (summary.moments.squares > 0)))


def _luck(moments: Moments, columns: Indices) -> Floats:
    """The most likely that noise could be to split the rows as each column does."""
    entropies = []
    for levels in moments.means[:, columns].T:
        counts = np.bincount(np.unique(levels, return_inverse=True)[1], moments.counts)
        entropies.append((counts * np.log(moments.n_rows / counts)).sum())
    chances: Floats = np.exp(-np.array(entropies))
    return chances


def arise_by_chance(separators: Separators, within: WithinCovariance, rank: int) -> bool:
    """Whether these are the separators of wide data, whose rows mix a few real ones.

    Oversampling by interpolation makes such rows. It leaves more directions without spread than
    there are separators, and each separator involves most of the columns.
    """
    sizes = np.abs(separators.directions * within.spread)
    involved = np.count_nonzero(sizes > 1e-6 * sizes.max(axis=1, keepdims=True), axis=1)
    return bool(
        within.n_varying - rank > np.count_nonzero(involved)
        and involved.max(initial=0) > max(within.n_varying / 2, MANY_COLUMNS)
    )


def _decide(direction: Floats, levels: Floats, least_gap: float, spread_per_gap: float) -> bool:
    """Merge levels that differ by rounding, and scale both arguments in place."""
    order = np.argsort(levels)
    gaps = np.diff(levels[order])
    steps = gaps > least_gap
    if not steps.any():
        return False
    group = np.concatenate([[0], np.cumsum(steps)])
    levels[order] = (np.bincount(group, levels[order]) / np.bincount(group))[group]
    spread = spread_per_gap * gaps[steps].min()
    direction /= spread
    levels /= spread
    return True


def notices_for(
    separators: Separators, spread: Floats, names: Names | None, doubtful: bool
) -> list[DiscrimWarning]:
    notices: list[DiscrimWarning] = []
    if len(separators.directions):
        notices.append(separator_warning(separators, spread, names))
    if doubtful:
        notices.append(
            ConditioningWarning(
                "some combination of columns has too little spread for one pass over the rows to "
                "measure, so the results may be inaccurate; use `fit`, a shrinkage, or fewer columns"
            )
        )
    return notices


def separator_warning(
    separators: Separators, spread: Floats, names: Names | None
) -> SeparatorWarning:
    names = real_names(names)
    sizes = np.abs(separators.directions * np.where(spread > 0, spread, 1.0))
    found = []
    for size in sizes:
        columns = np.flatnonzero(size > 1e-6 * size.max()).tolist()
        shown = listed([repr(names[j]) if names else str(j) for j in columns])
        found.append(f"column {shown}" if len(columns) == 1 else f"a mix of columns {shown}")
    return SeparatorWarning(
        f"constant within classes but different between them: {listed(found, separator='; ')}. "
        "This decides the prediction; if it is a leaked label, drop it"
    )
