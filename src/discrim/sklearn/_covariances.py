"""scikit-learn's rules for the covariance, in terms of the core's steps."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from discrim._fit.covariance import Covariance
from discrim._fit.moments import merge
from discrim._fit.rows import Rows
from discrim._fit.sample import Sample, observe
from discrim._fit.shrinkage import InTargetUnits, ledoit_wolf, shrink, target_spread
from discrim._fit.within import Within, pooled
from discrim._kernels.scatter import to_dense
from discrim._types import Floats
from discrim.errors import (
    InvalidInputError,
    InvalidParameterError,
)
from discrim.options import NO_SHRINKAGE, Manual
from discrim.sklearn._input import Options


def as_counts(sample: Sample) -> Sample:
    """Scale weights that average under 1 up to that, so that shrinkage sees enough evidence."""
    factor = sample.moments.n_rows / sample.moments.total
    return _scaled(sample, factor) if factor > 1 else sample


def _scaled(sample: Sample, factor: float) -> Sample:
    moments = sample.moments
    return Sample(
        replace(moments, totals=moments.totals * factor, scatter=moments.scatter * factor),
        tuple(_reweighted(rows, np.full(len(rows.classes), factor)) for rows in sample.chunks),
        tuple(_scaled(part, factor) for part in sample.parts),
    )


def _reweighted(rows: Rows, class_weights: Floats) -> Rows:
    weights = class_weights[rows.codes]
    if rows.weights is not None:
        weights *= rows.weights
    return rows.relabelled(rows.classes, rows.codes, weights)


def estimated(sample: Sample, estimator: Any) -> Sample:
    """The sample with each class's scatter replaced by what the estimator makes of its rows."""
    parts = [
        replace(part.moments, scatter=_estimate(part, estimator) * part.moments.total, units=None)
        for part in sample.parts
    ]
    return Sample(merge(parts), (), tuple(map(Sample, parts)))


def _estimate(part: Sample, estimator: Any) -> Floats:
    name, rows = "covariance_estimator", part.rows
    if rows is None:
        raise InvalidInputError(
            f"{name} needs the rows again, and partial_fit no longer holds them; "
            'use fit, or shrinkage="oas", which needs only the scatter'
        )
    X = to_dense(rows.table)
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


def auto_amount(within: Within) -> tuple[float, Floats]:
    """Ledoit–Wolf on one standardised class: the amount, and the target's spread.

    As in scikit-learn, a column that is constant in the class keeps its own units, and counts
    toward the mean variance.
    """
    spread = within.spread
    target = np.where(spread > 0, spread, 1.0) * math.sqrt(within.n_varying / len(spread))
    return ledoit_wolf(InTargetUnits(within, target)) if within.n_varying else 0.0, target


def shared_covariance(sample: Sample, shares: Floats, options: Options) -> Covariance:
    """The sum over the classes of share × covariance, each shrunk on its own."""
    settings, totals = options.settings, sample.moments.totals
    if not options.auto:  # A fixed amount can be applied to the sum.
        rule = settings.shrinkage or NO_SHRINKAGE
        assert isinstance(rule, Manual)
        within = _weighted(sample, shares / totals)
        target = target_spread(within, rule.target)
        return shrink(within, rule.alpha, target)
    amounts, targets = zip(
        *(auto_amount(pooled(part, False)) for part in sample.parts), strict=True
    )
    alphas = np.array(amounts)
    within = _weighted(sample, shares * (1 - alphas) / totals)
    added = np.hypot.reduce(np.sqrt(shares * alphas)[:, None] * np.array(targets))
    return Covariance(within, added=added if added.any() else None)


def _weighted(sample: Sample, weights: Floats) -> Within:
    moments = sample.moments
    terms = list(zip(weights.tolist(), sample.parts, strict=True))
    unformed = sum(not part.moments.is_full for part in sample.parts)
    if unformed > 1 and moments.dof >= moments.n_features and weights.any() and sample.rows:
        # One pass over weighted rows, in place of a p × p matrix for each small class.
        top = float(weights.max())
        terms = [(top, observe(_reweighted(sample.rows, weights / top)))]
    return Within(sample, weights, terms)
