"""The one place where a `Shrinkage` value becomes the rule that carries it out."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from discrim._covariance.amounts import ledoit_wolf, oas
from discrim._covariance.by_class import ClassCovariances
from discrim._select.rules import ClassChoices, Formula, Given, Rule
from discrim._select.search import PoolSearch
from discrim._summary.summary import Needs
from discrim.options import CV, NO_SHRINKAGE, OAS, Adaptive, LedoitWolf, Manual, Shrinkages


class Search(PoolSearch):
    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        from discrim._select.quadratic import choose  # Those who need only LDA never load it.

        return choose(self, classes)


RULES: dict[type, Callable[[Any], Rule]] = {
    type(None): lambda _: Given(NO_SHRINKAGE),
    Manual: Given,
    tuple: lambda amounts: Given(*amounts),
    LedoitWolf: lambda value: Formula(ledoit_wolf, value.target),
    OAS: lambda value: Formula(oas, value.target),
    CV: lambda value: Search(always=True, target=value.target),
    Adaptive: lambda _: Search(),
}


@lru_cache(maxsize=16)
def rule_for(shrinkage: Shrinkages) -> Rule:
    return RULES[type(shrinkage)](shrinkage)


@lru_cache(maxsize=16)
def needs_by_class(shrinkage: Shrinkages) -> Needs:
    needs = rule_for(shrinkage).needs
    return needs._replace(class_scatters=True, sample=needs.for_search)
