"""Count how much independent evidence some rows hold about the covariance.

The count is (Σw)² / Σw² over the independent units, less the number of classes. A unit is a
distinct row; or the rows of one class in one group, whether the groups were given or were found
as near-copies. In a table of a few discrete columns, rows repeat by chance, and each one counts.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discrim import _policy
from discrim._data.rows import LabelledRows
from discrim._kernels.data.distinct import surely_differ
from discrim._kernels.lda.scatter import to_dense
from discrim._summary.moments import Moments
from discrim._summary.near_copies import (
    TABLE_ENTRIES,
    agree_by_chance,
    near_copy_groups,
    near_copy_spread,
)
from discrim._types import Floats, Indices, Mask


class Evidence(NamedTuple):
    dof: float
    is_ample: bool
    # Where it is not ample and the rows are at hand: the rows to hold out, with their groups.
    units: LabelledRows | None = None


def count_evidence(moments: Moments, rows: LabelledRows | None, enough: float) -> Evidence:
    """Count until there are `enough` degrees of freedom. An ample count is the plain one."""
    classes = len(moments.classes)
    ample = Evidence(max(moments.total, moments.n_rows) - classes, True)
    needed = (enough + classes) * (1 - 1e-9)  # Rounding in the weights must not decide.
    if rows is None:
        count = moments.effective_rows
        return ample if count >= needed else Evidence(count - classes, False)
    if rows.groups is None:
        if surely_differ(rows.X, rows.codes, rows.weights, needed):
            if near_copy_spread(moments, rows, needed) is None:
                return ample
        elif min(len(rows.codes) / 8, moments.total) > needed and _is_table(
            _some(rows, 4 * needed)
        ):
            return ample  # A large table need not be read to its end.
    units, _, count = independent_units(moments, rows)
    if count >= needed:
        return ample
    if rows.groups is not None and in_one_group(units).all():
        # No group can be held out, so the groups tell nothing of how the model generalises, and
        # rows are held out instead. That is never ample: a stream must keep its rows for the
        # groups that may follow.
        units, _, count = independent_units(moments, replace(rows, groups=None))
    return Evidence(count - classes, False, units)


def in_one_group(rows: LabelledRows) -> Mask:
    """By class: whether one of the numbered groups leaves it less than a fold's weight to fit."""
    assert rows.groups is not None
    classes, largest = len(rows.classes), np.zeros(len(rows.classes))
    pairs, pair_of_row = np.unique(rows.groups * classes + rows.codes, return_inverse=True)
    np.maximum.at(largest, pairs % classes, np.bincount(pair_of_row, rows.weights))
    return (rows.totals - largest) * _policy.FOLDS < rows.totals * (1 - 1e-9)


def independent_units(
    moments: Moments, rows: LabelledRows
) -> tuple[LabelledRows, Indices | None, float]:
    """Return the rows to hold out, which of them each row went into, and their effective count."""
    if rows.groups is None:
        distinct, unit_of_row = rows.merged()
        count = _effective(distinct.weights, len(distinct.codes))
        if count < moments.total * (1 - 1e-9) and _is_table(distinct):
            return _one_copy_each(distinct), None, moments.total
        leaders = near_copy_groups(moments, distinct)
        if leaders is None:
            return distinct, unit_of_row, count
        rows = replace(distinct, groups=leaders)
    else:
        rows, unit_of_row = rows.positive()
    assert rows.groups is not None
    groups = np.unique(rows.groups, return_inverse=True)[1]
    pairs = np.unique(groups * len(rows.classes) + rows.codes, return_inverse=True)[1]
    return (
        replace(rows, groups=groups),
        unit_of_row,
        _effective(np.bincount(pairs, rows.weights), 0),
    )


def _effective(weights: Floats | Indices | None, count: int) -> float:
    return count if weights is None else float(weights.sum() ** 2 / np.square(weights).sum())


def _some(rows: LabelledRows, count: float) -> LabelledRows:
    return rows.evenly(count).merged()[0]


def _is_table(distinct: LabelledRows) -> bool:
    values = to_dense(distinct.evenly(max(16, TABLE_ENTRIES / distinct.X.shape[1])).X)
    return agree_by_chance(values, len(distinct.codes))


def _one_copy_each(table: LabelledRows) -> LabelledRows:
    """In a table each copy is evidence, so a cell is held out in parts: one a fold at most."""
    weights = np.ones(len(table.codes)) if table.weights is None else table.weights
    parts = np.ceil(weights * (1 - 1e-9)).clip(1, _policy.FOLDS).astype(np.intp)
    rows = table.relabelled(table.classes, table.codes, weights / parts)
    return rows.take(np.arange(len(parts)).repeat(parts))
