"""The search for QDA: how far to pool the classes, or how far to shrink the thin ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from discrim import _policy, _progress
from discrim._covariance.amounts import InTargetUnits, oas
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import shrink
from discrim._covariance.within import reciprocal
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.held_out import LEAST_REMAINDER
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._select.contest import HeldOut, Winner, best_of, first_best
from discrim._select.downdate import Removal
from discrim._select.folds import folds_of
from discrim._select.interpolation import real_rows
from discrim._select.path import Path
from discrim._select.rules import (
    ClassChoices,
    Given,
    PooledProblem,
    null_test,
    pooled_target,
    shrink_class,
)
from discrim._select.search import UNSHRUNK, PoolSearch
from discrim._solve.by_class import PooledSpace
from discrim._solve.route import factor_covariance
from discrim._solve.whitener import Whitener
from discrim._summary.evidence import independent_units
from discrim._summary.summary import ClassSummary, KeptRows, Needs, class_evidence, summarise
from discrim._types import Floats, Mask
from discrim.options import Manual

ALPHAS, POOLINGS = np.array(_policy.ALPHAS), np.array(_policy.POOLINGS)
SPHERE = Manual(1.0, "diagonal", test_null_space=True, pooled="target")
Scorer = Callable[[ClassCovariances, LabelledRows, Removal | None], list[Floats]]


def choose(search: PoolSearch, classes: ClassCovariances) -> ClassChoices:
    summary, moments = classes.summary, classes.summary.moments
    pooled = None
    if classes.is_pooling_free or classes.pooling == 1:
        points = moments.centred_means(moments.totals / moments.total)
        pooled = search.for_pool(PooledProblem(classes.pool, points))
    if pooled is not None and classes.pooling == 1:
        choices = Given(pooled.applied._with(pooled="target")).for_classes(classes)
        return choices._replace(is_chosen=pooled.is_chosen, notices=pooled.notices)

    columns, thin = summary.n_varying, np.ones(len(moments.classes), bool)
    if pooled is not None and not pooled.is_chosen:
        thin = ~_has_evidence(classes, class_evidence(pooled.solution.rank or 0))
    elif pooled is None and not search.always:
        thin = ~_has_evidence(classes, _policy.AMPLE * columns)
    if not (thin.all() if pooled is None else thin.any()):
        textbook = Given(UNSHRUNK).for_classes(classes)
        thin |= textbook.singular
        if not thin.any():
            return textbook

    if pooled is None:
        amounts = shrink_thin(search, classes, thin)
    else:
        pooling, amounts = _choose_pooling(_units(search, classes), classes, pooled.applied)
        classes = classes.with_pooling(pooling)
    return Given(*amounts).for_classes(classes)._replace(is_chosen=True, notices=search.notices)


def _has_evidence(classes: ClassCovariances, enough: float) -> Mask:
    summary, pooling = classes.summary, classes.pooling
    count = len(summary.by_class)
    if summary.rows is not None and not all(part.chunks for part in summary.by_class):
        # A stream keeps the rows as a whole, and only they show copies and groups.
        parts = [
            ClassSummary(part.moments, KeptRows([rows]))
            for part, rows in zip(summary.by_class, summary.rows.by_class(), strict=True)
        ]
    else:
        parts = list(summary.by_class)
    if not pooling:
        return np.array([part.count_evidence(enough).is_ample for part in parts])
    own = np.array([part.count_evidence(enough).dof for part in parts])
    return (1 - pooling) * own + pooling * summary.count_evidence(enough * count).dof >= enough  # type: ignore[no-any-return]


def _units(search: PoolSearch, classes: ClassCovariances) -> LabelledRows | None:
    summary, units = classes.summary, search.units(classes.summary)
    if summary.sample is not None and len(summary.sample.codes) == summary.moments.n_rows:
        units = independent_units(summary.moments, summary.sample)[0]
    return None if units is None else real_rows(units, classes.pool) or units


def _best(
    units: LabelledRows | None,
    classes: ClassCovariances,
    scores_of: Scorer,
) -> list[Winner]:
    """The winner in each list of candidates. There are none if no row can be held out."""
    moments, held_out = classes.summary.moments, []
    for done, (training, scored) in enumerate(
        () if units is None else folds_of(units, moments, classes.summary.is_large)
    ):
        _progress.report("shrinkage", done, _policy.FOLDS)
        with _progress.reporting(None):
            # On wide data the blend favours a class that has shrunk, which would give away the
            # held-out labels. So each class keeps its full weight.
            training = training.reweighted(moments.totals / training.totals)
            summary = summarise(training, Needs(class_scatters=True), keep=False)
        fold = ClassCovariances(summary, classes.pooling, classes.unbiased)
        if fold.pool.n_varying:
            held_out.append(
                [HeldOut.of(scores, scored) for scores in scores_of(fold, scored, None)]
            )
    if units is None and classes.summary.sample is not None:
        # The moments hold the sample, so each of its rows is left out in closed form.
        scored = replace(classes.summary.sample.among(moments.classes), totals=moments.totals)
        removal = Removal.of(scored, slice(None), classes.pool_divisor)
        held_out.append([HeldOut.of(each, scored) for each in scores_of(classes, scored, removal)])
    log_priors = np.log(moments.totals / moments.total)
    return [best_of(HeldOut.joined(each), log_priors) for each in zip(*held_out, strict=True)]


def _class_scores(
    path: Path, gaps: Floats, coordinates: Floats, k: int, removal: Removal | None, unit: float = 1
) -> Floats:
    """−½ (distance² + ln det) by candidate and row, from the rows less the mean of class k.

    With a `removal`, the class's own rows are in the path's matrix, at `unit` times their weights.
    """
    plain = np.square(gaps).sum(axis=1) if path.is_wide else None
    distances = path.squares(path.coordinates(coordinates), plain)
    if removal is not None:
        own = np.flatnonzero(removal.codes == k)
        growth, lost = removal.growth[own], path.a[:, None] * unit * removal.weights[own]
        left = np.maximum(1 - lost * growth * distances[:, own], LEAST_REMAINDER**2)
        distances[:, own] = growth**2 * distances[:, own] / left + np.log(left)
    return (distances + path.log_dets(gaps.shape[1])[:, None]) / -2


# Pool toward LDA's covariance. Where that is I, class k's is a Wₖ + b I.


def _blends(classes: ClassCovariances) -> tuple[Floats, Floats]:
    """a and b, by class and pooling."""
    taken = POOLINGS * classes.pool_divisor
    divisors = (1 - POOLINGS) * classes.own_divisors[:, None] + taken
    return (1 - POOLINGS) / divisors, taken / divisors


def _whitened_scatters(
    classes: ClassCovariances, whitener: Whitener
) -> Iterator[tuple[Floats, Floats | None]]:
    """For each class, Z'Z; or if it has fewer rows than that has columns, ZZ' and Z."""
    for part in classes.summary.by_class:
        rows, moments = part.rows, part.moments
        if rows is not None and (whitener.matrix is None or part.is_wide(whitener.rank)):
            roots = None if rows.weights is None else np.sqrt(rows.weights)
            white = whitener.whiten(to_dense(rows.X.adjusted(moments.means[0], None, None, roots)))
            yield inner(white, white), white
        else:
            assert whitener.matrix is not None
            matrix = whitener.matrix * (1.0 if part.full.units is None else part.full.units)
            yield inner(matmul(matrix, part.full.scatter), matrix), None


def _lda_whitener(classes: ClassCovariances, amount: Manual) -> Whitener:
    covariance = shrink(classes.pool, amount.alpha, pooled_target(classes.pool, amount))
    return factor_covariance(covariance, test=null_test(amount)).whitener


def _choose_pooling(
    units: LabelledRows | None, classes: ClassCovariances, amount: Manual
) -> tuple[float, list[Manual]]:
    def scores_of(
        fold: ClassCovariances, scored: LabelledRows, removal: Removal | None
    ) -> list[Floats]:
        whitener, moments = _lda_whitener(fold, amount), fold.summary.moments
        offsets = moments.centred_means(moments.totals / moments.total)
        points = whitener.whiten(to_dense(scored.X.adjusted(offsets[-1])))
        means, scores = whitener.whiten(offsets[:-1]), []
        a, b = _blends(fold)
        for k, (matrix, white) in enumerate(_whitened_scatters(fold, whitener)):
            gaps, path = points - means[k], Path(matrix, a[k], b[k], white is not None)
            coordinates = gaps if white is None else inner(gaps, white)
            scores.append(_class_scores(path, gaps, coordinates, k, removal))
        return [np.stack(scores, axis=1), _sphere_scores(fold, scored)]

    blended, winners = amount._with(pooled="covariance"), _best(units, classes, scores_of)
    if not winners:
        # The moments tell how well a covariance fits, which can be far from how well it classifies.
        return _policy.POOLINGS[1], [blended]
    if first_best([winner.brier for winner in winners]):
        return 1.0, _spheres(classes, winners[1])
    # Full pooling is LDA, whose own search has set a temperature if it needed one.
    place, temperature = winners[0].place, winners[0].temperature
    if place:
        blended = blended._with(temperature=temperature, inflation=0.0)
    return _policy.POOLINGS[place], [blended]


# Give each class the pooled variances, at a scale of its own. On wide data a new row lies outside
# the span of every class, where the other candidates cannot tell a tight class from a loose one.


def _scales(classes: ClassCovariances, units: Floats) -> Floats:
    """Each class's mean variance in these units, or 1 if it has none."""
    lengths = np.array([part.moments.lengths for part in classes.summary.by_class])
    squares = np.square(lengths * units).sum(axis=1) / np.count_nonzero(units)
    scales = squares * reciprocal(classes.own_divisors)
    return np.where(scales > _policy.THIN_SPREAD**2, scales, 1.0)


