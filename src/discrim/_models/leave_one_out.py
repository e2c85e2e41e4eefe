"""Each row's log posteriors under the model fitted without it.

The priors and the amount of shrinkage stay fixed. A rank-one downdate gives most rows. A row
whose removal changes the rank, or any row where no closed form holds, gets a real refit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discrim import _progress
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.targets import TARGETS
from discrim._covariance.within import WithinCovariance, divisor, pooled
from discrim._data.matrices import slabs
from discrim._data.rows import LabelledRows
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner
from discrim._models.fit import Fit, check_sizes
from discrim._models.linear import check_axis_count, fit_linear
from discrim._models.parameters import LinearParameters, QuadraticParameters
from discrim._models.quadratic import assemble, fit_quadratic
from discrim._rule.gaussian import GaussianRule
from discrim._rule.linear import LinearRule
from discrim._rule.quadratic import QuadraticRule
from discrim._rule.scoring import AS_LOG_PROBA
from discrim._select.downdate import LEAST_REMAINDER, Removal, amplification, downdated_distances
from discrim._select.rules import Given, class_target
from discrim._summary.summary import ClassSummary, Needs, summarise
from discrim._types import Floats, Indices, Mask
from discrim.errors import ComputationError
from discrim.options import Adaptive, Manual


class Scores(NamedTuple):
    values: Floats  # (n, K) log posteriors, up to a constant for each row.
    sound: Mask  # The rows for which they hold.


class TargetChange(NamedTuple):
    added: Floats  # The square roots of the diagonal that shrinkage adds.
    shares: Floats  # For each row: what is left of that diagonal without it.


def linear(rows: LabelledRows, summary: ClassSummary, settings: LinearParameters) -> Fit[Scores]:
    model, notices = fit_linear(summary, settings)
    settings = settings._with(shrinkage=model.shrinkage, n_components=None, min_class_size=1)
    within, rank = pooled(summary, settings.unbiased), settings.reduced_rank
    alpha, target = model.shrinkage.alpha, TARGETS[model.shrinkage.target]
    scores = _blank(rows)
    if rank is not None:
        check_axis_count(rank, len(model.classes), len(model.centre), "reduced_rank")
    covariance = Given(model.shrinkage).for_pool(within, settings.ridge, 0.0, None).covariance
    if settings.pca_components is None and rank is None and _has_closed_form(covariance):
        size = divisor(summary, settings.unbiased)
        for k, picks in _groups(rows):
            removal = Removal.of(rows, picks, size)
            residuals = _residuals(rows, picks, model.means[k], within)
            lost = removal.weights * removal.growth / size
            change = None
            if (added := covariance.added) is not None:
                squares = alpha * target.of_rows(residuals, within, added)
                if settings.ridge:
                    squares += settings.ridge * TARGETS["identity"].of_rows(
                        residuals, within, added
                    )
                change = TargetChange(added, 1 - lost[:, None] * squares)
            distances, sound = _linear_distances(
                model, k, removal, residuals, covariance.share * lost, change
            )
            distances *= 1 - removal.weights[:, None] / size
            scores.values[picks] = model.log_priors - distances / 2
            scores.sound[picks] = sound & removal.possible

    def refit(rest: LabelledRows, priors: tuple[float, ...], _: Indices) -> GaussianRule:
        other = fit_linear(summarise(rest), settings._with(priors=priors)).rule
        return other if rank is None else other.reduced(min(rank, len(other.axes.directions)))

    _refit_unsound(rows, model, scores, refit)
    return Fit(scores, notices)


def _linear_distances(
    model: LinearRule,
    k: int,
    removal: Removal,
    residuals: Floats,
    loss: Floats,
    change: TargetChange | None,
) -> tuple[Floats, Mask]:
    """For rows of class k."""
    gaps, between = model.scorer.gaps_from(k)
    white = model.whitener.whiten(residuals)
    leverage = np.square(white).sum(axis=1)
    beta, sound = amplification(loss, leverage)
    distances, pull = downdated_distances(removal, beta, leverage, -inner(residuals, gaps), between)
    if change is not None:
        added, shares = change
        # A target that still holds the row would give its class away. This adds, for
        # u = Σ'⁻¹(x − μ) = pull × own − gaps, the sum of added² u² (1 / share − 1).
        sound &= shares.min(axis=1) > LEAST_REMAINDER
        excess = 1 / np.maximum(shares, LEAST_REMAINDER) - 1
        own, gaps = model.whitener.adjoint(white) * added, gaps * added
        distances += np.square(pull) * (excess * np.square(own)).sum(axis=1, keepdims=True)
        distances += inner(excess, np.square(gaps)) - 2 * pull * inner(excess * own, gaps)
    return distances, sound


def quadratic_closed_form(
    rows: LabelledRows, classes: ClassCovariances, choices: Sequence[Manual], model: QuadraticRule
) -> Scores:
    scores = _blank(rows)
    covariances = [
        classes.shrunk(k, amount.alpha, class_target(classes, k, amount))
        for k, amount in enumerate(choices)
    ]
    if not all(_has_closed_form(covariance) for covariance in covariances):
        return scores
    for own, picks in _groups(rows):
        removal = Removal.of(rows, picks, min(classes.divisors[own], classes.pool_divisor))
        residuals = _residuals(rows, picks, model.means[own], classes.pool)
        scores.sound[picks] = removal.possible
        for k, covariance in enumerate(covariances):
            # The row's weight in class k's scatter, as a share of that class's divisor.
            weights = removal.weights * (1.0 if k == own else classes.pooling)
            weights = weights / (classes.divisors[k] or 1.0)
            gaps = residuals * removal.growth[:, None]
            if k != own:
                gaps = residuals + (model.offsets[own] - model.offsets[k])
            change = None
            if covariance.added is not None:
                shares = _class_shares(classes, k, choices[k], removal, weights, residuals)
                change = TargetChange(covariance.added, shares)
            loss = covariance.share * weights * removal.growth
            distances, log_det, sound = _class_distances(model, k, residuals, gaps, loss, change)
            distances *= 1 - weights
            distances += np.square(model.separators.levels[own] - model.separators.levels[k]).sum()
            log_det -= model.whiteners[k].rank * np.log1p(-weights)
            scores.values[picks, k] = model.log_priors[k] - (distances + log_det) / 2
            scores.sound[picks] &= sound
    return scores


def _class_shares(
    classes: ClassCovariances,
    k: int,
    choice: Manual,
    removal: Removal,
    weights: Floats,
    residuals: Floats,
) -> Floats:
    """What is left of each variance in class k's target, at the full-data divisor."""
    within = classes.pool if choice.pooled else classes.withins[k]
    within = within if within.n_varying else classes.pool
    squares = TARGETS[choice.target].of_rows(residuals, within, class_target(classes, k, choice))
    in_target = removal.weights / classes.pool_divisor if choice.pooled else weights
    shares: Floats = 1 - (in_target * removal.growth)[:, None] * squares
    shares *= ((1 - weights) / (1 - in_target))[:, None]
    return shares


