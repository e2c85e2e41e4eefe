"""What to make of directions with little or no spread within classes.

Where the class means differ along a direction of no spread, it classifies perfectly, and dropping
it as "singular" would lose the answer. Such a separator is given a small spread instead, and is
kept apart from the rest of the model so that its huge weights round nothing else away.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from discrim import _policy
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import GAP_OVER_NOISE, WithinCovariance
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._kernels.linalg.svd import right_svd, svd
from discrim._names import Names, listed, real_names
from discrim._solve.factor import Factors, project_out
from discrim._summary.summary import ClassSummary
from discrim._types import Floats, Indices, Mask
from discrim.errors import ConditioningWarning, DiscrimWarning, SeparatorWarning

SPREAD_PER_GAP = 1e-4  # The textbook model's stand-in for no spread at all.
PROBE_ROWS = 32
DOUBTFUL_GAP = 1e-3  # In noise floors: a gap that a direction of exactly no spread cannot show.


class NullTest(NamedTuple):
    thin: float = 0.0  # A standardised spread under which a direction must earn its place.
    # Set by the default, whose separators get the spread of one stray row, at this temperature.
    temperature: float | None = None
    cuts: bool = False  # Drop the thin directions with no test.


TEXTBOOK = NullTest()


class Separators(NamedTuple):
    directions: Floats  # (s, p): they whiten the made-up spread.
    levels: Floats  # (K, s): the centred class means along them. Equal ones are exactly equal.


def no_separators(offsets: Floats) -> Separators:
    return Separators(offsets[:0], offsets[:, :0])


def without_chance_directions(
    covariance: ShrunkCovariance, factors: Factors, thin: float
) -> Factors:
    """Drop the thinnest directions, as many as add no more than chance to the others' separation.

    Rounding in the data makes such directions. Kept, they would multiply any later drift by 1e5.
    """
    whitening, moments = factors.whitening, covariance.within.summary.moments
    long = np.square(whitening).sum(axis=1) * thin * thin > 1e-4
    if not long.any():
        return factors
    _, lengths, axes = svd(whitening[long])
    whitening = np.concatenate([whitening[~long], (lengths[:, None] * axes)[::-1]])
    kept = len(whitening) - int(np.count_nonzero(lengths * thin > 1))

    # Bartlett's form of the partial F test: each direction's share of −ln Λ, given those before.
    shares, dof = moments.totals / moments.total, covariance.within.summary.evidence.dof
    means = covariance.kept(moments.centred_means(shares)[:-1] * covariance.scales)
    between = inner(whitening, means * np.sqrt(shares)[:, None])
    rest, gains = between[kept:], []
    spreads, turn = right_svd(between[:kept]) if kept else (np.empty(0), between[:0])
    for _ in range(len(rest)):
        rest = rest - matmul(inner(rest, turn) * (1 - 1 / np.hypot(1, spreads)), turn)
        spreads = np.sqrt(np.square(rest[:1]).sum(axis=1))
        turn, rest = rest[:1] / (spreads[0] or 1.0), rest[1:]
        gains.append(math.log1p(spreads[0] ** 2))
    for start in range(len(gains)):
        freedom = (len(gains) - start) * (len(shares) - 1)
        ratio = max(1.0, (dof - kept - start) * sum(gains[start:]) / freedom)
        if freedom / 2 * (math.log(ratio) + 1 - ratio) > math.log(
            _policy.CHANCE
        ):  # Chernoff's bound.
            count = kept + start
            return factors._replace(whitening=project_out(whitening[:count], whitening[count:]))
    return factors


def _flat_columns(within: WithinCovariance) -> Indices:
    """The columns that are constant within classes, and differ between them."""
    flat = np.flatnonzero(within.spread == 0)
    gaps = np.ptp(within.summary.moments.means[:, flat], axis=0)
    return flat[gaps > GAP_OVER_NOISE * within.noise[flat]]  # type: ignore[no-any-return]


def _luck(summary: ClassSummary, columns: Indices, sizes: Floats | Indices) -> Floats:
    """The most likely that noise could be to split classes of these sizes as each column does."""
    entropies = []
    for levels in summary.moments.means[:, columns].T:
        counts = np.bincount(np.unique(levels, return_inverse=True)[1], sizes)
        entropies.append((counts * np.log(sizes.sum() / counts)).sum())
    chances: Floats = np.exp(-np.array(entropies))
    return chances


def _independent_rows(summary: ClassSummary) -> float:
    return summary.evidence.dof + len(summary.moments.classes)


def without_proven_separators(within: WithinCovariance, target: Floats) -> Floats:
    """The default's target: none for a separator, unless luck may have made it one."""
    if within.n_varying == len(target) or not len(columns := _flat_columns(within)):
        return target
    summary, moments, target = within.summary, within.summary.moments, target.copy()
    rows = _independent_rows(summary)
    lucky = (
        within.n_varying * _luck(summary, columns, moments.totals * (rows / moments.total))
        > _policy.LUCK
    )
    stray = np.ptp(moments.means[:, columns], axis=0) / math.sqrt(rows)
    target[columns] = lucky * np.where(target[columns] > 0, target[columns], stray)
    return target


def _textbook_columns(within: WithinCovariance, columns: Indices) -> tuple[Indices, float]:
    """The flat columns that count with a given shrinkage, and their spread for a unit gap."""
    summary, (least_dof, many_columns) = within.summary, _policy.TEXTBOOK_LEAST
    dof = summary.distinct_dof(within.n_varying)
    if dof >= within.n_varying or not len(columns):
        return columns, SPREAD_PER_GAP
    if dof < least_dof:
        return columns[:0], SPREAD_PER_GAP
    discrete = 0  # The varying columns in which the first rows repeat a value.
    if summary.rows is not None:
        probe = np.sort(to_dense(summary.rows.X.between(0, PROBE_ROWS)), axis=0)
        discrete = int(
            np.count_nonzero((probe[1:] == probe[:-1]).any(axis=0) & (summary.moments.squares > 0))
        )
    columns = columns[discrete * _luck(summary, columns, summary.moments.counts) < _policy.LUCK]
    return columns, summary.moments.n_rows**-0.5 if discrete > many_columns else SPREAD_PER_GAP


def find_separators(
    covariance: ShrunkCovariance,
    offsets: Floats,
    null: Floats | None,
    radius: float,
    test: NullTest,
    among: Mask | None = None,
) -> tuple[Separators, bool]:
    """Look at the dropped columns, and at the `null` directions of the correlation matrix.

    `radius` bounds the whitened means, by which errors in `null` are multiplied. Also return
    whether some direction is in doubt, for want of rows to measure it on.
    """
    within, doubtful = covariance.within, False
    columns = _flat_columns(within)
    columns = columns[(covariance.spread == 0 if among is None else among)[columns]]
    if test.temperature is None:
        columns, spread_per_gap = _textbook_columns(within, columns)
        if within.summary.distinct_dof(within.n_varying) < within.n_varying:
            null = None  # With too few rows, some mix of columns always separates.
    else:
        # The spread of one stray row. The temperature may weaken it, but not to worse odds than
        # the n to 1 that n rows with no stray have earned.
        rows = _independent_rows(within.summary)
        spread_per_gap = max(rows, 2 * test.temperature * math.log(rows)) ** -0.5
    candidates, floors = np.zeros((len(columns), offsets.shape[1])), within.noise[columns]
    candidates[np.arange(len(columns)), columns] = 1.0
    if null is not None and len(null):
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
                "measure, so the results may be inaccurate; use `fit`, a shrinkage, "
                "or fewer columns"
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
