"""scikit-learn's rules for the covariance, in terms of the core's steps."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from discrim._fit.covariance import Covariance
from discrim._fit.factor import WHOLE_CONDITION
from discrim._fit.model import QuadraticModel
from discrim._fit.moments import merge
from discrim._fit.quadratic import (
    Choice,
    ClassCovariances,
    Whitened,
    assemble,
    build,
    choose,
    list_amounts,
)
from discrim._fit.quadratic_cv import fit_by_rule, second_opinion
from discrim._fit.rows import Rows
from discrim._fit.sample import Sample, observe
from discrim._fit.settings import Settings
from discrim._fit.shrinkage import InTargetUnits, ledoit_wolf, oas, shrink, target_spread
from discrim._fit.tables import require_room
from discrim._fit.within import Within, pooled
from discrim._kernels.scatter import to_dense
from discrim._kernels.svd import svd
from discrim._types import Floats
from discrim.errors import (
    ConditioningWarning,
    InvalidInputError,
    InvalidParameterError,
    ThinDataWarning,
)
from discrim.options import CV, NO_SHRINKAGE, Adaptive, Manual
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


def _auto(within: Within) -> tuple[float, Floats]:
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
    amounts, targets = zip(*(_auto(pooled(part, False)) for part in sample.parts), strict=True)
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


class _Regularised(ClassCovariances):
    """Class covariances that are blended with I by `reg_param` after any shrinkage."""

    def __init__(self, sample: Sample, settings: Settings, reg_param: float) -> None:
        super().__init__(sample, settings)
        self.reg_param = reg_param

    def blend(self, k: int, alpha: float, target: Floats) -> Whitened:
        within, kept = self.withins[k], 1 - self.reg_param
        if not self.reg_param:
            return Whitened(shrink(within, alpha, target))
        added = np.hypot(math.sqrt(kept * alpha) * target, math.sqrt(self.reg_param))
        return Whitened(Covariance(within, kept * (1 - alpha), added))

    def whiten(self, k: int, choice: Choice) -> Whitened:
        target = self.target(k, choice.target) if choice.alpha else self.pool.spread
        return self.blend(k, choice.alpha, target)


def quadratic_model(sample: Sample, options: Options, reg_param: float) -> QuadraticModel:
    settings, p = options.settings, sample.moments.n_features
    classes = _Regularised(sample, settings, reg_param)
    rule = settings.shrinkage or NO_SHRINKAGE
    if isinstance(rule, CV | Adaptive):  # Their closed forms know nothing of `reg_param`.
        model, choices = fit_by_rule(ClassCovariances(sample, settings), rule)
        return replace(build(classes, choices), notices=model.notices) if reg_param else model

    tall = sum(part.moments.dof >= p for part in sample.parts)
    require_room(p, 4 * tall, "select fewer columns, or use LinearDiscriminantAnalysis")
    choices, whitened = [], []
    for k, within in enumerate(classes.withins):
        if options.auto:
            alpha, target = _auto(within)
            choice, factored = Choice(alpha, "diagonal"), classes.blend(k, alpha, target)
        elif rule is NO_SHRINKAGE:
            choice = Choice(0.0, "pooled")
            factored = classes.whiten(k, choice)
        else:
            choice, factored = choose(classes, k, rule)
        choices.append(choice)
        whitened.append(factored)
    model = _without_singular_classes(classes, choices, whitened)
    tol = settings.tolerance
    if narrow := [classes.label(k) for k, each in enumerate(whitened) if _is_narrow(each, tol)]:
        model.notices.append(
            ConditioningWarning(
                f"in the classes {narrow[:5]}, some combination of standardised columns has a "
                f"spread under tol={tol:g}, and was fitted as it is. To regularise it, pass "
                "shrinkage= or reg_param=; to silence this, lower tol"
            )
        )
    return model


def _is_narrow(whitened: Whitened, tol: float) -> bool:
    """Whether a covariance that is not regularised has a standardised spread under `tol`."""
    covariance = whitened.covariance
    if covariance.added is not None or whitened.factors is None:
        return False
    if not whitened.factors.refined and tol * tol * WHOLE_CONDITION <= 1:
        return False  # The factorisation has already bounded the condition.
    whitening = whitened.metric.whitening * covariance.spread
    if np.square(whitening).sum() * tol * tol < 1:  # A bound that spares most fits the SVD.
        return False
    return bool(svd(whitening, vectors=False)[1][0] * tol > 1)


def _without_singular_classes(
    classes: _Regularised, choices: list[Choice], whitened: list[Whitened]
) -> QuadraticModel:
    """Make the model, shrinking the classes that scikit-learn would refuse."""
    p = classes.sample.moments.n_features
    singular = [
        k
        for k, each in enumerate(whitened)
        if each.metric.rank < p and each.metric.rank < classes.whitened_pool.metric.rank
    ]
    if not singular:
        return assemble(classes, choices, whitened)
    unshrunk = not any(choice.alpha for choice in choices)
    for k in singular:
        # OAS needs no rows, so that weights, repeated rows and streams all get the same amount.
        within = classes.withins[k]
        alpha = oas(InTargetUnits(within, classes.pool.spread)) if within.n_varying else 1.0
        choices[k] = Choice(alpha, "pooled")
        whitened[k] = classes.whiten(k, choices[k])
    model = assemble(classes, choices, whitened)
    if unshrunk and (better := second_opinion(classes, choices, model)) is not None:
        model, choices = build(classes, better), better
    model.notices.append(
        ThinDataWarning(
            "classes whose covariance is not full rank were shrunk toward the pooled diagonal: "
            f"{list_amounts(classes, choices, singular)}. To choose otherwise, or to silence "
            "this, pass shrinkage= or reg_param="
        )
    )
    return model
