"""scikit-learn's rules for the covariance, in terms of the core's steps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from discrim._covariance import (
    ClassCovariances,
    InTargetUnits,
    ShrunkCovariance,
    WithinCovariance,
    ledoit_wolf,
    pooled,
)
from discrim._kernels.lda.scatter import to_dense
from discrim._select import Choice, ClassChoices, PooledProblem, Rule, factor_classes
from discrim._summary import ClassSummary, merge, summarise
from discrim._types import Floats
from discrim.errors import InvalidInputError, InvalidParameterError
from discrim.options import NO_SHRINKAGE, Manual


def as_counts(summary: ClassSummary) -> ClassSummary:
    """Scale weights that average under 1 up to that, so that shrinkage sees enough evidence."""
    factor = summary.moments.n_rows / summary.moments.total
    return summary.scaled(factor) if factor > 1 else summary


def estimated(summary: ClassSummary, estimator: Any) -> ClassSummary:
    """The summary with each class's scatter replaced by what the estimator makes of its rows."""
    parts = [
        part.moments.with_scatter(_estimate(part, estimator) * part.moments.total, None)
        for part in summary.by_class
    ]
    return ClassSummary(merge(parts), None, tuple(map(ClassSummary, parts)))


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


def _auto_amount(within: WithinCovariance) -> tuple[float, Floats]:
    """Ledoit–Wolf on one standardised class: the amount, and the target's spread.

    As in scikit-learn, a column that is constant in the class keeps its own units, and counts
    toward the mean variance.
    """
    spread = within.spread
    target = np.where(spread > 0, spread, 1.0) * math.sqrt(within.n_varying / len(spread))
    return ledoit_wolf(InTargetUnits(within, target)) if within.n_varying else 0.0, target


class ClassByClass(Rule):
    """scikit-learn's "auto": each class is shrunk on its own, and LDA adds them by `shares`."""

    def __init__(self, shares: Floats | None = None) -> None:
        self._shares = shares

    def for_pool(self, problem: PooledProblem) -> Choice:
        summary = problem.pool.summary
        totals = summary.moments.totals
        shares = totals / totals.sum() if self._shares is None else self._shares
        amounts, targets = zip(
            *(_auto_amount(pooled(part, False)) for part in summary.by_class), strict=True
        )
        alphas = np.array(amounts)
        within = _weighted(summary, shares * (1 - alphas) / totals)
        added = np.hypot.reduce(np.sqrt(shares * alphas)[:, None] * np.array(targets))
        return Choice(
            problem, NO_SHRINKAGE, ShrunkCovariance(within, added=added if added.any() else None)
        )

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        def shrunk(k: int) -> tuple[Manual, ShrunkCovariance]:
            alpha, target = _auto_amount(classes.withins[k])
            return Manual(alpha, "diagonal"), classes.shrunk(k, alpha, target)

        return factor_classes(classes, shrunk)


class WeightedByPriors(Rule):
    """Another rule, applied to the sum of the class covariances weighted by the priors."""

    def __init__(self, rule: Rule, priors: Floats) -> None:
        self._rule, self._priors = rule, priors

    def for_pool(self, problem: PooledProblem) -> Choice:
        within = _weighted(problem.pool.summary, self._priors / problem.pool.summary.moments.totals)
        return self._rule.for_pool(problem._replace(pool=within))


def _weighted(summary: ClassSummary, weights: Floats) -> WithinCovariance:
    terms = list(zip(weights.tolist(), summary.by_class, strict=True))
    unformed = sum(not part.moments.is_full for part in summary.by_class)
    if (
        unformed > 1
        and not summary.is_wide(summary.moments.n_features)
        and weights.any()
        and summary.rows
    ):
        # One pass over weighted rows, in place of a p × p matrix for each small class.
        top = float(weights.max())
        terms = [(top, summarise(summary.rows.reweighted(weights / top)))]
    return WithinCovariance(summary, weights, terms)
