"""The one place where a `Shrinkage` value becomes the rule that carries it out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from discrim._covariance.amounts import ledoit_wolf, oas
from discrim._select.rules import Formula, Given, Rule
from discrim.options import CV, NO_SHRINKAGE, OAS, Adaptive, LedoitWolf, Manual, Shrinkages


def _search(value: Any) -> Rule:
    from discrim._models.quadratic_cv import Search

    return Search(value)


RULES: dict[type, Callable[[Any], Rule]] = {
    type(None): lambda _: Given(NO_SHRINKAGE),
    Manual: Given,
    tuple: lambda amounts: Given(*amounts),
    LedoitWolf: lambda value: Formula(ledoit_wolf, value.target),
    OAS: lambda value: Formula(oas, value.target),
    CV: _search,
    Adaptive: _search,
}


def rule_for(shrinkage: Shrinkages) -> Rule:
    return RULES[type(shrinkage)](shrinkage)