def _class_distances(
    model: QuadraticRule,
    k: int,
    residuals: Floats,
    gaps: Floats,
    loss: Floats,
    change: TargetChange | None,
) -> tuple[Floats, Floats, Mask]:
    """Squared lengths of `gaps`, and log determinants, under class k's downdated covariance."""
    whitener = model.whiteners[k]
    white = whitener.whiten(gaps)
    distances, log_det = np.square(white).sum(axis=1), np.full(len(gaps), model.log_dets[k])
    if change is None and not loss.any():
        return distances, log_det, np.ones(len(gaps), bool)
    own = whitener.whiten(residuals)
    leverage, along = np.square(own).sum(axis=1), (own * white).sum(axis=1)
    beta, sound = amplification(loss, leverage)
    distances += beta * np.square(along)
    log_det -= np.log1p(beta * leverage)
    if change is not None:
        added, shares = change
        # Each variance of the target changes too. Take those changes one at a time.
        solved = whitener.adjoint(white + (beta * along)[:, None] * own) * added
        precision = beta[:, None] * np.square(whitener.adjoint(own) * added)
        precision += whitener.precision_diagonal(added)
        sound &= shares.min(axis=1) > LEAST_REMAINDER
        remainders = np.maximum(1 - (1 - shares) * precision, LEAST_REMAINDER)
        distances += (np.square(solved) * (1 - shares) / remainders).sum(axis=1)
        log_det += np.log(remainders).sum(axis=1)
    return distances, log_det, sound


