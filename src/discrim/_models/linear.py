"""The steps of an LDA fit. The rarer ones load on first use, which keeps the import quick."""

from __future__ import annotations

from discrim import _progress
from discrim._covariance.amounts import InTargetUnits, ledoit_wolf, oas, shrink, target_spread
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import WithinCovariance, pooled
from discrim._models.settings import Settings, centred_means, check_sizes
from discrim._rule.gaussian import LinearModel, too_few_axes
from discrim._rule.priors import class_priors, log_of
from discrim._solve.null_space import arise_by_chance
from discrim._solve.solvers import Solution, solve
from discrim._summary.summary import THIN_RATIO, ClassSummary
from discrim._types import Floats
from discrim.errors import DiscrimWarning, InvalidInputError, ThinDataWarning
from discrim.options import CV, NO_SHRINKAGE, OAS, Adaptive, LedoitWolf, Manual, Shrinkage

CV_SIZE = 2000  # Above this min(n, p), the default does not pay for an eigendecomposition.


def fit_linear(
    summary: ClassSummary, settings: Settings, covariance: ShrunkCovariance | None = None
) -> LinearModel:
    """Fit a model. A given `covariance` takes the place of the pooled and shrunk one."""
    moments, wanted = summary.moments, settings.n_components
    check_sizes(moments, settings)
    if wanted is not None:
        check_axis_count(
            wanted, len(moments.classes), settings.pca_components or moments.n_features
        )
    priors = class_priors(settings.priors, moments.classes, moments.totals / moments.total)
    points = reduced_points = centred_means(moments, priors)

    components = None
    if settings.pca_components is not None:
        from discrim._models.pca import Components

        components = Components(summary, settings.pca_components)
        summary, reduced_points = components.summary, components.project(points)
    applied = NO_SHRINKAGE
    notices: list[DiscrimWarning] = []
    adaptive = covariance is None and isinstance(settings.shrinkage, Adaptive)
    if covariance is None:
        within = pooled(summary, settings.unbiased)
        covariance, applied, notices = _regularise(within, reduced_points[:-1], priors, settings)
    _progress.report("solve", 0, 1)
    solution = solve(covariance, reduced_points, settings.solver)
    if adaptive and _was_oversampled(solution, covariance):
        # Leave-one-out would be fooled too, by the rows that were made from the one left out.
        closed_form = settings._replace(shrinkage=LedoitWolf() if summary.has_rows else OAS())
        covariance, applied, _ = _regularise(
            covariance.within, reduced_points[:-1], priors, closed_form
        )
        notices = [
            _thin_data_warning(solution.rank, covariance.within, applied, closed_form.shrinkage)
        ]
        solution = solve(covariance, reduced_points, settings.solver)
    if components is not None:
        solution = components.lift(solution)

    model = LinearModel(
        moments.classes, moments.names, priors, moments.means, points[-1], points[:-1],
        notices + solution.notices, solution, applied, wanted,
    )  # fmt: skip
    if wanted is not None:
        available = model.rank if solution.span is None else len(model.axes.directions)
        if wanted > available:
            raise too_few_axes(wanted, available)
    _progress.report("solve", 1, 1)
    return model


def check_axis_count(wanted: int, classes: int, features: int) -> None:
    most = min(classes - 1, features)
    if wanted > most:
        raise InvalidInputError(
            f"n_components={wanted} is above min(classes - 1, features) = {most}; ask for fewer"
        )


def _regularise(
    within: WithinCovariance, offsets: Floats, priors: Floats, settings: Settings
) -> tuple[ShrunkCovariance, Manual, list[DiscrimWarning]]:
    rule: Shrinkage = settings.shrinkage or NO_SHRINKAGE
    columns, evidence = within.n_varying, None
    if isinstance(rule, Adaptive):
        evidence = within.summary.evidence(columns)
        if evidence >= THIN_RATIO * columns:
            rule = NO_SHRINKAGE
        elif not within.summary.chunks:
            rule = OAS()
        else:
            rule = CV() if min(evidence + len(priors), columns) <= CV_SIZE else LedoitWolf()
    if rule is NO_SHRINKAGE and not settings.ridge:
        return ShrunkCovariance(within, tolerance=settings.tolerance), NO_SHRINKAGE, []

    target = target_spread(within, rule.target)
    if isinstance(rule, Manual):
        return shrink(within, rule.alpha, target, settings.ridge, settings.tolerance), rule, []
    scaled = InTargetUnits(within, target)
    if isinstance(rule, CV):
        from discrim._select.search import cross_validate

        alpha = cross_validate(scaled, offsets, log_of(priors))
    else:
        alpha = oas(scaled) if isinstance(rule, OAS) else ledoit_wolf(scaled)
    applied = Manual(alpha, rule.target)
    notices: list[DiscrimWarning] = []
    if evidence is not None:
        notices.append(_thin_data_warning(evidence, within, applied, rule))
    return scaled.shrunk(alpha, settings.ridge, settings.tolerance), applied, notices


def _was_oversampled(solution: Solution, covariance: ShrunkCovariance) -> bool:
    if solution.rank is None or not len(solution.separators.directions):
        return False
    return arise_by_chance(solution.separators, covariance.within, solution.rank)


def _thin_data_warning(
    evidence: int | None, within: WithinCovariance, applied: Manual, rule: Shrinkage | None
) -> ThinDataWarning:
    return ThinDataWarning(
        f"{evidence} degrees of freedom are few for {within.n_varying} varying columns, so the "
        f"covariance was shrunk by {applied.alpha:.3g} toward its diagonal, as chosen by "
        f"Shrinkage.{type(rule).__name__}(). To choose otherwise, or to silence this, "
        'pass shrinkage="cv", "auto", a number, or None'
    )
