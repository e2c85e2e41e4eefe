"""Rules that choose a shrinkage. Each serves every model: one covariance, or one a class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from discrim import _policy, _progress
from discrim._covariance.amounts import InTargetUnits
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import ShrunkCovariance, shrink
from discrim._covariance.targets import TARGETS
from discrim._covariance.within import WithinCovariance
from discrim._lazy import lazy
from discrim._solve.by_class import PooledSpace
from discrim._solve.null_space import TEXTBOOK, NullTest, without_proven_separators
from discrim._solve.route import Factored, Solution, factor_covariance, solve
from discrim._summary.summary import Needs
from discrim._types import Floats, Mask
from discrim.errors import DiscrimWarning, InvalidParameterError
from discrim.options import DiscriminantSolver, Manual, Target


class PooledProblem(NamedTuple):
    """The covariance that all classes share, and what is to be solved with it once it is shrunk."""

    pool: WithinCovariance
    points: Floats
    solver: DiscriminantSolver = DiscriminantSolver.SVD
    ridge: float = 0.0
    null_test: NullTest = TEXTBOOK  # For a shrinkage that does not ask for the default's test.


@dataclass(eq=False, repr=False)
class Choice:
    problem: PooledProblem
    applied: Manual  # Passed back as the shrinkage, it gives the same model.
    covariance: ShrunkCovariance
    is_chosen: bool = False  # From the data, which `leave_one_out` must then allow for.
    notices: tuple[DiscrimWarning, ...] = ()

    @lazy
    def solution(self) -> Solution:
        test = null_test(self.applied) if self.applied.test_null_space else self.problem.null_test
        return solve(self.covariance, self.problem.points, self.problem.solver, test)


class ClassChoices(NamedTuple):
    space: PooledSpace
    applied: list[Manual]
    factored: list[Factored]
    is_chosen: bool = False
    notices: tuple[DiscrimWarning, ...] = ()

    @property
    def singular(self) -> Mask:
        return np.array([not self.space.is_spanned_by(own) for own in self.factored])


class Rule:
    needs = Needs()

    def for_pool(self, problem: PooledProblem) -> Choice:
        """Shrink the covariance that all classes share."""
        raise NotImplementedError

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        """Shrink each class's own covariance, and factor it."""
        raise NotImplementedError


class Given(Rule):
    """One amount for all, or one for each class."""

    def __init__(self, *amounts: Manual) -> None:
        self._amounts = amounts
        self.needs = Needs(ranges=any(TARGETS[each.target].needs_ranges for each in amounts))

    def for_pool(self, problem: PooledProblem) -> Choice:
        if len(self._amounts) > 1:
            raise InvalidParameterError("shrinkage", "one covariance takes one amount")
        given, pool = self._amounts[0], problem.pool
        return Choice(
            problem, given, shrink(pool, given.alpha, pooled_target(pool, given), problem.ridge)
        )

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        count, amounts = len(classes.divisors), self._amounts
        if len(amounts) not in (1, count):
            raise InvalidParameterError("shrinkage", f"{len(amounts)} amounts for {count} classes")
        if len({(each.temperature, each.test_null_space) for each in amounts}) > 1:
            raise InvalidParameterError(
                "shrinkage", "the classes must share a temperature and a test"
            )
        unscaled = [each._with(scale=1.0) for each in amounts] * (count // len(amounts))
        targets = {each: pooled_target(classes.pool, each) for each in set(unscaled) if each.pooled}
        amounts *= count // len(amounts)
        return factor_classes(
            classes, lambda k: shrink_class(classes, k, amounts[k], targets.get(unscaled[k]))
        )


class Formula(Rule):
    """An estimate of α from each covariance alone."""

    def __init__(self, amount: Callable[[InTargetUnits], float], target: Target) -> None:
        self._amount, self._target = amount, target
        self.needs = Needs(ranges=TARGETS[target].needs_ranges)

    def for_pool(self, problem: PooledProblem) -> Choice:
        scaled = InTargetUnits(problem.pool, TARGETS[self._target].spread(problem.pool))
        alpha = self._amount(scaled)
        return Choice(
            problem,
            Manual(alpha, self._target),
            scaled.shrunk(alpha, problem.ridge),
            is_chosen=True,
        )

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        def estimate(k: int) -> tuple[Manual, ShrunkCovariance]:
            within, target = classes.withins[k], classes.own_target(k, TARGETS[self._target])
            alpha = self._amount(InTargetUnits(within, target)) if within.n_varying else 1.0
            return shrink_class(classes, k, Manual(alpha, self._target), target)

        return factor_classes(classes, estimate)._replace(is_chosen=True)


def null_test(amount: Manual) -> NullTest:
    return NullTest(_policy.THIN_SPREAD, amount.temperature) if amount.test_null_space else TEXTBOOK


def pooled_target(pool: WithinCovariance, amount: Manual) -> Floats:
    if not amount.alpha:
        return pool.spread
    spread = TARGETS[amount.target].spread(pool)
    return without_proven_separators(pool, spread) if amount.test_null_space else spread


def class_target(classes: ClassCovariances, k: int, amount: Manual) -> Floats:
    if amount.pooled or not amount.alpha:
        return pooled_target(classes.pool, amount)
    return classes.own_target(k, TARGETS[amount.target])


def shrink_class(
    classes: ClassCovariances, k: int, amount: Manual, target: Floats | None = None
) -> tuple[Manual, ShrunkCovariance]:
    target = class_target(classes, k, amount) if target is None else target
    if amount.pooled == "covariance":
        return amount, classes.pooled_with_shrunk(k, amount.alpha, target)
    if amount.scale != 1:
        target = target * amount.scale**0.5
    alpha = classes.feasible(k, amount.alpha, target)
    return amount._with(alpha=alpha), classes.shrunk(k, alpha, target)


def factor_classes(
    classes: ClassCovariances, choose: Callable[[int], tuple[Manual, ShrunkCovariance]]
) -> ClassChoices:
    amounts, factored, count = [], [], len(classes.divisors)
    classes.require_room()
    for k in range(count):
        applied, covariance = choose(k)
        amounts.append(applied)
        factored.append(factor_covariance(covariance))
        _progress.report("classes", k + 1, count)
    return ClassChoices(PooledSpace(classes, null_test(amounts[0])), amounts, factored)
