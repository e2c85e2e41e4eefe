"""A QDA fit with scikit-learn's `reg_param`, `tol` and "auto"."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from discrim._covariance.amounts import InTargetUnits, oas, shrink
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.linalg.svd import svd
from discrim._models.quadratic import (
    Choice,
    ClassCovariances,
    Whitened,
    assemble,
    build,
    choose,
    list_amounts,
)
from discrim._models.quadratic_cv import fit_by_rule, second_opinion
from discrim._models.settings import Settings
from discrim._rule.gaussian import QuadraticModel
from discrim._solve.factor import WHOLE_CONDITION
from discrim._summary.summary import ClassSummary
from discrim._types import Floats
from discrim.errors import (
    ConditioningWarning,
    ThinDataWarning,
)
from discrim.options import CV, NO_SHRINKAGE, Adaptive
from discrim.sklearn._covariances import auto_amount
from discrim.sklearn._input import Options


class _Regularised(ClassCovariances):
    """Class covariances that are blended with I by `reg_param` after any shrinkage."""

    def __init__(self, summary: ClassSummary, settings: Settings, reg_param: float) -> None:
        super().__init__(summary, settings)
        self.reg_param = reg_param

    def blend(self, k: int, alpha: float, target: Floats) -> Whitened:
        within, kept = self.withins[k], 1 - self.reg_param
        if not self.reg_param:
            return Whitened(shrink(within, alpha, target))
        added = np.hypot(math.sqrt(kept * alpha) * target, math.sqrt(self.reg_param))
        return Whitened(ShrunkCovariance(within, kept * (1 - alpha), added))

    def whiten(self, k: int, choice: Choice) -> Whitened:
        target = self.target(k, choice.target) if choice.alpha else self.pool.spread
        return self.blend(k, choice.alpha, target)


def quadratic_model(summary: ClassSummary, options: Options, reg_param: float) -> QuadraticModel:
    settings = options.settings
    classes = _Regularised(summary, settings, reg_param)
    rule = settings.shrinkage or NO_SHRINKAGE
    if isinstance(rule, CV | Adaptive):  # Their closed forms know nothing of `reg_param`.
        model, choices = fit_by_rule(ClassCovariances(summary, settings), rule)
        return replace(build(classes, choices), notices=model.notices) if reg_param else model

    choices, whitened = [], []
    for k, within in enumerate(classes.withins):
        if options.auto:
            alpha, target = auto_amount(within)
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
    whitening = whitened.whitener.whitening * covariance.spread
    if np.square(whitening).sum() * tol * tol < 1:  # A bound that spares most fits the SVD.
        return False
    return bool(svd(whitening, vectors=False)[1][0] * tol > 1)


def _without_singular_classes(
    classes: _Regularised, choices: list[Choice], whitened: list[Whitened]
) -> QuadraticModel:
    """Make the model, shrinking the classes that scikit-learn would refuse."""
    p = classes.summary.moments.n_features
    singular = [
        k
        for k, each in enumerate(whitened)
        if each.whitener.rank < p and each.whitener.rank < classes.whitened_pool.whitener.rank
    ]
    if not singular:
        return assemble(classes, choices, whitened)
    unshrunk = not any(choice.alpha for choice in choices)
    for k in singular:
        # OAS needs no rows, so that weights, repeated rows and streams all get the same amount.
        within = classes.withins[k]
        alpha = oas(InTargetUnits(within, classes.pool.spread)) if within.n_varying else 1.0
        choices[k] = classes.feasible(k, Choice(alpha, "pooled"))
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
