"""Directions with no spread within classes, along which the class means differ.

Such a direction classifies perfectly, so dropping it as "singular" would lose the answer. It is
given a tiny spread instead, and is kept apart from the rest of the model so that its huge
weights round nothing else away.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim._fit.covariance import Covariance
from discrim._kernels.matmul import inner, matmul
from discrim._kernels.svd import svd
from discrim._names import listed, real_names
from discrim._types import Floats
from discrim.errors import ConditioningWarning, DiscrimWarning, SeparatorWarning

GAP_OVER_NOISE = 10  # Class means differ when they are this many noise floors apart.
SPREAD_PER_GAP = 1e-4
ENOUGH_ROWS = 20  # With this many degrees of freedom, a single column does not separate by luck.
DOUBTFUL_GAP = 1e-3  # In noise floors: a gap that a direction of exactly no spread cannot show.


class Separators(NamedTuple):
    directions: Floats  # (s, p): they whiten the made-up spread.
    levels: Floats  # (K, s): the centred class means along them. Equal ones are exactly equal.


def no_separators(offsets: Floats) -> Separators:
    return Separators(offsets[:0], offsets[:, :0])


def find_separators(
    covariance: Covariance, offsets: Floats, null: Floats | None, radius: float
) -> tuple[Separators, list[DiscrimWarning]]:
    """Look at the dropped columns, and at the `null` directions of the correlation matrix.

    `radius` bounds the whitened means, by which errors in `null` are multiplied.
    """
    within = covariance.within
    evidence = within.sample.evidence(within.n_varying)
    candidates = np.empty((0, offsets.shape[1]))
    floors = np.empty(0)
    notices: list[DiscrimWarning] = []
    if covariance.keep is not None and evidence >= min(within.n_varying, ENOUGH_ROWS):
        apart = np.ptp(offsets, axis=0) > GAP_OVER_NOISE * within.noise
        columns = np.flatnonzero(apart & (covariance.spread == 0))
        candidates = np.zeros((len(columns), offsets.shape[1]))
        candidates[np.arange(len(columns)), columns] = 1.0
        floors = within.noise[columns]
    if null is not None and len(null) and evidence >= within.n_varying:
        floor = max(1.0, radius)
        points = covariance.kept(offsets * covariance.scales)
        null = matmul(svd(inner(points, null))[2], null)
        gaps = np.ptp(inner(points, null), axis=0)
        apart = gaps > GAP_OVER_NOISE * floor
        explained = np.sqrt(np.square(null * covariance.noise).sum(axis=1))
        if (
            not covariance.exact
            and (gaps > np.maximum(DOUBTFUL_GAP * floor, explained))[~apart].any()
        ):
            notices.append(unresolved())
        oblique = covariance.widened(null[apart]) * covariance.scales
        candidates = np.concatenate([candidates, oblique])
        floors = np.concatenate([floors, np.full(len(oblique), floor)])

    levels = inner(offsets, candidates)
    decisive = [
        _decide(candidates[s], levels[:, s], GAP_OVER_NOISE * floors[s]) for s in range(len(floors))
    ]
    separators = Separators(candidates[decisive], np.ascontiguousarray(levels[:, decisive]))
    if any(decisive):
        notices.append(_warning(separators, covariance))
    return separators, notices


def _decide(direction: Floats, levels: Floats, least_gap: float) -> bool:
    """Merge levels that differ by rounding, and scale both arguments in place."""
    order = np.argsort(levels)
    gaps = np.diff(levels[order])
    steps = gaps > least_gap
    if not steps.any():
        return False
    group = np.concatenate([[0], np.cumsum(steps)])
    levels[order] = (np.bincount(group, levels[order]) / np.bincount(group))[group]
    spread = SPREAD_PER_GAP * gaps[steps].min()
    direction /= spread
    levels /= spread
    return True


def unresolved() -> ConditioningWarning:
    return ConditioningWarning(
        "some combination of columns has too little spread for one pass over the rows to "
        "measure, so the results may be inaccurate; use `fit`, a shrinkage, or fewer columns"
    )


def _warning(separators: Separators, covariance: Covariance) -> SeparatorWarning:
    names = real_names(covariance.within.sample.moments.names)
    sizes = np.abs(separators.directions * np.where(covariance.spread > 0, covariance.spread, 1.0))
    found = []
    for size in sizes:
        columns = np.flatnonzero(size > 1e-6 * size.max()).tolist()
        shown = listed([repr(names[j]) if names else str(j) for j in columns])
        found.append(f"column {shown}" if len(columns) == 1 else f"a mix of columns {shown}")
    return SeparatorWarning(
        f"constant within classes but different between them: {listed(found, separator='; ')}. "
        "This decides the prediction; if it is a leaked label, drop it"
    )
