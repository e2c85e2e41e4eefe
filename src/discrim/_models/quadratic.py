"""The steps of a QDA fit."""

from __future__ import annotations

from discrim._covariance.by_class import ClassCovariances
from discrim._data.arguments import Priors
from discrim._models.fit import Fit, check_sizes
from discrim._models.parameters import QuadraticParameters
from discrim._models.shrinkages import rule_for
from discrim._rule.priors import class_priors
from discrim._rule.quadratic import QuadraticRule
from discrim._select.rules import ClassChoices, Rule
from discrim._solve.null_space import arise_by_chance, notices_for
from discrim._summary.summary import ClassSummary
from discrim._types import Mask


def fit_quadratic(
    summary: ClassSummary,
    parameters: QuadraticParameters,
    rule: Rule | None = None,
    toward_unit: float = 0.0,
    may_rescue: Mask | None = None,
) -> Fit[QuadraticRule]:
    """Fit QDA. A `rule` takes the place of the one that `parameters.shrinkage` names.

    A singular class is an error, unless it is among `may_rescue`. Then it is shrunk.
    """
    check_sizes(summary.moments, parameters.unbiased)
    classes = ClassCovariances(summary, parameters.pooling, parameters.unbiased, toward_unit)
    rule = rule or rule_for(parameters.shrinkage)
    rule.priors = parameters.priors
    choices = rule.for_classes(classes)
    if may_rescue is not None and may_rescue.any():
        from discrim._models.quadratic_cv import rescue

        choices = rescue(choices, may_rescue, parameters.priors)
    return assemble(choices, parameters.priors)


def assemble(choices: ClassChoices, given_priors: Priors) -> Fit[QuadraticRule]:
    space = choices.space
    pool, moments = space.classes.pool, space.classes.summary.moments
    priors = class_priors(given_priors, moments.classes, moments.totals / moments.total)
    points = moments.centred_means(priors)
    restrict = any(
        each.alpha and each.pooled for each in choices.applied
    ) and _has_redundant_columns(choices)
    solution = space.solve(choices.factored, points[:-1], restrict)
    fitted = QuadraticRule(
        moments.classes, moments.names, priors, moments.means, points[-1], points[:-1],
        solution.separators, solution.whiteners, solution.log_dets, tuple(choices.applied),
    )  # fmt: skip
    found = notices_for(solution.separators, pool.spread, moments.names, solution.doubtful)
    return Fit(fitted, [*found, *choices.notices])


def _has_redundant_columns(choices: ClassChoices) -> bool:
    """Whether the pooled covariance is singular, and not for want of independent rows."""
    space = choices.space
    pool, summary = space.classes.pool, space.classes.summary
    if summary.evidence(pool.n_varying) < pool.n_varying or space.factored.rank == pool.n_varying:
        return False
    moments = summary.moments
    separators, _ = space.separators(moments.centred_means(moments.totals / moments.total)[:-1])
    return not arise_by_chance(separators, pool, space.factored.rank)
