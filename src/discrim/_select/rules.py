"""Rules that choose a shrinkage. Each serves every model: one covariance, or one a class."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from discrim import _progress
from discrim._covariance.amounts import InTargetUnits
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import ShrunkCovariance, shrink
from discrim._covariance.targets import TARGETS
from discrim._covariance.within import WithinCovariance
from discrim._solve.by_class import PooledSpace
from discrim._solve.route import Factored, factor
from discrim._types import Floats
from discrim.errors import DiscrimWarning, InvalidParameterError
from discrim.options import Manual, Target


class Choice(NamedTuple):
    applied: Manual  # Passed back as the shrinkage, it gives the same covariance.
    covariance: ShrunkCovariance
    notices: tuple[DiscrimWarning, ...] = ()


class ClassChoices(NamedTuple):
    space: PooledSpace
    applied: list[Manual]
    factored: list[Factored]
    notices: tuple[DiscrimWarning, ...] = ()


class Rule:
    def for_pool(
        self, pool: WithinCovariance, ridge: float, tolerance: float, means: Any
    ) -> Choice:
        """Shrink the covariance that all classes share."""
        raise NotImplementedError

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        """Shrink each class's own covariance, and factor it."""
        raise NotImplementedError


class Given(Rule):
    """One amount for all, or one for each class."""

    def __init__(self, *amounts: Manual) -> None:
        self._amounts = amounts

    def for_pool(
        self, pool: WithinCovariance, ridge: float, tolerance: float, means: Any
    ) -> Choice:
        if len(self._amounts) > 1:
            raise InvalidParameterError("shrinkage", "one covariance takes one amount")
        given = self._amounts[0]
        if not (given.alpha or ridge):
            return Choice(given, ShrunkCovariance(pool, tolerance=tolerance))
        target = TARGETS[given.target].spread(pool)
        return Choice(given, shrink(pool, given.alpha, target, ridge, tolerance))

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        count, amounts = len(classes.withins), self._amounts
        if len(amounts) not in (1, count):
            raise InvalidParameterError("shrinkage", f"{len(amounts)} amounts for {count} classes")
        return factor_classes(
            classes, lambda k: shrink_class(classes, k, amounts[k % len(amounts)])
        )


class Formula(Rule):
    """An estimate of α from each covariance alone."""

    def __init__(self, amount: Callable[[InTargetUnits], float], target: Target) -> None:
        self._amount, self._target = amount, target

    def for_pool(
        self, pool: WithinCovariance, ridge: float, tolerance: float, means: Any
    ) -> Choice:
        scaled = InTargetUnits(pool, TARGETS[self._target].spread(pool))
        alpha = self._amount(scaled)
        return Choice(Manual(alpha, self._target), scaled.shrunk(alpha, ridge, tolerance))

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        def estimate(k: int) -> Choice:
            within, target = classes.withins[k], classes.own_target(k, TARGETS[self._target])
            alpha = self._amount(InTargetUnits(within, target)) if within.n_varying else 1.0
            return shrink_class(classes, k, Manual(alpha, self._target))

        return factor_classes(classes, estimate)


def class_target(classes: ClassCovariances, k: int, amount: Manual) -> Floats:
    target = TARGETS[amount.target]
    return target.spread(classes.pool) if amount.pooled else classes.own_target(k, target)


def shrink_class(classes: ClassCovariances, k: int, amount: Manual) -> Choice:
    target = class_target(classes, k, amount) if amount.alpha else classes.pool.spread
    alpha = classes.feasible(k, amount.alpha, target)
    return Choice(amount._with(alpha=alpha), classes.shrunk(k, alpha, target))


def factor_classes(classes: ClassCovariances, choose: Callable[[int], Choice]) -> ClassChoices:
    choices, count = ClassChoices(PooledSpace(classes), [], []), len(classes.withins)
    for k in range(count):
        applied, covariance, _ = choose(k)
        choices.applied.append(applied)
        choices.factored.append(factor(covariance))
        _progress.report("classes", k + 1, count)
    return choices