def _sphere_scores(fold: ClassCovariances, scored: LabelledRows) -> Floats:
    moments, units = fold.summary.moments, reciprocal(pooled_target(fold.pool, SPHERE))
    offsets, scales = moments.centred_means(moments.totals / moments.total), _scales(fold, units)
    rows, means = to_dense(scored.X.adjusted(offsets[-1], None, units)), offsets[:-1] * units
    distances = np.square(means).sum(axis=1)[:, None] - 2 * inner(means, rows)
    distances += np.square(rows).sum(axis=1)
    log_dets = np.count_nonzero(units) * np.log(scales)
    return (distances / scales[:, None] + log_dets[:, None])[None] / -2  # type: ignore[no-any-return]


def _spheres(classes: ClassCovariances, winner: Winner) -> list[Manual]:
    scales = _scales(classes, reciprocal(pooled_target(classes.pool, SPHERE)))
    # Their logarithms count once for each column, so they need more digits than a temperature.
    return [
        SPHERE._with(temperature=winner.temperature, scale=float(f"{scale:.5g}"))
        for scale in scales.tolist()
    ]


# Shrink some classes toward the pooled covariance's target, with the pooling as given.


def shrink_thin(
    search: PoolSearch, classes: ClassCovariances, thin: Mask, tested: bool = True
) -> list[Manual]:
    """An amount for each class, which is zero unless it is `thin`."""
    amounts = [
        Manual(1.0, target, test_null_space=tested, pooled="target") for target in search.targets
    ]
    # Where a class stays unshrunk, the model leaves out the directions in which no class varies.
    nullity = (
        0
        if thin.all()
        else classes.pool.n_varying - PooledSpace(classes, null_test(amounts[0])).factored.rank
    )

    def scores_toward(
        fold: ClassCovariances, scored: LabelledRows, removal: Removal | None, amount: Manual
    ) -> Floats:
        target, scores = pooled_target(fold.pool, amount), []
        for k, within in enumerate(fold.withins):
            scaled = InTargetUnits(within, target)
            added = ALPHAS if thin[k] else np.full(len(ALPHAS), ALPHAS[-1])
            gaps = to_dense(scored.X.adjusted(fold.summary.moments.means[k], None, scaled.scales))
            path = Path(scaled.second_moment, 1 - added, added, scaled.is_wide)
            coordinates = scaled.residuals.forward(gaps) if scaled.is_wide else scaled.kept(gaps)
            gaps, unit = gaps.compress(target > 0, axis=1), 1 / (fold.divisors[k] or 1.0)
            own = _class_scores(path, gaps, coordinates, k, removal, unit)
            scores.append(own + nullity / 2 * np.log(added)[:, None])
        return np.stack(scores, axis=1)

    def scores_of(
        fold: ClassCovariances, scored: LabelledRows, removal: Removal | None
    ) -> list[Floats]:
        spheres = [_sphere_scores(fold, scored)] if tested and thin.all() else []
        return [scores_toward(fold, scored, removal, each) for each in amounts] + spheres

    if winners := _best(_units(search, classes), classes, scores_of):
        best = first_best([winner.brier for winner in winners])
        if best == len(amounts):
            return _spheres(classes, winners[best])
        amount = amounts[best]._with(temperature=winners[best].temperature)
        alphas = np.full(len(thin), ALPHAS[winners[best].place])
    else:  # With no rows to hold out, OAS stands in.
        amount, spread = amounts[0]._with(target="diagonal"), classes.pool.spread
        alphas = np.array(
            [
                oas(InTargetUnits(each, spread)) if each.n_varying else 1.0
                for each in classes.withins
            ]
        )
    return [amount._with(alpha=alpha) for alpha in (alphas * thin).tolist()]


def rescue(choices: ClassChoices, singular: Mask) -> ClassChoices:
    """Shrink classes that another rule has left singular."""
    classes, search = choices.space.classes, PoolSearch()
    amounts = shrink_thin(search, classes, singular, tested=False)
    applied, factored = list(choices.applied), list(choices.factored)
    for k, amount in enumerate(amounts):
        if singular[k]:
            applied[k], covariance = shrink_class(classes, k, amount)
            factored[k] = factor_covariance(covariance)
        else:
            applied[k] = applied[k]._with(temperature=amount.temperature)
    return ClassChoices(choices.space, applied, factored, True, (*choices.notices, *search.notices))
