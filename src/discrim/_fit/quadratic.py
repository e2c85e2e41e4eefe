"""The steps of a QDA fit, with Friedman's (1989) pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from discrim import _progress
from discrim._fit.covariance import Covariance
from discrim._fit.factor import Factors
from discrim._fit.metric import Metric
from discrim._fit.model import QuadraticModel
from discrim._fit.sample import THIN_RATIO, Sample
from discrim._fit.sample_space import SampleSpace
from discrim._fit.separators import find_separators, no_separators, unresolved
from discrim._fit.settings import Settings, centred_means, check_sizes, class_priors
from discrim._fit.shrinkage import InTargetUnits, ledoit_wolf, oas, shrink, target_spread
from discrim._fit.solvers import feature_space
from discrim._fit.tables import require_room
from discrim._fit.within import Within, divisor, pooled
from discrim._kernels.matmul import outer
from discrim._kernels.svd import svd
from discrim._lazy import lazy
from discrim._names import listed
from discrim._types import Floats
from discrim.errors import ComputationError, DiscrimWarning, InvalidInputError, ThinDataWarning
from discrim.options import NO_SHRINKAGE, OAS, Adaptive, DiscriminantSolver, Manual, Shrinkage


class Choice(NamedTuple):
    """The shrinkage of one class. "pooled" is the diagonal of the pooled covariance."""

    alpha: float
    target: Literal["identity", "diagonal", "pooled"]


class Whitened:
    """A covariance and its factorisation."""

    def __init__(self, covariance: Covariance) -> None:
        self.covariance = covariance
        self.factors: Factors | None = None
        if covariance.is_wide:
            self.metric: Metric = SampleSpace(covariance, DiscriminantSolver.SVD).metric
        else:
            self.metric, self.factors = feature_space(covariance, DiscriminantSolver.SVD)

    def log_det(self) -> float:
        """For a covariance of full rank on the columns that it keeps."""
        covariance, whitening = self.covariance, self.metric.whitening
        if self.factors is None:
            assert covariance.added is not None
            units = np.log(covariance.kept(covariance.added)).sum()
            return 2 * float(units - np.log(whitening.diagonal()).sum())
        standard = self.factors.log_det
        if standard is None:
            standard = _log_det(covariance.kept(whitening * covariance.spread))
        return standard + 2 * float(np.log(covariance.kept(covariance.spread)).sum())


def _log_det(whitening: Floats) -> float:
    return -2 * float(np.log(svd(whitening, vectors=False)[1]).sum())


class ClassCovariances:
    """The covariance of each class before shrinkage, and the targets that it can shrink to."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        if not sample.parts:
            raise InvalidInputError(
                "QDA needs each class's own scatter: use ClassStatistics(per_class=True)"
            )
        check_sizes(sample.moments, settings)
        self.sample, self.settings, self.pooling = sample, settings, settings.pooling
        self.pool = pooled(sample, settings.unbiased)
        self.pool_divisor = divisor(sample, settings.unbiased)
        own = sample.moments.totals - settings.unbiased
        self.divisors: Floats = (1 - self.pooling) * own + self.pooling * self.pool_divisor
        self.withins = [self._within(k) for k in range(len(own))]
        columns = self.pool.n_varying
        tall = sum(within.sample.moments.dof >= columns for within in self.withins)
        require_room(columns, 4 * tall, "select fewer columns, or use a linear discriminant")

    def label(self, k: int) -> object:
        return self.sample.moments.classes.tolist()[k]

    def _within(self, k: int) -> Within:
        part, pooling, size = self.sample.parts[k], self.pooling, float(self.divisors[k])
        if size <= 0:
            if part.moments.dof or pooling:
                raise InvalidInputError(
                    f"weights are counts, and class {self.label(k)!r} has a total of 1 or less; "
                    "scale them up, or pass unbiased=False"
                )
            size = 1.0  # A single row has no scatter to divide.
        if not pooling:
            return Within(part, 1 / size)
        weights = np.full(len(self.divisors), pooling / size)
        weights[k] = 1 / size
        terms = [(pooling / size, self.sample), ((1 - pooling) / size, part)]
        return Within(self.sample, weights, terms)

    def evidence(self, k: int) -> float:
        columns = self.pool.n_varying
        own = self.sample.parts[k].evidence(columns)
        return (
            own
            if not self.pooling
            else ((1 - self.pooling) * own + self.pooling * self.sample.evidence(columns))
        )

    def target(self, k: int, kind: str) -> Floats:
        """Where a class has no spread to offer, the pooled spread stands in."""
        if kind == "pooled":
            return self.pool.spread
        own, pool = (
            target_spread(within, "identity" if kind == "identity" else "diagonal")
            for within in (self.withins[k], self.pool)
        )
        return np.where(own > 0, own, pool)

    def feasible(self, k: int, choice: Choice) -> Choice:
        """A class with no spread at all takes the whole target, if it is shrunk."""
        return (
            choice if self.withins[k].n_varying else choice._replace(alpha=float(choice.alpha > 0))
        )

    def whiten(self, k: int, choice: Choice) -> Whitened:
        target = self.target(k, choice.target)
        return Whitened(shrink(self.withins[k], choice.alpha, target))

    @lazy
    def whitened_pool(self) -> Whitened:
        return Whitened(Covariance(self.pool))


