"""The steps of a QDA fit, with Friedman's (1989) pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from discrim import _progress
from discrim._covariance.amounts import InTargetUnits, ledoit_wolf, oas, shrink, target_spread
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import WithinCovariance, divisor, pooled, reciprocal
from discrim._kernels.linalg.matmul import matmul, outer
from discrim._kernels.linalg.svd import svd
from discrim._lazy import lazy
from discrim._memory import require_room
from discrim._models.settings import Settings, centred_means, check_sizes
from discrim._names import listed
from discrim._rule.gaussian import QuadraticModel
from discrim._rule.priors import class_priors
from discrim._solve.factor import Factors
from discrim._solve.null_space import (
    Separators,
    arise_by_chance,
    find_separators,
    no_separators,
    unresolved,
)
from discrim._solve.sample_space import SampleSpace
from discrim._solve.solvers import feature_space
from discrim._solve.whitener import Whitener
from discrim._summary.summary import THIN_RATIO, ClassSummary
from discrim._types import Floats
from discrim.errors import ComputationError, DiscrimWarning, InvalidInputError, ThinDataWarning
from discrim.options import NO_SHRINKAGE, OAS, Adaptive, DiscriminantSolver, Manual, Shrinkage


class Choice(NamedTuple):
    """The shrinkage of one class. "pooled" is the diagonal of the pooled covariance."""

    alpha: float
    target: Literal["identity", "diagonal", "pooled"]


class Whitened:
    """A covariance and its factorisation."""

    def __init__(self, covariance: ShrunkCovariance) -> None:
        self.covariance = covariance
        self.factors: Factors | None = None
        if covariance.is_wide:
            self.whitener: Whitener = SampleSpace(covariance, DiscriminantSolver.SVD).whitener
        else:
            self.whitener, self.factors = feature_space(covariance, DiscriminantSolver.SVD)

    @lazy
    def colouring(self) -> Floats:
        """The points that the whitening turns into the unit vectors."""
        covariance, whitening = self.covariance, self.whitener.matrix
        assert whitening is not None
        standard = covariance.kept(whitening * covariance.spread)
        if self.factors is None or self.factors.refined:
            image = covariance.apply(standard)
        else:
            image = matmul(standard, covariance.matrix())
        return covariance.widened(image) * covariance.spread

    def log_det(self) -> float:
        """For a covariance of full rank on the columns that it keeps."""
        covariance, whitening = self.covariance, self.whitener.whitening
        if self.factors is None:
            assert covariance.added is not None
            units = np.log(covariance.kept(covariance.added)).sum()
            return 2 * float(units - np.log(whitening.diagonal()).sum())
        standard = self.factors.log_det
        if standard is None:
            standard = _log_det(covariance.kept(whitening * covariance.spread))
        return standard + 2 * float(np.log(covariance.kept(covariance.spread)).sum())


def _log_det(whitening: Floats) -> float:
    return -2 * float(np.log(svd(np.ascontiguousarray(whitening), vectors=False)[1]).sum())


class ClassCovariances:
    """The covariance of each class before shrinkage, and the targets that it can shrink to."""

    def __init__(self, summary: ClassSummary, settings: Settings) -> None:
        if not summary.parts:
            raise InvalidInputError(
                "QDA needs each class's own scatter: use ClassStatistics(per_class=True)"
            )
        check_sizes(summary.moments, settings)
        self.summary, self.settings, self.pooling = summary, settings, settings.pooling
        self.pool = pooled(summary, settings.unbiased)
        self.pool_divisor = divisor(summary, settings.unbiased)
        own = summary.moments.totals - settings.unbiased
        self.divisors: Floats = (1 - self.pooling) * own + self.pooling * self.pool_divisor
        self.withins = [self._within(k) for k in range(len(own))]
        columns = self.pool.n_varying
        tall = sum(within.summary.moments.dof >= columns for within in self.withins)
        require_room(columns, 4 * tall, "select fewer columns, or use a linear discriminant")

    def label(self, k: int) -> object:
        return self.summary.moments.classes.tolist()[k]

    def _within(self, k: int) -> WithinCovariance:
        part, pooling, size = self.summary.parts[k], self.pooling, float(self.divisors[k])
        if size <= 0:
            if part.moments.dof or pooling:
                raise InvalidInputError(
                    f"weights are counts, and class {self.label(k)!r} has a total of 1 or less; "
                    "scale them up, or pass unbiased=False"
                )
            size = 1.0  # A single row has no scatter to divide.
        if not pooling:
            return WithinCovariance(part, 1 / size)
        weights = np.full(len(self.divisors), pooling / size)
        weights[k] = 1 / size
        terms = [(pooling / size, self.summary), ((1 - pooling) / size, part)]
        return WithinCovariance(self.summary, weights, terms)

    def evidence(self, k: int) -> float:
        columns = self.pool.n_varying
        own = self.summary.parts[k].evidence(columns)
        return (
            own
            if not self.pooling
            else ((1 - self.pooling) * own + self.pooling * self.summary.evidence(columns))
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
        """Raise an amount, unless it is zero, to the least that makes the class regular."""
        within = self.withins[k]
        if not choice.alpha or within.n_varying == len(within.spread):
            return choice
        if not within.n_varying:
            return choice._replace(alpha=1.0)
        # What is added to a constant column must outweigh that column's rounding.
        ratios = within.noise * reciprocal(self.target(k, choice.target)) * (within.spread == 0)
        return choice._replace(alpha=max(choice.alpha, min(2 * float(ratios.max()), 1.0) ** 2))

    def whiten(self, k: int, choice: Choice) -> Whitened:
        target = self.target(k, choice.target)
        return Whitened(shrink(self.withins[k], choice.alpha, target))

    @lazy
    def whitened_pool(self) -> Whitened:
        return Whitened(ShrunkCovariance(self.pool))

    def is_regular(self, whitened: Whitened) -> bool:
        """Whether a class has spread in every direction in which any class has some."""
        rank = whitened.whitener.rank
        return rank == self.pool.n_varying or rank >= self.whitened_pool.whitener.rank

    def separators(self, offsets: Floats) -> tuple[Separators, list[DiscrimWarning]]:
        pool = self.whitened_pool
        null = None if pool.factors is None else pool.factors.null
        radius = math.sqrt(np.square(pool.whitener.whiten(offsets)).sum(axis=1).max())
        return find_separators(pool.covariance, offsets, null, radius)

    @lazy
    def has_redundant_columns(self) -> bool:
        """Whether the pooled covariance is singular, and not for want of independent rows."""
        columns = self.pool.n_varying
        if self.summary.evidence(columns) < columns or self.whitened_pool.whitener.rank == columns:
            return False
        moments = self.summary.moments
        separators, _ = self.separators(centred_means(moments, moments.totals / moments.total)[:-1])
        return not arise_by_chance(separators, self.pool, self.whitened_pool.whitener.rank)


def choose(classes: ClassCovariances, k: int, rule: Shrinkage) -> tuple[Choice, Whitened]:
    """Apply any rule but CV to class k."""
    evidence, columns = classes.evidence(k), classes.pool.n_varying
    adaptive = isinstance(rule, Adaptive)
    if adaptive and evidence >= THIN_RATIO * columns:
        choice = Choice(0.0, "pooled")
        whitened = classes.whiten(k, choice)
        if classes.is_regular(whitened):
            return choice, whitened

    choice = Choice(rule.alpha if isinstance(rule, Manual) else 1.0, rule.target)
    if adaptive:
        choice = Choice(1.0, "pooled")
    within = classes.withins[k]
    if within.n_varying and not isinstance(rule, Manual):
        scaled = InTargetUnits(within, classes.target(k, choice.target))
        needs_no_rows = isinstance(rule, OAS) or (adaptive and not within.summary.has_rows)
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
    moments = classes.summary.moments
    priors = class_priors(classes.settings.priors, moments.classes, moments.totals / moments.total)
    points = centred_means(moments, priors)
    offsets, notices = points[:-1], _doubts(whitened)
    separators = no_separators(offsets)
    found: list[DiscrimWarning] = []

    columns = max(classes.pool.n_varying, *(each.covariance.size for each in whitened))
    regular = all(each.whitener.rank == columns for each in whitened)
    if regular and any(alpha and target == "pooled" for alpha, target in choices):
        # The default's shrinkage must not revive what is redundant in every class.
        regular = not classes.has_redundant_columns
    if regular:
        whiteners = [each.whitener for each in whitened]
        log_dets = [each.log_det() for each in whitened]
    else:
        pool = classes.whitened_pool
        for k, each in enumerate(whitened):
            if each.whitener.rank < pool.whitener.rank:
                raise ComputationError(
                    f"the covariance of class {classes.label(k)!r} is singular: its rank is "
                    f"{each.whitener.rank} of {pool.whitener.rank}; use shrinkage or pooling"
                )
        restricted = [_restrict(each.whitener, pool) for each in whitened]
        whiteners, log_dets = [m for m, _ in restricted], [d for _, d in restricted]
        separators, found = classes.separators(offsets)
    if regular and columns < moments.n_features:
        separators, found = find_separators(ShrunkCovariance(classes.pool), offsets, None, 0.0)
    notices += found
    shrinkages = tuple(
        Manual(alpha, "identity" if target == "identity" else "diagonal")
        for alpha, target in choices
    )
    return QuadraticModel(
        moments.classes, moments.names, priors, moments.means, points[-1], offsets, notices,
        whiteners, np.array(log_dets), separators, shrinkages,
    )  # fmt: skip


def _doubts(whitened: Sequence[Whitened]) -> list[DiscrimWarning]:
    doubtful = any(each.factors is not None and each.factors.doubtful for each in whitened)
    return [unresolved()] if doubtful else []


def _restrict(whitener: Whitener, pool: Whitened) -> tuple[Whitener, float]:
    """A class's whitener on the pooled range, and its log determinant relative to the pooled one."""
    assert pool.whitener.matrix is not None
    turn = whitener.whiten(pool.colouring)
    if turn.shape[1] > len(turn):  # A shrunk class has more dimensions than it needs here.
        left, values, _ = svd(turn)
        turn = left.T * values
    return Whitener(outer(turn, pool.whitener.matrix), whitener.covariance), _log_det(turn)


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
    labels = classes.summary.moments.classes.tolist()
    return listed([f"{labels[k]!r} by {choices[k].alpha:.3g}" for k in shrunk])


def thin_data_warning(classes: ClassCovariances, choices: Sequence[Choice]) -> ThinDataWarning:
    amounts = list_amounts(classes, choices, [k for k, each in enumerate(choices) if each.alpha])
    return ThinDataWarning(
        f"classes that are singular, or have few rows for {classes.pool.n_varying} varying "
        f"columns, were shrunk toward the pooled diagonal: {amounts}. "
        "To choose otherwise, or to silence this, pass shrinkage= or pooling="
    )