def quadratic(
    rows: LabelledRows, summary: ClassSummary, settings: QuadraticParameters
) -> Fit[Scores]:
    model, notices = fit_quadratic(summary, settings)
    classes = ClassCovariances(summary, settings.pooling, settings.unbiased)

    def refit(rest: LabelledRows, priors: tuple[float, ...], present: Indices) -> GaussianRule:
        from discrim._models.quadratic_cv import regular_again

        others = summarise(rest, Needs(class_scatters=True))
        check_sizes(others.moments, settings.unbiased)
        kept = Given(*(model.shrinkages[k] for k in present))
        choices = kept.for_classes(ClassCovariances(others, settings.pooling, settings.unbiased))
        if isinstance(settings.shrinkage, Adaptive):  # A class may have become singular.
            regular_again(choices)
        return assemble(choices, priors).rule

    scores = quadratic_closed_form(rows, classes, model.shrinkages, model)
    _refit_unsound(rows, model, scores, refit)
    return Fit(scores, notices)


def _blank(rows: LabelledRows) -> Scores:
    n = len(rows.codes)
    return Scores(np.zeros((n, len(rows.classes))), np.zeros(n, bool))


def _has_closed_form(covariance: ShrunkCovariance) -> bool:
    """On wide data with no shrinkage, the pseudo-inverse depends on units that every row moves."""
    within = covariance.within
    columns = within.n_varying
    return covariance.added is not None or within.summary.evidence(columns) > columns


def _groups(rows: LabelledRows) -> Iterator[tuple[int, Indices]]:
    """The rows of each class, in slabs."""
    order = np.argsort(rows.codes, kind="stable")
    width = max(rows.X.shape[1], len(rows.classes))
    for k, picks in enumerate(np.split(order, np.cumsum(np.bincount(rows.codes))[:-1])):
        for part in slabs(len(picks), width, max(2**17, 64 * width)):
            yield k, picks[part]


def _residuals(
    rows: LabelledRows, picks: Indices, mean: Floats, within: WithinCovariance
) -> Floats:
    varies = None if within.n_varying == len(mean) else np.sign(within.spread)
    return to_dense(rows.X.take(picks).adjusted(mean, None, varies))


def _refit_unsound(
    rows: LabelledRows,
    model: GaussianRule,
    scores: Scores,
    refit: Callable[[LabelledRows, tuple[float, ...], Indices], GaussianRule],
) -> None:
    unsound = np.flatnonzero(~scores.sound).tolist()
    for done, i in enumerate(unsound):
        _progress.report("refits", done, len(unsound))
        weights = np.ones(len(rows.codes)) if rows.weights is None else rows.weights.copy()
        weights[i] = 0.0
        rest = rows.relabelled(rows.classes, rows.codes, weights)
        present = np.searchsorted(rows.classes, rest.classes)
        scores.values[i] = -np.inf  # A class of one row is gone without it.
        if len(present) == 1:
            scores.values[i, present] = 0.0
            continue
        with _progress.reporting(None):
            other = refit(rest, tuple(model.priors[present].tolist()), present)
        values = other.classify(rows.X.between(i, i + 1), AS_LOG_PROBA, other.log_priors)
        if values is None:
            raise ComputationError(f"the scores of row {i} overflow once it is left out")
        scores.values[i, present] = values[0]
    if unsound:
        _progress.report("refits", len(unsound), len(unsound))
