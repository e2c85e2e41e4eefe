"""scikit-learn's QuadraticDiscriminantAnalysis."""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim._covariance import ClassCovariances
from discrim._data.arguments import as_number
from discrim._models import Fit, QuadraticParameters, fit_quadratic, needs_by_class, rule_for
from discrim._rule import QuadraticRule
from discrim._select import ClassChoices, Rule
from discrim._summary import ClassSummary, Needs
from discrim._types import Array, Floats, read_only
from discrim.errors import ConditioningWarning, InvalidInputError, InvalidParameterError
from discrim.options import DiscriminantSolver, Shrinkage
from discrim.sklearn._adapter import Adapter
from discrim.sklearn._covariances import ClassByClass
from discrim.sklearn._input import Plan, read_plan


class QuadraticDiscriminantAnalysis(Adapter[QuadraticRule]):
    """Gaussian classes, each with its own covariance, by scikit-learn's conventions.

    A class whose covariance is singular is shrunk, with a `ThinDataWarning`.

    Parameters
    ----------
    solver : "svd" or "eigen"
        Both give the same model, by the same steps.
    shrinkage : None, a number from 0 to 1, "auto", or a Shrinkage or its name
        A number shrinks toward the class's mean variance. "auto" applies Ledoit–Wolf to each
        standardised class. The others mean what they do in `discrim.QDA`.
    priors : one number for each class, optional
        By default the class frequencies.
    reg_param : float from 0 to 1
        After any shrinkage, each covariance Σ becomes (1 − reg_param) Σ + reg_param I.
    store_covariance : bool
        Offer `covariance_`.
    tol : float
        Warn of a class that is not regularised and, once standardised, has a standard deviation
        under this in some direction. It does not affect predictions.
    covariance_estimator : object with `fit` and `covariance_`, optional
        A copy of it is fitted to each class, in place of shrinkage.
    """

    def __init__(
        self,
        *,
        solver: DiscriminantSolver | str = "svd",
        shrinkage: Shrinkage | str | float | None = None,
        priors: Any = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def _plan(self) -> Plan:
        plan = read_plan(self)
        plan.reg_param = as_number("reg_param", self.reg_param, 1)
        if plan.solver is DiscriminantSolver.LSQR:
            raise InvalidParameterError("solver", "QDA takes 'svd' or 'eigen', not 'lsqr'")
        return plan

    def _needs(self, plan: Plan) -> Needs:
        return needs_by_class(plan.shrinkage)

    def _fit_rule(self, summary: ClassSummary, plan: Plan, streaming: bool) -> Fit[QuadraticRule]:
        moments = summary.moments
        for k, count in enumerate(moments.counts.tolist()):
            if count < 2 and moments.totals[k] < 2 and not streaming:
                raise InvalidInputError(
                    f"y has only 1 sample in class {moments.classes.tolist()[k]!r}, which gives "
                    "it no covariance; drop the class, or use LinearDiscriminantAnalysis"
                )
        rule = _WarnOfNarrowClasses(
            ClassByClass() if plan.auto else rule_for(plan.shrinkage), plan.tol
        )
        every_class = np.ones(len(moments.classes), bool)
        return fit_quadratic(
            summary, QuadraticParameters._of(plan.for_core()), rule, plan.reg_param, every_class
        )

    @property
    def priors_(self) -> Floats:
        """The prior probability of each class."""
        return read_only(self._solved().priors)

    @property
    def covariance_(self) -> list[Array]:
        """The (p, p) covariance that the model applies to each class."""
        return [self._shown(each) for each in self._with_covariance().covariances]

    @property
    def rotations_(self) -> list[Array]:
        """For each class, its principal axes as columns, in the order of `scalings_`."""
        return [self._shown(axes.T) for _, axes in self._solved().spectra]

    @property
    def scalings_(self) -> list[Array]:
        """For each class, the variances along its principal axes, largest first."""
        return [self._shown(variances) for variances, _ in self._solved().spectra]


class _WarnOfNarrowClasses(Rule):
    """Another rule, with a warning of classes that scikit-learn would refuse by their `tol`."""

    def __init__(self, rule: Rule, tol: float) -> None:
        self._rule, self._tol = rule, tol

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        choices = self._rule.for_classes(classes)
        narrow = [
            classes.label(k)
            for k, own in enumerate(choices.factored)
            if own.covariance.added is None
            and own.is_narrower_than(self._tol)
            and choices.space.is_spanned_by(own)
        ]
        if not narrow:
            return choices
        warning = ConditioningWarning(
            f"in the classes {narrow[:5]}, some combination of standardised columns has a "
            f"spread under tol={self._tol:g}, and was fitted as it is. To regularise it, pass "
            "shrinkage= or reg_param=; to silence this, lower tol"
        )
        return choices._replace(notices=(*choices.notices, warning))
