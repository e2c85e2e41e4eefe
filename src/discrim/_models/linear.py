"""The steps of an LDA fit. The rarer ones load on first use, which keeps the import quick."""

from __future__ import annotations

from discrim import _progress
from discrim._covariance.within import pooled
from discrim._models.fit import Fit, check_sizes
from discrim._models.parameters import LinearParameters
from discrim._models.shrinkages import rule_for
from discrim._rule.linear import LinearRule, too_few_axes
from discrim._rule.priors import class_priors
from discrim._select.rules import Rule
from discrim._solve.null_space import arise_by_chance, notices_for
from discrim._solve.route import solve
from discrim._summary.summary import ClassSummary
from discrim.errors import InvalidInputError
from discrim.options import Adaptive


def fit_linear(
    summary: ClassSummary,
    parameters: LinearParameters,
    rule: Rule | None = None,
    tolerance: float = 0.0,
) -> Fit[LinearRule]:
    """Fit LDA. A `rule` takes the place of the one that `parameters.shrinkage` names."""
    moments, wanted, count = summary.moments, parameters.n_components, parameters.pca_components
    check_sizes(moments, parameters.unbiased, parameters.min_class_size)
    if wanted is not None:
        check_axis_count(wanted, len(moments.classes), count or moments.n_features)
    priors = class_priors(parameters.priors, moments.classes, moments.totals / moments.total)
    points = reduced_points = moments.centred_means(priors)

    components = None
    if count is not None:
        from discrim._models.pca import Components

        components = Components(summary, count)
        summary, reduced_points = components.summary, components.project(points)
    adaptive = rule is None and isinstance(parameters.shrinkage, Adaptive)
    rule = rule or rule_for(parameters.shrinkage)
    pool, means = pooled(summary, parameters.unbiased), (reduced_points[:-1], priors)
    choice = rule.for_pool(pool, parameters.ridge, tolerance, means)
    _progress.report("solve", 0, 1)
    solution, spread = solve(choice.covariance, reduced_points, parameters.solver), None
    if (
        adaptive
        and solution.rank is not None
        and len(solution.separators.directions)
        and arise_by_chance(solution.separators, pool, solution.rank)
    ):
        choice = rule.when_oversampled(pool, parameters.ridge, tolerance, solution.rank)
        solution = solve(choice.covariance, reduced_points, parameters.solver)
    spread = choice.covariance.spread
    if components is not None:
        solution, spread = components.lift(solution), components.spread

    fitted = LinearRule(
        moments.classes, moments.names, priors, moments.means, points[-1], points[:-1],
        solution.separators, solution.coefficients, spread, choice.applied, wanted,
        solution.factors, solution.rank, solution.span,
    )  # fmt: skip
    if wanted is not None:
        available = (
            fitted.rank + len(solution.separators.directions)
            if solution.span is None
            else len(fitted.axes.directions)
        )
        if wanted > available:
            raise too_few_axes(wanted, available)
    _progress.report("solve", 1, 1)
    found = notices_for(solution.separators, spread, moments.names, solution.doubtful)
    return Fit(fitted, [*choice.notices, *found])


def check_axis_count(wanted: int, classes: int, features: int, name: str = "n_components") -> None:
    most = min(classes - 1, features)
    if wanted > most:
        raise InvalidInputError(
            f"{name}={wanted} is above min(classes - 1, features) = {most}; ask for fewer"
        )
