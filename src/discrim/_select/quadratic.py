"""The search for QDA: how far to pool the classes, or how far to shrink the thin ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from discrim import _policy, _progress
from discrim._covariance.amounts import InTargetUnits, oas
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import shrink
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._select.contest import HeldOut, Winner, best_of, first_best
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
from discrim._summary.summary import ClassSummary, KeptRows, Needs, summarise
from discrim._types import Floats, Mask
from discrim.options import Manual

ALPHAS, POOLINGS = np.array(_policy.ALPHAS), np.array(_policy.POOLINGS)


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
        # A class's covariance has p² entries to estimate, where LDA's error grows only as p.
        rank = pooled.solution.rank or 0
        thin = ~_has_evidence(classes, max(_policy.AMPLE * rank, rank * rank))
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
        pooling, temperature = _choose_pooling(_units(search, classes), classes, pooled.applied)
        classes = classes.with_pooling(pooling)
        amounts = [pooled.applied._with(pooled="covariance", temperature=temperature)]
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
    units = search.units(classes.summary)
    return None if units is None else real_rows(units, classes.pool) or units


def _best(
    units: LabelledRows | None,
    classes: ClassCovariances,
    scores_of: Callable[[ClassCovariances, LabelledRows], list[Floats]],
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
            held_out.append([HeldOut.of(scores, scored) for scores in scores_of(fold, scored)])
    log_priors = np.log(moments.totals / moments.total)
    return [best_of(HeldOut.joined(each), log_priors) for each in zip(*held_out, strict=True)]


def _class_scores(path: Path, gaps: Floats, coordinates: Floats) -> Floats:
    """−½ (distance² + ln det) by candidate and row, from the rows less the class mean."""
    plain = np.square(gaps).sum(axis=1) if path.is_wide else None
    distances = path.squares(path.coordinates(coordinates), plain)
    return (distances + path.log_dets(gaps.shape[1])[:, None]) / -2


# Pool toward LDA's covariance. Where that is I, class k's is a Wₖ + b I.


def _blends(classes: ClassCovariances) -> tuple[Floats, Floats]:
    """a and b, by class and pooling."""
    own = np.maximum(classes.summary.moments.totals[:, None] - classes.unbiased, 0.0)
    divisors = (1 - POOLINGS) * own + POOLINGS * classes.pool_divisor
    return (1 - POOLINGS) / divisors, POOLINGS * classes.pool_divisor / divisors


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
) -> tuple[float, float]:
    def scores_of(fold: ClassCovariances, scored: LabelledRows) -> list[Floats]:
        whitener, moments = _lda_whitener(fold, amount), fold.summary.moments
        offsets = moments.centred_means(moments.totals / moments.total)
        points = whitener.whiten(to_dense(scored.X.adjusted(offsets[-1])))
        means, scores = whitener.whiten(offsets[:-1]), []
        for mean, a, b, (matrix, white) in zip(
            means, *_blends(fold), _whitened_scatters(fold, whitener), strict=True
        ):
            gaps, path = points - mean, Path(matrix, a, b, white is not None)
            scores.append(_class_scores(path, gaps, gaps if white is None else inner(gaps, white)))
        return [np.stack(scores, axis=1)]

    for winner in _best(units, classes, scores_of):
        # Full pooling is LDA, whose own search has set a temperature if it needed one.
        return _policy.POOLINGS[
            winner.place
        ], winner.temperature if winner.place else amount.temperature
    return _likeliest_pooling(classes, amount), amount.temperature


def _likeliest_pooling(classes: ClassCovariances, amount: Manual) -> float:
    """From the moments alone: the pooling under which the class scatters are likeliest.

    Pooling gives the posterior mean of a covariance that has an inverse Wishart prior about LDA's,
    worth λ (n − K) / (1 − λ) rows. The marginal likelihood of that prior is in closed form.
    """
    whitener, moments = _lda_whitener(classes, amount), classes.summary.moments
    rank, evidence = (
        whitener.rank,
        min(1.0, max(classes.summary.evidence.dof, 1) / classes.pool_divisor),
    )
    worth = evidence * classes.pool_divisor * POOLINGS / np.maximum(1 - POOLINGS, 1e-3)
    degrees, total = worth + rank + 1, np.zeros(len(POOLINGS))
    log_gamma, halves = np.vectorize(math.lgamma, otypes=[float]), np.arange(rank)[:, None] / 2
    for size, (matrix, white) in zip(
        moments.totals - 1, _whitened_scatters(classes, whitener), strict=True
    ):
        rows, path = (
            evidence * max(size, 0.0),
            Path(matrix, evidence / worth, np.ones(len(worth)), white is not None),
        )
        total += (log_gamma((degrees + rows) / 2 - halves) - log_gamma(degrees / 2 - halves)).sum(
            axis=0
        )
        total -= (rows * rank * np.log(worth) + (degrees + rows) * path.log_dets(rank)) / 2
    return _policy.POOLINGS[int(total.argmax())]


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

    def scores_toward(fold: ClassCovariances, scored: LabelledRows, amount: Manual) -> Floats:
        target, scores = pooled_target(fold.pool, amount), []
        for k, within in enumerate(fold.withins):
            scaled, added = (
                InTargetUnits(within, target),
                ALPHAS if thin[k] else np.full(len(ALPHAS), ALPHAS[-1]),
            )
            gaps = to_dense(scored.X.adjusted(fold.summary.moments.means[k], None, scaled.scales))
            path = Path(scaled.second_moment, 1 - added, added, scaled.is_wide)
            coordinates = scaled.residuals.forward(gaps) if scaled.is_wide else scaled.kept(gaps)
            own = _class_scores(path, gaps.compress(target > 0, axis=1), coordinates)
            scores.append(own + nullity / 2 * np.log(added)[:, None])
        return np.stack(scores, axis=1)

    winners = _best(
        _units(search, classes),
        classes,
        lambda fold, scored: [scores_toward(fold, scored, each) for each in amounts],
    )
    if winners:
        best = first_best([winner.brier for winner in winners])
        amount = amounts[best]._with(temperature=winners[best].temperature)
        alphas = np.full(len(thin), _policy.ALPHAS[winners[best].place])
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
