"""Choose how far to shrink: by a given amount, by a formula, or by held-out scores."""

from discrim._select.folds import folds_by_row
from discrim._select.rules import Choice, ClassChoices, PooledProblem, Rule, factor_classes

__all__ = ["Choice", "ClassChoices", "PooledProblem", "Rule", "factor_classes", "folds_by_row"]
