"""scikit-learn's rules for the covariance, in terms of the core's steps."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from discrim._covariance.amounts import InTargetUnits, ledoit_wolf, shrink, target_spread
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import WithinCovariance, pooled
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.scatter import to_dense
from discrim._summary.moments import merge
from discrim._summary.summary import ClassSummary, observe
from discrim._types import Floats
from discrim.errors import (
    InvalidInputError,
    InvalidParameterError,
)
from discrim.options import NO_SHRINKAGE, Manual
from discrim.sklearn._input import Options


def as_counts(summary: ClassSummary) -> ClassSummary:
    """Scale weights that average under 1 up to that, so that shrinkage sees enough evidence."""
    factor = summary.moments.n_rows / summary.moments.total
    return _scaled(summary, factor) if factor > 1 else summary


def _scaled(summary: ClassSummary, factor: float) -> ClassSummary:
    moments = summary.moments
    return ClassSummary(
        replace(moments, totals=moments.totals * factor, scatter=moments.scatter * factor),
        tuple(_reweighted(rows, np.full(len(rows.classes), factor)) for rows in summary.chunks),
        tuple(_scaled(part, factor) for part in summary.parts),
    )


def _reweighted(rows: LabelledRows, class_weights: Floats) -> LabelledRows:
    weights = class_weights[rows.codes]
    if rows.weights is not None:
        weights *= rows.weights
    return rows.relabelled(rows.classes, rows.codes, weights)


def estimated(summary: ClassSummary, estimator: Any) -> ClassSummary:
    """The summary with each class's scatter replaced by what the estimator makes of its rows."""
    parts = [
        replace(part.moments, scatter=_estimate(part, estimator) * part.moments.total, units=None)
        for part in summary.parts
    ]
    return ClassSummary(merge(parts), (), tuple(map(ClassSummary, parts)))


def _estimate(part: ClassSummary, estimator: Any) -> Floats:
    name, rows = "covariance_estimator", part.rows
    if rows is None:
        raise InvalidInputError(
            f"{name} needs the rows again, and partial_fit no longer holds them; "
            'use fit, or shrinkage="oas", which needs only the scatter'
        )
    X = to_dense(rows.X)
    if rows.weights is not None:
        copies = np.rint(rows.weights)
        if not np.allclose(copies, rows.weights, rtol=1e-12, atol=0):
            raise InvalidInputError(
                f"{name} takes rows without weights, so sample_weight must hold whole numbers; "
                "round them, or use shrinkage"
            )
        X = X.repeat(copies.astype(np.intp), axis=0)
    fitted = clone(estimator, safe=False)
    fitted.fit(X)
    if not hasattr(fitted, "covariance_"):
        raise InvalidParameterError(name, f"a fitted {type(fitted).__name__} has no covariance_")
    matrix, p = np.atleast_2d(np.asarray(fitted.covariance_, np.float64)), X.shape[1]
    if matrix.shape != (p, p) or not np.isfinite(matrix).all() or matrix.diagonal().min() < 0:
        raise InvalidParameterError(name, f"its covariance_ is not a {p} × {p} covariance matrix")
    return (matrix + matrix.T) / 2


def auto_amount(within: WithinCovariance) -> tuple[float, Floats]:
    """Ledoit–Wolf on one standardised class: the amount, and the target's spread.

    As in scikit-learn, a column that is constant in the class keeps its own units, and counts
    toward the mean variance.
    """
    spread = within.spread
    target = np.where(spread > 0, spread, 1.0) * math.sqrt(within.n_varying / len(spread))
    return ledoit_wolf(InTargetUnits(within, target)) if within.n_varying else 0.0, target


def shared_covariance(summary: ClassSummary, shares: Floats, options: Options) -> ShrunkCovariance:
    """The sum over the classes of share × covariance, each shrunk on its own."""
    settings, totals = options.settings, summary.moments.totals
    if not options.auto:  # A fixed amount can be applied to the sum.
        rule = settings.shrinkage or NO_SHRINKAGE
        assert isinstance(rule, Manual)
        within = _weighted(summary, shares / totals)
        target = target_spread(within, rule.target)
        return shrink(within, rule.alpha, target)
    amounts, targets = zip(
        *(auto_amount(pooled(part, False)) for part in summary.parts), strict=True
    )
    alphas = np.array(amounts)
    within = _weighted(summary, shares * (1 - alphas) / totals)
    added = np.hypot.reduce(np.sqrt(shares * alphas)[:, None] * np.array(targets))
    return ShrunkCovariance(within, added=added if added.any() else None)


def _weighted(summary: ClassSummary, weights: Floats) -> WithinCovariance:
    moments = summary.moments
    terms = list(zip(weights.tolist(), summary.parts, strict=True))
    unformed = sum(not part.moments.is_full for part in summary.parts)
    if unformed > 1 and moments.dof >= moments.n_features and weights.any() and summary.rows:
        # One pass over weighted rows, in place of a p × p matrix for each small class.
        top = float(weights.max())
        terms = [(top, observe(_reweighted(summary.rows, weights / top)))]
    return WithinCovariance(summary, weights, terms)