def choose(classes: ClassCovariances, k: int, rule: Shrinkage) -> tuple[Choice, Whitened]:
    """Apply any rule but CV to class k."""
    evidence, columns = classes.evidence(k), classes.pool.n_varying
    adaptive = isinstance(rule, Adaptive)
    if adaptive and evidence >= THIN_RATIO * columns:
        choice = Choice(0.0, "pooled")
        whitened = classes.whiten(k, choice)
        if whitened.metric.rank == columns:
            return choice, whitened

    choice = Choice(rule.alpha if isinstance(rule, Manual) else 1.0, rule.target)
    if adaptive:
        choice = Choice(1.0, "pooled")
    within = classes.withins[k]
    if within.n_varying and not isinstance(rule, Manual):
        scaled = InTargetUnits(within, classes.target(k, choice.target))
        needs_no_rows = isinstance(rule, OAS) or (adaptive and not within.sample.has_rows)
        alpha = oas(scaled) if needs_no_rows else ledoit_wolf(scaled)
        if adaptive:  # From two rows, Ledoit and Wolf's estimate is zero.
            alpha = max(alpha, 1 / (evidence + 1))
        choice = choice._replace(alpha=alpha)
    choice = classes.feasible(k, choice)
    return choice, classes.whiten(k, choice)


def assemble(
    classes: ClassCovariances, choices: Sequence[Choice], whitened: Sequence[Whitened]
) -> QuadraticModel:
    """Make the model, on the space that the pooled covariance spans."""
    moments = classes.sample.moments
    priors = class_priors(classes.settings.priors, moments.classes, moments.totals / moments.total)
    points = centred_means(moments, priors)
    offsets, notices = points[:-1], _doubts(whitened)
    separators, null, radius = no_separators(offsets), None, 0.0

    columns = max(classes.pool.n_varying, *(each.covariance.size for each in whitened))
    if all(each.metric.rank == columns for each in whitened):
        metrics = [each.metric for each in whitened]
        log_dets = [each.log_det() for each in whitened]
    else:
        pool = classes.whitened_pool
        for k, each in enumerate(whitened):
            if each.metric.rank < pool.metric.rank:
                raise ComputationError(
                    f"the covariance of class {classes.label(k)!r} is singular: its rank is "
                    f"{each.metric.rank} of {pool.metric.rank}; use shrinkage or pooling"
                )
        restricted = [_restrict(each.metric, pool) for each in whitened]
        metrics, log_dets = [m for m, _ in restricted], [d for _, d in restricted]
        null = None if pool.factors is None else pool.factors.null
        radius = math.sqrt(np.square(pool.metric.whiten(offsets)).sum(axis=1).max())
    if null is not None or columns < moments.n_features:
        separators, found = find_separators(Covariance(classes.pool), offsets, null, radius)
        notices += found
    shrinkages = tuple(
        Manual(alpha, "identity" if target == "identity" else "diagonal")
        for alpha, target in choices
    )
    return QuadraticModel(
        moments.classes, moments.names, priors, moments.means, points[-1], offsets, notices,
        metrics, np.array(log_dets), separators, shrinkages,
    )  # fmt: skip


def _doubts(whitened: Sequence[Whitened]) -> list[DiscrimWarning]:
    doubtful = any(each.factors is not None and each.factors.doubtful for each in whitened)
    return [unresolved()] if doubtful else []


def _restrict(metric: Metric, pool: Whitened) -> tuple[Metric, float]:
    """A class's metric on the pooled range, and its log determinant relative to the pooled one."""
    covariance, whitening = pool.covariance, pool.metric.matrix
    assert whitening is not None
    standard = covariance.apply(covariance.kept(whitening * covariance.spread))
    turn = metric.whiten(covariance.widened(standard) * covariance.spread)
    return Metric(outer(turn, whitening), metric.covariance), _log_det(turn)


def build(classes: ClassCovariances, choices: Sequence[Choice]) -> QuadraticModel:
    return assemble(classes, choices, [classes.whiten(*each) for each in enumerate(choices)])


def fit_quadratic(
    classes: ClassCovariances, rule: Shrinkage | None
) -> tuple[QuadraticModel, list[Choice]]:
    """Fit with a rule that looks at each class alone. `quadratic_cv` adds the others."""
    count = len(classes.withins)
    chosen = []
    for k in range(count):
        chosen.append(choose(classes, k, rule or NO_SHRINKAGE))
        _progress.report("classes", k + 1, count)
    choices = [choice for choice, _ in chosen]
    return assemble(classes, choices, [whitened for _, whitened in chosen]), choices


def list_amounts(classes: ClassCovariances, choices: Sequence[Choice], shrunk: list[int]) -> str:
    labels = classes.sample.moments.classes.tolist()
    return listed([f"{labels[k]!r} by {choices[k].alpha:.3g}" for k in shrunk])


def thin_data_warning(classes: ClassCovariances, choices: Sequence[Choice]) -> ThinDataWarning:
    amounts = list_amounts(classes, choices, [k for k, each in enumerate(choices) if each.alpha])
    return ThinDataWarning(
        f"classes that are singular, or have few rows for {classes.pool.n_varying} varying "
        f"columns, were shrunk toward the pooled diagonal: {amounts}. "
        "To choose otherwise, or to silence this, pass shrinkage= or pooling="
    )
