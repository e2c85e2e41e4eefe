"""Count how much independent evidence some rows hold about the covariance.

The count is (Σw)² / Σw² over the independent units, less the number of classes. A unit is a
distinct row; or the rows of one class in one group, whether the groups were given or were found
as near-copies.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discrim import _policy
from discrim._data.rows import LabelledRows
from discrim._kernels.data.distinct import surely_differ
from discrim._kernels.lda.repeats import link_near_copies
from discrim._kernels.lda.scatter import to_dense
from discrim._summary.moments import Moments
from discrim._types import Floats, Indices

FIRST_PROBES, MORE_PROBES = 4, 32  # Rows that are tried for near-copies, before all of them are.
TABLE_ENTRIES = 2**21  # Of the rows from which the shares of each column's values are taken.


class Evidence(NamedTuple):
    dof: float
    is_ample: bool
    # Where it is not ample and the rows are at hand: the rows to hold out, with their groups.
    units: LabelledRows | None = None
    unit_of_row: Indices | None = None  # Where copies were merged. -1 for a row of no weight.


def count_evidence(moments: Moments, rows: LabelledRows | None, enough: float) -> Evidence:
    """Count until there are `enough` degrees of freedom. An ample count is the plain one."""
    classes = len(moments.classes)
    ample = Evidence(max(moments.total, moments.n_rows) - classes, True)
    needed = (enough + classes) * (1 - 1e-9)  # Rounding in the weights must not decide.
    if rows is None:
        count = moments.total**2 / moments.squared_total
        return ample if count >= needed else Evidence(count - classes, False)
    if rows.groups is None and surely_differ(rows.X, rows.codes, rows.weights, needed):
        if not _has_near_copies(moments, rows):
            return ample
    elif (
        rows.groups is None
        and len(rows.codes) > 8 * needed
        and moments.total >= needed
        and _is_table(_some(rows, 4 * needed))
    ):
        return ample  # A large table need not be read to its end.
    units, unit_of_row, count = independent_units(moments, rows)
    return ample if count >= needed else Evidence(count - classes, False, units, unit_of_row)


def independent_units(
    moments: Moments, rows: LabelledRows
) -> tuple[LabelledRows, Indices | None, float]:
    """Return the rows to hold out, which of them each row went into, and their effective count."""
    if rows.groups is None:
        distinct, unit_of_row = rows.merged()
        count = _effective(distinct.weights, len(distinct.codes))
        if count < moments.total * (1 - 1e-9) and _is_table(distinct):
            return _one_copy_each(distinct), None, moments.total
        if not _has_near_copies(moments, distinct):
            return distinct, unit_of_row, count
        _, leaders = _link(moments, distinct, len(distinct.codes), label=True)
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
    """The distinct ones among evenly spaced rows."""
    rows = rows if rows.weights is None else rows.positive()[0]
    return rows.take(np.arange(0, len(rows.codes), max(1, int(len(rows.codes) / count)))).merged()[
        0
    ]


def _is_table(distinct: LabelledRows) -> bool:
    """Whether chance explains that rows repeat, as it does in a table of a few discrete columns.

    That is so if two of these rows would be expected to agree in every column.
    """
    n, p = distinct.X.shape
    values = to_dense(distinct.X.take(np.arange(0, n, -(-n // max(16, TABLE_ENTRIES // p)))))
    values.sort(axis=0)
    places = np.arange(len(values))[:, None]
    starts = np.maximum.accumulate(places[1:] * (values[1:] != values[:-1]), axis=0)
    equal_pairs = len(values) + 2 * (places[1:] - starts).sum(axis=0)
    return bool(np.log(equal_pairs / len(values) ** 2).sum() + 2 * math.log(n) > 1e-9)


def _one_copy_each(table: LabelledRows) -> LabelledRows:
    """In a table each copy is evidence, so a cell is held out in parts: one a fold at most."""
    weights = np.ones(len(table.codes)) if table.weights is None else table.weights
    parts = np.ceil(weights * (1 - 1e-9)).clip(1, _policy.FOLDS).astype(np.intp)
    rows = table.relabelled(table.classes, table.codes, weights / parts)
    return rows.take(np.arange(len(parts)).repeat(parts))


def _link(
    moments: Moments, rows: LabelledRows, probes: int, label: bool = False
) -> tuple[float, Indices]:
    return link_near_copies(
        rows.X, rows.codes, rows.weights, moments.lengths, probes,
        _policy.NEAR_COPY_GAP, _policy.NEAREST_SHARE, label,
    )  # fmt: skip


def _has_near_copies(moments: Moments, rows: LabelledRows) -> bool:
    return (
        len(rows.codes) <= _policy.MOST_ROWS_PER_COLUMN * moments.n_features
        and _link(moments, rows, FIRST_PROBES)[0] > 0
        and _link(moments, rows, MORE_PROBES)[0] > _policy.MOSTLY / 2
        and _link(moments, rows, len(rows.codes), label=True)[0] > _policy.MOSTLY
    )
